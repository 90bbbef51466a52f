"""The user's own code, named on the command line."""

import os
import pkgutil
import sys
from typing import Any

from ..errors import InputError


def import_object(name: str) -> Any:
    """What ``module:name`` stands for. The module is installed, or lies in the current folder."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {name} as module:name ({error})") from None
