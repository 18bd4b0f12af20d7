"""`optpolicy.infer`: a trial's table in, a result out."""

from os import PathLike
from pathlib import Path
from typing import Any

from optpolicy.common.errors import InputError
from optpolicy.common.keywords import takes
from optpolicy.common.user_files import user_path
from optpolicy.inference.evidence.evidence import Progress
from optpolicy.rules.rule import load_rule
from optpolicy.study.fit import fit_study
from optpolicy.study.result import StudyResult
from optpolicy.study.spec import Study, make_study
from optpolicy.study.study_file import locate_table, read_options, refuse_code
from optpolicy.tables.reader import Source


@takes(Study)
def infer(
    frame: Source | None = None,
    *,
    study: str | PathLike[str] | None = None,
    trust_model: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> StudyResult:
    """Find the rule to deploy for the `primary` outcome, and say what it does to the others.

    It needs `treatment`, `primary` and `covariates`, as keywords or in a `study`. A mistake in the
    input raises `InputError`. docs/guide/own-data.md explains each option.

    Parameters
    ----------
    frame
        A data frame with one row for each person, or the path of a table.
    study
        A YAML file of options, which keywords override.
    trust_model
        Lets a study file name code of your own, and a `rule` hold a pickled model.
    progress
        Is called with a stage's name and the fraction of it that is done.
    **options

    Examples
    --------
    >>> import numpy as np, pandas as pd, optpolicy
    >>> rng = np.random.default_rng(0)
    >>> trial = pd.DataFrame({"arm": ["drug", "none"] * 200, "age": rng.integers(45, 57, 400)})
    >>> trial["score"] = rng.normal(2 * (trial.arm == "drug") * np.sign(trial.age - 50.5))
    >>> result = optpolicy.infer(
    ...     trial, treatment="arm", primary="score", covariates="age",
    ...     probabilities={"drug": 0.5, "none": 0.5},
    ... )
    >>> result.recommendation.rule
    'if age > 50 then drug, otherwise none'

    References
    ----------
    Li, Nassif and Luedtke (2024), arXiv 2401.04265: intervals under the optimal policy.
    Andrews, Kitagawa and McCloskey (2024), "Inference on winners": the hybrid interval.
    Robins, Rotnitzky and Zhao (1994): augmented inverse probability weighting (AIPW).
    """
    frame, spec = open_study(frame, study, trust_model, options)
    if trust_model and isinstance(spec.rule, str | PathLike):
        spec = spec.model_copy(update={"rule": load_rule(spec.rule, trust_model=True)})
    document, rules = fit_study(frame, spec, progress)
    return StudyResult(document, **rules)


def open_study(
    frame: Source | None,
    study: str | PathLike[str] | None,
    trust_model: bool,
    options: dict[str, Any],
    kind: type[Study] = Study,
) -> tuple[Source, Study]:
    """Return the trial's table, and the study that a file and the `options` make together."""
    file = user_path(study) if study else None
    saved = read_options(file) if file else {}
    if file and not trust_model:
        refuse_code({key: saved[key] for key in saved if options.get(key) is None}, file)
    spec = make_study(saved, options, kind=kind)
    if frame is not None:
        name = Path(frame).name if isinstance(frame, str | PathLike) else None
        return frame, spec.model_copy(update={"table": name})
    if file:
        return locate_table(spec.table, file), spec
    raise InputError("Give the trial's table (a file or a data frame), or a study file.")
