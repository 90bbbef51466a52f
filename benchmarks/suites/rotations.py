"""`SpecialOrthogonal`, beside geomstats and roma, and an optimizer step beside geoopt's Stiefel manifolds.

roma works on rotation vectors, so its log and exp skip the change to and from tangent matrices.
geomstats is left out where it would take many seconds.
"""

from collections.abc import Iterator, Sequence

import geoopt
import roma
import torch
from torch import Tensor

import geo_skeleton as gk

from ..cell import Call, Cell
from ._geometry import Case, sweep

MAIN = "projx proju expmap logmap dist transp"
CASES = {
    Case(1, 3, 3): MAIN,
    Case(100, 3, 3): f"{MAIN} cdist",
    Case(10_000, 3, 3): MAIN,
    Case(10**6, 3, 3): "expmap",
    Case(10_000, 2, 2): "expmap logmap",
    Case(1, 5, 5): "projx expmap logmap",
    Case(1000, 5, 5): "projx expmap logmap",
    Case(10_000, 3, 3, "float32"): "projx logmap",
    Case(10_000, 3, 3, "backward"): "projx expmap",
}


def _roma(name: str, inputs: Sequence[Tensor]) -> dict:
    jobs = {"projx": (roma.special_procrustes, inputs)}
    if inputs[0].shape[-1] == 3:
        jobs |= {
            "expmap": (
                lambda x, w: x @ roma.rotvec_to_rotmat(w),
                [inputs[0], inputs[-1][..., 0].contiguous()],
            ),
            "logmap": (lambda x, y: roma.rotmat_to_rotvec(x.mT @ y), inputs),
            "dist": (roma.rotmat_geodesic_distance, inputs),
        }
    return {"roma": jobs[name]} if name in jobs else {}


def _adam_step(manifold: geoopt.Manifold, dtype: torch.dtype) -> Call:
    start = gk.SpecialOrthogonal(3).projx(torch.randn(5000, 3, 3, dtype=dtype))
    point = geoopt.ManifoldParameter(start, manifold=manifold)
    point.grad = torch.randn_like(start)
    return geoopt.optim.RiemannianAdam([point]).step


def cells() -> Iterator[Cell]:
    yield from sweep("SpecialOrthogonal", CASES, _roma)
    for dtype in (torch.float64, torch.float32):
        stiefel = {"canonical Stiefel": geoopt.Stiefel(), "Euclidean Stiefel": geoopt.EuclideanStiefel()}
        yield Cell(
            "`RiemannianAdam.step`",
            f"5,000 × 3×3, {str(dtype).removeprefix('torch.')}",
            _adam_step(gk.SpecialOrthogonal(3), dtype),
            {name: _adam_step(manifold, dtype) for name, manifold in stiefel.items()},
            speedup={"": 3},
        )
