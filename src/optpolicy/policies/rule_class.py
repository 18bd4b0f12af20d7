"""The base of every class of rules that ask about covariates."""

from optpolicy.policies.grid import Grid
from optpolicy.policies.listing import Listing


class RuleClass(Listing):
    """A listing of rules whose contexts are the bins that a `grid` makes of the covariates."""

    notes: tuple[str, ...] = ()
    """Sentences for the user, if the class is coarser than the default."""

    def __init__(self, grid: Grid, actions: int) -> None:
        super().__init__([covariate.bins for covariate in grid.covariates], actions)
        self.grid = grid
