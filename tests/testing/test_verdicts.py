"""No false alarms: right manifolds pass, and geoopt's fail for their real faults alone."""

import geoopt
import pytest
import torch

from geo_skeleton import KendallShapeSpace, PreShapeSpace, SizeAndShapeSpace, SpecialOrthogonal
from geo_skeleton.testing import audit, check_manifold

from . import sound
from .options import SEEDS, unshrunk

SIZES = [(3, 2), (8, 2), (3, 3), (4, 3), (25, 3), (3, 4), (7, 5)]
OURS = [
    *(KendallShapeSpace(k, m) for k, m in SIZES),
    SizeAndShapeSpace(5, 3),
    SizeAndShapeSpace(4, 2, reflections=True, reversible=True),
    KendallShapeSpace(5, 3, reflections=True),
    *(PreShapeSpace(k, m) for k, m in [(3, 2), (25, 3), (7, 5)]),
    *(SpecialOrthogonal(n) for n in (2, 3, 5)),
]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=str)
@pytest.mark.parametrize("manifold", OURS, ids=repr)
@pytest.mark.filterwarnings("error:On .* these were not checked")
def test_our_manifolds(manifold, dtype, seed):
    check_manifold(manifold, dtype=dtype, seed=seed)


def failures(manifold, shape=None):
    return {finding.law: finding for finding in audit(manifold, shape, settings=unshrunk()).failures}


@pytest.mark.parametrize(
    ("manifold", "shape"),
    [
        (geoopt.Euclidean(), (3,)),
        (geoopt.Euclidean(1), (3,)),
        (sound.Hyperboloid(), (4,)),
        (sound.Ball(3.0), (3,)),
        (sound.Torus(), (2,)),
        (sound.Sphere(100.0), (3,)),
        (sound.Projective(), (3,)),
        (sound.Grassmann(), (4, 2)),
        (sound.Orthant(), (2,)),
        (sound.HalfPlane(), (2,)),
    ],
    ids=repr,
)
def test_sound_manifolds(manifold, shape):
    assert failures(manifold, shape) == {}


def test_spd_fails_for_its_gradients_alone():
    """They go through `eigh`, and are NaN where eigenvalues coincide."""
    found = failures(geoopt.SymmetricPositiveDefinite(), (3, 3))
    assert "not finite" in found["gradient_of_dist2_is_its_slope"].detail
    assert [law for law in found if not law.startswith("gradient_of")] == []


class FloorlessProduct(geoopt.ProductManifold):
    def dist(self, x, y, *, keepdim=False):
        return self.dist2(x, y, keepdim=keepdim).sqrt()


def test_a_product_of_ours_fails_for_the_floor_of_its_dist_alone():
    factors = (KendallShapeSpace(4, 2), (4, 2)), (SpecialOrthogonal(3), (3, 3))
    assert failures(geoopt.ProductManifold(*factors))["dist_is_a_metric"].miss == pytest.approx(1e-15**0.5)
    assert failures(FloorlessProduct(*factors)) == {}


class RightlyScaled(geoopt.Scaled):
    def egrad2rgrad(self, x, u):
        return super().egrad2rgrad(x, u) / self.scale


def test_a_scaled_one_of_ours_fails_for_its_gradient_alone():
    found = failures(geoopt.Scaled(KendallShapeSpace(4, 2), 2.0))
    assert list(found) == ["egrad2rgrad_is_the_gradient", "gradient_of_dist2_is_logmap"]
    assert failures(RightlyScaled(KendallShapeSpace(4, 2), 2.0)) == {}


class ErraticAtAntipodes(sound.Sphere):
    """The textbook's formula. At an antipode it divides rounding by rounding, and gives any length."""

    def logmap(self, x, y):
        cosine = (x * y).sum(-1, keepdim=True).clamp(-1, 1)
        return (y - cosine * x) / torch.sinc(cosine.acos() / torch.pi)


def test_an_unstable_logmap_is_not_excused_by_its_own_instability():
    found = audit(ErraticAtAntipodes(), (3,), axioms="logmap_leads_to_its_target", settings=unshrunk())
    (finding,) = found.failures
    assert finding.status == "failed" and "among several ways" in finding.detail
