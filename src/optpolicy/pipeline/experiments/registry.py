"""The experiments by name. Each name is also the key of its section in the config."""

from optpolicy.pipeline.experiments import (
    benchmarks,
    designs,
    learners,
    pricing,
    studies,
    subsidiary,
)
from optpolicy.pipeline.steps import Settings

EXPERIMENTS: dict[str, type[Settings]] = {
    **designs.EXPERIMENTS,
    **learners.EXPERIMENTS,
    **subsidiary.EXPERIMENTS,
    **pricing.EXPERIMENTS,
    **benchmarks.EXPERIMENTS,
    **studies.EXPERIMENTS,
}
