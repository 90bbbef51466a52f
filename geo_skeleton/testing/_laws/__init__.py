"""What every Riemannian manifold obeys.

A law is a generator of claims about a `Probe`. To add one, write it in the module of its subject, and give a
new method its row in `SIGNATURES`. The laws run in order, and each leans only on methods that earlier ones
have tied to the metric, so the first to fail names the method at fault.
"""

from . import _curvature, _derivatives, _distance, _interface, _landmarks, _membership, _steps, _transport
from ._transport import is_projection

__all__ = ["LAWS", "is_projection"]

LAWS = {
    law.name: law
    for module in (
        _steps,
        _distance,
        _transport,
        _curvature,
        _derivatives,
        _landmarks,
        _membership,
        _interface,
    )
    for law in module.laws
}
