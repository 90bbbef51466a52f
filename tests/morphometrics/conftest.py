from ..io.conftest import save  # noqa: F401
