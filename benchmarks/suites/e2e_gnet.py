"""E2E-GNet: its layers, a training step, inference, the four-way sweep and the commands.

The baseline is the same equations in plain eager torch, in float32: `nn.Conv1d`, `nn.Dropout`, `nn.LSTM`,
and geoopt's `RiemannianAdam` with the rotations on its Stiefel manifold. "Layers" is the projection, the
rigid GTL, the log map and the DML together. The sweep is a slice of the four-way table: the first
split of UI-PRMD (synthetic exercises where that is absent), one seed and all 40 epochs. Both sides
spread its four runs over all cores with joblib, one thread each. Commands run in this process on
synthetic data, so their times leave out importing torch.
"""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import geoopt
import joblib
import numpy as np
import torch
from torch import Tensor, nn

from geo_skeleton import datasets, recognition
from geo_skeleton import nn as layers
from geo_skeleton.cli import main

from ..cell import DATA, Cell

PLAIN = "plain torch"


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum((-2, -1), keepdim=True)


def _project(x: Tensor) -> Tensor:
    x = x - x.mean(-2, keepdim=True)
    return x / _dot(x, x).sqrt()


def _log(x: Tensor, y: Tensor) -> Tensor:
    cosine = _dot(x, y)
    angle = cosine.clamp(-1 + 1e-7, 1 - 1e-7).acos()
    return angle / angle.sin() * (y - cosine * x)


def _exp(x: Tensor, v: Tensor) -> Tensor:
    angle = (_dot(v, v) + 1e-20).sqrt()
    return angle.cos() * x + angle.sin() / angle * v


def _ladder(x: Tensor) -> Tensor:
    start, end = x[:, :-1], x[:, :1]
    middle = _exp(start, _log(start, end) / 2)
    steps = -_log(end, _exp(middle, -_log(middle, x[:, 1:])))
    return nn.functional.pad(steps, (0, 0, 0, 0, 1, 0))


def _geometry(x: Tensor, turns: Tensor | None, tangent: str | None, alpha: Tensor | None) -> Tensor:
    x = _project(x)
    x = x if turns is None else x @ turns
    x = x if tangent is None else _log(x[:, :1], x) if tangent == "log" else _ladder(x)
    return x if alpha is None else x * alpha.exp()


