"""Kendall's spaces for geomstats, on its NumPy and PyTorch backends. The geometry is that of `manifolds`."""

try:
    import geomstats as _geomstats  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"geo_skeleton.geomstats needs geomstats and NumPy below 2.4 ({error}): "
        "run `pip install '.[geomstats]'` in the geo-skeleton checkout",
        name="geomstats",
    ) from error

from ._estimators import FrechetMean, TangentPCA
from ._metrics import KendallShapeMetric, PreShapeMetric, SizeAndShapeMetric
from ._spaces import KendallShapeSpace, PreShapeBundle, PreShapeSpace, SizeAndShapeSpace

__all__ = [
    "FrechetMean",
    "KendallShapeMetric",
    "KendallShapeSpace",
    "PreShapeBundle",
    "PreShapeMetric",
    "PreShapeSpace",
    "SizeAndShapeMetric",
    "SizeAndShapeSpace",
    "TangentPCA",
]
