"""Every private name of torch that the package uses. A torch that lacks one fails here, naming it."""

import torch
from torch.autograd import forward_ad

transforms_are_active = torch._C._are_functorch_transforms_active
dispatch_modes = torch._C._len_torch_dispatch_stack
is_tracing = torch._C._is_tracing
any_requires_grad = torch._C._any_requires_grad
has_storage = torch._C._has_storage
is_zero_tensor = torch.Tensor._is_zerotensor
#: The native library, through which torch's OpenMP can be reached.
LIBRARY = torch._C.__file__
_PLAIN_FUNCTIONS = (torch.Tensor.__torch_function__.__func__, torch._C._disabled_torch_function_impl)  # type: ignore[attr-defined]


def is_plain(kind: type[torch.Tensor]) -> bool:
    """Whether a class of tensors leaves every operation to torch, as a parameter does and a DTensor not."""
    function = getattr(kind.__torch_function__, "__func__", kind.__torch_function__)
    return function in _PLAIN_FUNCTIONS and kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__


def in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def autograd_restored() -> torch._C._SetExcludeDispatchKeyGuard:
    """A context with autograd back on, for the inside of a custom operator."""
    return torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.AutogradFunctionality, False)
