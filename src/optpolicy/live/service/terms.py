"""The terms on which an experiment is served. The store remembers them."""

from typing import Annotated

from pydantic import Field

from optpolicy.common.flags import Flag
from optpolicy.common.validation import Strict
from optpolicy.live.settings import CENTURY

_PANEL = "Remembered in the file"


class ServiceTerms(Strict):
    """How long a batch takes events, and who goes on in the experiment after the stop."""

    close_after: Annotated[
        float,
        Flag("Close a batch this long after its last unit. Default: 7.", "DAYS", panel=_PANEL),
    ] = Field(default=7, gt=0, le=CENTURY)
    holdback: Annotated[
        float,
        Flag("The share still randomised after the stop. Default: 0.1.", "SHARE", panel=_PANEL),
    ] = Field(default=0.1, ge=0, le=1)
