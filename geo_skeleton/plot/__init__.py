"""Pictures of shapes and motions. Each function draws on ``ax``, or on a new pyplot figure."""

from .charts import scores, warping_path
from .gif import save_gif
from .shapes import geodesic, modes, overlay, shape

__all__ = ["geodesic", "modes", "overlay", "save_gif", "scores", "shape", "warping_path"]
