"""The methods and conventions of our own manifolds."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ...manifolds import KendallShapeSpace, QuotientSpace, SizeAndShapeSpace
from .._law import Laws
from .._probe import Claim, Probe
from .._subject import SIGNATURES

laws = Laws()


def _only_landmarks(p: Probe) -> None:
    p.only(hasattr(p.subject.model, "k_landmarks"), "its points are not pre-shapes")


def _only_shapes(p: Probe) -> None:
    p.only(isinstance(p.subject.model, QuotientSpace), "it is not a shape space")


def _only_weights(p: Probe) -> None:
    _only_shapes(p)
    p.only(p.subject.is_ours, "only our shape spaces take weights")


def _growth(p: Probe, factor: Tensor | float) -> Tensor | float:
    """A change of scale that the manifold disregards."""
    return 1 if p.subject.keeps_size else factor


def _centred(x: Tensor) -> Tensor:
    return x - x.mean(-2, keepdim=True)


def _turning(p: Probe) -> Tensor:
    """A vector that only rotates `x`."""
    generator = p.h.mT @ p.g
    return p.x @ (generator - generator.mT) / p.length(generator)


def _best_fit(p: Probe, x: Tensor, y: Tensor) -> Tensor:
    """The greatest ⟨x, y R⟩ over the group, by another route than the code under test."""
    left, values, right = torch.linalg.svd((y.double().mT @ x.double()).nan_to_num())
    if not p.subject.reflects:
        values[:, -1] *= torch.linalg.det(left @ right).sign()
    return values.sum(-1)[:, None, None].to(x)


@laws("projections_are_idempotent", "projx", singular=True)
def projx_is_the_nearest_point(p: Probe) -> Iterator[Claim]:
    p.only(p.subject.is_ours, "geoopt does not ask it of projx")
    raw = 3 * p.g
    point = p.projx(raw)
    if hasattr(p.subject.model, "k_landmarks"):
        size = 1 if p.subject.keeps_size else p.length(_centred(raw))
        yield p.equal("projx centres, and rescales a pre-shape", point, _centred(raw) / size)
    else:
        yield p.equal(
            "projx is the nearest rotation",
            p.dot(point, raw),
            _best_fit(p, torch.eye(raw.shape[-1]).to(raw), raw),
        )
        yield p.equal("projx leaves a symmetric factor", point.mT @ raw, raw.mT @ point)


@laws("landmarks_are_measured_rightly", "centroid_size", singular=True)
def centroid_size_is_the_centred_norm(p: Probe) -> Iterator[Claim]:
    _only_landmarks(p)
    for raw in (p.x, 100 * (p.y + p.g)):
        yield p.equal(
            "centroid_size is the norm about the centroid", p.centroid_size(raw), p.length(_centred(raw))
        )


@laws("landmarks_are_measured_rightly", "tangent_basis", most=25)
def tangent_basis_is_orthonormal(p: Probe) -> Iterator[Claim]:
    _only_landmarks(p)
    x, basis = p.x, p.tangent_basis(p.x).movedim(1, 0)
    yield p.true("tangent_basis has dim vectors", len(basis) == p.subject.model.dim)
    if len(basis):
        weights = torch.arange(1, len(basis) + 1).to(x).sin().reshape(-1, 1, 1, 1)
        mixture = (weights * basis).sum(0)
        yield p.tangent("tangent_basis is tangent", x, mixture)
        yield p.equal(
            "tangent_basis is orthonormal", p.inner(x, basis, mixture).movedim(0, 1), weights.movedim(0, 1)
        )


@laws("landmarks_are_measured_rightly", "horizontal")
def horizontal_is_proju(p: Probe) -> Iterator[Claim]:
    _only_shapes(p)
    yield p.equal("horizontal is proju", p.horizontal(p.x, p.g), p.proju(p.x, p.g))


@laws("landmarks_are_measured_rightly", "vertical")
def vertical_is_the_part_that_rotates(p: Probe) -> Iterator[Claim]:
    _only_shapes(p)
    x, turning = p.x, _turning(p)
    rest = p.c + x + p.g[:, :1]
    yield p.equal("vertical keeps what rotates x, and nothing else", p.vertical(x, turning + rest), turning)


def _fits_best(p: Probe, name: str, turned: Tensor) -> Iterator[Claim]:
    """The best rotation need not be unique, but the fit is."""
    yield p.equal(f"{name} fits best", p.dot(p.x, turned), _best_fit(p, p.x, p.y))
    yield p.equal(f"{name} leaves no turn to gain by", p.x.mT @ turned, turned.mT @ p.x)


@laws("landmarks_are_measured_rightly", "align", singular=True)
def align_is_the_best_rotation(p: Probe) -> Iterator[Claim]:
    _only_shapes(p)
    x, y = p.x, p.y
    aligned = p.align(x, y)
    yield p.equal("align moves y rigidly", aligned @ aligned.mT, y @ y.mT)
    yield p.equal("align stays within the group", _best_fit(p, aligned, y), p.dot(y, y))
    yield from _fits_best(p, "align", aligned)


@laws("landmarks_are_measured_rightly", "rotation", singular=True)
def rotation_is_the_best_one(p: Probe) -> Iterator[Claim]:
    _only_shapes(p)
    x, y = p.x, p.y
    rotation = p.rotation(x, y)
    yield p.equal("rotation is orthogonal", rotation.mT @ rotation, torch.eye(x.shape[-1]).to(x))
    if not p.subject.reflects:
        yield p.equal("rotation has determinant 1", torch.linalg.det(rotation), 1.0)
    yield from _fits_best(p, "rotation", y @ rotation)


@laws("landmarks_are_measured_rightly", "dist", singular=True)
def dist_is_the_procrustes_angle(p: Probe) -> Iterator[Claim]:
    """A space that allowed reflections throughout would obey every general law."""
    _only_shapes(p)
    x, y = p.x, p.y
    length, fit = p.dist(x, y) / p.subject.pace, _best_fit(p, x, y)
    if p.subject.keeps_size:
        yield p.equal(
            "dist is the chord after the best rotation", length**2 + 2 * fit, p.dot(x, x) + p.dot(y, y)
        )
    else:
        yield p.equal("dist is the angle after the best rotation", length.cos(), fit)


@laws("landmarks_are_measured_rightly", "dist", singular=True, most=25)
def weights_repeat_landmarks(p: Probe) -> Iterator[Claim]:
    _only_weights(p)
    model, x, y = p.subject.model, p.x, p.y
    counts = torch.arange(model.k_landmarks) % 3 + 1
    kind = SizeAndShapeSpace if p.subject.keeps_size else KendallShapeSpace
    repeated = kind(int(counts.sum()), model.ambient_dim, reflections=model.reflections)
    expected = repeated.dist(*(p.rounded(a).repeat_interleave(counts, -2) for a in (x, y)))
    yield p.equal("a weight in dist repeats its landmark", model.dist(x, y, weights=counts), expected)


@laws("landmarks_are_measured_rightly", "robust_weights", singular=True, most=1)
def robust_weights_drop_a_displaced_landmark(p: Probe) -> Iterator[Claim]:
    _only_weights(p)
    model, x = p.subject.model, p.h
    y = x @ p.rotation_matrix
    weights = model.robust_weights(x, y)
    yield p.true("robust_weights keeps what fits", ((weights - 1).abs() < 0.05).all(-1))
    if model.k_landmarks >= 5 and model.k_landmarks > model.ambient_dim + 1:
        y[:, 0] += 1000
        weights = model.robust_weights(x, y)
        yield p.true("robust_weights drops a displaced landmark", (weights[:, 0] == 0) & weights.any(-1))


@laws("shape_ignores_similarities")
def vertical_parts_count_for_nothing(p: Probe) -> Iterator[Claim]:
    _only_shapes(p)
    p.only(p.subject.is_ours, "only our shape space promises it")
    turning = _turning(p)
    for name, (kinds, _) in SIGNATURES.items():
        if "v" in kinds and name != "vertical" and (inputs := p.inputs(name, p.end)):
            points, vectors = inputs[: kinds.count("p")], inputs[kinds.count("p") :]
            plain, turned = (
                p.call(name, *points, *(v + share * turning for v in vectors)) for share in (0, 0.5)
            )
            if isinstance(plain, tuple):
                plain, turned = torch.cat(plain, -1), torch.cat(turned, -1)
            yield p.equal(f"{name} ignores the vertical part of a vector", turned, plain, p.reach.isfinite())


def _similar(p: Probe) -> tuple[Tensor, Tensor]:
    """The frame of `x`, and a copy of `end`. A shape may turn alone; pre-shapes must turn together."""
    _only_landmarks(p)
    rotation = p.rotation_matrix
    alone = isinstance(p.subject.model, QuotientSpace)
    return (torch.eye(rotation.shape[-1]).to(rotation) if alone else rotation), _moved(p, p.end)


def _moved(p: Probe, x: Tensor) -> Tensor:
    x = x @ p.rotation_matrix
    return (x + p.z[:, :1]) * _growth(p, 1000 * p.t + 1) if p.subject.is_ours else x


@laws("shape_ignores_similarities", "dist", singular=True)
def dist_ignores_similarities(p: Probe) -> Iterator[Claim]:
    frame, _ = _similar(p)
    yield p.equal("dist ignores similarities", p.dist(p.x @ frame, _moved(p, p.y)), p.dist(p.x, p.y))


@laws("shape_ignores_similarities", "logmap")
def logmap_ignores_similarities(p: Probe) -> Iterator[Claim]:
    frame, copy = _similar(p)
    yield p.equal("logmap ignores similarities", p.logmap(p.x @ frame, copy), p.logmap(p.x, p.end) @ frame)


@laws("shape_ignores_similarities", "transp")
def transp_ends_at_the_given_copy(p: Probe) -> Iterator[Claim]:
    frame, copy = _similar(p)
    moved = p.transp(p.x, p.end, p.c) @ p.rotation_matrix
    yield p.equal("transp ends at the given copy", p.transp(p.x @ frame, copy, p.c @ frame), moved)


@laws("shape_ignores_similarities")
def raw_landmarks_stand_for_their_pre_shape(p: Probe) -> Iterator[Claim]:
    _only_landmarks(p)
    p.only(p.subject.is_ours, "only our manifolds promise it")
    raw = _growth(p, 40) * (p.x + p.g[:, :1])
    for name, (kinds, outputs) in SIGNATURES.items():
        if kinds[0] == "p" and outputs in ("p", "v", "s") and (rest := (p.inputs(name, p.end) or [])[1:]):
            plain = p.call(name, p.x, *rest)
            text = f"{name} answers for the pre-shape of raw landmarks"
            yield p.equal(
                text, p.call(name, raw, *rest), plain, p.length(plain).isfinite() & p.reach.isfinite()
            )
