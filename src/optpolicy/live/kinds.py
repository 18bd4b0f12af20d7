"""The two kinds of experiment: a search for a rule, and a price test."""

from collections.abc import Mapping
from typing import Any, cast

from optpolicy.common.errors import InputError
from optpolicy.common.validation import validate
from optpolicy.live.kind import Document, Documents, Kind
from optpolicy.live.pricing.kind import PriceTest
from optpolicy.live.pricing.settings import PriceSettings
from optpolicy.live.settings import Common, RuleSettings
from optpolicy.live.targeting.kind import RuleSearch, class_documents
from optpolicy.pricing.ladder.question import Question
from optpolicy.pricing.ladder.rungs import check_guard
from optpolicy.tables.reader import Source


def settings_of(options: Mapping[str, Any]) -> RuleSettings | PriceSettings:
    """Check the options as those of a price test if any belongs to one."""
    given = {name: value for name, value in options.items() if value is not None}
    if given.keys() & Question.model_fields.keys():
        return validate(PriceSettings, given, "The price test")
    return validate(RuleSettings, given, "The experiment")


def first_documents(settings: RuleSettings | PriceSettings, contexts: Source | None) -> Document:
    """Return what is stored beside the settings."""
    if isinstance(settings, RuleSettings):
        return class_documents(settings, contexts)
    if contexts is not None:
        raise InputError("A price test takes no --contexts. Name its groups with --segments.")
    check_guard(settings, settings.epsilon)
    return {}


def new_kind(settings: Common, documents: Documents) -> Kind:
    """Return the experiment's learner, before any data."""
    if isinstance(settings, PriceSettings):
        return PriceTest(settings, documents)
    return RuleSearch(cast(RuleSettings, settings), documents)
