"""The rotation group, with the Frobenius metric. Tangent vectors at x are x A for skew A."""

import math

import torch
from torch import Tensor

from ..._fuse import fused, identity, is_rolled, is_traced, iterate, matrix
from .angles import arc_ratio, dot, root, sinc, versinc
from .jacobi import orientation
from .procrustes import best_rotation
from .skew import entry, trace
from .sphere import orthonormal

_SQUARINGS = 16


def _skew(a: Tensor) -> Tensor:
    return 0.5 * (a - a.mT)


def _determinant(a: Tensor) -> Tensor:
    if not is_traced(a):
        return torch.linalg.det(a)[..., None, None]
    if a.shape[-1] == 1:
        return a
    minors = [torch.cat([a[..., 1:, :j], a[..., 1:, j + 1 :]], -1) for j in range(a.shape[-1])]
    return dot(a[..., :1, :], torch.cat([(-1) ** j * _determinant(m) for j, m in enumerate(minors)], -1))


def _proper(x: Tensor) -> Tensor:
    """NaN in place of a reflection, or of a singular or infinite matrix."""
    determinant = (orientation if is_rolled(x) else _determinant)(x.detach())
    return x * torch.where(determinant > 0, 1 + 0 * determinant, math.nan)


def _generator(x: Tensor, u: Tensor) -> Tensor:
    """The skew A for which x A is the tangent part of u."""
    return _skew(_proper(x).mT @ u)


def _log_between(x: Tensor, y: Tensor) -> Tensor:
    return _log(_proper(x).mT @ _proper(y))


def _bracket(a: Tensor, b: Tensor) -> Tensor:
    return a @ b - b @ a


def _exp(a: Tensor) -> Tensor:
    if a.shape[-1] > 3:
        # Scaling and squaring of exp A - I. `torch.linalg.matrix_exp` loses six digits on some matrices.
        excess = a = a * 0.5**_SQUARINGS
        for n in range(7, 1, -1):
            excess = a + (a @ excess) * (1 / n)
        return identity(a) + iterate(lambda e: (None, (2 * e + e @ e,)), [excess], _SQUARINGS)[0]
    angle2 = 0.5 * dot(a, a)
    return identity(a) + sinc(angle2) * a + versinc(angle2) * (a @ a)


def _log(r: Tensor) -> Tensor:
    """The shortest skew A with exp A = R, or one of them at a half-turn."""
    if r.shape[-1] > 3:
        return _spectral_log(r)
    if r.shape[-1] < 3:
        sin = entry(_skew(r), 0, r.shape[-1] - 1)
        angle = sin.atan2(0.5 * trace(r))
        return 0 * r if r.shape[-1] == 1 else matrix([[0 * angle, angle], [-angle, 0 * angle]])
    # This is 4 q qᵀ for the quaternion q of R. The column with the largest diagonal entry gives q safely.
    turn = r - r.mT
    axis = torch.cat([entry(turn, 2, 1), entry(turn, 0, 2), entry(turn, 1, 0)], -2)
    outer = matrix([[r + r.mT + (1 - trace(r)) * identity(r), axis], [axis.mT, 1 + trace(r)]])
    q, best = outer[..., 3:], entry(outer, 3, 3)
    for i in range(3):
        q = torch.where(entry(outer, i, i) > best, outer[..., i : i + 1], q)
        best = torch.where((best >= entry(outer, i, i)) | (best != best), best, entry(outer, i, i))
    axis, cos = q[..., :3, :], q[..., 3:, :]
    axis = torch.where(cos < 0, -axis, axis)
    # Measuring the angle from the nearer of 0 and π keeps both ends smooth.
    wide = cos * cos < dot(axis, axis)
    sin = torch.where(wide, dot(axis, axis), 1.0).sqrt()
    half = sin.atan2(torch.where(cos < 0, -cos, cos))
    axis = axis * torch.where(wide, 2 * half / sin, arc_ratio(dot(axis, axis), cos * cos))
    x, y, z = (entry(axis, i, 0) for i in range(3))
    return matrix([[0 * x, -z, y], [z, 0 * x, -x], [-y, x, 0 * x]])


