"""Finds out whether a tracker has wrapped the writers of torch or tensorboardX.

MLflow and ClearML assign their own functions to the methods of `FileWriter`, at any time.
"""

import sys
from types import FunctionType, ModuleType
from typing import Any

from ringscribe import _native
from ringscribe._base.imports import after_import

TORCH = "torch.utils.tensorboard.writer"
TENSORBOARDX = "tensorboardX.writer"
_OF_SUMMARIES = ("add_summary", "add_event")

displaced: dict[str, type] = {}
"""The `SummaryWriter` that `install` took out of each module."""


def wrapped_library(*methods: str) -> ModuleType | None:
    """The module in whose `FileWriter` one of the methods is wrapped.

    It is torch's if both are, since a tracker that wraps both must hear a call only once.
    """
    for module in _libraries():
        if is_wrapped(module, module.FileWriter, *methods):
            return module
    return None


def library_for_summaries() -> ModuleType | None:
    """As `wrapped_library`. If there is none, `is_unwrapped` holds until that may have changed."""
    entries = []
    for module in (libraries := _libraries()):
        # Taken first, so that another thread's wrapper is either seen here or differs from them.
        theirs = module.FileWriter
        methods = [(theirs, name, getattr(theirs, name, None)) for name in _OF_SUMMARIES]
        if is_wrapped(module, theirs, *_OF_SUMMARIES):
            return module
        entries += [(module, "FileWriter", theirs), *methods]
    _native.watch_wrappable(entries)
    if _libraries() != libraries:  # Another thread has imported one.
        _native.forget_wrappable()
    return None


def is_wrapped(module: ModuleType, writer: Any, *methods: str) -> bool:
    """Whether one of the methods was written outside `module`, or `writer` is no longer a class."""
    found = (getattr(writer, name, None) for name in methods)
    return not isinstance(writer, type) or any(
        type(method) is not FunctionType or method.__globals__ is not vars(module)
        for method in found
    )


def _libraries() -> list[ModuleType]:
    """Those that are loaded. The stand-in for torch's module has no messages to give a tracker."""
    modules = (sys.modules.get(name) for name in (TORCH, TENSORBOARDX))
    return [one for one in modules if one and hasattr(one, "FileWriter") and hasattr(one, "Event")]


for _name in (TORCH, TENSORBOARDX):
    after_import(_name, lambda module: _native.forget_wrappable())
