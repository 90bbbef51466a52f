"""The comparison in the spaces that keep size or disregard handedness."""

import json

import numpy as np
import pytest

from geo_skeleton.cli import main
from geo_skeleton.comparison import compare
from geo_skeleton.errors import InputError

SIZED = "size-and-shape"


def motions():
    rng = np.random.default_rng(0)
    return rng.normal(size=(6, 3)) + 0.05 * rng.normal(size=(4, 6, 6, 3)).cumsum(1)


def errors(data, space):
    (scores,) = compare(data, spaces=space, num_frames=6).scores.values()
    return [scores[row].all_pairs for row in ("log map", "pole ladder", "pole ladder along the curve")]


def test_size_and_shape_ignores_the_unit_and_bridges_a_dropped_frame():
    data = motions()
    data[0, 2] = (data[0, 1] + data[0, 3]) / 2
    expected = errors(data, SIZED)
    assert 1e-6 < min(expected) <= max(expected) < 0.01
    assert errors(2.0**-20 * data, "Size and shape space") == pytest.approx(expected, rel=1e-6)
    data[0, 2] = 0
    assert errors(data, SIZED) == pytest.approx(expected, rel=0.05)


def test_reflection_spaces_ignore_mirrored_frames():
    data = motions()
    expected = errors(data, "shape space")
    data[:, ::2, :, 0] *= -1
    assert errors(data, "reflection shape space") == pytest.approx(expected, rel=1e-6)


def test_the_command_reports_one_space_in_its_unit(tmp_path, capsys):
    options = ["--geometry-space", SIZED, "--geometry-frames", "4", "--out", str(tmp_path)]
    main(["compare", *options])
    assert "thousandths of the mean size" in capsys.readouterr().out
    assert list(json.loads((tmp_path / "results.json").read_text())["scores"]) == [SIZED]
    with pytest.raises(InputError, match="choose spaces among"):
        compare(motions(), spaces=["size"])
