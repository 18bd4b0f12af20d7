"""A real trial's frontier, as a table."""

from pathlib import Path
from typing import Any

import pandas as pd

from optpolicy.experiments.studies.runs import analysed


def frontier(options: dict[str, Any], table: Path) -> pd.DataFrame:
    """Return the frontier of a study's first subsidiary outcome."""
    summary = analysed(options, table).summary
    outcome, own = next(iter(summary.frontier.items()))
    steps = pd.DataFrame(own.model_dump(exclude={"side"}), dtype=float)
    capped, primary = (summary.outcomes[each].name for each in (outcome, summary.primary.column))
    return steps.round(5).assign(capped=capped, primary=primary)
