"""Manifolds with one fault each. The first law to fail must name the faulty method, within 25 examples."""

import re

import geoopt
import pytest
import torch

from geo_skeleton import KendallShapeSpace, PreShapeSpace, SpecialOrthogonal, manifolds
from geo_skeleton.testing import AxiomError, check_manifold
from geo_skeleton.testing._laws import LAWS

from .options import unshrunk
from .sound import Hyperboloid

BASES = {
    "sphere": (PreShapeSpace, (4, 2), None),
    "shapes": (KendallShapeSpace, (5, 3), None),
    "so3": (SpecialOrthogonal, (3,), None),
    "hyperbolic": (Hyperboloid, (), (4,)),
}
EVERY, LANDMARKS, SHAPES = tuple(BASES), ("sphere", "shapes"), ("shapes",)
OWN = (*LANDMARKS, "so3")


def kept(m, x, scalars):
    return scalars.reshape(scalars.shape + (1,) * m.ndim)


def sideways(m, x):
    """A tangent field."""
    return m.proju(x, x.flip(-1).roll(1, -m.ndim) + 0.3)


# A fault takes the sound manifold, the sound method, the size of the error, and then the method's arguments.
def scaled(m, right, e, *arguments, **options):
    return right(*arguments, **options) * (1 + e)


def longer_step(m, right, e, x, u, *rest):
    return right(x, u * (1 + e), *rest)


def bent_step(m, right, e, x, u):
    """On the manifold, and right to first order."""
    return right(x, u + e * m.inner(x, u, keepdim=True) * sideways(m, x))


def shifted_point(m, right, e, *arguments, **options):
    x = right(*arguments, **options)
    return m.retr(x, e * sideways(m, x))


def grown_vector(m, right, e, x, u, v):
    """Still linear, tangent, and the identity over no distance."""
    result, factor = right(x, u, v), 1 + e * m.inner(x, u, keepdim=True)
    return (result[0], result[1] * factor) if isinstance(result, tuple) else result * factor


def twisted_transport(m, right, e, x, y, v):
    """Turns the vector about the geodesic, so it stays a reversible isometry that carries the velocity."""
    way = m.logmap(x, y)
    square = m.inner(x, way, keepdim=True)
    a, b = (
        w * square - way * m.inner(x, way, w, keepdim=True) for w in (sideways(m, x), m.proju(x, x.cos()))
    )
    return right(x, y, v + e * (a * m.inner(x, b, v, keepdim=True) - b * m.inner(x, a, v, keepdim=True)))


def wrong_gradient(m, right, e, *arguments, **options):
    value = right(*arguments, **options)
    return value + e * (value - value.detach())


def moved_target(m, right, e, x, *rest, **options):
    """A membership check that looks for another manifold."""
    if rest:
        return right(x, rest[0] + e * x, **options)
    return right(x * (1 + e), **options)


def only_if(test, fault):
    def local(m, right, e, *arguments, **options):
        sound, wrong = right(*arguments, **options), fault(m, right, e, *arguments, **options)
        where = test(m, *arguments)
        return torch.where(where if where.ndim == sound.ndim else kept(m, sound, where), wrong, sound)

    return local


def always(answer):
    return lambda m, right, e, *arguments, **options: answer


def in_place(m, right, e, x, u):
    return u.copy_(right(x, u)) if u.shape == right(x, u).shape else right(x, u)


def reflecting(m, right, e, x, y):
    left, _, axes = torch.linalg.svd(m.projx(y).mT @ x)
    return m.projx(y) @ left @ axes


def ignores_reflections(m, right, e, x, **options):
    return bool(torch.allclose(x.mT @ x, torch.eye(3).to(x), atol=options["atol"], rtol=0))


def ignores_the_centroid(m, right, e, x, **options):
    return bool(((torch.linalg.matrix_norm(x) - 1).abs() <= options["atol"]).all())


