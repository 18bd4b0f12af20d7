"""Simulations of the rules that `infer` learns."""

from typing import Annotated, Literal

from pydantic import Field

from optpolicy.experiments.coverage.settings import Listed, Repeated, Rows
from optpolicy.pipeline.sections import Section, Sweep, grid

DesignName = Literal[
    "none", "spread", "faint_spread", "step", "faint_step", "corner", "chequer", "one_sided",
    "jumpy", "four_arms", "clusters", "weights", "confounded", "rare_events", "censored",
    "cap", "budget",
]  # fmt: skip


class LearnedRules(Repeated):
    """What the default rule loses, how often it is shown to help, and its coverage."""

    designs: Annotated[list[DesignName], *Listed] = Field(description="The kinds of trial.")
    methods: Annotated[list[Literal["auto", "half_split", "stump", "score"]], *Listed] = Field(
        description="Classes of policies, or the learner of `auto` on a half split."
    )
    rows: Rows = Field(description="Rows of each trial.")

    def sweeps(self) -> dict[str, Sweep]:
        cases = grid(design=self.designs, rows=[self.rows])
        trials = self.trials([own | {"methods": self.methods} for own in cases], seconds_a_case=1.3)
        return {"learned_rules": trials}

    def captions(self) -> dict[str, str]:
        return {
            "learned_rules": "Trials with twelve covariates and known effects. Left: the share of "
            "the possible gain from personalising that the fitted rule loses. Middle: how often it "
            "is shown to beat every single arm. Right: how often its intervals for the primary "
            "outcome hold. Bars are 95% Monte Carlo intervals."
        }


EXPERIMENTS: dict[str, type[Section]] = {"learned_rules": LearnedRules}
