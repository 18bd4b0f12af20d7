"""Real trials: each study file gives a figure of its intervals and a report."""

from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from optpolicy.common.resources import locate
from optpolicy.pipeline.sections import Section
from optpolicy.study.spec import make_study
from optpolicy.study.study_file import locate_table, read_options, refuse_code


class Studies(Section):
    """The studies to analyse."""

    trust_model: bool = Field(default=False, description="Lets the study files name code.")
    files: list[str] = Field(
        description="Study files, in the working folder or shipped. Each file's name, without its "
        "ending, names its figure and its report."
    )

    @field_validator("files")
    @classmethod
    def _usable(cls, files: list[str], info: ValidationInfo) -> list[str]:
        if len({Path(file).stem for file in files}) < len(files):
            raise ValueError("two study files have the same name")
        for file in files:
            options, _ = _read(file)
            if not info.data.get("trust_model"):
                refuse_code(options, Path(file))
        return files

    def study(self, name: str) -> tuple[dict[str, Any], Path]:
        """Return the options of the study of this name, and its table."""
        return _read(next(file for file in self.files if Path(file).stem == name))

    def captions(self) -> dict[str, str]:
        return {
            f"studies/{name}": f"The study {name}: confidence intervals for each outcome under the "
            "policy that is best for the primary outcome, and with everyone in one arm."
            for name in (Path(file).stem for file in self.files)
        }

    def pages(self) -> list[str]:
        return list(self.captions())


def _read(file: str) -> tuple[dict[str, Any], Path]:
    options = read_options(locate(file))
    table = locate_table(make_study(options, {}, f"The study {file}").table, locate(file))
    if not table.is_file():
        raise ValueError(f"the study {file} names the table {table}, which does not exist")
    return options, table


EXPERIMENTS = {"studies": Studies}
