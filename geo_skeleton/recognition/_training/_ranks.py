"""Where a run takes place: its device, and its rank under ``torchrun``."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed

from ...errors import InputError


def checked_device(device: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"device {device}: {str(error).splitlines()[0]}") from None


def ranks() -> tuple[int, int]:
    """This process's rank, and the number of ranks."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


@contextmanager
def process_group(device: str) -> Iterator[str]:
    """Join the other ranks, if ``torchrun`` started this process. Yields this rank's device."""
    if not distributed.is_available() or not distributed.is_torchelastic_launched() or ranks()[1] > 1:
        yield device
        return
    if device == "cuda":
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(checked_device(device))
    distributed.init_process_group("nccl" if device.startswith("cuda") else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


@contextmanager
def first_rank_first() -> Iterator[None]:
    """Let one rank of each machine fill its cache before the others read it."""
    several, first = ranks()[1] > 1, os.environ.get("LOCAL_RANK", "0") == "0"
    if several and not first:
        distributed.barrier()
    yield
    if several and first:
        distributed.barrier()


def exists_on_all_ranks(path: str | os.PathLike[str]) -> bool:
    found = [os.path.exists(path)] * ranks()[1]
    if len(found) > 1:
        distributed.all_gather_object(found, found[0])
    if len(set(found)) > 1:
        raise InputError(f"{path} exists on only some machines: copy it to all of them to resume")
    return found[0]
