"""Each fault of geoopt that docs/audit.md lists, shown with geoopt and torch alone."""

import math

import geoopt
import torch
from faults import outcome, wrong

torch.set_default_dtype(torch.float64)
e1, e2, e3 = eye = torch.eye(3)


def slope(function, at, along):
    """By autograd."""
    at = at.clone().requires_grad_()
    return (torch.autograd.grad(function(at), at)[0].conj() * along).real.sum()


for m in (geoopt.Sphere(), geoopt.SphereExact()):
    name = type(m).__name__
    wrong(f"{name} dist(x, x)", m.dist(e1, e1), 0)
    wrong(f"{name} logmap of a step of 1e-5", m.logmap(e1, m.expmap(e1, 1e-5 * e2)).norm(), 1e-5)
    wrong(f"{name} length of logmap(x, -x)", m.logmap(e1, -e1).norm(), math.pi)
    wrong(f"{name} slope of logmap at y = x", slope(lambda y, m=m: m.logmap(e1, y)[1], e1, e2), 1)
    wrong(f"{name} slope of expmap at zero", slope(lambda u, m=m: m.expmap(e1, u)[1], 0 * e2, e2), 1)

x = eye[:, :2]
u = x @ torch.tensor([[0.0, 1], [-1, 0]])
m = geoopt.EuclideanStiefel()
wrong("EuclideanStiefel expmap of one point and a batch", outcome(m.expmap, x, u.expand(2, 3, 2)), "a result")
m = geoopt.CanonicalStiefel()
wrong("CanonicalStiefel proju of a tangent vector, relative", m.proju(x, u).norm() / u.norm(), 1)
wrong("CanonicalStiefel speed of expmap and retr", (m.expmap(x, 1e-6 * u) - x).norm() / 1e-6 / u.norm(), 1)
batch = u.expand(2, 3, 2)
wrong("CanonicalStiefel retr_transp of a batch", outcome(m.retr_transp, x, batch, batch), "a result")

m = geoopt.SymmetricPositiveDefinite()
wrong("SPD slope of dist2 from I to 2I", slope(lambda x: m.dist2(x, 2 * eye), eye, eye), -6 * math.log(2))
wrong("SPD slope of dist", slope(lambda x: m.dist(x, 2 * eye), eye, eye), -(3**0.5))
wrong("SPD slope of logmap at y = x", slope(lambda y: m.logmap(eye, y).trace(), eye, eye), 3)

for m in (geoopt.PoincareBall(), geoopt.SphereProjection()):
    wrong(f"{type(m).__name__} shape of inner of 3 points", tuple(m.inner(eye / 2, eye).shape), (3,))
m, far = geoopt.PoincareBall(), math.tanh(5) * e1
wrong("PoincareBall dist of points 20 apart", m.dist(-far, far), 20)
wrong("PoincareBall end of their geodesic", m.dist0(m.geodesic(torch.tensor(1.0), -far, far)), 10)
x = torch.tensor([0.1, 0.2, 0.3])
wrong("PoincareBall slope of logmap at y = x", slope(lambda y: m.logmap(x, y)[1], x, e2), 1)

m, x = geoopt.Lorentz(), torch.tensor([math.cosh(1), math.sinh(1), 0])
wrong("Lorentz norm(x, u)", outcome(m.norm, x, e3), "a result")
wrong("Lorentz move of expmap(x, 0)", (m.expmap(x, 0 * x) - x).norm(), 0)
wrong("Lorentz dist(x, x)", m.dist(e1, e1), 0)
wrong("Lorentz logmap of a step of 1e-5", m.logmap(e1, m.expmap(e1, 1e-5 * e2)).norm(), 1e-5)
wrong("Lorentz slope of logmap at y = x", slope(lambda y: m.logmap(e1, y)[1], e1, e2), 1)
wrong("Lorentz accepts the lower sheet", m.check_point_on_manifold(-x), False)
gradient = torch.ones(3)
m.egrad2rgrad(x, gradient)
wrong("Lorentz argument of egrad2rgrad afterwards", gradient[0], 1)

m, x = geoopt.BirkhoffPolytope(), torch.full((2, 2), 0.5)
u = torch.tensor([[1.0, -1], [-1, 1]])
wrong("BirkhoffPolytope proju of a tangent vector", m.proju(x, u)[0, 0], 1)
wrong("BirkhoffPolytope transp over no distance", m.transp(x, x, u)[0, 0], 1)
wrong("BirkhoffPolytope inner with egrad2rgrad", m.inner(x, m.egrad2rgrad(x, u), u), (u * u).sum())
once = m.projx(torch.tensor([[1.0, 2], [3, 40]]))
wrong("BirkhoffPolytope column sum after projx", once.sum(0)[0], 1)

m = geoopt.ProductManifold((geoopt.Euclidean(1), 3))
wrong("ProductManifold dist(x, x)", m.dist(e1, e1), 0)
m = geoopt.Scaled(geoopt.Euclidean(1), 2.0)
gradient = m.egrad2rgrad(e1, torch.func.grad(m.dist2)(e1, 0 * e1))
wrong("Scaled gradient of dist2", gradient[0], -2 * m.logmap(e1, 0 * e1)[0])

one = torch.eye(2, dtype=torch.complex128)
for m, z in ((geoopt.UpperHalf(), 2j * one), (geoopt.BoundedDomain(), one / 2)):
    name = type(m).__name__
    wrong(f"{name} proju of a tangent vector", m.proju(z, one)[0, 0].real, 1)
    wrong(f"{name} shape of dist with keepdim", tuple(m.dist(z, z, keepdim=True).shape), (1, 1))
wrong("UpperHalf shape of origin(3, 2, 2)", tuple(geoopt.UpperHalf().origin(3, 2, 2).shape), (3, 2, 2))
wrong(
    "BoundedDomain dist of a short step, relative", m.dist(z, z + 1e-4 * one) / m.norm(z, 1e-4 * one).real, 1
)
z, u = torch.tensor([[0.5, 0.3j], [0.3j, 0.1]]), torch.tensor([[1, 1j], [1j, 0]])
wrong("BoundedDomain inner with egrad2rgrad", m.inner(z, m.egrad2rgrad(z, u), u).real, 3)
wrong("BoundedDomain slope of dist2 at y = x", slope(lambda y: m.dist2(y, 0 * one), 0 * one, one), 0)
