import json
import sys
import threading

import numpy as np
import pytest
import torch

from geo_skeleton.cli import main
from geo_skeleton.comparison import compare
from geo_skeleton.datasets import from_sequences, synthetic_exercises
from geo_skeleton.errors import InputError

SPACES = ("pre-shape sphere", "shape space")


def log_map(space, curves, base):
    return space.logmap(base, curves)


def having(**parts):
    def method(space, curves, base):
        return log_map(space, curves, base)

    vars(method).update(parts)
    return method


class OneAlpha:
    """DML's closed form."""

    def __init__(self):
        self.seen = []

    def fit(self, space, curves, base):
        rows = log_map(space, curves, base).flatten(2)
        flat = (rows[:, :, None] - rows[:, None]).norm(dim=-1)
        self.alpha = (flat * space.cdist(curves, curves)).sum() / flat.square().sum()
        self.seen.append(len(curves))

    def __call__(self, space, curves, base):
        return self.alpha * log_map(space, curves, base)

    def inverse(self, space, flat, base):
        return space.expmap(base, flat / self.alpha)


@pytest.fixture(scope="module")
def data():
    return synthetic_exercises(3, 1)


def same(found, expected):
    return found == pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_a_function_is_scored_as_a_built_in_row_and_its_inverse_is_blank(data, tmp_path):
    methods = {
        "mine": log_map,
        r"_$\bad{$": lambda *given: log_map(*given).numpy(),
        "with gradients": lambda *given: log_map(*given) * torch.ones((), requires_grad=True),
    }
    result = compare(data, tmp_path, methods=methods, num_frames=7, reference=2)
    saved = json.loads((tmp_path / "results.json").read_text())
    for space in SPACES:
        for name in methods:
            assert same(result.scores[space][name][:5], result.scores[space]["log map"][:5])
            assert same(result.by_size[space][name], result.by_size[space]["log map"])
            assert saved["scores"][space][name]["pose_inverse"] is None
    row = next(line for line in str(result).splitlines() if line.startswith("| mine"))
    assert [bool(cell.strip()) for cell in row.split("|")[1:-1]] == [True] * 6 + [False, True]


def test_a_fresh_copy_is_fitted_on_the_other_half_as_dml_is(data):
    def fit(space, curves, base):
        fitted = OneAlpha()
        fitted.fit(space, curves, base)
        return fitted

    method, state = OneAlpha(), OneAlpha()

    def shared(*given):
        return state(*given)

    shared.fit, shared.inverse = state.fit, state.inverse
    methods = {"object": method, "returned": having(fit=fit), "shared state": shared}
    result = compare(data, methods=methods, num_frames=7)
    assert method.seen == []
    for space in SPACES:
        assert [copy.seen for copy in result.fitted[space]["object"]] == [[12], [6]]
        for name in methods:
            assert same(result.scores[space][name][:6], result.scores[space]["DML global-homogeneous"][:6])
            assert result.scores[space][name].fit_seconds > 0


def test_a_method_that_overwrites_its_arguments_harms_nothing(data):
    def careless(function):
        def call(space, values, base):
            result = function(space, values, base)
            values.zero_(), base.zero_()
            return result

        return call

    method = careless(log_map)
    method.fit, method.inverse = (
        careless(log_map),
        careless(lambda space, flat, base: space.expmap(base, flat)),
    )
    before = [sequence.copy() for sequence in data.sequences]
    found, expected = (
        compare(data, methods={"a": method, "b": log_map}, num_frames=7),
        compare(data, num_frames=7),
    )
    assert all(map(np.array_equal, before, data.sequences))
    for space in SPACES:
        assert same(found.scores[space]["a"][:6], expected.scores[space]["log map"][:6])
        assert same(found.scores[space]["b"][:5], expected.scores[space]["log map"][:5])
        assert all(
            same(found.scores[space][name][:6], row[:6]) for name, row in expected.scores[space].items()
        )


