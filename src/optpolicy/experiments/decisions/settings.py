"""Simulations of the deployed rule's intervals and of caps, and a real trial's frontier."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from optpolicy.experiments.coverage.settings import Analysed, Rows
from optpolicy.experiments.studies.settings import Studies
from optpolicy.pipeline.sections import Section, Sweep

Design = Literal[
    "non_unique", "no_margin", "margin", "tie", "binary_tie", "three_arms", "clusters", "rare",
    "proportional", "plateau", "trees_clear", "trees_tie", "trees_rare", "million_trees",
    "narrow_winner", "useless_drug", "useless_capped", "unmet_missing", "unmet_censored",
    "unmet_skewed",
]  # fmt: skip

_SECONDS = {"trees": 0.12, "million": 3.0}  # for one trial, by the first word of its design
_LINE_SECONDS = 0.07


class Designs(Analysed):
    """Simulated trials of some designs. A large class can have fewer, as each takes longer."""

    repetitions: dict[Design, Annotated[int, Field(ge=0, le=1_000_000)]] = Field(
        description="Simulated trials of each design."
    )
    rows: Rows = Field(description="Rows of each trial.")

    def trials(self, name: str) -> dict[str, Sweep]:
        """Return a sweep for each number of repetitions."""
        sweeps = {}
        for count in filter(None, dict.fromkeys(self.repetitions.values())):
            designs = [design for design, own in self.repetitions.items() if own == count]
            sweeps[f"{name}/{count}"] = Sweep(
                [{"design": design} for design in designs],
                count,
                seconds=sum(_SECONDS.get(each.split("_")[0], _LINE_SECONDS) for each in designs),
                shared={"rows": self.rows, "draws": self.draws, "alpha": self.alpha},
                memory_mb=1500 if "million_trees" in designs else 500,
            )
        return sweeps


class Deployed(Designs):
    """Coverage and width of the fitted rule's subsidiary interval."""

    def sweeps(self) -> dict[str, Sweep]:
        return self.trials("deployed")

    def captions(self) -> dict[str, str]:
        return {
            "deployed": "How often each interval holds the subsidiary mean of the rule that it "
            "was made for, and its width over Wald's. The recommendation counts only the trials "
            "that make one. Bars are 95% Monte Carlo intervals."
        }


class Caps(Designs):
    """Broken caps and lost gain of the recommended, the best certified and the plug-in rule."""

    def sweeps(self) -> dict[str, Sweep]:
        return self.trials("caps")

    def captions(self) -> dict[str, str]:
        return {
            "caps": "How often the chosen rule's true mean breaks the cap, how often it treats "
            "anyone, and the share that it loses of the best gain under the cap. Bars are 95% "
            "Monte Carlo intervals."
        }


class Frontiers(Studies):
    """Real trials' best primary value against a cap on their first subsidiary outcome."""

    def captions(self) -> dict[str, str]:
        caption = (
            "The best primary value of any rule within each cap, with a band that holds for all "
            "caps at once. Where the band is pale, no rule is certified to comply."
        )
        return {f"frontier/{Path(file).stem}": caption for file in self.files}

    def pages(self) -> list[str]:
        return []


EXPERIMENTS: dict[str, type[Section]] = {"deployed": Deployed, "caps": Caps, "frontier": Frontiers}
