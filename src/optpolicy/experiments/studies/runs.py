"""Analyse a study."""

from pathlib import Path
from typing import Any

from optpolicy.study.fit import fit_study
from optpolicy.study.spec import make_study
from optpolicy.study.summary import StudyDocument


def analysed(options: dict[str, Any], table: Path) -> StudyDocument:
    """Return what `optpolicy infer` finds with the same study file, whose seed it uses."""
    study = make_study(options, {"table": table.name})
    return fit_study(table, study)[0]


def findings(options: dict[str, Any], table: Path) -> dict[str, Any]:
    """Return the same as JSON values, for an artifact."""
    return analysed(options, table).to_dict()
