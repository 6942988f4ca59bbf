"""Puts our `SummaryWriter` where frameworks look for torch's."""

import importlib.abc
import importlib.machinery
import importlib.util
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from ringscribe._drop_in.file_writer import FileWriter
from ringscribe._drop_in.summary_writer import SummaryWriter

_TORCH_PACKAGE = "torch.utils.tensorboard"


def install(*, tensorboardx: bool = False) -> None:
    """Makes `torch.utils.tensorboard.SummaryWriter` ours, for the rest of this process.

    Call it before a writer is made: before or after importing torch or a framework. It imports
    neither. With `tensorboardx`, it replaces `tensorboardX.SummaryWriter` too.
    """
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    for package in [_TORCH_PACKAGE, "tensorboardX"] if tensorboardx else [_TORCH_PACKAGE]:
        _finder.modules.add(f"{package}.writer")
        theirs = getattr(sys.modules.get(f"{package}.writer"), "SummaryWriter", SummaryWriter)
        if theirs is not SummaryWriter:
            _rebind(theirs)


def _rebind(theirs: type) -> None:
    """Replaces the class in modules that have already run `from ... import SummaryWriter`."""
    for name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType):
            # Not `vars`, which would make a lazy module load itself.
            namespace = object.__getattribute__(module, "__dict__")
            # A program may keep the original under another name on purpose.
            if namespace.get("SummaryWriter") is theirs and not name.startswith("ringscribe"):
                namespace["SummaryWriter"] = SummaryWriter


class _Replacing(importlib.abc.Loader):
    """Loads a module as usual, and then replaces its writer."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        vars(module)["SummaryWriter"] = SummaryWriter


class _StandIn(importlib.abc.Loader):
    """Takes the place of torch's package, which cannot be imported if TensorBoard is missing."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(SummaryWriter=SummaryWriter, FileWriter=FileWriter)


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self.modules: set[str] = set()

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        of_torch = fullname in (_TORCH_PACKAGE, f"{_TORCH_PACKAGE}.writer")
        if of_torch and importlib.util.find_spec("tensorboard") is None:
            package = fullname == _TORCH_PACKAGE
            return importlib.machinery.ModuleSpec(fullname, _StandIn(), is_package=package)
        if fullname in self.modules:
            for finder in sys.meta_path:
                spec = None if finder is self else finder.find_spec(fullname, path, target)
                if spec is not None:
                    spec.loader = _Replacing(spec.loader)
                    return spec
        return None


_finder = _Finder()
