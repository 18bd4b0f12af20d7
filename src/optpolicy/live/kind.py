"""A kind of experiment: its columns, its learner, and how its answer is told."""

from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from optpolicy.bandits.resumable import Document, Resumable, StoredProposal
from optpolicy.common.arrays import IntArray
from optpolicy.live.layout import Layout
from optpolicy.live.progress import Progress
from optpolicy.policies.base import Contexts

Documents: TypeAlias = Callable[[str], Any]
"""Returns, by name, what was stored when the experiment began."""


class Kind(Hashable, Protocol):
    """What the driver must know besides a `Resumable` learner. It is cheap, and holds no data."""

    form: int
    """Rises when the learner's state changes its meaning. Any other is rebuilt from the log."""
    layout: Layout

    def learner(self, documents: Documents) -> Resumable:
        """Return the learner, before any data."""

    def read_proposal(self, document: Document) -> StoredProposal:
        """Return the proposal that its `to_dict` wrote."""

    def contexts(self, bins: Contexts) -> Contexts:
        """Return the learner's contexts for units in these bins of the layout's grid."""

    def actions(self, proposal: Any, drawn: IntArray) -> NDArray[Any]:
        """Return what the log keeps for these columns of a proposal's probabilities."""

    def answer(self, learner: Any) -> Callable[[Contexts], NDArray[Any]] | None:
        """Return the recommendation, if any, as a map from contexts to what the log keeps."""

    def status(self, learner: Any, progress: Progress) -> Progress:
        """Return `progress` as a subclass that adds the learner's answer."""

    def report(self, learner: Any, status: Any) -> str:
        """Return that status as an HTML page."""
