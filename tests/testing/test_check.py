"""`check_manifold` and `audit`: their errors, options and tables."""

import math

import geoopt
import pytest
import torch

from geo_skeleton import KendallShapeSpace, PreShapeSpace
from geo_skeleton.testing import AXIOMS, AxiomError, Case, audit, check_manifold, pre_shapes

from .options import unshrunk
from .sound import Hyperboloid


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
    names = {"AXIOMS": AXIOMS, "Case": Case, "torch": torch, "math": math, "manifold": manifold}
    case = eval(source, names)
    with pytest.raises(AxiomError, match=law):
        eval(note.removeprefix("Falsifying example: "), names)
    # What the fault does not need has taken its simplest value.
    assert case.t == 0.5
    assert torch.equal(case.rotation, torch.eye(2, dtype=torch.float64))


def test_ladders_expose_an_isometry_that_is_not_parallel():
    with pytest.raises(AxiomError, match="pole_ladder"):
        check_manifold(TwistedTransport(4, 2), axioms=["ladders_converge_to_transport"], settings=unshrunk())


def test_missing_methods_are_reported():
    with pytest.warns(UserWarning, match="not checked: .*exp_inverts_log"):
        check_manifold(geoopt.EuclideanStiefel(), (4, 2), axioms=["exp_inverts_log"])


def test_refuses_what_it_cannot_check():
    with pytest.raises(ValueError, match="no_such_axiom"):
        check_manifold(PreShapeSpace(3, 2), axioms=["no_such_axiom"])
    with pytest.raises(TypeError, match="shape of a point"):
        check_manifold(geoopt.Sphere())


class Acosh(Hyperboloid):
    """The textbook formula, which keeps half of the digits of a short distance."""

    def dist(self, x, y, *, keepdim=False):
        return self._kept(-self.metric(x, x, y), keepdim).clamp_min(1).acosh()


class Longer(Hyperboloid):
    def dist(self, x, y, *, keepdim=False):
        return super().dist(x, y, keepdim=keepdim) * (1 + 1e-8)


@pytest.mark.parametrize(
    ("manifold", "fatal", "harmless"), [(Acosh(), "digits", "formula"), (Longer(), "formula", "digits")]
)
def test_lost_digits_are_told_from_a_wrong_formula(manifold, fatal, harmless):
    options = {"axioms": ["dist_is_a_metric", "logmap_is_as_long_as_dist"], "settings": unshrunk()}
    check_manifold(manifold, (4,), fail_on=harmless, **options)
    for fail_on in (fatal, "any"):
        with pytest.raises(AxiomError, match="dist"):
            check_manifold(manifold, (4,), fail_on=fail_on, **options)


def test_a_projection_is_a_property_in_an_audit_and_a_fault_in_a_check():
    manifold, options = ProjectionAsTransport(4, 2), {"axioms": ["transport_is_a_linear_isometry"]}
    statuses = [finding.status for finding in audit(manifold, **options)]
    assert statuses == ["passed", "by design"]
    check_manifold(manifold, transport="vector", **options)
    with pytest.raises(AxiomError, match="transp keeps lengths"):
        check_manifold(manifold, **options)


def test_an_audit_goes_on_and_prints_every_verdict():
    report = audit(geoopt.Sphere(), (3,), axioms=["distance_is_a_metric"])
    zero = report["dist_is_a_metric"]
    assert zero.status == "failed"
    assert zero.miss == pytest.approx(math.acos(1 - 1e-7))
    assert torch.equal(zero.example.x, zero.example.y)
    assert report["dist2_is_the_square_of_dist"].status == "passed"
    assert report["cdist_is_dist_of_all_pairs"].status == "not run"
    for part in ("off by 0.000447", "it has no cdist", repr(zero.example)):
        assert part in str(report)


def test_a_proju_that_is_no_projection_puts_no_blame_on_other_methods():
    report = audit(geoopt.UpperHalf(), (2, 2), dtype=torch.complex128, settings=unshrunk(10))
    assert report["proju_is_a_projection"].status == "failed"
    assert report["retr_starts_with_its_velocity"].status == "passed"
    assert report["transp_is_a_vector_transport"].status == "not run"


def test_the_callers_own_axiom_points_and_condition():
    def is_flat(case):
        assert case.condition == 7
        assert torch.linalg.svdvals(case.x)[-1] < case.tolerance, "it is not flat"

    options = {"axioms": [is_flat], "condition": lambda x: 7, "settings": unshrunk(10)}
    check_manifold(PreShapeSpace(5, 3), points=pre_shapes(5, 3, kinds=["planar"]), **options)
    with pytest.raises(AssertionError, match="it is not flat"):
        check_manifold(PreShapeSpace(5, 3), **options)
