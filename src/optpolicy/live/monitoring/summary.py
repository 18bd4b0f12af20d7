"""The intervals of a live experiment, as data and in words."""

import math
from collections.abc import Iterator, Mapping

from pydantic import Field, model_serializer

from optpolicy.common.aligned import aligned
from optpolicy.common.results import Ends, Reported, Result
from optpolicy.live.monitoring.trend import Trend

_MOST_DECIMALS = 12
_WITHDRAWALS_SHOWN = 3

Spans = dict[str, Ends]
"""An interval for each outcome."""


class RuleMean(Reported):
    """An outcome's mean under the recommended rule, with the interval of its `lift` by arm."""

    lift: dict[str, Ends]


class Limits(Result):
    """The cap and the floor on an outcome's mean. Its JSON has only those that were given."""

    at_most: float | None = None
    at_least: float | None = None
    margin: float

    @model_serializer
    def _given(self) -> dict[str, float]:
        return {name: value for name, value in self if value is not None}

    def in_words(self, margins: int) -> Iterator[str]:
        """Yield the floor and the cap, each moved inwards by so many margins."""
        if self.at_least is not None:
            yield f"at or over {self.at_least + margins * self.margin:.6g}"
        if self.at_most is not None:
            yield f"at or under {self.at_most - margins * self.margin:.6g}"


class Withdrawal(Result):
    """A `rule` that is no longer shown to keep the caps, and the `samples` at which it went."""

    rule: str
    samples: int


class Summary(Result):
    """Confidence sequences: each interval holds at all looks with probability `confidence`.

    `outcomes` is about the recommended rule, and `arms` about each arm, by outcome. `best_rule` is
    each outcome's range over the rules with the highest reward, caps aside. If `infeasible` no rule
    keeps the `caps`, and if `borderline` none keeps them by their margins. If `narrowed`, the
    margins may have been cut. `trend` has the leading arm's lift by period.
    """

    confidence: float = Field(exclude=True)
    outcomes: dict[str, RuleMean] = Field(exclude=True)
    arms: dict[str, dict[str, Reported]]
    best_rule: Spans
    trend: Trend | None
    caps: dict[str, Limits]
    infeasible: bool
    borderline: bool = Field(exclude=True)
    narrowed: bool = Field(exclude=True)
    withdrawn: list[Withdrawal]

    def benchmark(self) -> str:
        """Return what the certificate compares the rule with."""
        if not self.caps:
            return "the best in its class"
        cut = ", or that leaves half as much room as the gentlest rule" * self.narrowed
        return f"the best rule that keeps {self._kept(margins=1)}{cut}"

    def cautions(self) -> Iterator[str]:
        """Yield a warning of a change in the lift, and of each rule that was withdrawn lately."""
        if self.trend:
            yield from self.trend.warnings()
        for each in self.withdrawn[-_WITHDRAWALS_SHOWN:]:
            yield (
                f"The rule “{each.rule}” was withdrawn at {each.samples:,} units, as the "
                f"units so far no longer show that it keeps {self._kept()}."
            )

    def verdict(self) -> Iterator[str]:
        """Yield what is known about the caps, if there are any."""
        if self.infeasible:
            yield (
                f"No rule keeps {self._kept()}, so none is recommended. Loosen the cap, or add a "
                "gentler action, in a new experiment."
            )
        elif self.outcomes and self.caps:
            yield f"The rule is certified to keep {self._kept()}, over the units so far."
        elif self.caps:
            yield f"No rule is certified yet to keep {self._kept()}."
            if self.borderline:
                yield (
                    f"No rule keeps {self._kept(margins=1)}. One that complies would be so close "
                    "to the cap that showing it may take very long."
                )

    def means(self) -> dict[str, Spans]:
        """Return the intervals of the rule, the best rule and each arm, under their labels."""
        own = {"This rule": _spans(self.outcomes)} if self.outcomes else {}
        best = {"The best rule" + ", caps aside" * bool(self.caps): self.best_rule}
        return own | best | {f"Everyone: {arm}": _spans(each) for arm, each in self.arms.items()}

    def rows(self) -> list[list[str]]:
        """Return a table of labels and each outcome's interval in words, with the rule's lifts."""
        rows = [self._row(label, spans) for label, spans in self.means().items()]
        for arm in reversed(self.arms):
            lifts = {name: each.lift[arm] for name, each in self.outcomes.items()}
            if any(map(any, lifts.values())):
                rows.insert(1, self._row(f"Its lift over {arm}", lifts, "+"))
        return rows

    def table(self) -> Iterator[str]:
        """Yield the table of intervals under its heading."""
        yield f"Means, each with {100 * self.confidence:.12g}% confidence however often you look:"
        yield from aligned([["", *self.best_rule], *self.rows()])

    def _kept(self, margins: int = 0) -> str:
        return " and ".join(
            f"the mean of {name} {words}"
            for name, limits in self.caps.items()
            for words in limits.in_words(margins)
        )

    def _row(self, label: str, spans: Spans, sign: str = "") -> list[str]:
        cells = [label]
        for name, (low, high) in spans.items():
            ends = (means[name].interval for means in self.arms.values())
            width = max(min(end - start for start, end in ends), 10.0**-_MOST_DECIMALS)
            decimals = max(1 - math.floor(math.log10(width)), 0)
            scale, form = 10**decimals, f"{sign}z,.{decimals}f"  # the ends are rounded outwards
            low, high = math.floor(round(low * scale, 6)), math.ceil(round(high * scale, 6))
            cells.append(f"{low / scale:{form}} to {high / scale:{form}}")
        return cells


def _spans(outcomes: Mapping[str, Reported]) -> Spans:
    return {name: each.interval for name, each in outcomes.items()}
