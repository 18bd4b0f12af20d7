"""What `new` fixes for the life of a price test."""

from optpolicy.live.settings import Common
from optpolicy.pricing.ladder.question import Question


class PriceSettings(Question, Common):
    """The seller's question. `epsilon` is a share of the best profit."""
