"""The base of every typed result, and the parts that trials and live experiments share."""

from typing import Any

from pydantic import BaseModel, ConfigDict

Ends = tuple[float, float]
"""An interval, as its low and its high end."""


class Result(BaseModel):
    """Findings whose fields are the keys of their JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as JSON values."""
        return self.model_dump(mode="json", by_alias=True)


class Reported(Result):
    """A mean's `interval`, with its `estimate` unless there is no fair one."""

    estimate: float | None
    interval: Ends
