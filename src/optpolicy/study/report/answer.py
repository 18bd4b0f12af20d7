"""One finding in words, which the terminal, notebooks and the report each lay out."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Answer:
    """A headline, its grounds, a list that they lead up to, a remark, and what it all assumes."""

    headline: str
    grounds: str
    points: Sequence[str] = ()
    remark: str = ""
    assumptions: Sequence[str] = ()
