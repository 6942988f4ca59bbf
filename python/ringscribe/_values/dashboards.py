"""The arguments of TensorBoard's other dashboards."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ringscribe import _native
from ringscribe._native import MOST_AXES, MOST_TEXTS
from ringscribe._values.arrays import Array, as_any_array, as_array, as_buffer, size_of
from ringscribe._values.labels import as_texts, check_text_array
from ringscribe._values.limits import check_size, first_in, limited, outline_of, rebuilt
from ringscribe._values.masks import hides_any, with_masks
from ringscribe._values.texts import as_serialized, as_text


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
    outer, first = first_in(tensor)
    if isinstance(first, str | bytes):
        limited(range(math.prod(outer)), MOST_TEXTS, "texts")
        array = np.array(tensor, object)  # NumPy's own strings lose their trailing NULs.
    else:
        array = as_any_array(tensor)
    if _holds_texts(array):
        return call.strings(as_texts(array.flat), list(array.shape), metadata)
    array = as_array(array)
    if not hasattr(tensor, "dtype"):
        if array.dtype == np.float64:
            with np.errstate(over="ignore"):
                array = array.astype(np.float32)
        elif array.dtype == np.int64 and np.array_equal(array, array.astype(np.int32)):
            array = array.astype(np.int32)
    return call.tensor(array, metadata)


def as_examples(
    labels: Any, predictions: Any, weights: Any, spread: bool = False
) -> tuple[Any, Any, Any]:
    """The arrays of a PR curve. An example that is masked in any of them gets the weight 0.

    With `spread`, the weights are broadcast to the shape of the labels.
    """
    labels, predictions, weights = map(with_masks, (labels, predictions, weights))
    truth, scores = as_buffer(labels), as_buffer(predictions)
    if weights is not None:
        weights = as_buffer(weights.filled(0) if hides_any(weights) else weights)
        weights = np.broadcast_to(as_array(weights), truth.shape) if spread else weights
    masks = [one.mask.reshape(-1) for one in (labels, predictions) if hides_any(one)]
    # The runtime says what is wrong with other sizes.
    if masks and len({size_of(one) for one in (truth, scores, weights) if one is not None}) == 1:
        shown = ~np.any(masks, axis=0)
        weights = shown if weights is None else np.where(shown, as_array(weights).reshape(-1), 0)
    return truth, scores, weights


def whole_faces(call: _native.Call, corners: Array) -> tuple[_native.Call, Array]:
    """A mesh's faces as integers. One with a corner that is not finite is counted, and empty."""
    lost = 0

    def convert(given: Array) -> Array:
        nonlocal lost
        finite = np.isfinite(np.atleast_1d(given))
        lost = finite.size - int(finite.sum())
        shown = np.where(finite.all(-1, keepdims=True), given, 0).astype(np.float64)
        return shown.clip(-1, 2**31).astype(np.int64)

    whole = rebuilt(corners, convert if corners.dtype.kind == "f" else None, np.int64)
    return call.with_non_finite(lost), whole


def _holds_texts(array: Array) -> bool:
    if array.dtype.kind not in "SUTO":
        return False
    objects = array.dtype.kind == "O"
    if objects and array.size != 0 and not isinstance(array.flat[0], str | bytes):
        return False
    check_text_array(array)
    return not objects or all(isinstance(one, str | bytes) for one in array.flat)
