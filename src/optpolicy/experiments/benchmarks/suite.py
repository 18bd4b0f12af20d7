"""Run one benchmark, and gather the results of all."""

import pkgutil
from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from optpolicy.common.errors import InputError
from optpolicy.experiments.benchmarks.measure import Comparison


def measure(benchmark: str, scale: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return the comparisons that the `module:name` makes, one to a row."""
    try:
        comparisons = pkgutil.resolve_name(benchmark)(scale, rng)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This benchmark needs the peer {error.name!r}. "
            "Run it with: uv run --group peers snakemake benchmarks"
        ) from error
    columns = ["scale", *(field.name for field in fields(Comparison))]
    table = pd.DataFrame([{"scale": scale, **asdict(row)} for row in comparisons], columns=columns)
    return table.astype({"ours": float, "theirs": float})


def ratios(measurements: pd.DataFrame) -> pd.DataFrame:
    """Add the peer's cost over ours."""
    return measurements.assign(ratio=measurements["theirs"] / measurements["ours"])
