"""The tutorial's code prints the tutorial's tables."""

import re
import shutil

from ..scripts import run_script
from ..test_docs import PAGES, code
from .studies import study


def test_the_plethodon_tutorial(real_data, tmp_path):
    data = study(real_data, "plethodon")
    shutil.copy(data.folder / "landmarks.tps", tmp_path / "plethodon.tps")
    shutil.copy(data.folder / "links.csv", tmp_path)
    data.table.to_csv(tmp_path / "plethodon.csv", index=False)
    (tmp_path / "page.py").write_text(code("tutorial-study"), encoding="utf-8")
    printed = run_script(tmp_path / "page.py", tmp_path).splitlines()
    rows = re.findall(r"^\|.*", PAGES["tutorial-study"].read_text(encoding="utf-8"), re.M)
    assert len(rows) > 10 and set(rows) <= set(printed)
    assert {path.stem for path in tmp_path.glob("*.pdf")} == {"morphospace", "allometry", "grid", "pls"}
