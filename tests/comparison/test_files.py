import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from geo_skeleton.comparison import compare
from geo_skeleton.datasets import fingerprint, synthetic_exercises
from geo_skeleton.errors import InputError

#: The sizes at which the first release drew its figures.
FIGURES = {"errors.png": (1485, 594), "distances.png": (1210, 660), "ladder.png": (704, 462)}


@pytest.fixture
def released(tmp_path):
    shutil.copy(Path(__file__).with_name("format-1") / "results.json", tmp_path)
    for name, size in FIGURES.items():
        Image.new("1", size).save(tmp_path / name)
    return tmp_path


def key_paths(value):
    items = value.items() if isinstance(value, dict) else ()
    return {(key, *rest) for key, item in items for rest in key_paths(item) | {()}}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_results_of_the_first_release_are_kept_and_only_equal_ones_are_replaced(released):
    data, before = synthetic_exercises(2, 1), contents(released)
    result = compare(data, released, num_frames=4)
    assert contents(released / "earlier-1") == before
    result = compare(data, released, num_frames=4)
    assert not (released / "earlier-2").exists()
    saved = json.loads((released / "results.json").read_text())
    assert saved["digest"] == fingerprint(data.sequences) and saved["num_frames"] == 4
    assert key_paths(json.loads(before["results.json"])) < key_paths(saved) and saved == result.as_dict()
    replace(result, n_rungs=2).save(released)
    assert json.loads((released / "earlier-2" / "results.json").read_text()) == saved
    Image.new("1", FIGURES["errors.png"]).save(released / "errors.png")
    with pytest.raises(InputError, match=r"errors\.png exists"):
        result.save(released)


def test_the_results_of_other_data_are_set_aside_with_all_their_figures(released):
    first = contents(released)
    result = compare(replace(synthetic_exercises(2, 1), name="second"), released, num_frames=4)
    assert contents(released / "earlier-1") == first
    second = {path.name: path.read_bytes() for path in released.iterdir() if path.suffix}
    replace(result, name=r"$\bad{$").save(released)  # nor is a name read as mathematics
    assert contents(released / "earlier-2") == second and len(second) == 5
    assert json.loads((released / "results.json").read_text())["name"] == r"$\bad{$"


@pytest.mark.parametrize("name", ["results.json", "errors.png", "sizes.png"])
@pytest.mark.parametrize("content", [b"", b"3", b'{"version": 1}', b"\xff\xfe\x00"])
def test_the_users_files_are_refused_before_the_data_is_read(released, name, content):
    (released / name).write_bytes(content)
    before = contents(released)
    with pytest.raises(InputError, match=f"{name} exists"):
        compare("no such data", released)
    assert contents(released) == before
