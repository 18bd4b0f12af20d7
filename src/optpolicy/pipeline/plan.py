"""Turn a config into jobs: for each output file, its inputs and the recipe that makes it."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optpolicy.common.errors import InputError
from optpolicy.pipeline.code_hash import code_hash
from optpolicy.pipeline.config import Config
from optpolicy.pipeline.steps import Figure, Page, Step

_NAME = re.compile(r"\w[\w.+=-]*(/\w[\w.+=-]*)*")
_START_UP_SECONDS = 20
_SLOW_NODE = 3


@dataclass(frozen=True)
class Job:
    """One run of a script. `order` is the JSON that tells it what to do.

    `stamp` is an empty input named after the recipe. A new recipe has a new stamp, which is newer
    than any old output, even one that came with a clone and that Snakemake knows nothing about.
    """

    order: str
    inputs: tuple[str, ...]
    stamp: str
    seconds: float
    memory_mb: int
    caption: str = ""

    def minutes(self, attempt: int) -> int:
        """Return the run time to ask of a cluster. Each retry doubles it."""
        return math.ceil((_START_UP_SECONDS + _SLOW_NODE * self.seconds) / 60) * 2 ** (attempt - 1)

    def megabytes(self, attempt: int) -> int:
        """Return the memory to ask of a cluster: 1.5 × the measured peak. Each retry doubles it."""
        return math.ceil(1.5 * self.memory_mb) * 2 ** (attempt - 1)


class Plan:
    """Every job that a config calls for, by the path of its first output."""

    def __init__(self, config: Config) -> None:
        self.results = str(Path(config.results))
        self.figures = str(Path(config.figures))
        self.jobs: dict[str, Job] = {}
        self._config = config
        self._steps: dict[str, tuple[Step, dict[str, Any]]] = {}
        self.shown = [path for name in config.experiments for path in self._show(name)]
        self._selected = list(self.jobs)
        self.benchmarks = list(self._show("benchmarks"))

    def stage(self, stage: str) -> list[str]:
        """Return the artifacts of one stage that the selected experiments need."""
        return [path for path in self._selected if path.startswith(f"{self.results}/{stage}/")]

    def write_stamps(self) -> None:
        """Make the stamps that are missing, and leave the times of the others alone."""
        for stamp in {Path(job.stamp) for job in self.jobs.values()}:
            if not stamp.exists():
                stamp.parent.mkdir(parents=True, exist_ok=True)
                stamp.touch()

    def _show(self, experiment: str) -> Iterator[str]:
        for output in self._config.outputs(experiment):
            stem = f"{self.figures}/{_checked(output.name)}"
            if isinstance(output, Page):
                self._add_page(f"{stem}.html", output)
                yield f"{stem}.html"
            else:
                self._add_figure(f"{stem}.png", output)
                yield from (f"{stem}.{suffix}" for suffix in ("png", "pdf", "csv", "json"))

    def _add_figure(self, path: str, figure: Figure) -> None:
        code = code_hash([figure.plot, "optpolicy.pipeline.drawing:draw"])
        recipe = {
            "function": figure.plot,
            "parameters": figure.parameters,
            "code_hash": code,
            "timed": figure.timed,
        }
        self._add(path, self._order(recipe, {"table": figure.table}), caption=figure.caption)

    def _add_page(self, path: str, page: Page) -> None:
        code = code_hash([page.render, "optpolicy.pipeline.drawing:render"])
        recipe = {"function": page.render, "code_hash": code}
        self._add(path, self._order(recipe, {"source": page.source}))

    def _add_step(self, step: Step) -> dict[str, Any]:
        """Add the step's jobs and those before it. Return how a later job finds its artifact."""
        stem = f"{self.results}/{step.stage}/{_checked(step.name)}"
        if stem in self._steps and self._steps[stem][0] == step:
            return self._steps[stem][1]
        order = self._order(self._recipe(step), step.inputs)
        order["files"] = {key: str(path) for key, path in step.files.items()}
        if step.replicates is None:
            paths = [f"{stem}.{'json' if step.document else 'parquet'}"]
            self._add(paths[0], order, step.seconds, step.memory_mb)
        else:
            paths = []
            for start, stop in _chunks(step.replicates, self._config.chunk_seconds / step.seconds):
                paths.append(f"{stem}/{start}-{stop}.parquet")
                chunk = {**order, "replicates": [start, stop]}
                self._add(paths[-1], chunk, step.seconds * (stop - start), step.memory_mb)
        source = {"paths": paths, "digest": order["recipe"]["digest"], "count": step.replicates}
        self._steps[stem] = (step, source)
        return source

    def _recipe(self, step: Step) -> dict[str, Any]:
        texts = [step.function, *_texts([step.parameters, step.cases])]
        code = code_hash([*texts, "optpolicy.pipeline.execution:compute"], skip="optpolicy.plots")
        recipe: dict[str, Any] = {
            "name": step.name,
            "function": step.function,
            "parameters": step.parameters,
            "files": {key: _file_hash(path) for key, path in step.files.items()},
            "code_hash": code,
        }
        if step.replicates is not None:
            recipe["cases"] = step.cases
        if step.replicates is not None or step.seeded:
            recipe["seed"] = self._config.seed
        return recipe

    def _order(
        self, recipe: dict[str, Any], inputs: Mapping[str, Step | Sequence[Step]]
    ) -> dict[str, Any]:
        """Return the recipe, with a digest that also covers all before it, and its sources."""
        sources = {
            key: [self._add_step(step) for step in ([steps] if isinstance(steps, Step) else steps)]
            for key, steps in inputs.items()
        }
        before = {
            key: [(source["digest"], source["count"]) for source in group]
            for key, group in sources.items()
        }
        digest = hashlib.sha256(_json([recipe, before]).encode()).hexdigest()[:16]
        return {"recipe": {**recipe, "digest": digest}, "sources": sources}

    def _add(
        self,
        path: str,
        order: dict[str, Any],
        seconds: float = 5,
        memory_mb: int = 500,
        caption: str = "",
    ) -> None:
        groups = order["sources"].values()
        inputs = tuple(path for group in groups for source in group for path in source["paths"])
        stamp = f"{self.results}/.stamps/{order['recipe']['digest']}"
        job = Job(_json(order), inputs, stamp, seconds, memory_mb, caption)
        if self.jobs.setdefault(path, job).order != job.order:
            raise InputError(f"Two different entries of the config would both write {path}.")


def _chunks(replicates: int, fitting: float) -> Iterator[tuple[int, int]]:
    size = max(1, int(min(fitting, replicates)))
    return ((start, min(start + size, replicates)) for start in range(0, replicates, size))


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name an output: use letters, digits, '_', '-' and '.'.")
    return name


def _file_hash(path: Path) -> str:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _texts(value: Any) -> Iterator[str]:
    """Yield every string in a JSON value: any of them may name a user's plug-in."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | Sequence):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
