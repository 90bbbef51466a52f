"""Test a manifold of your own with the kit, then see it catch a mistake. It needs the testing extra."""

import geoopt
import torch

from geo_skeleton.testing import audit, check_manifold


class PositiveVectors(geoopt.Manifold):
    """Vectors of positive numbers, on which equal ratios are equal distances."""

    name, ndim, reversible = "PositiveVectors", 1, False

    def projx(self, x):
        return x.where(x > 0, 1)

    def proju(self, x, u):
        return u + 0 * x

    def inner(self, x, u, v=None, *, keepdim=False):
        return (u * (u if v is None else v) / x**2).sum(-1, keepdim=keepdim)

    def egrad2rgrad(self, x, u):
        return u * x**2

    def expmap(self, x, u):
        return x * (u / x).exp()

    def logmap(self, x, y):
        return x * (y / x).log()

    def dist2(self, x, y, *, keepdim=False):
        return (y / x).log().square().sum(-1, keepdim=keepdim)

    def dist(self, x, y, *, keepdim=False):
        return self.dist2(x, y, keepdim=keepdim).sqrt()

    def transp(self, x, y, v):
        return v * y / x

    def _check_point_on_manifold(self, x, *, atol=1e-5, rtol=1e-5):
        return bool((x > 0).all()), "an entry is not positive"

    def _check_vector_on_tangent(self, x, u, *, atol=1e-5, rtol=1e-5):
        return True, None

    def random(self, *size, dtype=None, device=None):
        return torch.randn(*size, dtype=dtype, device=device).exp()

    retr = expmap


class SlightlyOff(PositiveVectors):
    """Its retraction is too fast by a millionth."""

    def retr(self, x, u):
        return self.expmap(x, 1.000001 * u)


check_manifold(PositiveVectors(), shape=(2,), seed=0)
print("PositiveVectors obeys the laws.\n")

report = audit(SlightlyOff(), shape=(2,))
print(report)
if [finding.methods for finding in report.failures] != [("retr",)]:
    raise SystemExit("The audit should have found retr, and nothing else.")
