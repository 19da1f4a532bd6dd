"""The exceptions that stand for the kinds of `troupe::error`."""

import errno
from collections.abc import Callable
from functools import partial


class Error(RuntimeError):
    """A failure that no built-in exception describes."""


class SandboxLost(Error):
    """The sandbox did not start, or has ended. The call may or may not have run."""


class Cancelled(Error):
    """The call was cancelled."""


class FileTooLarge(Error):
    """The file has more than `max_bytes`."""


class Unsupported(Error):
    """This kind of sandbox cannot do it."""


class UnknownUser(Error):
    """The sandbox has no such user."""


# In the order of `troupe::error_kind`. `OSError` picks its subclass by the number.
_BY_KIND: tuple[Callable[[str], Exception], ...] = (
    Error,
    ValueError,
    partial(OSError, errno.ENOENT),
    partial(OSError, errno.EEXIST),
    partial(OSError, errno.EACCES),
    partial(OSError, errno.EISDIR),
    partial(OSError, errno.ENOTDIR),
    FileTooLarge,
    partial(OSError, errno.ENOSPC),
    partial(OSError, errno.EPIPE),
    UnknownUser,
    Unsupported,
    Cancelled,
    SandboxLost,
)


def of_kind(kind: int, message: str) -> Exception:
    return _BY_KIND[kind](message)
