"""Carry out a study: from its table to scores, to the evidence, to a decision."""

from dataclasses import replace

from optpolicy.inference.analysis import intervals
from optpolicy.inference.evidence.evidence import Progress
from optpolicy.inference.intervals.bands import MOST_SEARCHED
from optpolicy.rules.rule import Rule, as_rule
from optpolicy.study.deciding import decided
from optpolicy.study.demands import Demands
from optpolicy.study.findings.base import Findings, Judged
from optpolicy.study.findings.document import document
from optpolicy.study.scores import checked_scores
from optpolicy.study.search import search_for
from optpolicy.study.spec import Study
from optpolicy.study.summary import StudyDocument
from optpolicy.study.trial import prepare
from optpolicy.study.variables import read_variables, refuse_hindsight, settled, used_columns
from optpolicy.tables.columns import Table
from optpolicy.tables.reader import Reader, Source


def fit_study(
    source: Source, study: Study, progress: Progress | None = None
) -> tuple[StudyDocument, dict[str, Rule]]:
    """Return the document that all output is made from, and the rules that it speaks of."""
    progress = progress or (lambda stage, fraction: None)
    progress("Reading the table", 0.0)
    given = None if study.rule is None else as_rule(study.rule).reading_also(study)
    asked = list(given.sources) if given else []
    table = Reader.open(source, study, [*used_columns(study), *asked]).table
    study = settled(study, table)
    refuse_hindsight(table, study, asked)
    findings = _find(table, study, given, progress)
    rules = {role: each.rule.stored_as(table) for role, each in findings.judged.items()}
    if isinstance(study.treatment, str) and not study.definition(study.treatment):
        rules = {
            role: own.in_values_of(table.column(study.treatment)) for role, own in rules.items()
        }
    return document(findings), rules


def _find(table: Table, study: Study, given: Rule | None, progress: Progress) -> Findings:
    trial = prepare(read_variables(table, study), study)
    demands, search = Demands.of(study, trial), search_for(trial, study)
    if given:
        given = given.among(trial.labels, trial.spoken)
        values = given.read(table).iloc[trial.positions].reset_index(drop=True)
    progress("Fitting the outcome models", 0.0)
    fit, trial = checked_scores(trial, study)
    search = search.taught(trial, demands, progress)
    scores = fit.scores if demands.costs is None else fit.scores.with_costs(demands.costs)
    evidence, listed = search.evidence(scores, progress)
    full_joint = study.full_joint or len(listed) <= MOST_SEARCHED
    analysis = intervals(
        listed, study.alpha, simultaneous=study.simultaneous, full_joint=full_joint
    )

    progress("Deciding", 0.0)
    assessor, decision = decided(evidence, listed, study, demands)
    catalogue = assessor.evidence.catalogue
    roles = {
        "policy": decision.fitted,
        "recommendation": decision.recommended,
        "best_certified": decision.best_certified,
    }
    judged = {
        role: Judged(search.rule(catalogue.policy(found.policy)), trial.covariates, found)
        for role, found in roles.items()
        if found and found.policy is not None
    }
    if given:
        found = replace(assessor, alpha=study.alpha).given(given.choices(values))
        judged["given"] = Judged(given, values, found)
    return Findings(
        study, trial, demands, search, fit, assessor, listed, analysis, full_joint, decision, judged
    )
