"""What predicted gains rest on. This describes a rule, and is no test."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray

_MOST_ROWS, _MOST_PREDICTIONS = 2_000, 40_000
_MOST_HASHED = 5_000_000  # values


def importance(
    gains: Callable[[pd.DataFrame], FloatArray], values: pd.DataFrame, seed: int
) -> dict[str, float]:
    """Return each column's share of the mean squared change that shuffling it makes in `gains`.

    The largest comes first, and columns that change nothing are left out.
    """
    if values.empty:
        return {}
    rng, columns = np.random.default_rng(seed), list(map(str, values))
    count = min(len(values), _MOST_ROWS, _MOST_PREDICTIONS // len(columns))
    # Rows are drawn in the order of their hashes, so that their order in the table does not matter.
    keys = values.iloc[:, : 1 + _MOST_HASHED // len(values)]
    order = np.argsort(pd.util.hash_pandas_object(keys, index=False).to_numpy())
    some = values.iloc[rng.choice(order, count, replace=False)].reset_index(drop=True)
    others = some.iloc[rng.permutation(count)].reset_index(drop=True)
    tables = [some, *(some.assign(**{name: others[name]}) for name in columns)]
    before, *after = np.split(gains(pd.concat(tables, ignore_index=True)), len(tables))
    moves = {name: _spread(own - before) for name, own in zip(columns, after, strict=True)}
    total = sum(moves.values())
    return {
        name: moves[name] / total
        for name in sorted(moves, key=lambda name: -moves[name])
        if moves[name]
    }


def _spread(changes: FloatArray) -> float:
    """Return the mean variance across all arms, so that it does not matter which is the base."""
    return float(np.pad(changes, [(0, 0), (1, 0)]).var(axis=1).mean())
