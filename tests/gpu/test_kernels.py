"""Every operation, every layout of its input, and every way in which a kernel may fail."""

import warnings
from functools import cache

import pytest
import torch

import geo_skeleton as gk
from geo_skeleton._fuse import _fused, careful, doubt, fused, row_numbers
from geo_skeleton._fuse.gpu import _emit, _kernels, _launch, _triton

from ..manifolds.conftest import close
from .conftest import DEVICE, gpu_back_end
from .interpreter import THOROUGH
from .operations import EVERY, MAIN, arguments, backward


@pytest.mark.parametrize("name", EVERY if THOROUGH else [*MAIN, "manifolds.kendall.logmap[sized][O]"])
def test_an_operation_and_its_gradient_pass_their_check(name, device, monkeypatch):
    """The check compares the quick and the careful kernel with the formula on tensors."""
    if "ladder.pole" in name:  # by default its gradient is too long, and takes the tensor path
        monkeypatch.setattr(_kernels, "_LONGEST", 10**6)
    for operation in (EVERY[name], backward(EVERY[name])):
        launch = operation.launch([x.to(device) for x in arguments(operation)])
        assert launch._kernels(torch.empty(0, dtype=launch.working, device=device)), operation.name


def test_forward_mode_and_second_derivatives_pass_theirs(device):
    logmap, dist2 = (EVERY[f"manifolds.kendall.{name}"] for name in ("logmap", "dist2"))
    for operation in (logmap.tangent((True, True)), backward(dist2).tangent((True, False, False))):
        operation(*(x.to(device) for x in arguments(operation)))


def test_wide_matrices_stay_on_tensors(monkeypatch):
    monkeypatch.setitem(_fused.BACK_ENDS, "meta", fail)
    x = torch.empty(3, 9, 6, device="meta")
    assert gk.KendallShapeSpace(9, 6).logmap(x, x).shape == x.shape


@fused("(k,m),(m,m),()->(k,m),()")
def mixed(x, a, t):
    y = (x - x.mean(-2, keepdim=True)) @ a * t + row_numbers(x) * x[..., :1, :]
    return y, (y * y).mean((-2, -1), keepdim=True)


LAYOUTS = {
    "one item": lambda new: (new(5, 2), new(2, 2), new(())),
    "no item": lambda new: (new(0, 5, 2), new(2, 2), new(())),
    "one row": lambda new: (new(3, 1, 2), new(2, 2), new(3)),
    "several tiles": lambda new: (new(150, 5, 2), new(150, 2, 2), new(150)),
    "a long k": lambda new: (new(9, 161, 2), new(2, 2), new(9)),
    "broadcast": lambda new: (new(3, 1, 1, 5, 2), new(4, 1, 2, 2), new(2)),
    "five axes": lambda new: (new(2, 1, 3, 1, 2, 5, 2), new(2, 1, 2, 1, 2, 2), new(3, 1, 1)),
    "sliced": lambda new: (new(7, 11, 3)[1::2, ::2, 1:], new(3, 4, 4)[:, 1:3, :2], new(6)[::2]),
    "transposed": lambda new: (new(5, 3, 2).transpose(0, 1), new(3, 2, 2).mT, new(3)),
    "expanded": lambda new: (new(3, 1, 2).expand(3, 5, 2), new(()).expand(2, 2), new(()).expand(3)),
    "negated": lambda new: (torch._neg_view(new(3, 5, 2)), new(2, 2), new(3)),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(name, device):
    tensors = LAYOUTS[name](lambda *shape: torch.randn(*shape, dtype=torch.float64, device=device))
    results = mixed(*tensors)
    tensors += tuple(map(torch.randn_like, results))
    results += backward(mixed)(*tensors)
    expected = mixed.on_tensors(tensors[:3], torch.float64) + backward(mixed).on_tensors(
        tensors, torch.float64
    )
    torch.testing.assert_close(list(results), expected, rtol=1e-11, atol=1e-11)


def test_only_the_items_in_doubt_are_redone(device, monkeypatch):
    @fused("(k,m)->(k,m)")
    def marked(x):
        doubt(x[..., :1, :1] > 99)
        return x / x.sum(-2, keepdim=True) * x.sum(-2, keepdim=True) + 1e-10 if careful(x) else x

    monkeypatch.setattr(_triton, "THREADS", 32)
    x = torch.rand(30, 5, 2, dtype=torch.float64, device=device)
    x[[3, 4, 29], 0, 0] = 100
    close(marked(x), x + 1e-10 * (x[:, :1, :1] > 99).double())


def test_an_item_does_not_depend_on_its_batch(device):
    space = gk.KendallShapeSpace(6, 3)
    x, y = torch.randn(2, 3, 6, 3, dtype=torch.float64, device=device)
    x[1, :, 1:] *= 1e-4
    assert torch.equal(space.logmap(x, y), torch.stack(list(map(space.logmap, x, y))))


def test_freed_storage_raises(device):
    x, a, t = (x.to(device) for x in arguments(mixed, m=2))
    mixed(x, a, t)
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="freed or shrunk"):
        mixed(x, a, t)


