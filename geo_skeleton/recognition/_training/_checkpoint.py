"""The checkpoint file: arrays in safetensors, and all else as JSON in its header.

Format 2 adds a checksum to format 1, and knows training recordings by their content.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from ...errors import InputError
from ...io import atomic_write

_KEY, _VERSION = "geo-skeleton-checkpoint", 2


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> str:
    total = hashlib.sha256(json.dumps(header).encode())
    for name, tensor in sorted(tensors.items()):
        total.update(repr((name, tensor.dtype, tuple(tensor.shape))).encode())
        total.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return total.hexdigest()


def write(path: str | os.PathLike[str], header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    if os.path.exists(path) and os.path.getsize(path):
        with open(path, "rb") as file:
            if _KEY.encode() not in file.read(64):
                raise InputError(f"{path} exists and is no geo-skeleton checkpoint: choose another name")
    counters = {name: value for name, value in arrays.items() if type(value) is int}
    tensors = {
        # Copied, since safetensors refuses tied weights.
        name: torch.as_tensor(value).detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, value in arrays.items()
        if name not in counters
    }
    header = json.loads(json.dumps({"version": _VERSION, **header, "counters": counters}))
    text = json.dumps({**header, "sha256": _checksum(header, tensors)})
    with atomic_write(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, {_KEY: text}))


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and arrays that `write` got."""
    with safetensors.safe_open(path, "pt") as file:
        header = json.loads((file.metadata() or {})[_KEY])
        if header["version"] not in (1, _VERSION):
            raise InputError(f"it has format {header['version']}, and this release reads up to {_VERSION}")
        tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
    if header["version"] == 1 and "sha256" not in header:
        whole = _plausible(tensors)
    else:
        whole = header.pop("sha256", None) == _checksum(header, tensors)
    if not whole:
        raise InputError("it is damaged")
    return header, tensors | header["counters"]


def _plausible(tensors: dict[str, Tensor]) -> bool:
    """With no checksum, look for what training cannot produce. ``tensors`` are in the file's order."""
    if not all((tensor.double().abs() < 1e30).all() for tensor in tensors.values()):
        return False
    for name, tensor in reversed(tensors.items()):  # a zeroed tail
        if name == "model/reductions":  # the trajectory classifier's, whose columns have one length
            lengths = tensor[-1].norm(dim=0)
            return bool(lengths.min() > 0.999 * lengths.max())
        if name.startswith("model/") or name.endswith("/step"):  # other optimizer states may well be zero
            return bool(tensor.view(-1)[-3:].any())
        if tensor.any():
            break
    return True