def test_a_method_that_returns_zeros_loses_everything(data, tmp_path):
    result = compare(data, tmp_path, methods={"zeros": lambda space, x, base: 0 * x}, num_frames=4)
    assert same(result.scores["shape space"]["zeros"][:4], (1, 1, 1, 1))


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"m": lambda space, x, base: x.flatten(2)}, r"'m' must return .* got torch.float64 of shape"),
        ({"m": lambda space, x, base: base}, "'m' must return"),
        ({"m": lambda space, x, base: x.long()}, "'m' must return .* got torch.int64"),
        ({"m": lambda space, x, base: None}, "'m' must return .* got NoneType"),
        ({"m": lambda space, x, base: x * torch.nan}, "'m' gave NaN or infinity for"),
        ({"m": lambda space, x, base: x * 1e200}, "'m' gave NaN or infinity for"),
        ({"m": having(inverse=lambda space, flat, base: base)}, "the inverse of the method 'm' must return"),
        ({"m": having(inverse=lambda space, flat, base: 0 * flat)}, "undoing the method 'm' gave NaN"),
        ({"m": having(inverse=3)}, "inverse of the method 'm' must be a function"),
        (
            {
                "m": type(
                    "Locked", (OneAlpha,), {"__deepcopy__": lambda *_: threading.Lock().__reduce_ex__(4)}
                )()
            },
            "deepcopy",
        ),
        ({"Log Map": log_map}, "name of a built-in"),
        ({"DML global-homogeneous": log_map}, "name of a built-in"),
        ({"two\nlines": log_map}, "one line of text"),
        ({1: log_map}, "one line of text"),
        ({"m": "log_map"}, "must be a function"),
        ({"m": OneAlpha}, "give an instance"),
        ([log_map], "methods must be like"),
    ],
)
def test_a_faulty_method_gets_a_clear_error(data, methods, message):
    with pytest.raises(InputError, match=message):
        compare(data, methods=methods, num_frames=4)


def test_the_sequence_on_which_a_method_fails_is_named(data):
    def unit_logs(space, curves, base):
        logs = log_map(space, curves, base)
        return logs * (logs.flatten(1).norm(dim=1) - 1e-6).sqrt().view(-1, 1, 1, 1)

    motions = from_sequences([*data.sequences[:3], data.sequences[3][:1]], names=["a", "b", "c", "still"])
    with pytest.raises(InputError, match="'m' gave NaN or infinity for still, on PreShapeSpace"):
        compare(motions, methods={"m": unit_logs}, num_frames=4)
    with pytest.raises(ZeroDivisionError) as caught:
        compare(motions, methods={"m": lambda *_: 1 / 0}, num_frames=4)
    assert "the method 'm'" in caught.value.__notes__[0]


def test_the_command_takes_methods_from_the_working_folder(tmp_path, monkeypatch, capsys):
    (tmp_path / "my_flattening.py").write_text("def log(s, x, base): return s.logmap(base, x)\nagain = log\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    methods = ["--method", "my_flattening:log", "--method", "my_flattening:again"]
    assert main(["compare", "--geometry-frames", "4", "--geometry-reference", "mean", *methods]) == 0
    output = capsys.readouterr().out
    assert all(text in output for text in ("at its mean", "| my_flattening:log ", "| my_flattening:again "))
    for name in ("my_flattening", "my_flattening.py:log", "my_flattening:absent", "absent:log"):
        assert main(["compare", "--method", name]) == 1
        assert name in capsys.readouterr().err.splitlines()[-1]
    assert main(["compare", "--train", "--no-geometry", *methods]) == 1
    assert "--no-geometry skips" in capsys.readouterr().err


def test_rescaled_motions_keep_the_pose_of_each_frame():
    rng = np.random.default_rng(0)
    motions = rng.normal(size=(6, 1, 8, 3)) + 0.1 * rng.normal(size=(6, 6, 8, 3))
    turned = motions @ np.linalg.qr(rng.normal(size=(6, 6, 3, 3)))[0]
    result = compare(turned, methods={"chord": lambda _, curves, base: curves - base}, num_frames=6)
    errors = result.by_size["shape space"]
    assert errors["chord"][1 / 8] > 1 > 0.02 > errors["log map"][1 / 8]
