"""A plan, as data and in words."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from optpolicy.common.aligned import aligned

POWER = 0.8
"""A fixed trial is sized to reach its goal this often, as trials usually are."""
_RANGE = (0.1, 0.9)
_WORTHWHILE = 0.8  # a live experiment is more work and has wider intervals, so it must save a fifth


@dataclass(frozen=True)
class Size:
    """The `samples` to plan for, and the runs' `median`, `mean` and middle 80% `range`.

    `tied` is what `samples` would be if all rules were equally good.
    """

    samples: int
    median: int
    mean: int
    range: list[int]
    tied: int | None

    @classmethod
    def of(cls, runs: ArrayLike, tied: ArrayLike | None = None, share: float = 0.5) -> Self:
        """Summarise the runs' sizes, planning for enough in this `share` of them."""
        samples, median, *ends = map(rounded, np.quantile(np.array(runs), [share, 0.5, *_RANGE]))
        if_tied = None if tied is None else rounded(np.quantile(np.array(tied), share))
        return cls(samples, median, rounded(np.mean(np.array(runs))), ends, if_tied)

    def cells(self) -> list[str]:
        """Return the numbers in words, in the order of the fields."""
        span, tied = "{:,} to {:,}".format(*self.range), f"{self.tied:,}" if self.tied else ""
        return [f"{self.samples:,}", f"{self.median:,}", f"{self.mean:,}", span, tied]


@dataclass(frozen=True)
class Widths:
    """The median width of each subsidiary outcome's interval, in a fixed trial of this size."""

    samples: int
    widths: dict[str, float]
    tied: dict[str, float]


@dataclass(frozen=True)
class LearningPoint:
    """A learned rule in trials of this size: the `loss` that four in five stay under, against the
    best rule, and the median `gain` over the best single arm.
    """

    samples: int
    loss: float
    gain: float


@dataclass(frozen=True)
class Plan:
    """How many units it takes to come within `epsilon` of the best, with an error rate of `delta`.

    `plan` returns it. Print it for the advice in words, and call `to_dict` for its JSON.

    Parameters
    ----------
    epsilon, delta
        The goal that was asked for.
    runs
        The number of live experiments that were simulated.
    live
        The size of an experiment that stops itself. None if none can be run.
    fixed
        The size of a trial that splits its units evenly and is analysed once. None for prices.
    equal_split, prices
        For a price test: its size if all prices get equal shares, and the ladder of those prices.
    subsidiary
        The widths of the subsidiary outcomes' intervals, in fixed trials of several sizes.
    learning
        If the rule is learned, what it loses and gains at several sizes. `fixed` is then the size
        at which it truly loses at most `epsilon`, and not that at which a trial shows as much.
    no_live
        Why no live experiment can be run, if none can.
    warnings
        What makes the sizes doubtful.

    Examples
    --------
    >>> import optpolicy
    >>> sizes = optpolicy.plan(rates={"control": 0.1, "offer": 0.2}, epsilon=0.05, runs=1)
    >>> sizes.to_dict()["live"]["samples"] == sizes.live.samples
    True

    References
    ----------
    docs/guide/planning.md says how the sizes are simulated, and how far to trust them.
    """

    epsilon: float
    delta: float
    runs: int
    live: Size | None
    fixed: Size | None = None
    equal_split: Size | None = None
    prices: list[float] | None = None
    subsidiary: list[Widths] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    no_live: str | None = None
    learning: list[LearningPoint] = field(default_factory=list)

    @property
    def prefer(self) -> str:
        """Which to run: "live" if it saves a fifth of the units on average, and else "fixed"."""
        close = not self.live or (self.fixed and self.live.mean > _WORTHWHILE * self.fixed.samples)
        return "fixed" if close else "live"

    def to_dict(self) -> dict[str, Any]:
        """Return what `optpolicy plan --json` prints."""
        return {"prefer": self.prefer, **asdict(self)}

    def __str__(self) -> str:
        return "\n".join([*self.lines(), *(f"Warning: {each}" for each in self.warnings)])

    def lines(self) -> Iterator[str]:
        """Yield the plan in words, without the warnings."""
        yield from self._advice()
        kinds = {"Fixed trial": self.fixed, "Live": self.live, "Equal split": self.equal_split}
        tied = "if all rules tie" * any(size and size.tied for size in kinds.values())
        header = ["Units", "plan for", "median", "mean", "4 in 5 runs", tied]
        yield from aligned(
            [header, *([kind, *size.cells()] for kind, size in kinds.items() if size)]
        )
        if self.learning:
            rows = [[f"{at.samples:,}", f"{at.loss:.2g}", f"{at.gain:.2g}"] for at in self.learning]
            yield from aligned([["Units", "loses at most", "gains over the best arm"], *rows])
        if self.subsidiary:
            best = "stump" if self.learning else "rule"
            yield f"Widths of the fixed trial's intervals under the best {best} (if all rules tie):"
            rows = [["Units", *self.subsidiary[0].widths]]
            for each in self.subsidiary:
                cells = [
                    f"{width:.2g} ({each.tied[name]:.2g})" for name, width in each.widths.items()
                ]
                rows.append([f"{each.samples:,}", *cells])
            yield from aligned(rows)

    def _advice(self) -> Iterator[str]:
        confidence = f"{100 * (1 - self.delta):.12g}% confidence"
        goal = f"to come within {self.epsilon:g} of the best rule, with {confidence}"
        if self.learning or not self.live:
            yield from self._fixed_advice(goal)
            return
        live = self.live.samples
        if not self.fixed:
            yield (
                f"A price test needs about {live:,} customers to come within "
                f"{100 * self.epsilon:g}% of the best of {len(self.prices or ())} prices, with "
                f"{confidence}."
            )
            return
        if self.prefer == "live":
            yield f"Prefer a live experiment: about {live:,} units {goal}."
            yield (
                f"It takes {self.live.mean:,} on average. A fixed trial needs "
                f"{self.fixed.samples:,} to get there four times in five."
            )
        else:
            yield f"Prefer a fixed trial: {self.fixed.samples:,} units {goal}."
            yield (
                f"That is enough four times in five. A live experiment takes {self.live.mean:,} on "
                "average; choose it if you must look as you go."
            )

    def _fixed_advice(self, goal: str) -> Iterator[str]:
        """A learned rule's loss is not certified, so a live experiment is no rival to it."""
        needs = f"A fixed trial needs {cast(Size, self.fixed).samples:,} units"
        if self.learning:
            yield f"{needs} to learn a rule that loses at most {self.epsilon:g} to the best one."
            yield "That is enough four times in five, though the trial itself may not show it."
        else:
            yield f"{needs} {goal}. That is enough four times in five."
        yield (
            f"A live experiment takes about {self.live.samples:,} {goal}."
            if self.live
            else str(self.no_live)
        )


def rounded(samples: float) -> int:
    """Return a size with the two digits that a simulation can support."""
    return int(float(f"{math.ceil(samples):.2g}"))
