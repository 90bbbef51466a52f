"""The Euclidean half of E2E-GNet: convolution, pooling, an LSTM along time and two linear layers.

Tensors are (N, T, C) throughout. The modules are torch's, with the same weights and results; they only
take a quicker route for float32 on the CPU.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from ..errors import InputError, check_choice
from . import _kernels

HEADS = ("clinical", "action", "pooled")
_UNITS = 12


def _compiled(x: Tensor) -> bool:
    return x.device.type == "cpu" and x.dtype == torch.float32 and x.numel() > 0


class _Windows(torch.autograd.Function):
    """Each window of frames as one row. The backward of ``unfold`` itself costs as much as the product."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, size: int, stride: int) -> Tensor:
        ctx.shape, ctx.stride = x.shape, stride
        return x.unfold(1, size, stride).mT.contiguous()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        dx = grad.new_zeros(ctx.shape)
        count, size = grad.shape[1:3]
        for start in range(0, size, ctx.stride):  # parts no wider than the stride do not overlap
            part = grad[:, :, start : start + ctx.stride]
            dx[:, start:].unfold(1, part.shape[2], ctx.stride)[:, :count].mT.add_(part)
        return dx, None, None


class TimeConv(nn.Conv1d):
    """A convolution with no padding, as one matrix product."""

    def forward(self, input: Tensor) -> Tensor:
        windows = _Windows.apply(input, self.kernel_size[0], self.stride[0])
        return functional.linear(windows.flatten(2), self.weight.permute(2, 1, 0).flatten(0, 1).T, self.bias)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float) -> Tensor:
        seed = int(torch.randint(2**32, ())) if rate else 0
        out, ctx.second = _kernels.pool_forward(x.detach().contiguous().numpy(), rate, seed)
        ctx.rate, ctx.length, result = rate, x.shape[1], torch.from_numpy(out)
        ctx.save_for_backward(result)
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        out = ctx.saved_tensors[0].detach().numpy()
        dx = _kernels.pool_backward(grad.contiguous().numpy(), out, ctx.second, ctx.rate, ctx.length)
        return torch.from_numpy(dx), None


class RectifiedPool(nn.Dropout):
    """ReLU, dropout, then max-pooling over pairs of frames."""

    def forward(self, input: Tensor) -> Tensor:
        if _compiled(input):
            return _Pool.apply(input, float(self.p) if self.training else 0.0)
        return functional.max_pool1d(super().forward(input.relu()).mT, 2).mT


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, drive: Tensor, weight: Tensor) -> Tensor:
        matrices = weight.detach().numpy()
        out, *saved = _kernels.lstm_forward(drive.detach().contiguous().numpy(), matrices)
        ctx.saved = (matrices, *saved)
        return torch.from_numpy(out)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(torch.from_numpy, _kernels.lstm_backward(grad.contiguous().numpy(), *ctx.saved)))


class BidirectionalLSTM(nn.Module):
    """A one-layer bidirectional LSTM that returns its output at every frame."""

    def __init__(self, channels: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels, units, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        if not _compiled(x) or torch.is_autocast_enabled("cpu"):
            return self.lstm(x)[0]
        inward, recurrent, bias, extra = zip(*self.lstm.all_weights, strict=True)
        drive = functional.linear(x, torch.cat(inward), torch.cat(bias) + torch.cat(extra))
        return _Recurrence.apply(drive.unflatten(2, (2, -1)), torch.stack(recurrent)).flatten(2)


class _Summary(nn.Module):
    """The mean and the maximum of each channel over time."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x.mean(1), x.max(1).values], 1)


def make_head(kind: str, num_frames: int, channels: int, num_classes: int, dropout: float) -> nn.Sequential:
    """The paper's "clinical" or "action" head, or "pooled": the first with a summary in place of its LSTM."""
    check_choice("head", kind, HEADS)
    if not 0 <= dropout < 1:
        raise InputError(f"dropout must be at least 0 and below 1, not {dropout}")
    # The action head's second convolution has size 1 and stride 2. It skips every other output of
    # the first, so doubling the first one's stride instead gives the same function.
    stride, width, hidden = (4, 64, 512) if kind == "action" else (2, 128, 32)
    if num_frames < 3 + stride:
        raise InputError(f"the {kind} head needs at least {3 + stride} frames, not {num_frames}")
    layers: list[nn.Module] = [TimeConv(channels, 128, 3, stride)]
    if kind == "action":
        layers += [nn.ReLU(), nn.Linear(128, width)]
    layers.append(RectifiedPool(dropout))
    if kind == "pooled":
        layers += [_Summary(), nn.Linear(2 * width, hidden)]
    else:
        steps = ((num_frames - 3) // stride + 1) // 2
        layers += [BidirectionalLSTM(width, _UNITS), nn.Flatten(), nn.Linear(2 * _UNITS * steps, hidden)]
    return nn.Sequential(*layers, nn.Dropout(dropout), nn.ReLU(), nn.Linear(hidden, num_classes))
