"""The threads and connections that sandboxes and runs share."""

import atexit
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from . import _core

# A wheel has this program beside the libraries that it needs.
REMOTE_PROXY = os.path.join(os.path.dirname(__file__), "troupe-remote-proxy")


class Runtime:
    """Closing it cancels its runs and stops its sandboxes, as the interpreter's exit does.

    With a `state_directory`, `troupe ps` sees its sandboxes, and a run can have a
    journal. `environment` replaces `os.environ` as the source of keys and addresses.
    """

    def __init__(
        self,
        *,
        state_directory: str | os.PathLike[str] = "",
        environment: Mapping[str, str] | None = None,
        max_model_calls: int = 64,
    ) -> None:
        self._environment = dict(os.environ if environment is None else environment)
        entries = [
            os.fsencode(f"{name}={text}") for name, text in self._environment.items()
        ]
        if os.path.exists(REMOTE_PROXY):
            entries.append(os.fsencode(f"TROUPE_REMOTE_PROXY={REMOTE_PROXY}"))
        self._core = _core.Runtime(max_model_calls, os.fspath(state_directory), entries)
        self._owner = os.getpid()
        self._changed = threading.Condition()
        self._busy: dict[object, Callable[[], None]] = {}
        self._is_closing = False
        _open.add(self)

    @contextmanager
    def _using(self, cancel: Callable[[], None]) -> Iterator[None]:
        """Marks a run or a call of a tool, which `close` cancels and waits for."""
        mark = object()
        with self._changed:
            if self._is_closing:
                raise RuntimeError("the runtime has been closed")
            self._busy[mark] = cancel
        try:
            yield
        finally:
            with self._changed:
                del self._busy[mark]
                self._changed.notify_all()

    def close(self) -> None:
        """Waits for any tool that is still running, so no tool or callback may call it."""
        if self._owner == os.getpid():
            with self._changed:
                self._is_closing = True
                for cancel in list(self._busy.values()):
                    cancel()
                self._changed.wait_for(lambda: not self._busy)
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_open: weakref.WeakSet[Runtime] = weakref.WeakSet()
_choosing = threading.Lock()
_default: Runtime | None = None


def default_runtime() -> Runtime:
    """A runtime reads the environment only once, so a change gets a new one."""
    global _default
    with _choosing:
        if (
            not _default
            or _default._owner != os.getpid()
            or _default._environment != os.environ
        ):
            _default = Runtime()
        return _default


@atexit.register
def _close_all() -> None:
    for each in list(_open):
        each.close()
