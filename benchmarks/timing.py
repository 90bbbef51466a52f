"""How a cell is timed: wall time, the best of repeated calls after a warm-up."""

import time
from typing import NamedTuple

import torch

from .cell import Call, Cell

# The budget outlasts the spinning of the idle threads that the contender before has left.
_BUDGET, _LONG = 0.2, 0.3


class Times(NamedTuple):
    ours: float
    peers: dict[str, float]
    floor: float | None


def _once(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best(call: Call, once: bool = False) -> float:
    first = _once(call)
    if once:
        return first
    times = [_once(call)]
    spent = times[0]
    while spent < _BUDGET or (len(times) < 3 and times[0] < _LONG):
        times.append(_once(call))
        spent += times[-1]
    return min(first, *times)


def measure(cell: Cell) -> Times:
    threads = torch.get_num_threads()
    torch.set_num_threads(cell.threads or threads)
    try:
        ours = min(cell.ours() for _ in range(3)) if cell.self_timed else best(cell.ours, cell.once)
        peers = {name: best(call, cell.once) for name, call in cell.peers.items()}
        return Times(ours, peers, best(cell.floor) if cell.floor else None)
    finally:
        torch.set_num_threads(threads)
