"""A rule as JSON values that a person can read and write. docs/guide/rules.md gives the format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from optpolicy.common.errors import InputError, suggestion
from optpolicy.common.validation import Strict, validate
from optpolicy.common.versions import check_version
from optpolicy.rules.definition import Definition, columns_of
from optpolicy.rules.ensemble import Ensemble
from optpolicy.rules.questions import SIGN_OF, Among, Compare, IsMissing, Question
from optpolicy.rules.score import Estimators, Number, Picked, Score, Term
from optpolicy.rules.score_document import ScoreDocument, written_score
from optpolicy.rules.tree import Branch, Leaf, Tree
from optpolicy.tables.labels import exact, fold, harmless, listing, name_key, spell
from optpolicy.tables.options import Bands, ColumnOptions, Name, Names, listed, refuse_repeats

FORMAT_VERSION = 2  # 1 has no trees and no gain, and is still written for a rule without them
MAX_DEPTH = 30  # a list of 30 cases, one after another, is more than anyone follows
MAX_QUESTIONS = 500


def _an_arm(value: Any) -> Any:
    finite = isinstance(value, int | float) and abs(value) < np.inf
    if not (finite or (isinstance(value, str) and value.strip())):
        raise ValueError("An arm is its label, as text or a number.")
    return harmless(value) if isinstance(value, str) else value


_Arm = Annotated[Any, AfterValidator(_an_arm)]
_Cut = Annotated[float, Field(strict=True)]
_Labels = Annotated[list[Name | None], BeforeValidator(listed), Field(min_length=1)]


class _Question(Strict):
    column: Name
    above: _Cut | None = None
    at_least: _Cut | None = None
    below: _Cut | None = None
    at_most: _Cut | None = None
    among: _Labels | None = Field(default=None, alias="in")
    not_in: _Labels | None = None
    is_missing: Literal["missing"] | None = Field(default=None, alias="is")
    if_missing: bool | None = None

    @property
    def tests(self) -> list[str]:
        keys = [*SIGN_OF, "among", "not_in", "is_missing"]
        return [key for key in keys if getattr(self, key) is not None]

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if len(self.tests) != 1:
            raise ValueError(
                'Give one of "above", "at_least", "below", "at_most", "in", "not_in" and "is". '
                "For a range, list two questions."
            )
        if self.if_missing is not None and self.tests[0] not in SIGN_OF:
            raise ValueError('"if_missing" goes with a cut. Among labels, null is a missing value.')
        return self


class _Number(Strict):
    column: Name
    fill: _Cut


class _Picked(Strict):
    picked_for: Name
    hurdles: list[_Cut]
    share: float = Field(ge=0, le=1)


class _Fork(Strict):
    asked: Annotated[
        list[Any], BeforeValidator(lambda asked: asked if isinstance(asked, list) else [asked])
    ] = Field(alias="if", min_length=1)
    then: Any
    otherwise: Any = Field(alias="else")


class _File(Strict):
    format_version: Any = FORMAT_VERSION
    note: str = ""
    rule: Any
    arms: list[_Arm] | None = None
    names: Names | None = None
    score: ScoreDocument | None = None
    gain: ScoreDocument | None = None
    reading: ColumnOptions = ColumnOptions()
    seen: dict[Name, Names] = Field(default_factory=dict)
    headers: dict[Name, str] = Field(default_factory=dict)
    single_precision: Names = Field(default_factory=list)
    units: dict[Name, Name] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        refuse_repeats(
            [spell(arm) for arm in self.arms or ()], "The arm {!r} is listed twice.", exact
        )
        if self.names is not None and len(self.names) != len(self.arms or ()):
            raise ValueError('"names" needs one entry for each of "arms".')
        return self


def from_document(
    document: Any, what: str, models: Mapping[str, Estimators] | None = None
) -> Definition:
    """Return the rule that a document holds. `models` are those of its scores that are code."""
    if not isinstance(document, dict):
        raise InputError(f'{what} must be a JSON object with the key "rule".')
    check_version(document.get("format_version", FORMAT_VERSION), FORMAT_VERSION, what)
    file = validate(_File, document, what)
    parser = _Parser(what, file, list(file.arms or ()))
    models = models or {}
    if file.score:
        parser.score = parser.read_score(file.score, "score", models.get("score"))
    tree = parser.tree(file.rule, "rule", 0)
    names = tuple(file.names or map(spell, parser.arms))
    seen = {name: tuple(labels) for name, labels in file.seen.items()}
    single = tuple(file.single_precision)
    arms = tuple(parser.arms)
    rule = Definition(tree, arms, names, file.reading, seen, file.headers, single, file.units)
    rule = replace(rule, gain=parser.read_gain(rule, models.get("gain")))
    columns = columns_of(rule.all_terms)
    for term in rule.all_terms:
        if isinstance(term, Among) != columns[term.column]:
            raise InputError(f"{what} asks of {term.column!r} both as a number and as a label.")
    return rule


@dataclass
class _Parser:
    """Reads the parts of a file, and names the place of a mistake, such as `rule.else.if[0]`."""

    what: str
    file: _File
    arms: list[Any]
    score: Score | None = None
    questions: int = 0
    spellings: dict[str, str] = field(default_factory=dict)

    def tree(self, part: Any, place: str, depth: int) -> Tree:
        if not isinstance(part, dict):
            return Leaf(self._arm(part, place))
        fork = validate(_Fork, part, f"{self.what}, at {place},")
        self.questions += len(fork.asked)
        if depth >= MAX_DEPTH or self.questions > MAX_QUESTIONS:
            raise InputError(
                f"{self.what} is over the limit of {MAX_QUESTIONS} questions, {MAX_DEPTH} deep."
            )
        return Branch(
            tuple(self._asked(each, f"{place}.if[{i}]") for i, each in enumerate(fork.asked)),
            self.tree(fork.then, f"{place}.then", depth + 1),
            self.tree(fork.otherwise, f"{place}.else", depth + 1),
        )

    def read_score(self, score: ScoreDocument, place: str, model: Estimators | None) -> Score:
        parts = ({key: part[key] for key in part if key != "points"} for part in score.terms)
        terms = tuple(self._term(part, f"{place}.terms[{i}]") for i, part in enumerate(parts))
        try:
            return Score(tuple(score.arms), terms, model or score.model())
        except ValueError as error:
            raise self._mistake(place, str(error)) from None

    def read_gain(self, rule: Definition, model: Estimators | None) -> Score | None:
        """Return the file's gain or else its score. A model that was not opened gives none."""
        if (gain := self.file.gain) is None:
            return rule.score if rule.score and _is_over(rule.score, rule.names) else None
        if gain.model_sha256 and model is None:
            return None
        if not _is_over(score := self.read_score(gain, "gain", model), rule.names):
            raise self._mistake("gain", 'Its "arms" must be all the rule\'s but one, by name.')
        return score

    def _arm(self, part: Any, place: str) -> int:
        try:
            arm = _an_arm(part)
        except ValueError:
            cure = 'Give an arm\'s label, or an object with "if", "then" and "else".'
            raise self._mistake(place, cure) from None
        if (found := position(arm, self.arms)) is not None:
            return found
        known = [spell(each) for each in self.arms]
        if self.file.arms is not None:
            near = suggestion(spell(arm), known)
            raise self._mistake(place, f'{arm!r:.60} is not among "arms": {listing(known)}.{near}')
        self.arms.append(arm)
        return len(known)

    def _asked(self, part: Any, place: str) -> Question | Picked:
        if not isinstance(part, dict):
            raise self._mistake(place, 'Write a question as {"column": "age", "above": 60}.')
        if "picked_for" not in part:
            return self._question(part, place)
        picked, score = validate(_Picked, part, f"{self.what}, at {place},"), self.score
        if not score or picked.picked_for not in score.arms:
            raise self._mistake(place, f'"score" has no arm {picked.picked_for!r}.')
        if len(picked.hurdles) != len(score.arms):
            raise self._mistake(place, "Give a hurdle for each of the score's arms.")
        arm = score.arms.index(picked.picked_for)
        return Picked(score, arm, tuple(picked.hurdles), picked.share)

    def _term(self, part: dict[str, Any], place: str) -> Term:
        if "fill" not in part:
            return self._question(part, place)
        number = validate(_Number, part, f"{self.what}, at {place},")
        if isinstance(self.file.reading.definition(number.column), Bands):
            raise self._mistake(place, "Bands are labels, and have no number.")
        return Number(self._column(number.column), number.fill)

    def _question(self, part: dict[str, Any], place: str) -> Question:
        asked, reading = validate(_Question, part, f"{self.what}, at {place},"), self.file.reading
        name, (test,) = self._column(asked.column), asked.tests
        made, labels = reading.definition(name), tuple(asked.among or asked.not_in or ())
        if isinstance(made, Bands):
            known = {"", *map(fold, made.labels)}
            if not labels or not known.issuperset(fold(label or "") for label in labels):
                raise self._mistake(place, f'Ask "in" of its bands: {listing(made.labels)}.')
        if not labels:
            if test == "is_missing":
                return IsMissing(name)
            return Compare(name, SIGN_OF[test], getattr(asked, test), asked.if_missing)
        key = reading.key(name)
        missing = {*reading.missing_words(name), *map(key, reading.missing_codes(name))}
        for label in labels:
            if label and key(label) in missing and not made:
                raise self._mistake(place, f"{label!r} is read as missing, for which null stands.")
        return Among(name, labels, test == "not_in", key is not fold)

    def _column(self, name: str) -> str:
        return self.spellings.setdefault(name_key(name), name)

    def _mistake(self, place: str, cure: str) -> InputError:
        return InputError(f"{self.what}, at {place}, is not valid:\n  {cure}")


