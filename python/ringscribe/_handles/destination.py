"""The task's default writer, which the functions of `ringscribe.summary` record through."""

import abc
import contextlib
from collections.abc import Iterator
from typing import Any, TypeVar

from ringscribe._handles import scopes
from ringscribe._handles.handle import Handle

_D = TypeVar("_D", bound="Destination")


def default_destination() -> "Destination | None":
    destination: Destination | None = scopes.current_destination()
    return destination


class Destination(abc.ABC):
    """What the functions of `ringscribe.summary` can write to."""

    @abc.abstractmethod
    def _open_writer(self) -> Handle:
        """Raises RuntimeError if it is closed."""

    @abc.abstractmethod
    def flush(self) -> None: ...

    def set_as_default(self, step: Any = None) -> None:
        """Makes this the task's default writer, and `step`, if given, its default step."""
        self._open_writer()
        if step is not None:
            scopes.set_step(step)
        scopes.set_destination(self)

    def as_default(self: _D, step: Any = None) -> contextlib.AbstractContextManager[_D]:
        """As `set_as_default`, for a `with` block. Leaving it flushes, and undoes both.

        A worker only requests the flush, so that steps go on waiting for the other workers.
        """
        self._open_writer()
        return _default_scope(self, step)

    def _leave_default(self) -> None:
        self.flush()


@contextlib.contextmanager
def _default_scope(destination: _D, step: Any) -> Iterator[_D]:
    destination._open_writer()
    block = scopes.destination_block(destination, step)
    try:
        with block:
            yield destination
    finally:
        destination._leave_default()
