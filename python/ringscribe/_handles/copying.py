"""How a pickle of a handle carries the options of its run's tags.

A series has its own options, so its pickle leaves out those of all the others. It holds the bare
handle, and the pickle of a handle holds the bare handle and the declarations. Where both are in one
pickle, they therefore still share one copy.
"""

import weakref
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar

if TYPE_CHECKING:
    from typing_extensions import Self

_C = TypeVar("_C", bound="Copyable")

NOT_IN_STATE = ("_bare_handle", "_declarations")


class Copyable:
    _declarations = b""
    """Those of the run that it last had, or that it was copied from."""

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the attributes that are `NOT_IN_STATE`."""
        raise NotImplementedError

    def __setstate__(self, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return _with_declarations, (self._bare(), self._present_declarations())

    def __copy__(self) -> "Self":
        copy = _blank(type(self))
        copy.__setstate__(self.__getstate__())
        return _with_declarations(copy, self._present_declarations())

    def _present_declarations(self) -> bytes:
        raise NotImplementedError

    def _bare(self) -> "_Bare":
        """Always the same object, so that a pickle holds it once."""
        bare: _Bare | None = vars(self).get("_bare_handle")
        if bare is None or bare.handle() is not self:
            bare = vars(self)["_bare_handle"] = _Bare(self)
        return bare


class _Bare:
    """Is unpickled as a copy of its handle."""

    def __init__(self, handle: Copyable) -> None:
        self.handle = weakref.ref(handle)

    def __reduce__(self) -> tuple[Any, ...]:
        handle = self.handle()
        assert handle is not None
        return _blank, (type(handle),), handle.__getstate__()


def _blank(kind: type[_C]) -> _C:
    return object.__new__(kind)


def _with_declarations(copy: _C, declarations: bytes) -> _C:
    copy._declarations = declarations
    return copy
