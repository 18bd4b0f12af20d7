"""Average the losses, and count the claims and the misses."""

import pandas as pd

from optpolicy.experiments.statistics import with_limits


def summarise(runs: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """Return, by design and method, the share lost, the power and the coverage."""
    table = runs.groupby(["design", "rows", "method"], sort=False, as_index=False).agg(
        repetitions=("claimed", "size"),
        lost=("lost", "mean"),
        lost_error=("lost", "sem"),
        gain=("gain", "mean"),
        claimed=("claimed", "mean"),
        falsely_claimed=("falsely_claimed", "mean"),
        covered=("covered", "mean"),
        harm_covered=("harm_covered", "mean"),
        width=("width", "mean"),
        cap_broken=("cap_broken", "mean"),
    )
    return with_limits(with_limits(table, "claimed"), "covered").assign(alpha=alpha).round(6)
