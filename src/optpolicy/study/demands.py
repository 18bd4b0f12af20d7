"""A study's goal in the terms of one trial: arms and outcomes by number, and caps with signs."""

from dataclasses import dataclass

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError, suggestion
from optpolicy.inference.decisions.caps import Cap
from optpolicy.study.arms import arm_key
from optpolicy.study.options.goal import ARM_COST
from optpolicy.study.spec import Study
from optpolicy.study.trial import Trial
from optpolicy.tables.labels import listing, name_key


@dataclass(frozen=True, eq=False)
class Demands:
    """Usual care, the cost of each arm and the caps, as far as they are given."""

    usual: int | None
    costs: FloatArray | None
    caps: list[Cap]
    idle: tuple[Cap, ...] = ()

    @property
    def may_bind(self) -> list[Cap]:
        """The caps, but for a budget that would pay for the dearest arm for everyone."""
        return [cap for cap in self.caps if cap not in self.idle]

    @classmethod
    def of(cls, study: Study, trial: Trial) -> "Demands":
        """Refuse arms that the trial lacks, and a rate that is given as a percentage."""
        usual = None if study.usual is None else _arm(study.usual, "usual", study, trial)
        stated = [(name, limit, 1) for name, limit in study.at_most.items()]
        stated += [(name, limit, -1) for name, limit in study.at_least.items()]
        stated += [] if study.budget is None else [(ARM_COST, study.budget, 1)]
        keys, rates, caps = list(map(name_key, study.reported)), [*trial.binary, False], []
        for name, limit, side in stated:
            outcome = keys.index(name_key(name))
            if rates[outcome]:
                _check_rate(limit, f"The cap on {name!r}")
            caps.append(Cap(outcome, side * limit, side * int(study.signs[outcome])))
        if study.tolerance is not None and rates[0]:
            _check_rate(study.tolerance, f"The tolerance on {study.primary!r}")
        costs = _costs(study, trial)
        ample = study.budget is not None and costs is not None and study.budget >= costs.max()
        return cls(usual, costs, caps, tuple(caps[-1:] if ample else ()))


def _arm(label: str, option: str, study: Study, trial: Trial) -> int:
    key = arm_key(study)
    if key(label) not in (keys := list(map(key, trial.labels))):
        raise InputError(
            f"--{option} names the arm {label!r}, and the trial's arms are "
            f"{listing(trial.labels, len(trial.labels))}.{suggestion(label, trial.labels)}"
        )
    return keys.index(key(label))


def _costs(study: Study, trial: Trial) -> FloatArray | None:
    if not study.costs:
        return None
    costs = {_arm(label, "costs", study, trial): cost for label, cost in study.costs.items()}
    if len(costs) < len(study.costs):
        raise InputError("--costs names one arm twice.")
    if lacking := [label for arm, label in enumerate(trial.labels) if arm not in costs]:
        raise InputError(f"--costs needs a cost for {listing(lacking)} too. Write 0 if it is free.")
    return np.array([costs[arm] for arm in sorted(costs)])


def _check_rate(value: float, what: str) -> None:
    if not 0 <= value < 1:
        raise InputError(
            f"{what} is {value:g}, and that outcome is a rate: give a number from 0 to below 1, "
            "such as 0.03 for 3%."
        )
