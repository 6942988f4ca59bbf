"""Turns values as people have them into numbers and arrays that the runtime can read.

Nothing here imports a framework: a tensor can only exist if its framework is loaded already.
"""

import operator
from collections.abc import Collection, Container, Mapping, Sized
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ringscribe import _tensors
from ringscribe._limits import (
    MOST_AXES,
    MOST_NAMES,
    Outline,
    check_length,
    check_repeats,
    check_size,
    is_sequence,
    limited,
    outline_of,
    runtime_dtype,
)
from ringscribe._masks import filled, hides_any, is_masked, with_masks

Array: TypeAlias = NDArray[Any]
Setting: TypeAlias = bool | int | float | bytes

PIXEL_LEVELS = (np.dtype(np.uint8),)
SAMPLE_LEVELS = (np.dtype(np.int16),)
"""The integers that stand for floats up to 1, in a picture and in a sound."""

_MOST_FLOATS = 1_000_001
_DLPACK_HOST = 1


def as_number(value: Any) -> float:
    """A number, or the one element of a tensor, array or list."""
    value = value if isinstance(value, str) else _one_element(value, "one number")
    try:
        return float(value)
    except OverflowError:
        return float("inf") if value > 0 else float("-inf")


def as_step(value: Any, truncate: bool = False) -> int:
    """A step as a 64-bit integer. A fraction is refused unless `truncate` is set."""
    number = int(value) if truncate and isinstance(value, str) else _one_element(value, "one step")
    if not -(2**63) <= number < 2**63:  # NaN fails this too.
        shown = number if abs(number) < 1e30 else as_number(number)
        raise ValueError(f"ringscribe: the step {shown} does not fit a 64-bit integer")
    if number != int(number) and not truncate:
        raise ValueError(f"ringscribe: the step {number} is not a whole number")
    return int(number)


def is_many(given: Any) -> bool:
    """Whether it is a list or an array, and not one number."""
    return is_sequence(given) or getattr(given, "ndim", 0) > 0


def as_steps(steps: Any) -> Array:
    """An array of integers. A fraction is refused, as by `as_step`."""
    check_size(steps)
    if isinstance(steps, range):
        ends = [as_step(end) for end in (*steps[:1], *steps[-1:])]
        return np.arange(len(steps)) * (steps.step if len(steps) > 1 else 0) + sum(ends[:1])
    array = as_array(as_column(steps))
    if array.dtype.kind in "iu":
        return array
    check_size(array, itemsize=8)
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int64)
    for wrong in array[whole != array].flat[:1]:
        as_step(wrong.item())
    return whole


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


def as_text(value: Any) -> bytes:
    """UTF-8, perhaps with flaws such as a lone surrogate, which the runtime repairs."""
    if isinstance(value, bytes):
        return value
    check_length(len(text := str(value)), "the text")
    return text.encode("utf-8", "surrogatepass")


def as_file(data: Any) -> bytes:
    check_length((view := memoryview(data)).nbytes, "the file")
    return data if type(data) is bytes else bytes(view)


def as_item(value: Any) -> Any:
    """The element of a tensor or array that has just one. Any other value is left as it is."""
    if hasattr(value, "shape") and size_of(value) == 1:
        return as_any_array(value).item()
    return value


def size_of(value: Any) -> int:
    """The number of elements, if possible without reading them."""
    return (outline_of(value) or as_any_array(value)).size


def as_truth(value: Any) -> bool:
    return bool(as_whole(value))


def as_setting(value: Any) -> Setting:
    """A hyperparameter's value. All but a bool, a float or a 64-bit integer becomes text."""
    item = as_item(value)
    fits = isinstance(item, float) or (isinstance(item, int) and abs(item) < 2**63)
    return item if fits else as_text(item)


def as_serialized(message: Any) -> bytes:
    """The bytes of a protobuf message from any library, or bytes as they are."""
    if hasattr(message, "SerializeToString"):
        return bytes(message.SerializeToString())
    if isinstance(message, bytes | bytearray | memoryview):
        return as_file(message)
    raise TypeError(
        f"ringscribe: expected bytes or a message with SerializeToString(), got {_name(message)}"
    )


def as_any_array(value: Any, levels: Container[Any] = ()) -> Array:
    """A NumPy array of any dtype on the host, sharing the value's memory where it can.

    A masked number is NaN. Integers then become floats, which `levels` scales as `filled` says.
    """
    if type(value) is np.ndarray:
        return value
    if _tensors.is_tensor(value):
        return _tensors.to_numpy(_on_host(value))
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
    return _on_host(value) if _tensors.is_bfloat16(value) else as_array(value, levels)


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
    check_size(value)
    return as_sample(value)


def as_floats(values: Any) -> list[float]:
    """For a list with a number for each bucket or quantile."""
    if (count := size_of(values)) > _MOST_FLOATS:
        raise ValueError(f"ringscribe: expected at most {_MOST_FLOATS} numbers, got {count}")
    floats: list[float] = as_array(values).astype(np.float64).reshape(-1).tolist()
    return floats


def as_count(value: Any, what: str) -> int:
    """An integer argument, which may come as a whole float or a tensor."""
    try:
        return operator.index(as_item(value) if is_masked(value) else as_whole(value))
    except TypeError:
        number = as_number(value)
    if not number.is_integer():
        raise ValueError(f"ringscribe: {what} must be a whole number, not {number}")
    return int(number)


def _one_element(value: Any, expected: str) -> Any:
    if isinstance(value, (int, float)):
        return value
    if _tensors.is_tensor(value) and (value := _tensors.whole(value)).numel() == 1:
        return value.item()  # This is several times as fast as converting it to an array.
    outline = outline_of(value)
    array = as_array(value if outline is None or outline.size == 1 else outline)
    if array.size != 1:
        advice = ". A series' record_many takes arrays" if array.size else ""
        raise ValueError(f"ringscribe: expected {expected}, got the shape {array.shape}{advice}")
    return array.item()


def as_whole(value: Any) -> Any:
    """Refuses a tensor of which this rank has only a part."""
    return _tensors.whole(value) if _tensors.is_tensor(value) else value


def _name(value: Any) -> str:
    return type(value).__qualname__


def _on_host(tensor: Any) -> Any:
    if not tensor.is_nested:
        check_repeats(tensor)
    return _tensors.on_host(tensor)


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
    kind = array.dtype.kind
    refusal = f"ringscribe: expected real numbers, got {_name(given)} with dtype {array.dtype}"
    if kind not in "biufOV" or (kind == "O" and any(element is None for element in array.flat)):
        raise TypeError(refusal)
    try:
        return array.astype(wanted)
    except (TypeError, ValueError) as error:
        raise TypeError(refusal) from error
