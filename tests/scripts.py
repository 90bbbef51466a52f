import subprocess
import sys
from importlib.util import find_spec

import pytest


def run_script(script, folder):
    """Run it as a user would, and return what it printed."""
    source = script.read_text(encoding="utf-8")
    if "geomstats" in source and find_spec("geomstats") is None:
        pytest.skip("the geomstats extra is not installed")
    options = ["--quick"] if "--quick" in source else []
    result = subprocess.run([sys.executable, script, *options], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout
