"""Texts, files, messages, and mappings of names."""

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

from ringscribe._native import MOST_NAMES
from ringscribe._values.limits import (
    check_length,
    limited,
)
from ringscribe._values.numbers import as_item

Setting: TypeAlias = bool | int | float | bytes


def as_text(value: Any) -> bytes:
    """UTF-8, perhaps with flaws such as a lone surrogate, which the runtime repairs."""
    if isinstance(value, bytes):
        return value
    check_length(len(text := str(value)), "the text")
    return text.encode("utf-8", "surrogatepass")


def as_file(data: Any) -> bytes:
    check_length((view := memoryview(data)).nbytes, "the file")
    return data if type(data) is bytes else bytes(view)


def as_serialized(message: Any) -> bytes:
    """The bytes of a protobuf message from any library, or bytes as they are."""
    if hasattr(message, "SerializeToString"):
        return bytes(message.SerializeToString())
    if isinstance(message, bytes | bytearray | memoryview):
        return as_file(message)
    kind = type(message).__qualname__
    raise TypeError(f"ringscribe: expected bytes or a message with SerializeToString(), got {kind}")


def as_setting(value: Any) -> Setting:
    """A hyperparameter's value. All but a bool, a float or a 64-bit integer becomes text."""
    item = as_item(value)
    fits = isinstance(item, float) or (isinstance(item, int) and abs(item) < 2**63)
    return item if fits else as_text(item)


def as_items(values: Any) -> Collection[tuple[Any, Any]]:
    """The items of a mapping, unless it has too many."""
    if type(values) is dict and len(values) <= MOST_NAMES:
        return values.items()
    return limited(values.items(), MOST_NAMES, "names")


def as_named(values: Any) -> list[tuple[Any, Any]]:
    """The items of a mapping. Those of a mapping inside it get its key and a slash first."""
    named = []
    for tag, value in as_items(values):
        if type(value) is not float and isinstance(value, Mapping):
            named += [(f"{tag}/{inner}", one) for inner, one in as_named(value)]
            limited(named, MOST_NAMES, "tags")
        else:
            named.append((tag, value))
    return named
