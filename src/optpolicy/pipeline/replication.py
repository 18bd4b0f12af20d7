"""Seeds and replicates. A replicate's numbers depend on what it is, never on where it ran."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def generator(seed: int, *identity: Any) -> np.random.Generator:
    """Return the random stream that belongs to the seed and to `identity` (JSON values)."""
    text = json.dumps([seed, *identity], sort_keys=True)
    return np.random.default_rng(int.from_bytes(hashlib.sha256(text.encode()).digest()))


def replicate(
    function: Callable[..., Iterable[Mapping[str, Any]]],
    cases: Sequence[Mapping[str, Any]],
    replicates: range,
    *,
    seed: int,
    name: str,
) -> "pd.DataFrame":
    """Return the rows of each replicate of each case, with the case's columns before them."""
    import pandas as pd

    return pd.DataFrame(
        {**case, "replicate": index, **row}
        for index in replicates
        for case in cases
        for row in function(**case, rng=generator(seed, name, case, index))
    )


def carry_out(function: Callable[..., Any], recipe: Mapping[str, Any], chunk: range) -> Any:
    """Call a function with a recipe's `parameters`, and with `rng` if the recipe has a `seed`.

    With `cases`, it is called for each case and replicate of the chunk, and returns a list of rows.
    """
    call = partial(function, **recipe["parameters"])
    if "cases" in recipe:
        return replicate(call, recipe["cases"], chunk, seed=recipe["seed"], name=recipe["name"])
    return call(rng=generator(recipe["seed"], recipe["name"])) if "seed" in recipe else call()
