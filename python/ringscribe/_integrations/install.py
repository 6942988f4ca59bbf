"""Puts our `SummaryWriter` where frameworks look for torch's."""

import importlib.abc
import importlib.machinery
import importlib.util
import sys
from collections.abc import Sequence
from types import ModuleType

from ringscribe._base.imports import after_import
from ringscribe._drop_in import wrappers
from ringscribe._drop_in.file_writer import FileWriter
from ringscribe._drop_in.summary_writer import SummaryWriter, installed
from ringscribe._integrations import keras

_TORCH_PACKAGE = "torch.utils.tensorboard"


def install(
    *,
    tensorboardx: bool = False,
    monitor_system: bool | float | None = None,
    provenance: bool | None = None,
) -> None:
    """Makes `torch.utils.tensorboard.SummaryWriter` ours, for the rest of this process.

    Call it before a writer is made: before or after importing torch or a framework. It imports
    neither. With `tensorboardx`, it replaces `tensorboardX.SummaryWriter` too. Keras's TensorBoard
    callback is given our writer unless its backend is TensorFlow. `monitor_system` and `provenance`
    become the defaults of those keywords of `SummaryWriter`.
    """
    chosen = {"monitor_system": monitor_system, "provenance": provenance}
    installed.update({name: one for name, one in chosen.items() if one is not None})
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    after_import(wrappers.TORCH, _replace_writer)
    if tensorboardx:
        after_import(wrappers.TENSORBOARDX, _replace_writer)
    after_import(keras.MODULE, keras.adapt)


def _replace_writer(source: ModuleType) -> None:
    """Replaces the class there, and wherever `from ... import SummaryWriter` has taken it."""
    theirs = getattr(source, "SummaryWriter", SummaryWriter)
    if theirs is SummaryWriter:
        return
    wrappers.displaced[source.__name__] = theirs
    for name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType):
            # Not `vars`, which would make a lazy module load itself.
            namespace = object.__getattribute__(module, "__dict__")
            # A program may keep the original under another name on purpose.
            if namespace.get("SummaryWriter") is theirs and not name.startswith("ringscribe"):
                namespace["SummaryWriter"] = SummaryWriter


class _StandIn(importlib.abc.Loader):
    """Takes the place of torch's package, which cannot be imported if TensorBoard is missing."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(SummaryWriter=SummaryWriter, FileWriter=FileWriter)


class _Finder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        of_torch = fullname in (_TORCH_PACKAGE, wrappers.TORCH)
        if of_torch and importlib.util.find_spec("tensorboard") is None:
            package = fullname == _TORCH_PACKAGE
            return importlib.machinery.ModuleSpec(fullname, _StandIn(), is_package=package)
        return None


_finder = _Finder()
