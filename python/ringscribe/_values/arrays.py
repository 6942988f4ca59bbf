"""Arrays, tensors and lists as the arrays that the runtime reads."""

from collections.abc import Container, Sized
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ringscribe._native import MOST_AXES
from ringscribe._values import tensors
from ringscribe._values.limits import (
    USUAL_DTYPES,
    Outline,
    check_length,
    check_repeats,
    check_size,
    is_sequence,
    is_small_and_usual,
    outline_of,
    runtime_dtype,
)
from ringscribe._values.masks import filled, hides_any, is_masked, with_masks

Array: TypeAlias = NDArray[Any]

PIXEL_LEVELS = (np.dtype(np.uint8),)
SAMPLE_LEVELS = (np.dtype(np.int16),)
"""The integers that stand for floats up to 1, in a picture and in a sound."""

_DLPACK_HOST = 1


def has_own_mask(values: Any) -> bool:
    return is_masked(with_masks(values))


def as_masked(values: Any, mask: Any) -> tuple[Any, Any]:
    """The values, and a mask of those that count. That of a NumPy masked array is part of it."""
    values, mask = with_masks(values), with_masks(mask)
    mask = mask.filled(0) if is_masked(mask) else mask
    if not is_masked(values):
        return values, None if mask is None else as_buffer(mask)
    present = ~np.ma.getmaskarray(values)
    if mask is not None and (given := as_array(mask)).shape != present.shape:
        return values.data, given  # The runtime says what is wrong with it.
    return values.data, present if mask is None else present & (as_array(mask) != 0)


def as_column(values: Any) -> Any:
    """As `as_buffer`, for a call that cannot take the mask of a masked array."""
    if type(values) is np.ndarray:
        return as_array(values)
    values = with_masks(values)
    if hides_any(values):
        raise TypeError("ringscribe: this array has masked elements: fill them, or pass a `mask`")
    return as_buffer(values)


def size_of(value: Any) -> int:
    """The number of elements, if possible without reading them."""
    return (outline_of(value) or as_any_array(value)).size


def as_any_array(value: Any, levels: Container[Any] = ()) -> Array:
    """A NumPy array of any dtype on the host, sharing the value's memory where it can.

    A masked number is NaN. Integers then become floats, which `levels` scales as `filled` says.
    """
    if type(value) is np.ndarray:
        return value
    if tensors.is_tensor(value):
        viewed = tensors.viewed(value)
        return tensors.to_numpy(_on_host(value)) if viewed is None else viewed
    value = with_masks(value)
    if isinstance(value, np.ndarray):
        return filled(value, levels) if hides_any(value) else np.asarray(value)
    if isinstance(value, Outline):
        return value.blank()
    if is_sequence(value):
        return _sequence_to_numpy(value)
    if hasattr(value, "__dlpack_device__"):
        return _dlpack_to_numpy(value)
    if isinstance(value, Sized) and not hasattr(value, "shape"):
        check_length(len(value), "the list")
    return np.asarray(value)


def as_array(value: Any, levels: Container[Any] = ()) -> Array:
    """A NumPy array of real numbers, in a dtype and a layout that the runtime reads."""
    array = as_any_array(value, levels)
    if array.dtype in USUAL_DTYPES and array.flags.aligned:
        return array
    wanted = runtime_dtype(array.dtype)
    usable = wanted is array.dtype and wanted.kind != "c"
    if usable and array.flags.aligned:
        return array
    check_repeats(array)
    return array.copy() if usable else _converted(array, wanted, value)


def as_buffer(value: Any, levels: Container[Any] = ()) -> Any:
    """As `as_array`, but torch's bfloat16 stays as it is, and travels by DLPack."""
    if isinstance(value, Outline):
        return as_array(value.blank(keep_bfloat16=True))
    return _on_host(value) if tensors.is_bfloat16(value) else as_array(value, levels)


def as_sample(value: Any) -> Any:
    """As `as_buffer`, without masked elements, and in the order that is fastest to copy."""
    if type(value) is not np.ndarray and is_sequence(value := with_masks(value)):
        value = _sequence_to_numpy(value)
    if isinstance(value, np.ndarray):
        check_repeats(value)
    buffer = as_buffer(value.compressed() if is_masked(value) else value)
    if isinstance(buffer, np.ndarray) and not buffer.flags.c_contiguous:
        buffer = buffer.transpose(np.argsort(np.abs(buffer.strides))[::-1])
    return buffer.reshape(-1) if buffer.ndim > MOST_AXES else buffer


def as_bounded_sample(value: Any) -> Any:
    """As `as_sample`, for a call that copies it."""
    array = tensors.viewed(value) if tensors.is_tensor(value) else value
    if is_small_and_usual(array) and array.flags.carray:
        return array.reshape(-1)
    check_size(value)
    return as_sample(value)


def as_whole(value: Any) -> Any:
    """Refuses a tensor of which this rank has only a part."""
    return tensors.whole(value) if tensors.is_tensor(value) else value


def _on_host(tensor: Any) -> Any:
    if not tensor.is_nested:
        check_repeats(tensor)
    return tensors.on_host(tensor)


def _sequence_to_numpy(values: Any) -> Array:
    try:
        return np.asarray(values)
    except (TypeError, RuntimeError):  # It holds tensors that NumPy may not read by itself.
        return np.asarray([as_any_array(value) for value in values])


def _dlpack_to_numpy(value: Any) -> Array:
    if hasattr(value, "__array__"):
        try:
            # JAX and TensorFlow copy from any device, in any dtype. The latter may give a scalar.
            return np.asarray(value.__array__())
        except TypeError:
            pass  # CuPy wants the copy to be asked for.
    if value.__dlpack_device__()[0] == _DLPACK_HOST:
        return np.from_dlpack(value)
    return np.from_dlpack(_HostCopy(value))


class _HostCopy:
    """Asks a DLPack producer for a copy on the host, which NumPy before 2.1 cannot."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __dlpack__(self, **options: Any) -> Any:
        return self._value.__dlpack__(**{**options, "dl_device": (_DLPACK_HOST, 0), "copy": True})

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_HOST, 0


def _converted(array: Array, wanted: np.dtype[Any], given: Any) -> Array:
    """For another byte order, long doubles, ml_dtypes, and objects such as `Fraction`."""
    kind, name = array.dtype.kind, type(given).__qualname__
    refusal = f"ringscribe: expected real numbers, got {name} with dtype {array.dtype}"
    if kind not in "biufOV" or (kind == "O" and any(element is None for element in array.flat)):
        raise TypeError(refusal)
    try:
        return array.astype(wanted)
    except (TypeError, ValueError) as error:
        raise TypeError(refusal) from error