def position(arm: Any, arms: Sequence[Any]) -> int | None:
    """Return where an arm is among others. Letter case counts only if it tells them apart."""
    found = (i for key in (exact, fold) for i, own in enumerate(arms) if key(own) == key(arm))
    return next(found, None)


def _is_over(score: Score, names: Sequence[str]) -> bool:
    """Whether a score has each of these arms once, but for its base arm."""
    return len({*score.arms} & {*names}) == len(score.arms) == len(names) - 1


def scores_of(rule: Definition) -> dict[str, Score]:
    """Return the scores under their keys in a file. A gain that the tree asks is stored once."""
    scores = {"score": rule.score, "gain": None if rule.gain == rule.score else rule.gain}
    return {key: score for key, score in scores.items() if score}


def to_document(rule: Definition) -> dict[str, Any]:
    """Return what `from_document` reads, without the keys that would say nothing."""
    arms, scores = [_plain(arm) for arm in rule.arms], scores_of(rule)
    optional = {
        "names": list(rule.names) * (rule.names != tuple(map(spell, arms))),
        "reading": rule.reading.model_dump(mode="json", exclude_defaults=True),
        "seen": {name: list(labels) for name, labels in rule.seen.items()},
        "headers": dict(rule.headers),
        "single_precision": list(rule.single),
        "units": dict(rule.units),
        **{key: written_score(score) for key, score in scores.items()},
    }
    is_new = "gain" in scores or any(isinstance(own.model, Ensemble) for own in scores.values())
    needed = {"format_version": 2 if is_new else 1, "rule": rule.tree.written(arms), "arms": arms}
    return needed | {key: value for key, value in optional.items() if value}


def _plain(arm: Any) -> Any:
    value = arm.item() if isinstance(arm, np.generic) else arm
    return value if isinstance(value, str | int | float) else spell(value)
