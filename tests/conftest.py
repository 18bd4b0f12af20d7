import os
from pathlib import Path

import pytest
from hypothesis import settings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def _same_priority(monkeypatch):
    """Commands run in this process, which `export` would slow for all later tests."""
    monkeypatch.setattr(os, "nice", lambda increment: 0)


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture(scope="session")
def trial_file():
    """The path of a real trial's table, which is not part of the repository; skips without it."""
    folder = Path(os.environ.get("OPTPOLICY_TRIALS", ROOT.parent / "shared" / "data"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"{name} is absent; set OPTPOLICY_TRIALS to its folder")
        return folder / name

    return find
