"""What a vector environment says of itself. Nothing here imports Gymnasium."""

import sys
from collections.abc import Iterator
from typing import Any

_MODES = {"SameStep": "same_step", "NextStep": "next_step", "Disabled": "disabled"}


def mode_named(mode: Any) -> str:
    """Our name for one of Gymnasium's `AutoresetMode`, or for its value. Ours stay as they are."""
    name = str(getattr(mode, "value", mode))
    return _MODES.get(name, name)


def autoreset_of(envs: Any) -> str | None:
    """The mode of the environment inside any wrappers, or None if it does not say."""
    # Some wrappers have the attribute too, but only as a copy from the metadata.
    inner = getattr(envs, "unwrapped", envs)
    if (mode := getattr(inner, "autoreset_mode", None)) is not None:
        return mode_named(mode)
    metadata = getattr(inner, "metadata", None) or {}
    if "autoreset_mode" in metadata and not _is_borrowed(metadata, inner):
        return mode_named(metadata["autoreset_mode"])
    return _mode_of_old_gymnasium(inner)


def _is_borrowed(metadata: Any, inner: Any) -> bool:
    """Whether it belongs to a class of single environments.

    Gymnasium 1.1 and 1.2 write the mode of each vector of those there, so it is that of the latest.
    """
    single = getattr(sys.modules.get("gymnasium"), "Env", None)
    return single is not None and any(
        vars(kind).get("metadata") is metadata and not isinstance(inner, kind)
        for kind in _family_of(single)
    )


def _family_of(kind: Any) -> Iterator[type]:
    yield kind
    for child in kind.__subclasses__():
        yield from _family_of(child)


def _mode_of_old_gymnasium(inner: Any) -> str | None:
    """Before 1.1, all of Gymnasium's own vector environments had the one mode of their release."""
    stepping = getattr(type(inner), "step_wait", None) or getattr(type(inner), "step", None)
    if not str(getattr(stepping, "__module__", "")).startswith("gymnasium."):
        return None
    release = sys.modules["gymnasium"].__version__
    if release.startswith("0."):
        return "same_step"
    return "next_step" if release.startswith("1.0.") else None
