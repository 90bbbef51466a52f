"""The error that bad input raises."""


class InputError(ValueError):
    """A file, data set or setting cannot be used. The message is one line and names the item."""
