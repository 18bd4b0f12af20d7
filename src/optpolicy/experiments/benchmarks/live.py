"""What the commands of a live experiment cost, from file to file, as its history grows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from optpolicy.common.memory import peak_mib
from optpolicy.experiments.benchmarks.measure import Comparison, timed
from optpolicy.live.experiment import Experiment

LARGE, _SMALL, COVARIATES = 100_000, 1_000, 5
_SERVED = 300  # single units: enough for three batches to begin and end


def live_experiment(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """Time each command after `scale` batches of 100,000 units, whose ids are random."""
    comparisons = []

    def measure(task: str, command: Callable[[], object], target: str = "") -> None:
        size, note = f"after {scale * LARGE:,} units", "Without start-up and waits for the disk."
        seconds = timed(command)[1]
        comparisons.append(
            Comparison(
                f"live: {task}", size, "seconds", seconds, peak_mib(), "", None, target, note
            )
        )

    with TemporaryDirectory() as name:
        folder = Path(name)
        experiment = started(folder / "experiment.db", rng)
        for _ in range(scale):
            experiment.record(_rewards(experiment.assign(made_up_units(LARGE, rng)), rng))
        units, out, rewards = (folder / f"{each}.csv" for each in ("units", "out", "rewards"))
        for size, target in ((_SMALL, "does not grow"), (LARGE, "seconds")):
            made_up_units(size, rng).to_csv(units, index=False)
            measure(f"assign {size:,} units", partial(experiment.assign, units, out=out), target)
            _rewards(pd.read_csv(out), rng).to_csv(rewards, index=False)
            measure(f"record {size:,} rewards", partial(experiment.record, rewards), target)
        measure("status", experiment.status, "does not grow")
        measure("export", partial(experiment.export, out=out))
        comparisons.append(_one_unit(experiment, f"after {scale * LARGE:,} units", rng))
    return comparisons


def started(path: Path, rng: np.random.Generator) -> Experiment:
    """Return a search among stumps that is far from its stop."""
    return Experiment.new(
        path,
        actions=["short", "long", "none"],
        contexts=made_up_units(_SMALL, rng),
        reward_range=(0, 1),
        epsilon=0.001,
        seed=int(rng.integers(2**63)),
    )


def _one_unit(experiment: Experiment, size: str, rng: np.random.Generator) -> Comparison:
    singles, frames = (
        made_up_units(_SERVED, rng).to_dict("records"),
        made_up_units(_SERVED // 10, rng),
    )
    ours = timed(lambda: [*map(experiment.assign_one, singles)])[1] / len(singles)
    theirs = timed(lambda: [experiment.assign(frames[i : i + 1]) for i in frames.index])[1]
    peer, note = "a table of one row", "For each call, without waits for the disk."
    each = theirs / len(frames)
    return Comparison(
        "live: assign one unit", size, "seconds", ours, peak_mib(), peer, each, "3 ms", note
    )


def made_up_units(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return units with random ids and normal covariates."""
    covariates = {f"x{j}": rng.normal(size=count).round(3) for j in range(COVARIATES)}
    return pd.DataFrame(
        {"id": [f"u{key:x}" for key in rng.integers(2**63, size=count)], **covariates}
    )


def _rewards(assigned: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return assigned[["id"]].assign(reward=rng.binomial(1, 0.1, len(assigned)))
