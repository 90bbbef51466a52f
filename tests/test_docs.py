"""The Python blocks of each page run, in order, in an empty folder, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from .scripts import run_script

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def code(name):
    return "\n".join(
        re.findall(r"^```python\n(.*?)^```", PAGES[name].read_text(encoding="utf-8"), re.M | re.S)
    )


# The study needs third-party data, and has a test of its own.
@pytest.mark.parametrize("name", [name for name in PAGES if code(name) and name != "tutorial-study"])
def test_python_blocks_run(name, tmp_path):
    script = tmp_path / "page.py"
    script.write_text(code(name), encoding="utf-8")
    run_script(script, tmp_path)


@pytest.mark.parametrize("name", PAGES)
def test_links(name):
    page = PAGES[name]
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
