"""Projection, GTL, tangent layer and DML in one call, and as one kernel where the layers allow it."""

from functools import cache

import torch
from torch import Tensor

from .._fuse import Fused, doubt, fused
from ..manifolds.formulas import centred, dot, sphere_log, sphere_transport, unit
from ._checks import check_shape
from ._gaps import bridge_gaps
from ._learned import DistortionMinimization, GeometricTransform
from ._tangent import PreShapeProjection, TangentLayer, Transport


def tangent_features(
    x: Tensor,
    project: PreShapeProjection,
    gtl: GeometricTransform | None,
    tangent: TangentLayer | None,
    dml: DistortionMinimization | None,
) -> Tensor:
    """``dml(tangent(gtl(project(x))))``, where None leaves a layer out.

    A rigid GTL on the pre-shape sphere is fused with the layers after it, whose hooks are then not called.
    """
    if (
        gtl is None
        or tangent is None
        or not gtl.rigid
        or tangent.space != "pre-shape"
        or project.helmert
        or tangent.helmert
    ):
        for layer in (project, gtl, tangent, dml):
            x = x if layer is None else layer(x)
        return x

    check_shape(x, *gtl.sizes)
    alpha = x.new_ones(1, 1, 1)
    if dml is not None:
        check_shape(x, *dml.sizes, "m")
        alpha = dml.alpha
    stepwise, by_joint, weight = isinstance(tangent, Transport), alpha.shape[1] > 1, gtl.weight

    def run(frames: Tensor) -> Tensor:
        base = project.manifold.projx(tangent.base_point(frames)).unsqueeze(-3)
        if isinstance(tangent.reference, str):
            turn = torch.eye(x.shape[-1], dtype=x.dtype, device=x.device)
        else:
            turn = weight[tangent.reference]
        pairs = [frames, weight]
        if stepwise:  # Each frame's predecessor too.
            pairs += [torch.cat([a[..., :1, :, :], a[..., :-1, :, :]], -3) for a in pairs]
        return _kernel(stepwise, by_joint)(alpha, base, turn, *pairs)

    return bridge_gaps(run, x)


def _transformed(x: Tensor, weight: Tensor) -> Tensor:
    x = centred(x) @ weight
    doubt((dot(x, x) < 1e-20) | (dot(x, x) > 1e20))  # the kernel may work in float32
    return unit(x)


@cache
def _kernel(stepwise: bool, by_joint: bool) -> Fused:
    def formula(alpha: Tensor, base: Tensor, turn: Tensor, *pairs: Tensor) -> Tensor:
        base = unit(base @ turn)
        now, *before = map(_transformed, pairs[::2], pairs[1::2])
        return alpha * (
            sphere_transport(before[0], base, sphere_log(before[0], now))
            if stepwise
            else sphere_log(base, now)
        )

    signature = ("(k,1)" if by_joint else "(1,1)") + ",(k,m),(m,m)" * (2 + stepwise) + "->(k,m)"
    return fused(signature, name=f"{__name__}.kernel{stepwise:d}{by_joint:d}", double=False)(formula)
