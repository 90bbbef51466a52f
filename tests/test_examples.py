"""Every script in examples/ runs, in an empty folder."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_example_runs(script, tmp_path):
    source = script.read_text(encoding="utf-8")
    if "geomstats" in source and find_spec("geomstats") is None:
        pytest.skip("the geomstats extra is not installed")
    options = ["--quick"] if "--quick" in source else []
    result = subprocess.run([sys.executable, script, *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout or any(tmp_path.iterdir())
