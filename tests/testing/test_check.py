"""The axioms hold on our manifolds, and expose manifolds that are broken on purpose."""

import math

import geoopt
import hypothesis
import pytest
import torch

from geo_skeleton import KendallShapeSpace, PreShapeSpace, SpecialOrthogonal
from geo_skeleton.testing import AXIOMS, AxiomError, Case, check_manifold

SIZES = [(3, 2), (8, 2), (3, 3), (4, 3), (25, 3), (3, 4), (7, 5)]
MANIFOLDS = [
    *(KendallShapeSpace(k, m) for k, m in SIZES),
    *(PreShapeSpace(k, m) for k, m in [(3, 2), (25, 3), (7, 5)]),
    *(SpecialOrthogonal(n) for n in (2, 3, 5)),
]


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=str)
@pytest.mark.parametrize("manifold", MANIFOLDS, ids=repr)
def test_our_manifolds(manifold, dtype):
    check_manifold(manifold, dtype=dtype)


@pytest.mark.parametrize(
    "manifold",
    [geoopt.Euclidean(), geoopt.Euclidean(1), geoopt.PoincareBall(torch.tensor(1.0, dtype=torch.float64))],
    ids=repr,
)
def test_geoopts_sound_manifolds(manifold):
    check_manifold(manifold, (3,))


class WrongSign(KendallShapeSpace):
    def logmap(self, x, y):
        return -super().logmap(x, y)


class ProjectionAsTransport(KendallShapeSpace):
    def transp(self, x, y, v):
        return self.proju(y, v)


class ClampedAcos(PreShapeSpace):
    def dist(self, x, y, *, keepdim=False):
        return self.inner(x, self.projx(x), self.projx(y)).clamp(-1 + 1e-7, 1 - 1e-7).acos()


class TwistedTransport(PreShapeSpace):
    """Reflects the vectors across the geodesic: reversible and isometric, yet not parallel."""

    def transp(self, x, y, v):
        heading = self.logmap(x, y)
        if heading.norm() < 0.1:
            return super().transp(x, y, v)
        along = heading * self.inner(x, heading, v) / self.inner(x, heading)
        return super().transp(x, y, 2 * along - v)


@pytest.mark.parametrize(
    ("broken", "law"),
    [
        (WrongSign, r"logmap\(x, y\)\) is y"),
        (ProjectionAsTransport, "transp"),
        (ClampedAcos, r"dist\(x, x\) is zero"),
    ],
)
def test_broken_manifolds_fail_with_a_shrunk_example(broken, law):
    manifold = broken(4, 2)
    with pytest.raises(AxiomError, match=law) as caught:
        check_manifold(manifold)
    note = caught.value.__notes__[0]
    source = note[note.index("Case(") : note.rindex(",")]
    case = eval(source, {"Case": Case, "torch": torch, "math": math, "manifold": manifold})
    with pytest.raises(AxiomError, match=law):
        for axiom in AXIOMS.values():
            axiom(case)
    # What the fault does not need has taken its simplest value.
    assert case.t == 0.5
    assert torch.equal(case.rotation, torch.eye(2, dtype=torch.float64))


def test_ladders_expose_an_isometry_that_is_not_parallel():
    no_shrinking = hypothesis.settings(phases=[hypothesis.Phase.generate])
    with pytest.raises(AxiomError, match="pole_ladder"):
        check_manifold(
            TwistedTransport(4, 2), axioms=["ladders_converge_to_transport"], settings=no_shrinking
        )


def test_missing_methods_are_reported():
    with pytest.warns(UserWarning, match="not checked: .*exp_inverts_log"):
        check_manifold(geoopt.EuclideanStiefel(), (4, 2))


def test_refuses_what_it_cannot_check():
    with pytest.raises(ValueError, match="no_such_axiom"):
        check_manifold(PreShapeSpace(3, 2), axioms=["no_such_axiom"])
    with pytest.raises(TypeError, match="shape of a point"):
        check_manifold(geoopt.Sphere())
