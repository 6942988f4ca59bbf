"""Puts the C methods of native/fast_paths.hpp in front of the methods that record scalars."""

import inspect

from ringscribe import _native


def speed_up(owner: type, name: str) -> None:
    """Wraps `owner.name` in a C method with the same behaviour, signature and documentation."""
    method = getattr(owner, name)
    _self, *given = inspect.signature(method).parameters.values()
    bare = inspect.Signature([one.replace(annotation=one.empty) for one in given])
    text = f"{name}($self, {str(bare)[1:]}\n--\n\n{inspect.getdoc(method)}"
    _native.install_fast_path(owner, name, text)
