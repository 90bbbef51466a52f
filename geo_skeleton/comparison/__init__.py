"""How faithfully the log map, DML and the pole ladder flatten motions into one tangent space."""

from ._compare import compare
from ._results import Comparison, Scores

__all__ = ["Comparison", "Scores", "compare"]
