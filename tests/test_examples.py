"""Every script in examples/ runs, in an empty folder."""

from pathlib import Path

import pytest

from .scripts import run_script

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_example_runs(script, tmp_path):
    assert run_script(script, tmp_path) or any(tmp_path.iterdir())
