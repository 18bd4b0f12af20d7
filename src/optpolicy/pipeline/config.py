"""The pipeline's config: a few general keys, and one section for each experiment."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, create_model

from optpolicy.common.errors import InputError, suggestion
from optpolicy.common.registry import resolve
from optpolicy.common.validation import Strict, validate
from optpolicy.pipeline.experiments.registry import EXPERIMENTS
from optpolicy.pipeline.steps import Figure, Page, Settings

_FOLDER = r"^[^{}]+$"  # Snakemake would read braces as wildcards


class Config(Strict):
    """The general keys. `load_config` adds the experiments' sections."""

    seed: int = Field(ge=0, lt=2**63)
    chunk_seconds: float = Field(gt=0)
    results: str = Field(pattern=_FOLDER)
    figures: str = Field(pattern=_FOLDER)
    experiments: list[str]
    plugins: dict[str, dict[str, Any]]

    def outputs(self, experiment: str) -> Sequence[Figure | Page]:
        """Return what an experiment shows under its section's settings."""
        return self._settings(experiment).outputs()

    def _settings(self, experiment: str) -> Settings:
        if ":" in experiment:
            model = resolve(experiment, {}, "experiment")
            if not (isinstance(model, type) and issubclass(model, Settings)):
                raise InputError(f"experiments: {experiment!r} is not a subclass of Settings.")
            return validate(model, self.plugins.get(experiment, {}), f"plugins.{experiment}")
        if experiment not in EXPERIMENTS:
            raise InputError(
                f"experiments: unknown name {experiment!r}.{suggestion(experiment, EXPERIMENTS)} "
                f"Choose from {', '.join(EXPERIMENTS)}, or give your own as module:Name."
            )
        if (section := getattr(self, experiment)) is None:
            raise InputError(f"{experiment}: the config has no settings for this experiment.")
        return section


def load_config(document: Mapping[str, Any]) -> Config:
    """Return the checked config, or raise an `InputError` that names the keys at fault."""
    sections: dict[str, Any] = {name: (model | None, None) for name, model in EXPERIMENTS.items()}
    config = validate(create_model("Config", __base__=Config, **sections), document, "The config")
    for name in config.plugins:
        if ":" not in name:
            raise InputError(f"plugins.{name}: the key must be an experiment's module:Name.")
        config.outputs(name)
    if Path(config.results) == Path(config.figures):
        raise InputError("results and figures must be different folders.")
    return config
