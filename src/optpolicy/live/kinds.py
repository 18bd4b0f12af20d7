"""The two kinds of experiment: a search for a rule, and a price test."""

from collections.abc import Mapping
from typing import Any

from optpolicy.bandits.resumable import Document
from optpolicy.common.errors import InputError
from optpolicy.common.validation import validate
from optpolicy.live.kind import Documents, Kind
from optpolicy.live.pricing.kind import PriceTest
from optpolicy.live.settings import PriceSettings, RuleSettings
from optpolicy.live.targeting.kind import RuleSearch, class_documents
from optpolicy.policies.grid import Grid
from optpolicy.pricing.ladder.question import Question
from optpolicy.pricing.ladder.rungs import check_guard
from optpolicy.tables.reader import Reader, Source


def settings_of(options: Mapping[str, Any]) -> RuleSettings | PriceSettings:
    """Check the options as those of a price test if any belongs to one."""
    given = {name: value for name, value in options.items() if value is not None}
    if given.keys() & Question.model_fields.keys():
        if "adjust" in given:
            raise InputError(
                "A price test takes no --adjust: whether one customer buys is too much a matter of "
                "chance for it to save many. Name groups that may differ with --segments."
            )
        return validate(PriceSettings, given, "The price test")
    return validate(RuleSettings, given, "The experiment")


def first_documents(settings: RuleSettings | PriceSettings, past: Reader | None) -> Document:
    """Return what is stored when an experiment begins."""
    own = {"settings": settings.model_dump(mode="json", exclude={"format"})}
    own["replays"] = {"samples": 0, "withdrawn": []}
    if isinstance(settings, RuleSettings):
        return own | class_documents(settings, past)
    check_guard(settings, settings.epsilon)
    return own


def open_past(settings: RuleSettings | PriceSettings, contexts: Source) -> Reader:
    """Return the table of past covariates."""
    if isinstance(settings, PriceSettings):
        raise InputError("A price test takes no --contexts. Name its groups with --segments.")
    names = [*settings.covariates, *settings.adjust] if settings.covariates else None
    return Reader.open(contexts, settings, names)


def kind_of(settings: RuleSettings | PriceSettings, documents: Documents) -> Kind:
    """Return the kind of experiment that has these settings."""
    if isinstance(settings, PriceSettings):
        return PriceTest(settings)
    adjust = Grid.from_dict(documents("adjust")) if settings.adjust else Grid(())
    return RuleSearch(settings, Grid.from_dict(documents("grid")), adjust)
