"""Refuses an array by its shape and dtype, and a list by its length, before any work is done."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Sequence, Sized
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ringscribe import _native
from ringscribe._native import MOST_BYTES
from ringscribe._values import tensors

_T = TypeVar("_T")

_MOST_LISTED = MOST_BYTES // 8
_CHEAP_ELEMENTS = 1 << 16
_MOST_NESTING = 64
USUAL_DTYPES = frozenset(map(np.dtype, ("f4", "f8", "i8", "i4", "u1", "?")))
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
            raise _too_large(f"an array of the shape {self.shape}")
        return np.ndarray(self.shape, dtype, _ZEROS, strides=(0,) * len(self.shape))


def is_small_and_usual(value: Any) -> bool:
    """Whether it is a NumPy array that needs no check and no conversion, unless it has gaps."""
    return (
        type(value) is np.ndarray and value.size <= _CHEAP_ELEMENTS and value.dtype in USUAL_DTYPES
    )


def is_sequence(value: Any) -> bool:
    """Whether it is a list or the like, whose elements must be read one by one."""
    return is_sequence_type(value.__class__)


@functools.lru_cache
def is_sequence_type(kind: type) -> bool:
    is_buffer = issubclass(kind, str | bytes | bytearray | memoryview) or hasattr(kind, "typecode")
    return issubclass(kind, Sequence) and not is_buffer and not hasattr(kind, "__array__")


def first_in(value: Any) -> tuple[tuple[int, ...], Any]:
    """The lengths of nested lists, and their first element. Raises ValueError for too many."""
    outer: tuple[int, ...] = ()
    while is_sequence(value) and len(outer) < _MOST_NESTING:
        outer = (*outer, length := _length_of(value))
        if math.prod(outer) > _MOST_LISTED:
            raise _too_large(f"an array of the shape {outer}")
        value = value[0] if length else 0
    return outer, value


def outline_of(value: Any, numbers: DTypeLike = np.float64) -> Outline | None:
    """None unless it is an array of numbers. A list is judged by its first element.

    Python's own numbers are taken to become `numbers`.
    """
    if type(value) is np.ndarray and value.dtype in USUAL_DTYPES:
        return Outline(value.shape, value.dtype)
    outer, value = first_in(value)
    if isinstance(value, int | float) and not isinstance(value, np.generic):
        return Outline(outer, np.dtype(bool if isinstance(value, bool) else numbers))
    if isinstance(value, Outline):
        return value
    if tensors.is_tensor(value):
        if value.is_nested:
            return None
        dtype = tensors.numpy_dtype(value.dtype)
        return Outline((*outer, *value.shape), dtype, not outer and tensors.is_bfloat16(value))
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
    if len(values) == 1 and (values[0] is None or is_small_and_usual(values[0])):
        return
    total = 0
    for outline in filter(None, map(outline_of, values)):
        total += outline.size * (itemsize or (2 if outline.bfloat16 else outline.dtype.itemsize))
        if total > MOST_BYTES:
            raise _too_large(f"an array of the shape {outline.shape}")


def check_repeats(array: Any) -> None:
    """Raises ValueError if a NumPy array or a tensor passes 1 GiB, and its memory holds less."""
    numpy = isinstance(array, np.ndarray)
    size = array.size if numpy else array.numel()
    if size <= MOST_BYTES // 16:
        return
    if numpy:
        strides = [stride / max(array.itemsize, 1) for stride in array.strides]
    else:
        strides = array.stride() if str(array.layout) == "torch.strided" else [0] * array.ndim
    if 1 + sum((n - 1) * abs(by) for n, by in zip(array.shape, strides, strict=True)) < size:
        check_size(array)


def limited(items: Iterable[_T], most: int, what: str) -> Collection[_T]:
    """The items, or ValueError for more than `most`. An iterator is read no further than that."""
    if isinstance(items, Sized) and (count := _length_of(items)) > most:
        raise ValueError(f"ringscribe: expected at most {most} {what}, got {count}")
    if isinstance(items, Collection):
        return items
    if len(known := list(itertools.islice(items, most + 1))) > most:
        raise ValueError(f"ringscribe: expected at most {most} {what}, got more")
    return known


def check_length(length: int, what: str) -> None:
    if length > MOST_BYTES:
        raise _too_large(what)


def rehearsed(call: _native.Call, record: Callable[..., _T], *arrays: Any) -> _T:
    """Returns `record(call, *arrays)`, which the runtime first checks if an array is large.

    For that, `record` is given an `Outline` in place of the array. It may take views of what that
    converts to, but must leave any copying to `rebuilt`.
    """
    outlines = [None if array is None else outline_of(array) for array in arrays]
    large = [one if one is not None and _is_large(one) else None for one in outlines]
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


def _is_large(outline: Outline) -> bool:
    """An array with no elements may still have many rows."""
    return math.prod(filter(None, outline.shape)) > _CHEAP_ELEMENTS


def _length_of(items: Any) -> int:
    try:
        return len(items)
    except OverflowError:
        return 2**63


def _too_large(what: str) -> ValueError:
    most = MOST_BYTES >> 30
    return ValueError(f"ringscribe: {what} is too large: one call takes at most {most} GiB")
