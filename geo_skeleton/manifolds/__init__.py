"""Kendall's spaces and the rotation group as geoopt manifolds."""

from ._helmert import helmert, helmert_inverse
from ._ladders import pole_ladder, schild_ladder
from ._quotient_spaces import KendallShapeSpace, QuotientSpace, SizeAndShapeSpace
from ._shape_spaces import LandmarkSpace, PreShapeSpace
from ._special_orthogonal import SpecialOrthogonal

__all__ = [
    "KendallShapeSpace",
    "LandmarkSpace",
    "PreShapeSpace",
    "QuotientSpace",
    "SizeAndShapeSpace",
    "SpecialOrthogonal",
    "helmert",
    "helmert_inverse",
    "pole_ladder",
    "schild_ladder",
]