def _spectral_log(r: Tensor) -> Tensor:
    """An eigendecomposition gives the value. Each Newton step from it makes one more derivative exact."""
    eye = identity(r)
    # Rotations that came as float32 are not orthogonal enough for what follows.
    fixed = best_rotation(torch.where(dot(r, r).isfinite(), r.detach(), eye))
    # At a half-turn, a nudge within the space that is reversed pairs up its eigenvectors.
    _, chords, axes = torch.linalg.svd(eye + fixed)
    reversed_space = axes.mT @ ((chords[..., None] < 1e-14) * axes)
    nudge = _skew(((eye.cumsum(-1).cumsum(-2) + eye.cumsum(-2).cumsum(-2)) ** 2).sin())
    nudged = fixed + 1e-9 * (reversed_space @ nudge @ reversed_space)
    # A Cayley transform with its pole in the widest gap of the spectrum is Hermitian and keeps it apart.
    angles = 2 * (chords / 2).clamp(max=1).acos()
    ring = torch.cat([-angles.flip(-1), angles, 2 * math.pi - angles[..., -1:]], -1)
    width, place = ring.diff().max(-1, keepdim=True)
    pole = torch.exp(1j * (ring.gather(-1, place) + width / 2))[..., None] * eye
    axes = torch.linalg.eigh(1j * torch.linalg.solve_ex(pole - nudged, pole + nudged).result).eigenvectors
    angles = (axes.conj() * (nudged.to(axes.dtype) @ axes)).sum(-2, keepdim=True).angle()
    log = _skew(((axes * (1j * angles)) @ axes.mH).real)

    angles, axes = torch.linalg.eigh(-1j * log)
    gaps = angles.unsqueeze(-1) - angles.unsqueeze(-2)
    flat = torch.sinc(gaps / (2 * math.pi))
    inverse = torch.where(flat.abs() > 1e-12, torch.exp(0.5j * gaps) / flat, 0)
    # Two planes near a half-turn make the step ill-conditioned, so there it moves derivatives only.
    steady = flat.abs() > 1e-4
    for _ in range(3 if r.requires_grad else 2):
        miss = axes.mH @ _skew(_exp(-log) @ r).to(axes.dtype) @ axes
        miss = torch.where(steady, miss, miss - miss.detach())
        log = log + _skew((axes @ (miss * inverse) @ axes.mH).real)
    return log


def _polar(a: Tensor) -> Tensor:
    size = a.abs().mean((-2, -1), keepdim=True).detach()
    return torch.where(size < math.inf, best_rotation(a / torch.where(size == 0, 1.0, size)), math.nan)


@fused("(n,n)->(n,n)")
def projx(x: Tensor) -> Tensor:
    return _polar(x)


@fused("(n,n),(n,n)->(n,n)")
def proju(x: Tensor, u: Tensor) -> Tensor:
    return x @ _generator(x, u)


@fused("(n,n),(n,n),(n,n)->()")
def inner(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    return dot(u, v) + 0 * entry(_proper(x), 0, 0)


@fused("(n,n),(n,n)->()")
def norm(x: Tensor, u: Tensor) -> Tensor:
    return root(inner.formula(x, u, u))


@fused("(n,n),(n,n)->(n,n)")
def retr(x: Tensor, u: Tensor) -> Tensor:
    return _polar(x + proju.formula(x, u))


@fused("(n,n),(n,n)->(n,n)")
def expmap(x: Tensor, u: Tensor) -> Tensor:
    return x @ _exp(_generator(x, u))


@fused("(n,n),(n,n)->(n,n)", widest=3)
def logmap(x: Tensor, y: Tensor) -> Tensor:
    return x @ _log_between(x, y)


@fused("(n,n),(n,n)->()", widest=3)
def dist2(x: Tensor, y: Tensor) -> Tensor:
    log = _log_between(x, y)
    return dot(log, log)


@fused("(n,n),(n,n)->()", widest=3)
def dist(x: Tensor, y: Tensor) -> Tensor:
    return root(dist2.formula(x, y))


@fused("(),(n,n),(n,n)->(n,n)", widest=3)
def geodesic(t: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return x @ _exp(t * _log_between(x, y))


@fused("(n,n),(n,n),(n,n)->(n,n)", widest=3)
def transp(x: Tensor, y: Tensor, v: Tensor) -> Tensor:
    half = _exp(0.5 * _log_between(x, y))
    return y @ (half.mT @ _generator(x, v) @ half)


@fused("(n,n),(n,n),(n,n),(n,n)->(n,n)")
def curvature(x: Tensor, u: Tensor, v: Tensor, w: Tensor) -> Tensor:
    a, b, c = (_generator(x, vector) for vector in (u, v, w))
    return x @ (0.25 * _bracket(c, _bracket(a, b)))


@fused("(n,n),(n,n),(n,n)->()")
def sectional_curvature(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    twist = _bracket(*orthonormal(_generator(x, u), _generator(x, v)))
    return 0.25 * dot(twist, twist)
