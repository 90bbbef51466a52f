"""Pictures of shapes and motions. Each function draws on ``ax``, or on a new pyplot figure."""

from ._deformation import deformation_grid
from ._draw import widest_view
from ._groups import MAX_GROUPS, PALETTE
from ._page import figure_bytes, save_figure
from ._scatters import allometry, morphospace, pls
from .charts import scores, warping_path
from .gif import save_gif
from .shapes import geodesic, modes, overlay, shape

__all__ = [
    "MAX_GROUPS",
    "PALETTE",
    "allometry",
    "deformation_grid",
    "figure_bytes",
    "geodesic",
    "modes",
    "morphospace",
    "overlay",
    "pls",
    "save_figure",
    "save_gif",
    "scores",
    "shape",
    "warping_path",
    "widest_view",
]
