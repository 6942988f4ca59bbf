"""Refuses an array by its shape and dtype, before anything is converted or copied."""

import dataclasses
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ringscribe import _tensors

if TYPE_CHECKING:
    from ringscribe import _native

_T = TypeVar("_T")

MOST_BYTES = 1 << 30
"""The runtime takes no more in one call."""
MOST_AXES = 8
_CHEAP_ELEMENTS = 1 << 16
_MOST_NESTING = 64
_ZEROS = np.zeros(2, np.complex128)


@dataclasses.dataclass(slots=True)
class Outline:
    """What is known of an array without reading it."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    """The one that it has once it is converted to real or complex numbers for the runtime."""
    bfloat16: bool = False
    """Whether it is torch's, which some calls take as it is."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def blank(self, keep_bfloat16: bool = False) -> NDArray[Any]:
        """An array of this form that takes no memory."""
        dtype = np.dtype(np.float16) if keep_bfloat16 and self.bfloat16 else self.dtype
        if self.size * dtype.itemsize >= 2**62:
            raise _too_large(self.shape)
        return np.ndarray(self.shape, dtype, _ZEROS, strides=(0,) * len(self.shape))


def outline_of(value: Any, numbers: DTypeLike = np.float64) -> Outline | None:
    """None unless it is an array of numbers. A list is judged by its first element.

    Python's own numbers are taken to become `numbers`.
    """
    outer: tuple[int, ...] = ()
    while isinstance(value, list | tuple | range) and len(outer) < _MOST_NESTING:
        outer, value = (*outer, len(value)), value[0] if len(value) else 0
    if isinstance(value, int | float) and not isinstance(value, np.generic):
        return Outline(outer, np.dtype(bool if isinstance(value, bool) else numbers))
    if isinstance(value, Outline):
        return value
    if _tensors.is_tensor(value):
        if value.is_nested:
            return None
        dtype = _tensors.numpy_dtype(value.dtype)
        return Outline((*outer, *value.shape), dtype, not outer and _tensors.is_bfloat16(value))
    try:
        dtype = np.dtype(getattr(value.dtype, "as_numpy_dtype", value.dtype))
        shape = (*outer, *map(int, value.shape))
    except (AttributeError, TypeError):
        return None
    return Outline(shape, runtime_dtype(dtype)) if dtype.kind in "biufcOV" else None


def runtime_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The nearest that the runtime reads. Long doubles, objects and those of ml_dtypes change."""
    if dtype.kind == "c":
        return np.dtype(np.complex64 if dtype.itemsize == 8 else np.complex128)
    if dtype.kind not in "biuf" or dtype.itemsize > 8 or dtype.isbuiltin == 2:
        return np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)
    return dtype if dtype.isnative else np.dtype(dtype.str[1:])


def check_size(*values: Any, itemsize: int | None = None) -> None:
    """Raises ValueError if the arrays of one call are too large, together."""
    total = 0
    for outline in filter(None, map(outline_of, values)):
        total += outline.size * (itemsize or (2 if outline.bfloat16 else outline.dtype.itemsize))
        if total > MOST_BYTES:
            raise _too_large(outline.shape)


def check_length(length: int, what: str) -> None:
    if length > MOST_BYTES:
        raise ValueError(f"ringscribe: {what} is too large: one call takes at most 1 GiB")


def rehearsed(call: "_native.Call", record: Callable[..., _T], *arrays: Any) -> _T:
    """Returns `record(call, *arrays)`, which the runtime first checks if an array is large.

    For that, `record` is given an `Outline` in place of the array. It may take views of what that
    converts to, but must leave any copying to `rebuilt`.
    """
    outlines = [outline_of(array) for array in arrays]
    large = [one if one is not None and one.size > _CHEAP_ELEMENTS else None for one in outlines]
    if any(large):
        given = (one or array for one, array in zip(large, arrays, strict=True))
        record(call.rehearsal(), *given)
    return record(call, *arrays)


def rebuilt(
    array: NDArray[Any],
    convert: Callable[[NDArray[Any]], NDArray[Any]] | None = None,
    dtype: DTypeLike | None = None,
    shape: tuple[int, ...] | None = None,
) -> NDArray[Any]:
    """`convert(array)`, by default `array.astype(dtype)`. Give any dtype or shape it changes."""
    if np.may_share_memory(array, _ZEROS):
        return Outline(
            shape or array.shape, np.dtype(array.dtype if dtype is None else dtype)
        ).blank()
    return array.astype(dtype, copy=False) if convert is None else convert(array)


def _too_large(shape: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"ringscribe: an array of the shape {shape} is too large: one call takes at most 1 GiB"
    )
