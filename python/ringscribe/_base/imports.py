"""Adapts other packages when the program imports them, and never imports them itself."""

import importlib.abc
import importlib.machinery
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any


def after_import(name: str, adapt: Callable[[Any], None]) -> None:
    """Calls `adapt` with the module: now if it is loaded, and whenever it is loaded later."""
    if adapt not in (adapters := _finder.adapters.setdefault(name, [])):
        adapters.append(adapt)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    if (module := sys.modules.get(name)) is not None:
        adapt(module)


class _Adapting(importlib.abc.Loader):
    def __init__(self, loader: Any, adapters: list[Callable[[Any], None]]) -> None:
        self._loader, self._adapters = loader, adapters

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for adapt in self._adapters:
            adapt(module)


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self.adapters: dict[str, list[Callable[[Any], None]]] = {}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if (adapters := self.adapters.get(fullname)) is None:
            return None
        # Only the later ones, since an earlier one may be asking this one in the same way.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if (spec := finder.find_spec(fullname, path, target)) is not None:
                spec.loader = _Adapting(spec.loader, adapters)
                return spec
        return None


_finder = _Finder()
