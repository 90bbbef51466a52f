"""geomstats chooses its backend, and changes global state, when it is imported. So each gets a process."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.skipif(find_spec("geomstats") is None, reason="the geomstats extra is not installed")
@pytest.mark.parametrize("backend", ["numpy", "pytorch"])
def test_adapter(backend):
    result = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--disable-warnings",
            "-p",
            "no:cacheprovider",
            *sorted(HERE.glob("check_*.py")),
        ],
        env={**os.environ, "GEOMSTATS_BACKEND": backend, "SCIPY_ARRAY_API": "1", "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_import_without_the_extra_says_how_to_install_it():
    code = "import sys; sys.modules['geomstats'] = None; import geo_skeleton.geomstats"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install '.[geomstats]'" in result.stderr.splitlines()[-1]
