"""A score's numbers as JSON values. A tree is [term, cut, above, below], and a leaf is a number."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from optpolicy.common.validation import Strict
from optpolicy.rules.ensemble import MAX_LEAVES, Ensemble, Points, Split
from optpolicy.rules.score import MAX_TERMS, Estimators, Score
from optpolicy.tables.options import Names

MAX_TREES = 20_000  # for each arm
MAX_SPLITS = 50_000  # for each arm


class ScoreDocument(Strict):
    """What a rule's file holds of a score."""

    arms: Names = Field(min_length=1)
    terms: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_TERMS)
    constant: list[Annotated[float, Field(strict=True)]] | None = None
    trees: list[Annotated[list[Any], Field(max_length=MAX_TREES)]] | None = None
    model_sha256: str | None = None

    def model(self) -> Points | Ensemble:
        """Return the model that the numbers make. A mistake is a `ValueError`."""
        rows = [self.constant, *(term.get("points") for term in self.terms)]
        if not all(_are_numbers(row, len(self.arms)) for row in rows):
            raise ValueError('The "constant" and all "points" need a number by arm.')
        constant, *slopes = (tuple(map(float, row or ())) for row in rows)
        points = Points(constant, tuple(slopes))
        if self.trees is None:
            return points
        if len(self.trees) != len(self.arms):
            raise ValueError('"trees" needs a list of trees for each arm.')
        return Ensemble(points, tuple(_Trees(len(self.terms)).read(own) for own in self.trees))


@dataclass
class _Trees:
    """Reads one arm's trees, and counts their splits as it goes."""

    terms: int
    splits: int = 0
    most: int = 0

    def read(self, parts: list[Any]) -> tuple[Split, ...]:
        trees = []
        for part in parts:
            self.most = min(self.splits + MAX_LEAVES - 1, MAX_SPLITS)
            trees.append(self._split(part))
        return tuple(trees)

    def _split(self, part: Any) -> Split:
        self.splits += 1
        if self.splits > self.most:
            raise ValueError(
                f"A tree may have {MAX_LEAVES} leaves, and an arm's trees {MAX_SPLITS:,} splits."
            )
        match part:
            case [term, cut, above, below] if self._is_term(term) and _is_number(cut):
                return Split(term, float(cut), self._side(above), self._side(below))
        raise ValueError(
            f"A tree is [term, cut, above, below], with a term from 0 to {self.terms - 1}, and on "
            "each side a finite number or a tree."
        )

    def _side(self, part: Any) -> Split | float:
        return float(part) if _is_number(part) else self._split(part)

    def _is_term(self, part: Any) -> bool:
        return type(part) is int and 0 <= part < self.terms


def written_score(score: Score) -> dict[str, Any]:
    """Return what `ScoreDocument` reads. An estimator is code, and is left out."""
    arms, terms, model = list(score.arms), [term.to_dict() for term in score.terms], score.model
    if isinstance(model, Estimators):
        return {"arms": arms, "terms": terms}
    points = model if isinstance(model, Points) else model.points
    terms = [term | {"points": list(own)} for term, own in zip(terms, points.slopes, strict=True)]
    written = {"arms": arms, "constant": list(points.constant), "terms": terms}
    if isinstance(model, Points):
        return written
    return written | {"trees": [list(map(_written_tree, own)) for own in model.trees]}


def _written_tree(node: Split | float) -> Any:
    if not isinstance(node, Split):
        return float(node)
    return [int(node.term), float(node.cut), _written_tree(node.above), _written_tree(node.below)]


def _is_number(part: Any) -> bool:
    return type(part) in (int, float) and abs(part) < 1e300


def _are_numbers(row: Any, count: int) -> bool:
    return (
        isinstance(row, list)
        and len(row) == count
        and all(isinstance(each, int | float) and abs(each) < 1e300 for each in row)
    )