@pytest.fixture
def trial():
    """A patch, and a call of a new operation that must give the right result, and lists its warnings."""

    @fused("(k,m)->(k,m)")
    def operation(x):
        doubt(x[..., :1, :1] > 99)
        return x * x + (
            (x.sin() ** 2 + x.cos() ** 2 - 1) * x.abs().sum(-2, keepdim=True) if careful(x) else 0
        )

    def call(m=2):
        x = torch.randn(3, 4, m, dtype=torch.float64, device=DEVICE)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            close(operation(x), x * x)
        return [str(warning.message) for warning in caught]

    with gpu_back_end() as patch:
        yield patch, call


def fail(*_):
    raise RuntimeError("out of order")


@pytest.mark.parametrize(
    "fault, reason",
    [
        (lambda patch: patch.setattr(_triton, "jit", fail), "out of order"),
        (lambda patch: patch.setattr(_triton, "start", fail), "out of order"),
        (lambda patch: patch.setattr(_triton, "start", lambda *_: None), "differs"),
        (lambda patch: patch.setitem(_emit._FLOAT64, "mul", "{} * {} * 1.00001"), "differs"),
        (lambda patch: patch.setitem(_emit._FLOAT64, "sin", "gl.cos({})"), "differs"),
    ],
    ids=["to compile", "to launch", "to write", "to agree", "to agree with care"],
)
def test_a_kernel_that_fails_leaves_its_operation_on_tensors(trial, fault, reason):
    patch, call = trial
    fault(patch)
    (warning,) = call() + call() + call(m=3)
    assert "operation failed, so it runs on tensors" in warning and reason in warning


def test_a_launch_that_fails_later(trial):
    patch, call = trial
    assert not call()
    patch.setattr(_triton, "start", fail)
    assert len(call() + call()) == 1


def test_a_lack_of_memory_is_no_fault_of_the_kernel(trial):
    def exhausted(*_):
        raise torch.OutOfMemoryError

    patch, call = trial
    with patch.context() as brief, pytest.raises(torch.OutOfMemoryError):
        brief.setattr(_triton, "start", exhausted)
        call()
    assert not call() and not _launch._failed


def test_a_kernel_is_checked_once_and_not_while_a_graph_is_recorded(trial):
    patch, call = trial
    checks, check, state = [], _launch.check, torch.get_rng_state
    patch.setattr(_launch, "check", lambda *given: checks.append((state(), check(*given), state())))
    patch.setattr(_launch, "is_capturing", lambda like: True)
    assert not call() and not checks
    patch.setattr(_launch, "is_capturing", lambda like: False)
    with torch.inference_mode():
        assert not call() + call()
    ((before, _, after),) = checks
    assert torch.equal(before, after)


def test_a_formula_that_is_too_long_stays_on_tensors_in_silence(trial):
    patch, call = trial
    patch.setattr(_kernels, "_LONGEST", 20)
    patch.setattr(_triton, "jit", fail)
    assert not call()


def test_without_triton_there_is_one_warning(trial):
    patch, call = trial
    patch.setattr(_launch, "find_spec", lambda name: None)
    patch.setattr(_launch, "_can_compile", cache(_launch._can_compile.__wrapped__))
    (warning,) = call() + call(m=3)
    assert "need Triton" in warning
