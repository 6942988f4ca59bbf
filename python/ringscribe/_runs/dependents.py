"""Keeps track of the objects that must let go of a run when it is closed."""

import weakref
from typing import Protocol


class Dependent(Protocol):
    def _let_go(self) -> None:
        """Drops its hold on the run. Its next call takes hold again."""


class Dependents:
    """Thread-safe, unlike a `WeakSet`. It keeps none of them alive."""

    def __init__(self) -> None:
        self._by_id: weakref.WeakValueDictionary[int, Dependent] = weakref.WeakValueDictionary()

    def add(self, dependent: Dependent) -> None:
        self._by_id[id(dependent)] = dependent

    def _let_go(self) -> None:
        for reference in self._by_id.valuerefs():
            if (dependent := reference()) is not None:
                dependent._let_go()
