"""Attributes that are made when they are first needed."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class on_first_use(Generic[_T]):
    """As `functools.cached_property`, without its lock, which a fork could find taken."""

    def __init__(self, make: Callable[[Any], _T]) -> None:
        self._make = make

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> _T:
        if instance is None:
            return self  # type: ignore[return-value]
        made: _T = vars(instance).setdefault(self._name, self._make(instance))
        return made
