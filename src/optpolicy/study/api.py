"""`optpolicy.infer`: a trial's table in, a result out."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from optpolicy.common.errors import InputError
from optpolicy.common.user_files import user_path
from optpolicy.inference.evidence.evidence import Progress
from optpolicy.policies.fitted.file import load_rule
from optpolicy.study.fit import fit_study
from optpolicy.study.result import StudyResult
from optpolicy.study.spec import make_study
from optpolicy.study.study_file import locate_table, read_options, refuse_code
from optpolicy.tables.reader import Source


def infer(
    frame: Source | None = None,
    *,
    treatment: str | None = None,
    primary: str | None = None,
    subsidiary: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] | None = None,
    policies: str | None = None,
    probabilities: Mapping[Any, float | str] | str | None = None,
    seed: int | None = None,
    study: str | PathLike[str] | None = None,
    trust_model: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> StudyResult:
    """Find the rule to deploy for the `primary` outcome, and say what it does to the others.

    `frame` is a data frame with one row for each person, or the path of a table. `treatment`,
    `primary`, `subsidiary` and `covariates` name its columns. `policies` is "threshold", "box",
    "stump" (the default), "tree" or "score". `probabilities` gives each arm's chance of being
    assigned, or names a column with each row's chance of the arm that it received; without it they
    are estimated.

    `usual` names usual care. `at_most` and `at_least` cap outcomes' means, `budget` caps the mean
    of the arms' `costs`, and `tolerance` is a loss that is accepted for less of the first
    subsidiary outcome. `rule` is one fixed in advance, to be evaluated.

    `study` is a YAML file of options, which keywords override. Every key of such a file is also a
    keyword; `optpolicy infer --help` and docs/guide/own-data.md list them. Such a file may name
    code of your own, and a `rule` may hold a pickled model, only with `trust_model`.
    `progress` is called with a stage's name and the fraction of it that is done.

    A mistake in the input raises `InputError`.
    """
    options |= {
        "treatment": treatment,
        "primary": primary,
        "subsidiary": subsidiary,
        "covariates": covariates,
        "policies": policies,
        "probabilities": probabilities,
        "seed": seed,
    }
    file = user_path(study) if study else None
    saved = read_options(file) if file else {}
    if file and not trust_model:
        refuse_code({key: saved[key] for key in saved if options.get(key) is None}, file)
    spec = make_study(saved, options)
    if trust_model and isinstance(spec.rule, str | PathLike):
        spec = spec.model_copy(update={"rule": load_rule(spec.rule, trust_model=True)})
    if frame is not None:
        name = Path(frame).name if isinstance(frame, str | PathLike) else None
        spec = spec.model_copy(update={"table": name})
    elif file:
        frame = locate_table(spec.table, file)
    else:
        raise InputError("Give the trial's table (a file or a data frame), or a study file.")
    document, rules = fit_study(frame, spec, progress)
    return StudyResult(document, **rules)
