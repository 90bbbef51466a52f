"""The pieces of geometry that the package's other kernels are written with. They check no argument."""

from ._formulas.angles import dot
from ._formulas.kendall import SHAPES
from ._formulas.sphere import centred, preshape, unit
from ._formulas.sphere import log as sphere_log
from ._formulas.sphere import parallel_transport as sphere_transport

align = SHAPES.align

__all__ = ["align", "centred", "dot", "preshape", "sphere_log", "sphere_transport", "unit"]
