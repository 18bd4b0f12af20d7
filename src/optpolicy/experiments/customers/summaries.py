"""The table behind each figure of the customers."""

import pandas as pd


def summarise(runs: pd.DataFrame, fixed: pd.DataFrame) -> pd.DataFrame:
    """Return the customers' mean and quantiles in each case, and the live runs that were wrong."""
    keys = [key for key in ("shop", "policies", "epsilon", "method") if key in runs]
    shares = {name: (name, "mean") for name in runs.filter(like="share")}
    return (
        pd.concat([runs, fixed])
        .groupby(keys, as_index=False)
        .agg(
            runs=("samples", "size"),
            wrong=("wrong", lambda wrong: wrong.astype(float).sum(min_count=1)),
            mean=("samples", "mean"),
            error=("samples", "sem"),
            low=("samples", lambda samples: samples.quantile(0.2)),
            median=("samples", "median"),
            high=("samples", lambda samples: samples.quantile(0.8)),
            **shares,
        )
    )
