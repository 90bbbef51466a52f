"""Audit geoopt's manifolds or geomstats' spaces, in float64. It needs the testing and geomstats extras.

GEOMSTATS_BACKEND chooses geomstats' backend. On PyTorch's, its gradients are checked too.
"""

import argparse
import re
from importlib.metadata import version

import geoopt
import torch
from hypothesis import Phase, settings
from hypothesis import strategies as st

import geo_skeleton as gk
from geo_skeleton.testing import AXIOMS, audit, pre_shapes


def doubly_stochastic(seed):
    x = 0.1 + torch.rand(3, 3, generator=torch.Generator().manual_seed(seed))
    for _ in range(100):
        x = (x / x.sum(0)).T
    return x


def geoopt_manifolds():
    """Each with its options for `audit`."""
    shapes, rotations = gk.KendallShapeSpace(4, 2), gk.SpecialOrthogonal(3)
    real = {
        "Euclidean": (geoopt.Euclidean(1), (3,)),
        "Sphere": (geoopt.Sphere(), (4,)),
        "SphereExact": (geoopt.SphereExact(), (4,)),
        "EuclideanStiefel": (geoopt.EuclideanStiefel(), (4, 2)),
        "CanonicalStiefel": (geoopt.CanonicalStiefel(), (4, 2)),
        "SymmetricPositiveDefinite": (geoopt.SymmetricPositiveDefinite(), (3, 3)),
        "PoincareBall": (geoopt.PoincareBall(), (3,)),
        "SphereProjection": (geoopt.SphereProjection(), (3,)),
        "Lorentz": (geoopt.Lorentz(), (4,)),
        "BirkhoffPolytope": (geoopt.BirkhoffPolytope(), (3, 3)),
        "ProductManifold": (geoopt.ProductManifold((shapes, (4, 2)), (rotations, (3, 3))), None),
        "Scaled": (geoopt.Scaled(shapes, 2.0), None),
    }
    siegel = {"UpperHalf": geoopt.UpperHalf(), "BoundedDomain": geoopt.BoundedDomain()}
    rows = {name: (manifold, {"shape": shape}) for name, (manifold, shape) in real.items()}
    rows |= {
        name: (manifold, {"shape": (2, 2), "dtype": torch.complex128}) for name, manifold in siegel.items()
    }
    # Its projx takes positive matrices only.
    rows["BirkhoffPolytope"][1]["points"] = st.integers(0, 2**16).map(doubly_stochastic)
    return rows


def geomstats_spaces():
    import geomstats.backend as gs
    from geomstats.geometry.euclidean import Euclidean
    from geomstats.geometry.grassmannian import Grassmannian
    from geomstats.geometry.hyperboloid import Hyperboloid
    from geomstats.geometry.hypersphere import Hypersphere
    from geomstats.geometry.poincare_ball import PoincareBall
    from geomstats.geometry.pre_shape import PreShapeSpace
    from geomstats.geometry.spd_matrices import SPDMatrices
    from geomstats.geometry.special_orthogonal import SpecialOrthogonal
    from geomstats.geometry.stiefel import Stiefel

    class MendedBall(PoincareBall):
        """Shows what is left to find once the projection, which most of its methods call, is right."""

        def projection(self, point):
            return point / gs.maximum(gs.linalg.norm(point, axis=-1) / (1 - 1e-11), 1.0)[..., None]

    total = PreShapeSpace(4, 3)
    total.equip_with_group_action("rotations")
    total.equip_with_quotient()
    # Stiefel's log, on which dist and geodesic rest, iterates on a matrix logarithm for each pair of points.
    without_log = ["projections_are_idempotent", "metric_is_an_inner_product", "geodesics_follow_the_metric"]
    # One planar shape sends a whole batch through SciPy item by item, in each of 100 Runge-Kutta steps.
    transport = [
        "transport_is_a_linear_isometry",
        "transport_follows_the_geodesic",
        "transp_ends_at_the_given_copy",
    ]
    without_transport = [name for name in AXIOMS if not re.search("transport|carry|batches|similar", name)]
    solid = pre_shapes(4, 3, kinds=["generic"])
    return {
        "Euclidean": (Euclidean(3), {}),
        "Hypersphere": (Hypersphere(3), {}),
        "Hyperboloid": (Hyperboloid(3), {}),
        "PoincareBall": (PoincareBall(3), {}),
        "MendedBall": (MendedBall(3), {}),
        "SPDMatrices": (SPDMatrices(3), {}),
        "PreShapeSpace": (PreShapeSpace(4, 3), {}),
        "Stiefel": (Stiefel(4, 2), {"axioms": without_log}),
        "Kendall": (total.quotient, {"axioms": without_transport}),
        "Kendall transport": (total.quotient, {"axioms": transport, "points": solid, "examples": 6}),
        "SpecialOrthogonal": (SpecialOrthogonal(3), {"examples": 6}),
        "Grassmannian": (Grassmannian(4, 2), {"examples": 6}),
    }


LIBRARIES = {"geoopt": geoopt_manifolds, "geomstats": geomstats_spaces}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("--only", default="", metavar="REGEX", help="audit only the manifolds that match")
    parser.add_argument("--examples", type=int, help="how many; default: 25, and 6 for the slowest spaces")
    parser.add_argument("--shrink", action="store_true", help="print a shrunk example of each failure")
    arguments = parser.parse_args()

    torch.set_default_dtype(torch.float64)  # For the manifolds' own parameters.
    print(
        *(f"{name} {version(name)}" for name in (arguments.library, "torch", "numpy", "scipy", "hypothesis"))
    )
    phases = [Phase.generate, Phase.shrink] if arguments.shrink else [Phase.generate]
    for name, (manifold, options) in LIBRARIES[arguments.library]().items():
        if re.search(arguments.only, name):
            usual = options.pop("examples", 25)
            chosen = settings(max_examples=arguments.examples or usual, phases=phases)
            report = audit(manifold, settings=chosen, **options)
            print(f"\n# {name}\n\n{report if arguments.shrink else report.table()}", flush=True)
