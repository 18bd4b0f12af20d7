"""What a study found, in the user's names, labels and signs. The fields are the JSON's keys.

docs/guide/formats.md says what each means.
"""

from typing import Any, Literal

from pydantic import Field

from optpolicy.common.results import Ends, Reported, Result
from optpolicy.inference.decisions.ladder import Verdict

Side = Literal["at_most", "at_least"]
Form = Literal["arm", "stump", "tree", "scorecard", "stack", "model"]
ByOutcome = dict[str, Reported]


class CapSummary(Result):
    """A cap or a floor, and the number that was `certified` against its `limit`."""

    outcome: str
    side: Side
    limit: float
    certified: float | None


class GivenCap(CapSummary):
    """The same for a given rule, which may not have `met` it."""

    met: bool


class Confounding(Result):
    """The hidden confounding that each claim survives, if it is made, and a measured yardstick."""

    strength: float | None
    against: str | None
    given: float | None
    caps: float | None
    covariate: str
    covariate_strength: float


class DecisionSummary(Result):
    """The verdict and its grounds. `reference` is the arm that effects are told against."""

    verdict: Verdict
    usual: str | None
    reference: str
    contenders: list[str]
    caps: list[CapSummary]
    certified_arms: list[str]
    tolerance: float | None
    least_tolerance: float | None
    confounding: Confounding | None


class LeafSummary(Result):
    """The people in one leaf of a rule, and their `means` by arm and outcome.

    `effects` are those of their `arm` in place of the one that it is told `against`. They are None
    if too few of these people got either.
    """

    who: str
    arm: str
    rows: int
    share: float
    means: dict[str, dict[str, float]]
    against: str
    effects: ByOutcome | None


class NearestTree(Result):
    """A small tree, its `agreement` with a complex rule, and its outcomes less that rule's."""

    rule: str
    outline: dict[str, Any]
    agreement: float
    changes: ByOutcome


class RuleSummary(Result):
    """What a rule is, and what it will do: its `outcomes`, and those less each arm's.

    A scorecard has `points`, by term and arm.
    """

    rule: str
    outline: dict[str, Any]
    form: Form
    points: dict[str, dict[str, float]] | None
    shares: dict[str, float]
    outcomes: ByOutcome
    against: dict[str, ByOutcome]
    regret: float
    beats_usual: bool | None
    leaves: list[LeafSummary]


class GivenSummary(RuleSummary):
    """A rule that was fixed in advance."""

    caps: list[GivenCap]


class Learning(Result):
    """The number of `rows` that taught the rules, and of the `rules` that are no single arm."""

    rows: int
    rules: int


class FittedSummary(RuleSummary):
    """The rule that did best or was learned, and the class that it was found in.

    Where rules were learned, the size and the splits are those of the stumps beside them, if any.
    """

    class_name: str = Field(serialization_alias="class", validation_alias="class")
    class_size: int
    splits: dict[str, str]
    learned: Learning | None


class ArmSummary(Result):
    """An arm's overlap, and what giving it to `everyone` would do."""

    rows: int
    effective_rows: float
    smallest_probability: float
    everyone: ByOutcome
    against: dict[str, ByOutcome]
    regret: float


class PrimarySummary(Result):
    """The primary outcome under the best rule and the fitted one."""

    column: str
    better: Literal["higher", "lower"]
    interval: Ends
    fitted_rule: Ends
    gain_over_everyone: dict[str, Ends]


class ExtremeSummary(Result):
    """The plausible rule with the least or the most of an outcome."""

    rule: str
    estimate: float


class Plausible(Result):
    """The rules that may be the best. `extremes` is by outcome, and then "least" or "most"."""

    count: int
    extremes: dict[str, dict[str, ExtremeSummary]]


class FrontierSummary(Result):
    """The best primary value under each of the `caps`; None where there is no such rule."""

    side: Side
    caps: list[float]
    certified: list[float | None]
    estimate: list[float | None]
    possible: list[float | None]


class GainCurve(Result):
    """The gain over the `base` arm of each rule on a learned score, with a band for all."""

    base: str
    rows_learned_from: int
    rows_judged_on: int
    shares: list[float]
    costs: list[float] | None
    gain: list[float]
    low: list[float]
    high: list[float]


class Subgroup(Result):
    """An `arm`'s effect in one `group` of a covariate, and its `difference` from the others'."""

    covariate: str
    group: str
    rows: int
    arm: str
    effect: Reported
    difference: Reported


class Heterogeneity(Result):
    """Whether the effects on the primary outcome, `against` one arm, are shown to vary.

    `p_value` combines the `tests`, and is None if the trial is too small for any.
    """

    p_value: float | None
    varies: bool
    tests: dict[str, float]
    against: str
    subgroups: list[Subgroup]
    importance: dict[str, float]


class OutcomeSummary(Result):
    """An outcome's name, whether it is 0 or 1, and its share that is missing or censored."""

    name: str
    binary: bool
    unseen: dict[str, float]


class Exclusions(Result):
    """The rows that were not used, by arm, and the values that are `missing` by column and arm."""

    rows_read: int
    no_treatment: int
    other_arms: int
    dropped: dict[str, int]
    missing: dict[str, dict[str, int]]
    missing_covariates: dict[str, int] = Field(default_factory=dict)


class StudySummary(Result):
    """All that `optpolicy infer --json` prints. `subsidiary` is by outcome and method."""

    format_version: Literal[1] = 1
    confidence: float
    simultaneous: bool
    decision: DecisionSummary
    heterogeneity: Heterogeneity
    recommendation: RuleSummary | None
    nearest_tree: NearestTree | None
    best_certified: RuleSummary | None
    given: GivenSummary | None
    policy: FittedSummary
    arms: dict[str, ArmSummary]
    primary: PrimarySummary
    subsidiary: dict[str, dict[str, Ends]]
    one_step_trusted: dict[str, bool]
    joint_searched: bool
    plausible: Plausible
    frontier: dict[str, FrontierSummary]
    gain_curve: GainCurve | None
    rows_used: int
    rows_dropped: int
    probabilities_estimated: bool
    clusters: int | None
    outcomes: dict[str, OutcomeSummary]
    covariate_names: dict[str, str]
    exclusions: Exclusions
    warnings: list[str]


class RuleEstimates(Result):
    """Some rules' `estimates` of every outcome, and the `fitted` rule's."""

    estimates: list[list[float]]
    plausible: list[bool]
    fitted: list[float]


class SurvivalCurves(Result):
    """For each arm, the share still free of an event at the `times`, and its two `limits`."""

    times: list[float]
    arms: dict[str, list[float]]
    limits: dict[str, list[list[float]]]


class Baseline(Result):
    """A covariate in each arm: a number's mean and standard deviation, and `counts` of labels."""

    moments: list[tuple[float, float] | None] = Field(default_factory=list)
    counts: list[tuple[str, list[int]]]


class StudyDocument(Result):
    """The `summary` that users get, and what only the report needs. `study` holds the options."""

    summary: StudySummary
    baseline: dict[str, Baseline]
    landscape: RuleEstimates
    survival: dict[str, SurvivalCurves]
    study: dict[str, Any]
    versions: dict[str, str]
