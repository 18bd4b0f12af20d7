import numpy as np
import pandas as pd
import pytest

from optpolicy.study.api import infer

QUESTION = {
    "treatment": "arm",
    "primary": "score",
    "subsidiary": ["cost"],
    "covariates": ["age", "site"],
}


@pytest.fixture(scope="session")
def planted():
    """The drug adds 2 to the score above age 50, takes 2 below, and costs 10.

    Half the people are above 50, so the best rule scores 1 and costs 5.
    """
    rng = np.random.default_rng(1)
    age, drug = rng.integers(41, 61, 1200), rng.random(1200) < 0.5
    return pd.DataFrame(
        {
            "arm": np.where(drug, "Drug", "None"),
            "age": age,
            "site": rng.choice(["Leeds", "Oslo", "Zürich"], 1200),
            "score": (drug * np.where(age > 50, 2, -2) + rng.normal(0, 0.5, 1200)).round(4),
            "cost": (10 * drug + rng.normal(0, 1, 1200)).round(4),
            "harm": (rng.random(1200) < 0.1 + 0.2 * drug).astype(int),
        }
    )


@pytest.fixture(scope="session")
def run():
    """Ask the planted trial's question of a table, with any option replaced."""

    def run(table, **options):
        defaults = {"probabilities": {"Drug": 0.5, "None": 0.5}, "draws": 200}
        return infer(table, **QUESTION | defaults | options)

    return run


@pytest.fixture(scope="session")
def result(run, planted):
    return run(planted)
