import os
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")
if "PYTEST_XDIST_WORKER" in os.environ:  # the workers already fill the cores
    os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

#: Together these take many minutes, mostly to compile or interpret kernels, which CI does not have.
SLOW = re.compile(
    r"gpu/test_reference.*(float32|, [45]\))"
    r"|gpu/test_compile.*(test_operations_compile|backward)"
    r"|gpu/.*(test_forward_mode|test_an_operation_and_its_gradient(?!.*kendall.(logmap|dist|expmap)\]))"
    r"|test_our_manifolds.*(ambient_dim=[45]|n=5|reflections|k_landmarks=(3|25), ambient_dim=3)"
    r"|test_the_fused_ladder_is_the_ladder\[7|test_hessian_vector_products\[6"
    r"|test_a_random_formula\[(rolled|gpu)-[1-9]"
    r"|test_reference_quotients.py::test_(kernels|a_kernel)|test_kernels_and_their_gradients_equal"
    r"|test_pointing_and_turning\[3|test_p_values_are_uniform"
    r"|test_example_runs\[(flow_matching|rat_growth|posterior)"
)


def pytest_collection_modifyitems(items):
    if not os.environ.get("GEO_SKELETON_THOROUGH"):
        for item in items:
            if SLOW.search(item.nodeid):
                item.add_marker(pytest.mark.skip("slow: set GEO_SKELETON_THOROUGH=1"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party data sets, which the repository may not carry."""
    folder = Path(os.environ.get("GEO_SKELETON_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("third-party data is absent: set GEO_SKELETON_DATA to its folder")
    return folder
