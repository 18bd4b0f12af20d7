"""The pipeline's config: a few general keys, and one section for each experiment."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, create_model

from optpolicy.common.errors import InputError, suggestion
from optpolicy.common.validation import Strict, validate
from optpolicy.pipeline.sections import Section

_FOLDER = r"^[^{}]+$"  # Snakemake would read braces as wildcards
_ENDINGS = ("png", "pdf", "csv", "json")
_NAME = re.compile(r"\w[\w.+=-]*(/\w[\w.+=-]*)*")


class Config(Strict):
    """The general keys. `load_config` adds the experiments' sections."""

    seed: int = Field(ge=0, lt=2**63)
    solver: Literal["cvxpy", "dual"] = "cvxpy"
    chunk_seconds: float = Field(gt=0)
    results: str = Field(pattern=_FOLDER)
    figures: str = Field(pattern=_FOLDER)
    experiments: list[str]
    plugins: dict[str, Any]  # settings that only a user's own rules read

    @cached_property
    def sections(self) -> dict[str, Section]:
        """Every experiment that has settings."""
        return {name: value for name, value in self if isinstance(value, Section)}

    @cached_property
    def makers(self) -> dict[str, Section]:
        """The experiment behind each figure. A selected one comes before any other."""
        selected: dict[str, Section] = {}
        for section in map(self.sections.__getitem__, self.experiments):
            for figure in section.captions():
                if not _NAME.fullmatch(figure):
                    raise InputError(f"{figure!r} cannot name a figure: use letters, digits and _.")
                if selected.setdefault(figure, section) is not section:
                    raise InputError(f"Two experiments would both draw the figure {figure}.")
        every = {figure: each for each in self.sections.values() for figure in each.captions()}
        return every | selected

    def shown(self, *experiments: str) -> list[str]:
        """Return the figures and pages of these experiments, as paths."""
        names = []
        for section in map(self.sections.__getitem__, experiments):
            names += [f"{figure}.{end}" for figure in section.captions() for end in _ENDINGS]
            names += [f"{page}.html" for page in section.pages()]
        return [str(Path(self.figures, name)) for name in names]


def load_config(document: Mapping[str, Any], experiments: Mapping[str, type[Section]]) -> Config:
    """Return the checked config, or raise an `InputError` that names the keys at fault."""
    sections: dict[str, Any] = {name: (model | None, None) for name, model in experiments.items()}
    config = validate(create_model("Config", __base__=Config, **sections), document, "The config")
    for name in config.experiments:
        if name in experiments and name not in config.sections:
            raise InputError(f"{name}: the config has no settings for this experiment.")
        if name not in config.sections:
            raise InputError(
                f"experiments: unknown name {name!r}.{suggestion(name, experiments)} "
                f"Choose from {', '.join(experiments)}. "
                "One of your own is a rule in your own Snakefile."
            )
    if Path(config.results) == Path(config.figures):
        raise InputError("results and figures must be different folders.")
    config.makers  # noqa: B018 (it checks the figures' names)
    return config
