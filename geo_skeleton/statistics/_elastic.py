"""The dynamic programme behind time warping, on square-root fields ``(n, steps, features)``.

A field is constant on each step, and its squared norm there is the step's length. A warp is a monotone
path through the grid of two fields' steps, and its gain is the inner product of the warped fields.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from .._fuse import loop_kernel

#: The (rows, columns) of the grid that one straight piece of a warp may cross. The last two skip a step.
_MOVES = np.array([(1, 1), (1, 2), (2, 1), (2, 3), (3, 2), (1, 3), (3, 1), (1, 0), (0, 1)])
_REACH = int(_MOVES.max())
#: Bytes of step products per task: several pairs share the vector lanes, and stay in the cache.
_BLOCK_BYTES = 1 << 18


def _shares(rows: int, columns: int) -> np.ndarray:
    """The weight of each grid cell in the gain of a move, counted back from the move's end."""
    table = np.zeros((_REACH, _REACH))
    for p, q in np.ndindex(rows, columns):
        overlap = min((p + 1) * columns, (q + 1) * rows) - max(p * columns, q * rows)
        table[p, q] = max(overlap, 0) / np.sqrt(rows * columns)
    return table


_SHARES = np.array([_shares(*move) for move in _MOVES])


@loop_kernel(fastmath=True)
def _sweep(products: np.ndarray, lanes: int, shares: np.ndarray, best: np.ndarray) -> None:
    """Fill ``best`` with the largest gain up to each node; row i is kept at ``i % len(best)``.

    Column ``j * lanes + b`` of both arrays belongs to pair b, so every inner loop is contiguous.
    """
    width = products.shape[1]
    scratch = np.empty(width + lanes, best.dtype)
    best[0] = 0
    for i in range(1, len(products) + 1):
        row, above = best[i % len(best)], best[(i - 1) % len(best)]
        for c in range(len(row)):
            row[c] = above[c]
        for move in range(len(_MOVES) - 2):
            rows, shift = _MOVES[move, 0], _MOVES[move, 1] * lanes
            if rows > i or shift > width:
                continue
            start, end, total = best[(i - rows) % len(best)], row[shift:], scratch[: width + lanes - shift]
            for p in range(rows):
                for q in range(_MOVES[move, 1]):
                    share, cells = shares[move, p, q], products[i - 1 - p, shift - (q + 1) * lanes :]
                    if p == rows - 1 and q == _MOVES[move, 1] - 1:
                        if p + q == 0:
                            for c in range(len(end)):
                                end[c] = max(end[c], start[c] + share * cells[c])
                        else:
                            for c in range(len(end)):
                                end[c] = max(end[c], total[c] + share * cells[c])
                    elif p + q == 0:
                        for c in range(len(total)):
                            total[c] = start[c] + share * cells[c]
                    elif share:
                        for c in range(len(total)):
                            total[c] += share * cells[c]
        right = row[lanes:]
        for c in range(width):
            right[c] = max(right[c], row[c])


def _side_by_side(fields: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(fields.transpose(2, 1, 0)).reshape(fields.shape[2], -1)


def _run(task: Callable[[int], None], starts: range) -> None:
    workers = min(torch.get_num_threads(), len(starts))
    if workers <= 1:
        for start in starts:
            task(start)
        return
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(workers) as pool:
        list(pool.map(task, starts))


def distances(xs: np.ndarray, ys: np.ndarray | None = None) -> np.ndarray:
    """The least distance over warps between each of ``xs`` and each of ``ys``, by default ``xs``."""
    symmetric = ys is None
    others = xs if ys is None else ys
    result = np.zeros((len(xs), len(others)), xs.dtype)
    x_lengths, y_lengths = (np.einsum("ntd,ntd->n", fields, fields) for fields in (xs, others))
    lanes = max(1, _BLOCK_BYTES // (xs.shape[1] * others.shape[1] * xs.itemsize))
    shares, rounding = _SHARES.astype(xs.dtype), 256 * np.finfo(xs.dtype).eps

    def task(start: int) -> None:
        block = others[start : start + lanes]
        columns, stop = _side_by_side(block), start + len(block)
        products = np.empty((xs.shape[1], columns.shape[1]), xs.dtype)
        best = np.empty((_REACH + 1, columns.shape[1] + len(block)), xs.dtype)
        gains = result[: stop if symmetric else len(xs), start:stop]
        for x, gain in zip(xs, gains, strict=False):
            _sweep(np.matmul(x, columns, out=products), len(block), shares, best)
            gain[:] = best[len(products) % len(best), -len(block) :]
        lengths = x_lengths[: len(gains), None] + y_lengths[start:stop]
        squares = lengths - 2 * gains
        # The difference above has no digits left for equal fields, whose best warp is none.
        for a, b in np.argwhere(squares < rounding * lengths):
            squares[a, b] = min(np.square(xs[a] - block[b]).sum(), rounding * lengths[a, b])
        np.sqrt(squares, out=gains)

    _run(task, range(0, len(others), lanes)[::-1])
    for a in range(len(xs) if symmetric else 0):
        result[a, :a] = result[:a, a]
    return result


@loop_kernel()
def _trace(products: np.ndarray, best: np.ndarray) -> np.ndarray:
    i, j = products.shape
    nodes = np.empty((i + j + 1, 2))
    for count in range(len(nodes)):
        nodes[count, 0], nodes[count, 1] = i, j
        if i + j == 0:
            break
        chosen, largest = 0, -np.inf
        for move in range(len(_MOVES)):
            rows, columns = _MOVES[move, 0], _MOVES[move, 1]
            if rows <= i and columns <= j:
                gain = best[i - rows, j - columns]
                for p in range(rows):
                    for q in range(columns):
                        gain += _SHARES[move, p, q] * products[i - 1 - p, j - 1 - q]
                if gain > largest:
                    chosen, largest = move, gain
        i, j = i - _MOVES[chosen, 0], j - _MOVES[chosen, 1]
    return nodes[: count + 1][::-1]


def best_path(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The nodes (P, 2) of the best warp between two fields, from (0, 0) to their numbers of steps."""
    products = (x @ y.T).astype(np.float64, copy=False)
    best = np.empty((len(x) + 1, len(y) + 1))
    _sweep(products, 1, _SHARES, best)
    return _trace(products, best)
