"""Goes on after an error, and warns at the caller's own line."""

import sys
import warnings
from collections.abc import Callable, Iterable
from typing import TypeVar

_T = TypeVar("_T")


def errors_of(action: Callable[[_T], object], items: Iterable[_T]) -> list[OSError]:
    """Applies `action` to every item, even if some fail."""
    errors = []
    for item in list(items):
        try:
            action(item)
        except OSError as error:
            errors.append(error.with_traceback(None))  # Its frames would keep the run open.
    return errors


def for_all(action: Callable[[_T], object], items: Iterable[_T]) -> None:
    """As `errors_of`, and then raises the first error."""
    errors = errors_of(action, items)
    try:
        if errors:
            raise errors[0]
    finally:
        errors.clear()  # The error and this frame would make a cycle.


def warn(message: str) -> None:
    """Warns at the first line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("ringscribe."):
        frame, level = frame.f_back, level + 1
    warnings.warn(f"ringscribe: {message}", RuntimeWarning, stacklevel=level)