class _Plain(nn.Module):
    def __init__(self, frames: int, joints: int, classes: int, options: dict) -> None:
        super().__init__()
        start = layers.GeometricTransform(frames, joints).weight.data
        self.turns = geoopt.ManifoldParameter(start, geoopt.EuclideanStiefel()) if options["gtl"] else None
        self.alpha = nn.Parameter(torch.zeros(())) if options["dml"] else None
        self.tangent = options["tangent"]
        self.first = nn.Sequential(nn.Conv1d(3 * joints, 128, 3, 2), nn.ReLU(), nn.Dropout(), nn.MaxPool1d(2))
        self.lstm = nn.LSTM(128, 12, batch_first=True, bidirectional=True)
        self.last = nn.Sequential(
            nn.Flatten(),
            nn.Linear((frames - 1) // 4 * 24, 32),
            nn.Dropout(),
            nn.ReLU(),
            nn.Linear(32, classes),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = _geometry(x, self.turns, self.tangent, self.alpha)
        return self.last(self.lstm(self.first(x.flatten(2).mT).mT)[0])


def _step(network: nn.Module, optimizers: list, x: Tensor, y: Tensor) -> None:
    network.zero_grad()
    nn.functional.cross_entropy(network(x), y).backward()
    for optimizer in optimizers:
        optimizer.step()


def _plain_run(recipe: recognition.Recipe, x: np.ndarray, y: np.ndarray, test: np.ndarray) -> Tensor:
    network = _Plain(*x.shape[1:3], int(y.max()) + 1, dict(recipe.options))
    optimizer = geoopt.optim.RiemannianAdam(network.parameters(), lr=recipe.learning_rate)
    for _ in range(recipe.epochs):
        for batch in torch.randperm(len(x)).split(recipe.batch_size):
            _step(network, [optimizer], torch.from_numpy(x)[batch], torch.from_numpy(y)[batch])
    return network.eval()(torch.from_numpy(test)).detach()


def _plain_sweep(data: datasets.MotionSet, splits: list, recipes: dict) -> list:
    x = datasets.prepare(data, 150)[:, :, 0]
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        return joblib.Parallel(-1, batch_size=1, max_nbytes=None)(
            joblib.delayed(_plain_run)(recipe, x[split.train], data.labels[split.train], x[split.test])
            for recipe in recipes.values()
            for split in splits
        )


def _both_ways(function: Callable[[], Tensor], leaves: list[Tensor], seed: Tensor) -> Callable[[], object]:
    return lambda: torch.autograd.grad(function(), leaves, seed)


def _layer_cells(count: int) -> Iterator[Cell]:
    x, seed = torch.randn(22, 3) + 0.2 * torch.randn(count, 150, 22, 3), torch.randn(count, 150, 22, 3)
    case, net = f"{count}×150×22×3, forward and backward", recognition.E2EGNet(150, 22, 2)
    assert net.gtl is not None and net.dml is not None
    turns, alpha, ladder = net.gtl.weight, net.dml.weight, layers.Transport(22)
    for name, tangent, kind in ("log map", net.tangent, "log"), ("pole ladder", ladder, "ladder"):
        ours = partial(layers.tangent_features, x, net.project, net.gtl, tangent, net.dml)
        plain = partial(_geometry, x, turns, kind, alpha)
        torch.testing.assert_close(ours(), plain(), atol=1e-4, rtol=0)
        yield Cell(
            f"layers, with the {name}",
            case,
            _both_ways(ours, [turns, alpha], seed),
            {PLAIN: _both_ways(plain, [turns, alpha], seed)},
            speedup={PLAIN: 5} if count >= 16 and kind == "log" else {},
        )
    x = _project(x).requires_grad_()
    bendy = layers.GeometricTransform(150, 22, variant="nonrigid-constrained")
    alone: dict[str, tuple[nn.Module, Callable[[], Tensor]]] = {
        "PreShapeProjection": (net.project, lambda: _project(x)),
        "GeometricTransform, rigid": (net.gtl, lambda: x @ turns),
        "GeometricTransform, non-rigid": (bendy, lambda: (x.unsqueeze(-2) @ bendy.weight).squeeze(-2)),
        "LogMap": (layers.LogMap(22), lambda: _geometry(x, None, "log", None)),
        "Transport": (ladder, lambda: _geometry(x, None, "ladder", None)),
        "DistortionMinimization": (net.dml, lambda: x * alpha.exp()),
    }
    for name, (layer, equations) in alone.items():
        leaves = [x, *layer.parameters()]
        yield Cell(
            f"nn.{name}",
            case,
            _both_ways(partial(layer, x), leaves, seed),
            {PLAIN: _both_ways(equations, leaves, seed)},
        )


def _network_cells(count: int) -> Iterator[Cell]:
    x, y = torch.randn(22, 3) + 0.2 * torch.randn(count, 150, 22, 3), torch.arange(count) % 2
    ours = recognition.E2EGNet(150, 22, 2)
    plain = _Plain(150, 22, 2, {"gtl": True, "tangent": "log", "dml": True})
    yield Cell(
        "E2EGNet training step",
        f"{count}×150×22×3",
        partial(_step, ours, recognition.make_optimizers(ours, recognition.Recipe()), x, y),
        {PLAIN: partial(_step, plain, [geoopt.optim.RiemannianAdam(plain.parameters())], x, y)},
        threads=1,
    )
    yield Cell(
        "E2EGNet inference",
        f"{count}×150×22×3",
        partial(torch.no_grad()(ours.eval()), x),
        {PLAIN: partial(torch.no_grad()(plain.eval()), x)},
        seconds=1e-3 * count,
        threads=1,
    )


def _command(line: list[str], fresh: Path | None = None) -> None:
    if fresh is not None:
        fresh.unlink(missing_ok=True)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert main(line) == 0


def _command_cells(subjects: int, folder: Path) -> Iterator[Cell]:
    data = datasets.synthetic_exercises(subjects)
    x, file, model = datasets.prepare(data, 50)[:, :, 0], folder / "data.npz", folder / "model.safetensors"
    np.savez(file, sequences=x, labels=data.labels, subjects=data.subjects)
    np.save(folder / "one.npy", x[0])
    case, where = f"{len(data)} sequences", ["--checkpoint", str(model)]
    train = ["train", str(file), *where, "--set", "epochs=3"]
    _command(train, model)
    yield Cell("geo-skeleton train", f"{case}, 3 epochs", partial(_command, train, model))
    yield Cell("geo-skeleton evaluate", case, partial(_command, ["evaluate", str(file), *where]))
    files = [str(folder / "one.npy")] * subjects**2
    yield Cell("geo-skeleton predict", f"{len(files)} files", partial(_command, ["predict", *files, *where]))


def cells() -> Iterator[Cell]:
    for count in 1, 16, 256:
        yield from _layer_cells(count)
    for count in 1, 16:
        yield from _network_cells(count)

    if (DATA / "ui-prmd").is_dir():
        data = datasets.load(DATA / "ui-prmd", selection=DATA / "protocols" / "ui_prmd_folds.csv")
        data = data.subset(data.groups == 1)
    else:
        data = datasets.synthetic_exercises()
    splits = datasets.splits(data, "subject-folds")[:1]
    recipes = recognition.study("components", data, epochs=40, num_frames=150, head="clinical")
    yield Cell(
        "four-way sweep",
        f"{data.name}, 4 runs of 40 epochs",
        lambda: recognition.Sweep(data, splits).run(recipes, [0]),
        {PLAIN: partial(_plain_sweep, data, splits, recipes)},
    )
    with tempfile.TemporaryDirectory() as folder:
        for subjects in 2, 10:
            yield from _command_cells(subjects, Path(folder))
