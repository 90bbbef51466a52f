"""The pieces of geometry that the package's other kernels are written with. They check no argument."""

from ._formulas.angles import dot
from ._formulas.kendall import QUOTIENTS, SHAPES
from ._formulas.sphere import centred, preshape, unit
from ._formulas.sphere import log as sphere_log
from ._formulas.sphere import parallel_transport as sphere_transport
from ._formulas.total_spaces import Round

align = SHAPES.align
align_or_mirror = QUOTIENTS[Round, True].align

__all__ = ["align", "align_or_mirror", "centred", "dot", "preshape", "sphere_log", "sphere_transport", "unit"]
