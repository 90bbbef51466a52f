"""Every fused operation of the package, with input for it."""

import pkgutil
from importlib import import_module

import torch

from geo_skeleton import harmonics, manifolds, nn, statistics  # noqa: F401
from geo_skeleton._fuse import Fused
from geo_skeleton._fuse._operation import OPERATIONS
from geo_skeleton.manifolds import _formulas
from geo_skeleton.nn import _chain


def _every():
    for module in pkgutil.iter_modules(_formulas.__path__):
        import_module(f"{_formulas.__name__}.{module.name}")
    # These are made on first use.
    for stepwise in (False, True):
        _chain._kernel(stepwise, by_joint=stepwise)
    x = torch.empty(4, 3, device="meta")
    harmonics.spherical_harmonics(x, 3)
    harmonics.local_spherical_coordinates(x)
    harmonics.local_harmonic_transform(x)
    harmonics.local_power_spectrum(x)
    for output in ("magnitude", "real_imag", "phase"):
        harmonics.local_harmonics(x, output=output)
    return {
        name.removeprefix("geo_skeleton.").replace("._formulas", ""): operation
        for name, operation in OPERATIONS.items()
        if name.startswith("geo_skeleton.") and isinstance(operation, Fused) and not operation.order
        if not name.endswith(("_of_gram", "_of_gram[O]"))  # only the CPU's distance matrices use these
    }


EVERY = _every()
#: The other quotients, marked as in "[sized][O]", share their formulas with shape space. The last is slow.
MAIN = [name for name in EVERY if "[" not in name and name != "manifolds.kendall.expmap_transp"]


def backward(operation):
    return operation.adjoint((True,) * len(operation.signature.inputs))


def arguments(operation, dtype=None, m=3, count=3, k=6):
    """By default, in the dtype that the operation works in."""
    sizes = {"k": k, "n": m * m if "_by_joint" in operation.name else m}
    dtype = dtype or (torch.float64 if operation.double else torch.float32)
    return [
        torch.randn(count, *(int(a) if a.isdigit() else sizes.get(a, m) for a in core), dtype=dtype)
        for core in operation.signature.inputs
    ]
