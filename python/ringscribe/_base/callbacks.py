"""Lets the runtime call Python functions without owning them.

The runtime destroys its rules and handlers on its own threads, and after the interpreter has gone,
so it cannot hold a Python reference. It holds a key, and a Python object owns the function. That
also lets the garbage collector see every cycle.
"""

import itertools
import weakref
from collections.abc import Callable
from typing import Any

from ringscribe import _native

_keys = itertools.count(1)
_live: "weakref.WeakValueDictionary[int, Callback]" = weakref.WeakValueDictionary()


class Callback:
    """Makes `function` callable by `key` for as long as this object lives."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.key = next(_keys)
        self.register()

    def register(self) -> None:
        """Makes the key valid.

        An owner's `__del__` must call this again, because the garbage collector clears the weak
        references to a cycle before it runs the cycle's finalizers.
        """
        _live[self.key] = self


def invoke(key: int, *arguments: Any) -> Any:
    """Runs a callback for the native module. Returns None if the callback no longer exists."""
    callback = _live.get(key)
    return None if callback is None else callback.function(*arguments)


_native.invoke_callbacks_by(invoke)
