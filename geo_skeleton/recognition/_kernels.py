"""Float32 CPU kernels for the two parts of the head where torch spends far more on overhead than on sums."""

import numpy as np

from .._fuse import loop_kernel

# No flag that would let the compiler assume away NaN.
_kernel = loop_kernel(error_model="numpy", fastmath={"contract", "reassoc", "nsz"})
_f = np.float32


@_kernel
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction at x / 2, then the double-angle formula. Unlike libm's, it vectorises."""
    x = _f(9) if x > _f(9) else x
    x = _f(-9) if x < _f(-9) else x
    x = x * _f(0.5)
    s = x * x
    p = x * (_f(135135) + s * (_f(17325) + s * (_f(378) + s)))
    q = _f(135135) + s * (_f(62370) + s * (_f(3150) + s * _f(28)))
    return _f(2) * p * q / (p * p + q * q)


@_kernel
def lstm_forward(drive: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both directions of an LSTM, from the inputs' part of the gates (N, T, 2, 4H) and weights (2, 4H, H).

    Inside, the batch is the last axis, so that the loops over a gate are long and contiguous.
    """
    batch, length = drive.shape[:2]
    units = weight.shape[2]
    size = units * batch
    out = np.empty((batch, length, 2, units), _f)
    gates = np.empty((2, length, 4 * units, batch), _f)
    states = np.zeros((2, length + 1, 2, units, batch), _f)  # h and c before each step
    for side in range(2):
        for step in range(length):
            t = length - 1 - step if side else step
            z = gates[side, step]
            np.dot(weight[side], states[side, step, 0], z)
            for n in range(batch):
                row = drive[n, t, side]
                for j in range(4 * units):
                    z[j, n] += row[j]
            i, f, g, o = z.reshape(4, size)
            for gate in (i, f, o):
                for a in range(size):
                    gate[a] = _f(0.5) + _f(0.5) * _tanh(_f(0.5) * gate[a])
            for a in range(size):
                g[a] = _tanh(g[a])
            before = states[side, step, 1].reshape(size)
            h, c = states[side, step + 1].reshape(2, size)
            for a in range(size):
                cell = f[a] * before[a] + i[a] * g[a]
                c[a] = cell
                h[a] = o[a] * _tanh(cell)
            hidden = states[side, step + 1, 0]
            for n in range(batch):
                for j in range(units):
                    out[n, t, side, j] = hidden[j, n]
    return out, gates, states


@_kernel
def lstm_backward(
    grad: np.ndarray, weight: np.ndarray, gates: np.ndarray, states: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    batch, length, _, units = grad.shape
    size = units * batch
    d_drive = np.empty((batch, length, 2, 4 * units), _f)
    d_weight = np.zeros(weight.shape, _f)
    dz, part = np.empty((4 * units, batch), _f), np.empty((4 * units, units), _f)
    di, df, dg, do = dz.reshape(4, size)
    for side in range(2):
        d_hidden, dc = np.zeros((units, batch), _f), np.zeros(size, _f)
        dh, total, term = d_hidden.reshape(size), d_weight[side].reshape(-1), part.reshape(-1)
        for step in range(length - 1, -1, -1):
            t = length - 1 - step if side else step
            for n in range(batch):
                for j in range(units):
                    d_hidden[j, n] += grad[n, t, side, j]
            i, f, g, o = gates[side, step].reshape(4, size)
            before, c = states[side, step, 1].reshape(size), states[side, step + 1, 1].reshape(size)
            for a in range(size):
                squashed = _tanh(c[a])
                do[a] = dh[a] * squashed * o[a] * (_f(1) - o[a])
                dc[a] += dh[a] * o[a] * (_f(1) - squashed * squashed)
            for a in range(size):
                di[a] = dc[a] * g[a] * i[a] * (_f(1) - i[a])
                dg[a] = dc[a] * i[a] * (_f(1) - g[a] * g[a])
            for a in range(size):
                df[a] = dc[a] * before[a] * f[a] * (_f(1) - f[a])
                dc[a] *= f[a]
            for n in range(batch):
                row = d_drive[n, t, side]
                for j in range(4 * units):
                    row[j] = dz[j, n]
            np.dot(weight[side].T, dz, d_hidden)
            np.dot(dz, states[side, step, 0].T, part)
            for a in range(total.size):
                total[a] += term[a]
    return d_drive, d_weight


@_kernel
def _scramble(x: np.uint32) -> np.uint32:
    """The finaliser of MurmurHash3, which turns a counter into random bits."""
    u = np.uint32
    x = u(u(x ^ u(x >> u(16))) * u(0x85EBCA6B))
    x = u(u(x ^ u(x >> u(13))) * u(0xC2B2AE35))
    return u(x ^ u(x >> u(16)))


@_kernel
def pool_forward(x: np.ndarray, rate: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """ReLU, dropout, and the maximum over pairs of frames of (N, T, C); and which of each pair won."""
    batch, length, channels = x.shape
    out = np.empty((batch, length // 2, channels), _f)
    second = np.empty(out.shape, np.uint8)
    u = np.uint32
    threshold, gain = u(round(rate * 65536)), _f(1 / (1 - rate))
    for n in range(batch):
        for t in range(length // 2):
            start = _scramble(u(u(seed) + u(n * length + t)))
            early, late, best, winner = x[n, 2 * t], x[n, 2 * t + 1], out[n, t], second[n, t]
            for c in range(channels):
                bits = _scramble(u(start + u(c)))
                a = early[c] * (gain if u(bits & u(0xFFFF)) >= threshold else _f(0))
                b = late[c] * (gain if u(bits >> u(16)) >= threshold else _f(0))
                winner[c] = b > a
                a = b if (b > a) | (b != b) else a
                best[c] = _f(0) if a < 0 else a
    return out, second


@_kernel
def pool_backward(
    grad: np.ndarray, out: np.ndarray, second: np.ndarray, rate: float, length: int
) -> np.ndarray:
    batch, pairs, channels = grad.shape
    dx = np.empty((batch, length, channels), _f)
    dx[:, 2 * pairs :] = 0
    gain = _f(1 / (1 - rate))
    for n in range(batch):
        for t in range(pairs):
            early, late, given, best, winner = (
                dx[n, 2 * t],
                dx[n, 2 * t + 1],
                grad[n, t],
                out[n, t],
                second[n, t],
            )
            for c in range(channels):
                passed = given[c] * (gain if best[c] > 0 else _f(0))
                early[c] = _f(0) if winner[c] else passed
                late[c] = passed if winner[c] else _f(0)
    return dx
