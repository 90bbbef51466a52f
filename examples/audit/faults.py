"""Print a result beside the right one, and stop if the fault is gone."""

import numpy as np


def wrong(what, got, right):
    got, right = (value.item() if hasattr(value, "item") else value for value in (got, right))
    print(f"{what}: {got}, where {right} is right")
    is_right = np.isclose(got, right, rtol=1e-12, atol=1e-12) if isinstance(got, float) else got == right
    if is_right:
        raise SystemExit("That fault is gone.")


def outcome(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return type(error).__name__
    return "a result"
