"""The errors that callers are expected to handle."""


class YoroError(Exception):
    """A mistake that the user can mend. The message is one line: the cause and the cure."""


class InputError(YoroError, ValueError):
    """A query or an image that cannot be answered as it is."""


class FatalDeviceError(RuntimeError):
    """The GPU is in a state that only a new process can leave."""
