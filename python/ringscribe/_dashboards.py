"""The arguments of TensorBoard's other dashboards."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ringscribe import _native
from ringscribe._limits import MOST_AXES, check_size, outline_of
from ringscribe._values import as_any_array, as_array, as_serialized, as_text


class LineChart(NamedTuple):
    """The curves of all tags that match any of the regular expressions."""

    title: str
    patterns: Sequence[str]


class MarginChart(NamedTuple):
    """The curve of one tag, in a band between those of two others."""

    title: str
    value: str
    lower: str
    upper: str


class Metadata(NamedTuple):
    """Says which TensorBoard plugin a tensor is for. A plugin of your own needs a data class."""

    plugin: str = ""
    content: bytes = b""
    data_class: Literal["unknown", "scalar", "tensor", "blob_sequence"] = "unknown"
    display_name: str = ""
    description: str = ""


def as_metadata(given: Any) -> Metadata:
    """Takes a `Metadata`, a `SummaryMetadata` message or its bytes, or None."""
    if isinstance(given, Metadata):
        return given
    return Metadata(*_native.parse_metadata(b"" if given is None else as_serialized(given)))


def record_tensor(call: _native.Call, tensor: Any, metadata: Metadata) -> bool:
    """Records numbers or strings. Python's own numbers get 32 bits, as in TensorFlow."""
    if isinstance(tensor, str | bytes):
        return call.strings([as_text(tensor)], [], metadata)
    if (outline := outline_of(tensor, np.float32)) is not None and outline.size > 1:
        if len(outline.shape) > MOST_AXES:
            raise ValueError(f"ringscribe: an array has at most {MOST_AXES} dimensions")
        check_size(outline.blank())
    array = as_any_array(tensor)
    if array.dtype.kind in "SU" and not hasattr(tensor, "dtype"):
        array = np.array(tensor, object)  # NumPy's own strings lose their trailing NULs.
    texts = array.dtype.kind == "O" and all(isinstance(one, str | bytes) for one in array.flat)
    if texts or array.dtype.kind in "SUT":
        return call.strings([as_text(one) for one in array.flat], list(array.shape), metadata)
    array = as_array(array)
    if not hasattr(tensor, "dtype"):
        if array.dtype == np.float64:
            with np.errstate(over="ignore"):
                array = array.astype(np.float32)
        elif array.dtype == np.int64 and np.array_equal(array, array.astype(np.int32)):
            array = array.astype(np.int32)
    return call.tensor(array, metadata)
