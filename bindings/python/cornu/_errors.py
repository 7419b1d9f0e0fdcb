"""The errors that Python has no name for. It also raises `TypeError` and `ValueError`."""


class ShapeError(ValueError):
    """A tensor has the wrong rank or size."""


class NotFoundError(LookupError):
    """Nothing has the name that was asked for."""


class FileError(OSError):
    """A file is missing, damaged, unwritable or does not fit the model."""


class UnsupportedError(ValueError, NotImplementedError):
    """The request is valid in Keras, but cornu cannot honour it."""


class UsageError(RuntimeError):
    """An object was used at the wrong time, such as a tape for the second time."""
