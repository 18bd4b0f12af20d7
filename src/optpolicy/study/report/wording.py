"""A study's numbers in words, which the terminal, notebooks and the report share."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

from optpolicy.common.results import Reported
from optpolicy.study.summary import StudySummary

_FINEST = 1e-6  # so that a constant outcome does not show its rounding errors
_ADVICE = {
    "contrast": "the one reported",
    "joint": "also valid, usually wider",
    "two_stage": "also valid, usually wider",
    "one_step": "valid only if one rule is clearly the best",
}


@dataclass(frozen=True)
class Wording:
    """Puts a summary into words. Rates are percentages, and their differences are points."""

    summary: StudySummary

    @property
    def primary(self) -> str:
        """The primary outcome's column."""
        return self.summary.primary.column

    @property
    def confidence(self) -> str:
        """The confidence level, as a percentage."""
        return f"{100 * self.summary.confidence:.4g}%"

    @property
    def reference(self) -> str:
        """What effects are told against."""
        decision = self.summary.decision
        arm = spoken(decision.reference)
        return f"{arm} for everyone" if decision.usual is None else f"usual care ({arm})"

    @property
    def kind(self) -> str:
        """What the rules are of which the intervals under the best rule speak."""
        policy = self.summary.policy
        return "stump" if policy.learned and policy.splits else "rule"

    @property
    def best(self) -> str:
        """The best of them."""
        policy = self.summary.policy
        if not policy.learned:
            return f'best rule of the class "{policy.class_name}"'
        return "best stump" if self.kind == "stump" else "best rule on the learned score"

    def name(self, outcome: str) -> str:
        """Return what the study calls an outcome's column."""
        return self.summary.outcomes[outcome].name

    def covariate(self, column: str) -> str:
        """Return what the study calls a covariate's column."""
        return self.summary.covariate_names.get(column, column)

    def factor(self, outcome: str) -> int:
        """Return 100 for an outcome that is shown as a percentage, and otherwise 1."""
        return 100 if self.summary.outcomes[outcome].binary else 1

    def number(self, outcome: str, value: float, unit: str = "%", sign: str = "") -> str:
        """Return a value with the digits that the outcome's intervals warrant."""
        factor = self.factor(outcome)
        digits = f"{factor * value:{sign}z,.{self._decimals(outcome)}f}"
        return digits + unit * (factor == 100)

    def bound(self, outcome: str, value: float, side: str = "at_most", unit: str = "%") -> str:
        """Return a bound, rounded to the side on which it still holds."""
        scale = self.factor(outcome) * 10 ** self._decimals(outcome)
        rounded = (ceil if side == "at_most" else floor)(round(value * scale, 6))
        return self.number(outcome, rounded / scale, unit)

    def loss(self, regret: float) -> str:
        """Return a bound on a loss of the primary outcome."""
        return self.bound(self.primary, regret, unit=" points")

    def heading(self, outcome: str) -> str:
        """Return an outcome's name, with its direction and the unit of its differences."""
        remarks = [f"{self.summary.primary.better} is better"] * (outcome == self.primary)
        remarks += ["differences in points"] * (self.factor(outcome) == 100)
        return self.name(outcome) + f" ({'; '.join(remarks)})" * bool(remarks)

    def span(self, outcome: str, interval: Sequence[float], unit: str = "%", sign: str = "") -> str:
        """Return an interval as "low to high"."""
        return " to ".join(self.number(outcome, end, unit, sign) for end in interval)

    def level(self, outcome: str, found: Reported, unit: str = "%", sign: str = "") -> str:
        """Return an estimate with its interval, or what there is of them."""
        (low, high), estimate = found.interval, found.estimate
        if self.known(low, high):
            return self.number(outcome, low, unit, sign)
        span = self.span(outcome, (low, high), unit, sign)
        return (
            span if estimate is None else f"{self.number(outcome, estimate, unit, sign)} ({span})"
        )

    def difference(self, outcome: str, found: Reported) -> str:
        """Return a difference with its signs, for a table."""
        return self.level(outcome, found, "", "+")

    def effect(self, outcome: str, change: Reported, level: Reported) -> str:
        """Return what a rule does: "raises bleeding by 1.2 points (0.8 to 1.6), to 2.5% (...)"."""
        (verb, size), result = self._move(outcome, change), self.level(outcome, level)
        if result == size:  # the reference has none of it
            return f"{verb} {self.name(outcome)} by {size}"
        if level.estimate is None:
            result = f"between {result.replace(' to ', ' and ')}"
        return f"{verb} {self.name(outcome)} by {size}, to {result}"

    def change(self, outcome: str, change: Reported, name: str = "it") -> str:
        """Return the same in short, and with its estimate even if that may be noise."""
        verb, size = self._move(outcome, change)
        if verb == "changes":
            points = " points" * (self.factor(outcome) == 100)
            size = self.difference(outcome, change).replace(" (", f"{points} (")
        return f"{verb} {name} by {size}"

    def _move(self, outcome: str, change: Reported) -> tuple[str, str]:
        (low, high), estimate = change.interval, change.estimate
        points = " points" * (self.factor(outcome) == 100)
        if low < 0 < high:
            return "changes", f"anything from {self.span(outcome, (low, high), '', '+')}{points}"
        verb, ends = ("raises", (low, high)) if low >= 0 else ("lowers", (-high, -low))
        if estimate is None:
            return verb, self.span(outcome, ends, "") + points
        span = "" if self.known(low, high) else f" ({self.span(outcome, ends, '')})"
        return verb, f"{self.number(outcome, abs(estimate), '')}{points}{span}"

    @staticmethod
    def known(low: float, high: float) -> bool:
        """Return whether an interval is a point, as for the cost of one arm."""
        return high - low <= _FINEST * abs(high)

    def under_the_best_rule(self) -> str:
        """Return the outcomes under the rule that would win with unlimited data."""
        summary = self.summary
        spans = {self.primary: summary.primary.interval}
        spans |= {name: found["contrast"] for name, found in summary.subsidiary.items()}
        claims = [f"{self.name(name)} is {self.span(name, ends)}" for name, ends in spans.items()]
        return f"Under the one that would win with unlimited data, {joined(claims)}."

    def ties(self) -> str:
        """Return how many rules the data cannot tell from the best."""
        count, size = self.summary.plausible.count, self.summary.policy.class_size
        if count == 1:
            return (
                f"Of the {size:,} {self.kind}s searched, the data rule out all but one as the best."
            )
        if count == size:
            return f"Of the {size:,} {self.kind}s searched, the data rule out none as the best."
        return f"Of the {size:,} {self.kind}s searched, {count:,} cannot be told from the best."

    def by_method(self, outcome: str, method: str) -> str:
        """Return a method's interval under the best rule, unless it cannot be trusted."""
        if method == "one_step" and not self.summary.one_step_trusted[outcome]:
            return "not given"
        return self.span(outcome, self.summary.subsidiary[outcome][method])

    def advice(self, outcome: str, method: str) -> str:
        """Return whether to trust a method's interval."""
        if method == "one_step" and not self.summary.one_step_trusted[outcome]:
            return "it would be too narrow here"
        if method == "joint" and not self.summary.joint_searched:
            return "as two_stage; --full-joint searches this large class"
        return _ADVICE[method]

    def dropped(self) -> list[str]:
        """Return the reasons for which rows were not used in full. A row may have several."""
        exclusions = self.summary.exclusions
        reasons = [
            (exclusions.no_treatment, "have no treatment"),
            (exclusions.other_arms, "are in arms that the study leaves out"),
        ]
        for name, counts in exclusions.missing.items():
            by_arm = ", ".join(f"{label}: {count:,}" for label, count in counts.items())
            kept = ", and are kept" * (name in self.summary.outcomes)
            reasons.append(
                (sum(counts.values()), f"lack {self.name(name) if kept else name} ({by_arm}){kept}")
            )
        return [f"{count:,} {reason}" for count, reason in reasons if count]

    def _decimals(self, outcome: str) -> int:
        """Give two digits of the widest arm's interval, or three of the range of known costs."""
        ends = [arm.everyone[outcome].interval for arm in self.summary.arms.values()]
        lows, highs = zip(*ends, strict=True)
        width = max(high - low for low, high in ends)
        if all(self.known(*each) for each in ends):
            width = (max(highs) - min(lows)) / 10 or abs(max(highs))
        return max(1 - floor(log10(self.factor(outcome) * width)), 0) if width else 0


def spoken(label: str) -> str:
    """Return an arm's label as a sentence says it: "then arm 2" is clearer than "then 2"."""
    return f"arm {label}" if label.isdecimal() else label


def joined(parts: Sequence[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
