"""The pole ladder in a quotient as one operation, whose rungs cost the same whatever k is.

A rung aligns the tip t to the rung's middle c and reflects it: exp(c, -log(c, t)) = 2 ⟨c, t⟩ c - t. Every
middle lies in the plane of x and the way w to y. So the tip stays x A + w B + u C, where u is the vector
that climbs, and only those three m×m matrices change. In size-and-shape the reflection is 2 c - t.
"""

from functools import partial

import torch
from torch import Tensor

from ..._fuse import fused, identity, iterate
from . import sphere
from .angles import dot, sinc, versinc
from .kendall import QUOTIENTS, SHAPES, Frame, Quotient
from .procrustes import best_rotation
from .total_spaces import Round

#: The length at which a vector climbs a ladder of one rung; in size-and-shape, as a share of the size.
SHORT = 0.1
#: The backward pass keeps room for this many rungs.
MOST_RUNGS = 1000


def _step(angle2: Tensor, time: Tensor) -> tuple[Tensor, Tensor]:
    """The shares of a point and its velocity in the point that is reached at this time."""
    square = time * time * angle2
    return 1 - square * versinc(square), time * sinc(square)


def _pole(quotient: Quotient, rungs: Tensor, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
    total, round_ = quotient.total, quotient.total is Round
    unit = 1.0 if round_ else 2 / (1 / total.radius(x) + 1 / total.radius(y))
    x, y = quotient.projx.formula(x) / unit, quotient.projx.formula(y) / unit
    # Once y is aligned the geodesic needs no mirror, and a rung that took one would go astray.
    frame, pose = Frame(x, total), quotient.fit(x, y)
    y = y @ pose
    way = total.log(x, y, acute=True) @ frame.axes
    v, scale = sphere.rescaled(frame.enter(v))
    zero = dot(sphere.in_range(v), v) == 0
    full, length = torch.where(zero, 1.0, dot(v, v)).sqrt(), SHORT / rungs

    x, eye, angle2 = frame.x, identity(x), total.curvature * dot(way, way)
    products = [(part.mT @ x, part.mT @ way) for part in (x, way, v)]
    keep, turn = _step(angle2, 1 / rungs)

    def rung(left: Tensor, sign: Tensor, a: Tensor, b: Tensor, *tip: Tensor) -> tuple[Tensor, tuple]:
        """The middle is a x + b w."""
        of_x, of_way, of_v = (t.mT @ (a * p + b * q) for t, (p, q) in zip(tip, products, strict=True))
        overlap = of_x + of_way + of_v
        rotation = best_rotation(overlap)
        twice = 2 * dot(rotation, overlap) if round_ else 2.0
        tip = (twice * a) * eye - tip[0] @ rotation, (twice * b) * eye - tip[1] @ rotation, -tip[2] @ rotation
        return left > 1.5, (left - 1, -sign, a * keep - angle2 * b * turn, a * turn + b * keep, *tip)

    stays, goes = _step(total.curvature * dot(v, v) / (full * full), length)
    start = [rungs, scale, *_step(angle2, 0.5 / rungs), stays * eye, 0 * stays * eye, (goes / full) * eye]
    _, sign, _, _, *tip = iterate(rung, start, MOST_RUNGS)
    end = total.retr(x @ tip[0] + way @ tip[1], v @ tip[2])
    carried = total.log(y, end @ SHAPES.fit(y, end), acute=True) @ pose.mT
    # Transport keeps length. At zero the ladder gives only the derivative.
    carried = carried * (sign * full / torch.where(zero, length * length, dot(carried, carried)).sqrt())
    return carried - torch.where(zero, carried.detach(), 0.0)


POLE_LADDERS = {
    q: fused("(),(k,m),(k,m),(k,m)->(k,m)", name=f"{__name__}.pole{q.label}", widest_derivatives=(32, 3))(
        partial(_pole, q)
    )
    for q in QUOTIENTS.values()
}
