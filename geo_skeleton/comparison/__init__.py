"""How faithfully the log map, DML, the pole ladder or your own method flatten motions into one space."""

from ._compare import compare
from ._results import Comparison
from ._scores import Scores, Spread

__all__ = ["Comparison", "Scores", "Spread", "compare"]