#: The method, its fault, and where. Each is tried gross and at 1e-6, on two of its bases in turn.
GRADED = [
    ("projx", scaled, EVERY),
    ("projx", shifted_point, EVERY),
    ("proju", scaled, EVERY),
    ("proju", lambda m, right, e, x, u: right(x, u) + e * (u - right(x, u)), EVERY),
    ("proju", lambda m, right, e, x, u: right(x, u + e * (u - right(x, u)).flip(-2, -1)), ("sphere", "so3")),
    ("inner", scaled, EVERY),
    ("norm", scaled, EVERY),
    ("component_inner", scaled, EVERY),
    ("egrad2rgrad", scaled, EVERY),
    ("expmap", longer_step, EVERY),
    ("expmap", bent_step, EVERY),
    ("expmap", only_if(lambda m, x, u: m.norm(x, u) > 2, longer_step), ("sphere", "so3", "hyperbolic")),
    ("expmap", wrong_gradient, EVERY),
    ("retr", longer_step, EVERY),
    ("retr", scaled, EVERY),
    ("dist", scaled, EVERY),
    ("dist", only_if(lambda m, x, y: m.dist(x, y) > 5, scaled), ("hyperbolic",)),
    ("dist2", scaled, EVERY),
    ("dist2", wrong_gradient, EVERY),
    ("logmap", scaled, EVERY),
    ("logmap", only_if(lambda m, x, y: m.dist(x, y) < 1e-2, scaled), EVERY),
    ("logmap", wrong_gradient, EVERY),
    ("cdist", scaled, EVERY),
    ("geodesic", lambda m, right, e, t, x, y: right(t + e * t * (1 - t), x, y), EVERY),
    ("transp", scaled, EVERY),
    ("transp", twisted_transport, EVERY),
    ("transp_follow_expmap", grown_vector, EVERY),
    ("transp_follow_retr", grown_vector, EVERY),
    ("expmap_transp", grown_vector, EVERY),
    ("expmap_transp", longer_step, EVERY),
    ("retr_transp", grown_vector, EVERY),
    ("retr_transp", longer_step, EVERY),
    ("sectional_curvature", scaled, EVERY),
    ("curvature", scaled, EVERY),
    ("random", scaled, EVERY),
    ("origin", scaled, EVERY),
    ("pack_point", scaled, EVERY),
    ("unpack_tensor", scaled, EVERY),
    ("check_point_on_manifold", moved_target, EVERY),
    ("check_vector_on_tangent", moved_target, EVERY),
    ("centroid_size", scaled, LANDMARKS),
    ("tangent_basis", scaled, LANDMARKS),
    ("align", shifted_point, SHAPES),
    ("rotation", scaled, SHAPES),
    ("horizontal", scaled, SHAPES),
    ("vertical", scaled, SHAPES),
    ("jacobi_field", scaled, OWN),
    ("log_volume_density", scaled, OWN),
    ("nearest", lambda m, right, e, *arguments: (right(*arguments)[0] * (1 + e), right(*arguments)[1]), OWN),
    ("random_uniform", scaled, OWN),
]
GROSS = [
    ("dim", None, "shapes"),
    ("dist", lambda m, right, e, *a, **options: right(*a, **options).clamp_min(3e-8), "so3"),
    ("dist", lambda m, right, e, *a, **options: right(*a, **options).clamp_max(8), "hyperbolic"),
    ("dist", lambda m, right, e, *a, **options: right(*a, **options).float(), "sphere"),
    ("dist", lambda m, right, e, x, y, keepdim=False: right(x, y), "so3"),
    ("norm", lambda m, right, e, x, u, **options: right(x, u, **options).max(), "sphere"),
    ("logmap", only_if(lambda m, x, y: m.dist(x, y) > 3.14159, lambda m, right, e, x, y: 0 * x), "sphere"),
    ("transp", lambda m, right, e, x, y, v: m.proju(y, v), "so3"),
    ("transp", lambda m, right, e, x, y, v: right(x, m.align(x, y), v), "shapes"),
    ("expmap", lambda m, right, e, x, u: m.retr(x, u), "sphere"),
    ("expmap", lambda m, right, e, x, u: PreShapeSpace(5, 3).expmap(x, u), "shapes"),
    ("egrad2rgrad", lambda m, right, e, x, u: u + 0 * x, "sphere"),
    ("egrad2rgrad", in_place, "hyperbolic"),
    ("sectional_curvature", lambda m, right, e, *arguments: 2 - right(*arguments), "shapes"),
    ("curvature", lambda m, right, e, x, u, v, w: right(x, u, w, v), "so3"),
    ("align", reflecting, "shapes"),
    ("jacobi_field", lambda m, right, e, *arguments: PreShapeSpace(5, 3).jacobi_field(*arguments), "shapes"),
    ("robust_weights", lambda m, right, e, x, y: torch.ones_like(x[..., 0]), "shapes"),
    ("log_volume", lambda m, right, e: right() + 0.7, "so3"),
    ("random_uniform", lambda m, right, e, *size, **options: m.random(*size, **options), "shapes"),
    ("random", lambda m, right, e, *size, **options: m.projx(torch.rand(*size, **options)), "so3"),
    ("random", lambda m, right, e, *size, **options: right(*size, **options)[:1].expand(size), "hyperbolic"),
    ("check_point_on_manifold", always(True), "hyperbolic"),
    ("check_point_on_manifold", ignores_reflections, "so3"),
    ("check_point_on_manifold", ignores_the_centroid, "sphere"),
    ("check_vector_on_tangent", always(True), "so3"),
    (
        "check_vector_on_tangent",
        lambda m, _, e, *a, **o: PreShapeSpace(5, 3).check_vector_on_tangent(*a, **o),
        "shapes",
    ),
    ("assert_check_point_on_manifold", always(None), "sphere"),
    ("assert_check_vector_on_tangent", always(None), "hyperbolic"),
    ("check_point", always(True), "so3"),
    ("check_vector", always(False), "hyperbolic"),
    ("assert_check_point", always(None), "shapes"),
    ("assert_check_vector", always(None), "sphere"),
]
MUTANTS = [
    (method, fault, bases[(i + turn) % len(bases)], error)
    for i, (method, fault, bases) in enumerate(GRADED)
    for turn, error in enumerate((0.3, 1e-6))
] + [(*row, 1) for row in GROSS]


