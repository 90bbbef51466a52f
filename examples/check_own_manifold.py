"""Test a manifold of your own with the kit, then see it catch a mistake. It needs the testing extra."""

import geoopt

from geo_skeleton.testing import AxiomError, check_manifold


class PositiveVectors(geoopt.Euclidean):
    """Vectors of positive numbers, on which equal ratios are equal distances."""

    def __init__(self):
        super().__init__(ndim=1)

    def projx(self, x):
        return x.where(x > 0, 1)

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

    retr = expmap


class ForgetsToTransport(PositiveVectors):
    def transp(self, x, y, v):
        return v


check_manifold(PositiveVectors(), shape=(2,))
print("PositiveVectors obeys the axioms.")

try:
    check_manifold(ForgetsToTransport(), shape=(2,))
except AxiomError as error:
    print(f"ForgetsToTransport does not: {error}", *error.__notes__, sep="\n")
else:
    raise SystemExit("The mistake went unnoticed.")
