from ..manifolds.conftest import route, seeded  # noqa: F401
