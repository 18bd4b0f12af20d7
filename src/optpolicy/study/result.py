"""What `infer` returns."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from optpolicy.common.user_files import check_output, user_path, written
from optpolicy.rules.rule import Rule
from optpolicy.study.report.tables import interval_table
from optpolicy.study.report.text import as_text
from optpolicy.study.summary import StudyDocument

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_report_path(path: Path) -> None:
    """Refuse a path that cannot be written, or that may hold the user's data."""
    check_output(path, "The report", ".html", ".htm")


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """The findings of a study. Print it to read them; `infer` has an example.

    Attributes
    ----------
    recommendation
        The rule to deploy, if the data support one.
    policy
        The rule that was learned, or that did best in the trial. It may be noise.
    given
        The rule that was fixed in advance, if any.
    best_certified
        Under caps, the rule that did best of those that are certified to keep them.
    """

    _document: StudyDocument
    policy: Rule
    recommendation: Rule | None = None
    given: Rule | None = None
    best_certified: Rule | None = None

    @property
    def warnings(self) -> list[str]:
        """What a reader of the intervals should know."""
        return list(self._document.summary.warnings)

    def to_dict(self) -> dict[str, Any]:
        """Return what `optpolicy infer --json` prints."""
        return self._document.summary.to_dict()

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each interval."""
        return interval_table(self._document.summary)

    def plot(self) -> "Figure":
        """Return a Matplotlib figure of the intervals, with one panel for each outcome."""
        from optpolicy.common.style import styled
        from optpolicy.study.report.plots import intervals

        with styled():
            return intervals(self.to_frame())

    def save_report(self, path: str | PathLike[str]) -> None:
        """Write one self-contained HTML file."""
        from optpolicy.study.report.page import render

        check_report_path(path := user_path(path))
        page = render(self._document)
        with written(path) as draft:
            draft.write_text(page, encoding="utf-8")

    def __repr__(self) -> str:
        return as_text(self._document.summary)

    def _repr_html_(self) -> str:
        from optpolicy.study.report.page import fragment

        return fragment(self._document.summary)
