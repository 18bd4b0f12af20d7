"""A scorecard or a sum of trees in SQL, added up in the order that `predict` has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from optpolicy.rules.dialects import Dialect
from optpolicy.rules.ensemble import Ensemble, Points, Split, grouped

_PLUS = "\n      + "


@dataclass(frozen=True)
class Sums:
    """Writes sums over `terms`, which are never NULL. `cut` writes a cut of the term at a place."""

    dialect: Dialect
    terms: Sequence[str]
    cut: Callable[[int, float], str]

    def of(self, model: Points | Ensemble, arm: int) -> str:
        """Return an arm's predicted gain."""
        literal = self.dialect.double_literal
        if isinstance(model, Ensemble):
            start = self.of(model.points, arm)
            groups = grouped([self._tree(tree)[0] for tree in model.trees[arm]])
        else:
            start = literal(model.constant[arm])
            groups = [
                [f"{literal(model.slopes[term][arm])} * {self.terms[term]}" for term in group]
                for group in model.groups()
            ]
        return _PLUS.join([start, *(f"({_PLUS.join(group)})" for group in groups)])

    def _tree(self, node: Split | float) -> tuple[str, int]:
        """Return a tree, and how deeply its CASEs nest, of which a parser takes only about 20.

        The deeper side carries on the same CASE, so that 255 leaves nest at most 7 deep.
        """
        if not isinstance(node, Split):
            return self.dialect.double_literal(node), 0
        first, rest, sign = self._tree(node.above), self._tree(node.below), ">"
        if first[1] > rest[1]:
            first, rest, sign = rest, first, "<="
        asked = f"{self.terms[node.term]} {sign} {self.cut(node.term, node.cut)}"
        others = rest[0].removeprefix("CASE ") if rest[1] else f"ELSE {rest[0]} END"
        return f"CASE WHEN {asked} THEN {first[0]} {others}", max(first[1] + 1, rest[1])
