"""The exceptions, one for each kind of error. The extension module makes them by name."""

import copy
from collections.abc import Sequence


class Error(Exception):
    """The base of this package's exceptions. The message names the cause."""


class BadInputError(Error):
    """The file itself is at fault, so that trying it again with the same options cannot help."""


class NotJpegError(BadInputError):
    """The input is empty, or is another kind of file."""


class MalformedError(BadInputError):
    """The file breaks the rules of JPEG, or is damaged; see the option `allow_damaged`."""


class TruncatedError(BadInputError):
    """The file is cut off; see the option `allow_truncated`."""


class UnsupportedError(BadInputError):
    """The file is valid, but cannot be decoded as asked."""


class LimitError(BadInputError):
    """The file is past one of the codec's limits."""


class InvalidArgumentError(Error, ValueError):
    """An option or an array is wrong."""


class OutOfMemoryError(Error, MemoryError):
    """The GPU, the host or a budget has no room."""


class UnavailableError(Error):
    """The GPU, its driver or nvJPEG is needed and is not there, or this process is a fork."""


class DeviceError(Error):
    """A call to the GPU failed."""


class DeviceLostError(DeviceError):
    """The GPU has failed, and stays unusable until the process ends."""


class IoError(Error, OSError):
    """A file could not be read. It has `errno`, `strerror` and `filename`, as any `OSError` does."""

    def __str__(self) -> str:
        # The message has the name already, shortened where it is no real one.
        return Exception.__str__(self)

    def __reduce__(self) -> tuple[type["IoError"], tuple[object, ...], dict[str, object]]:
        return type(self), self.args, {"errno": self.errno, "strerror": self.strerror, "filename": self.filename}


def raise_first(outcomes: Sequence[object], says_which: bool) -> None:
    """Raise the first of the `outcomes` that is an error."""
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, Error):
            # A new exception, since one that its own frame refers to would keep the other results alive.
            raise reworded(outcome, f"picture {index}: {outcome}" if says_which else str(outcome))


def reworded(error: Error, message: str) -> Error:
    """Return a copy with another message."""
    twin = copy.copy(error)
    twin.args = (message,)
    return twin
