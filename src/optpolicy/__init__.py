"""Find optimal treatment policies, and say honestly what they do.

The names in `__all__` are the public interface; each is imported when first used. Apart from
what docs/guide/extending.md lists for plug-ins, every module is private and may change.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from optpolicy.common.errors import InputError
    from optpolicy.live.experiment import Experiment
    from optpolicy.pipeline.artifacts import read_artifact
    from optpolicy.rules.rule import load_rule
    from optpolicy.simulation.hardness import rho
    from optpolicy.simulation.planning.api import plan
    from optpolicy.simulation.runs import simulate
    from optpolicy.study.api import infer

__all__ = [
    "Experiment",
    "InputError",
    "infer",
    "load_rule",
    "plan",
    "read_artifact",
    "rho",
    "simulate",
]

_EXPORTS = {
    "Experiment": "optpolicy.live.experiment:Experiment",
    "InputError": "optpolicy.common.errors:InputError",
    "infer": "optpolicy.study.api:infer",
    "load_rule": "optpolicy.rules.rule:load_rule",
    "plan": "optpolicy.simulation.planning.api:plan",
    "read_artifact": "optpolicy.pipeline.artifacts:read_artifact",
    "rho": "optpolicy.simulation.hardness:rho",
    "simulate": "optpolicy.simulation.runs:simulate",
}


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'optpolicy' has no attribute {name!r}")
    return pkgutil.resolve_name(_EXPORTS[name])


def __dir__() -> list[str]:
    return __all__
