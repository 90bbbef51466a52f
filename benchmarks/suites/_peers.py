"""geomstats on both backends, and morphomatics, behind the names and argument order of our methods."""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module

import torch
from torch import Tensor

from ..cell import Call


@cache
def _geomstats(backend: str) -> dict:
    """A private copy, since geomstats fixes its backend when it is imported."""
    os.environ["GEOMSTATS_BACKEND"], dtype = backend, torch.get_default_dtype()
    finders = list(sys.meta_path)
    modules = {
        name: import_module(f"geomstats.geometry.{name}") for name in ("pre_shape", "special_orthogonal")
    }
    for name in [name for name in sys.modules if name.split(".")[0] == "geomstats"]:
        del sys.modules[name]
    sys.meta_path[:] = finders
    torch.set_default_dtype(dtype)
    logging.getLogger().setLevel(logging.WARNING)
    return modules


def _as_float64_default(function: Callable, *args: object) -> object:
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        return function(*args)
    finally:
        torch.set_default_dtype(dtype)


def _geomstats_operations(backend: str, kind: str, k: int, m: int) -> dict[str, Callable]:
    modules = _geomstats(backend)
    if kind == "SpecialOrthogonal":
        space = total = modules["special_orthogonal"].SpecialOrthogonal(m)
    else:
        space = total = modules["pre_shape"].PreShapeSpace(k, m)
    if kind == "KendallShapeSpace":
        space = total.equip_with_group_action("rotations").equip_with_quotient()
    metric = space.metric

    def ladder(x: Tensor, y: Tensor, v: Tensor, scheme: str, alpha: int) -> Tensor:
        return metric.ladder_parallel_transport(v, x, metric.log(y, x), 10, scheme, alpha)[
            "transported_tangent_vec"
        ]

    operations = {
        "projx": total.projection,
        "proju": lambda x, u: total.to_tangent(u, x),
        "inner": lambda x, u, v: metric.inner_product(u, v, x),
        "expmap": lambda x, u: metric.exp(u, x),
        "logmap": lambda x, y: metric.log(y, x),
        "dist": metric.dist,
        "dist2": metric.squared_dist,
        "cdist": lambda xs, ys: metric.dist_broadcast(xs, ys[1:]),  # equal counts would be paired off
        "geodesic": lambda x, y: metric.exp(0.3 * metric.log(y, x), x),
        "transp": lambda x, y, v: metric.parallel_transport(v, x, end_point=y),
        "pole_ladder": lambda x, y, v: ladder(x, y, v, "pole", 1),
        "schild_ladder": lambda x, y, v: ladder(x, y, v, "schild", 2),
    }
    if kind == "KendallShapeSpace":
        bundle = total.fiber_bundle
        operations |= {
            "proju": lambda x, u: bundle.horizontal_projection(u, x),
            "vertical": lambda x, u: bundle.vertical_projection(u, x),
            "align": lambda x, y: bundle.align(y, x),
            "curvature": lambda x, u, v, w: metric.curvature(u, v, w, x),
            "sectional_curvature": lambda x, u, v: metric.sectional_curvature(u, v, x),
        }
    return operations


def _morphomatics_operations(kind: str, k: int, m: int) -> dict[str, Callable]:
    from morphomatics.manifold import Kendall

    if kind != "KendallShapeSpace":
        return {}
    space = Kendall((k, m))
    return {
        "projx": space.project,
        "proju": space.proj,
        "vertical": space.vertical,
        "inner": space.metric.inner,
        "expmap": lambda x, u: space.connec.exp(x, space.proj(x, u)),
        "logmap": space.connec.log,
        "dist": space.metric.dist,
        "dist2": space.metric.squared_dist,
        "cdist": space.metric.dist,
        "align": space.wellpos,
        "geodesic": lambda x, y: space.connec.geopoint(x, y, 0.3),
        "transp": space.connec.transp,
        "pole_ladder": space.connec.transp,
    }


def with_backward(function: Callable, inputs: Sequence[Tensor]) -> Call:
    leaves = [x.detach().requires_grad_() for x in inputs]
    seed = torch.ones_like(function(*leaves))
    return lambda: torch.autograd.grad(function(*leaves), leaves, seed, allow_unused=True)


def geomstats(kind: str, name: str, inputs: Sequence[Tensor], backward: bool) -> dict[str, Call]:
    calls = {}
    for backend in ("pytorch",) if backward else ("numpy", "pytorch"):
        function = _as_float64_default(_geomstats_operations, backend, kind, *inputs[0].shape[-2:]).get(name)
        if function is None:
            continue
        if backend == "numpy":
            calls["geomstats"] = partial(function, *(x.numpy() for x in inputs))
            continue
        # It fails on float32 tensors, so it gets the float64 copies that its users would make.
        function, doubles = partial(_as_float64_default, function), [x.double() for x in inputs]
        calls["geomstats on torch"] = (
            with_backward(function, doubles) if backward else partial(function, *doubles)
        )
    return calls


def morphomatics(kind: str, name: str, inputs: Sequence[Tensor], backward: bool) -> dict[str, Call]:
    import jax

    jax.config.update("jax_enable_x64", True)
    function = _morphomatics_operations(kind, *inputs[0].shape[-2:]).get(name)
    if function is None:
        return {}
    arrays = [jax.numpy.asarray(x.numpy()) for x in inputs]
    if name == "cdist":
        function = jax.vmap(jax.vmap(function, (None, 0)), (0, None))
    elif any(x.ndim == 3 for x in arrays):
        function = jax.vmap(function, [0 if x.ndim == 3 else None for x in arrays])
    compiled = jax.jit(jax.grad(lambda xs: function(*xs).sum()) if backward else lambda xs: function(*xs))
    compiled = compiled.lower(arrays).compile()
    return {"morphomatics": lambda: jax.block_until_ready(compiled(arrays))}