def mutant(base, error, **faults):
    """A subclass, so that a fault spreads to the methods that call the faulty one, as a real one would."""
    cls, arguments, shape = BASES[base]
    sound = cls(*arguments)

    def faulty(name, fault):
        if fault is None:
            return getattr(sound, name) + 1

        def method(self, *given, **options):
            return fault(sound, getattr(sound, name), error, *given, **options)

        return method

    return type("Mutant", (cls,), {name: faulty(name, fault) for name, fault in faults.items()})(
        *arguments
    ), shape


def is_blamed(methods, manifold, shape):
    """The first few of the 25 examples are often enough, and quicker."""
    for count in (4, 25):
        try:
            check_manifold(manifold, shape, settings=unshrunk(count), seed=0)
        except AxiomError as error:
            if set(methods) & set(re.findall(r"\w+", str(error))):
                return True
    return False


@pytest.mark.parametrize(
    ("method", "fault", "base", "error"), MUTANTS, ids=[f"{m}-{base}-{e:g}" for m, _, base, e in MUTANTS]
)
def test_one_fault(method, fault, base, error):
    assert is_blamed([method], *mutant(base, error, **{method: fault}))


def slower_log(m, right, e, x, y):
    return right(x, y) / (1 + e)


@pytest.mark.parametrize(
    ("base", "faults"),
    [
        ("sphere", {"expmap": longer_step, "logmap": slower_log}),
        ("so3", {"expmap": longer_step, "retr": longer_step}),
        ("hyperbolic", {"dist": scaled, "cdist": scaled, "logmap": scaled}),
        ("shapes", {"curvature": scaled, "sectional_curvature": scaled}),
        ("hyperbolic", {"inner": scaled, "egrad2rgrad": slower_log}),
        ("sphere", {"retr_transp": grown_vector, "transp_follow_retr": grown_vector}),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else value,
)
def test_faults_that_agree_with_each_other(base, faults):
    assert is_blamed(faults, *mutant(base, 1e-6, **faults))


def public_methods(cls):
    names = {name for name in set(dir(cls)) - set(dir(torch.nn.Module)) if not name.startswith("_")}
    return {name for name in names if name == "dim" or callable(getattr(cls, name))}


EXPORTED = [getattr(manifolds, name) for name in manifolds.__all__]
OURS = [cls for cls in EXPORTED if isinstance(cls, type) and issubclass(cls, geoopt.Manifold)]


@pytest.mark.parametrize("cls", [geoopt.Manifold, *OURS])
def test_every_public_method_has_a_law_and_a_mutant(cls):
    assert public_methods(cls) - {method for law in LAWS.values() for method in law.methods} == set()
    assert public_methods(cls) - {method for method, *_ in MUTANTS} == set()
