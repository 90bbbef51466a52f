from unittest import mock

import pytest

from geo_skeleton._fuse.cpu import Launch

from ..gpu.conftest import on_the_gpu
from ..manifolds.conftest import route, seeded  # noqa: F401


def on_the_cpu(rolled):
    def run(operation, tensors):
        with mock.patch.object(operation, "is_rolled", return_value=rolled):
            return Launch(operation, tensors, operation.double).run(tensors)

    return run


#: Each takes a fused operation and CPU tensors to the results, with no way back to the tensor path.
BACK_ENDS = {"unrolled": on_the_cpu(False), "rolled": on_the_cpu(True), "gpu": on_the_gpu}


@pytest.fixture(params=BACK_ENDS)
def run(request):
    return BACK_ENDS[request.param]
