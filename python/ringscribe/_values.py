"""Turns values as people have them into numbers and arrays that the runtime can read.

Nothing here imports a framework: a tensor can only exist if its framework is loaded already.
"""

import operator
import sys
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Setting: TypeAlias = bool | int | float | bytes

_MOST_AXES = 8
_MOST_STEPS = 1 << 27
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
    return isinstance(given, list | tuple | range) or getattr(given, "ndim", 0) > 0


def as_steps(steps: Any) -> Array:
    """An array of integers. A fraction is refused, as by `as_step`."""
    if isinstance(steps, range):
        ends = [as_step(end) for end in (*steps[:1], *steps[-1:])]
        if len(steps) > _MOST_STEPS:
            raise ValueError(f"ringscribe: one call takes at most {_MOST_STEPS} steps")
        return np.arange(len(steps)) * (steps.step if len(steps) > 1 else 0) + sum(ends[:1])
    array = as_array(as_column(steps))
    if array.dtype.kind in "iu":
        return array
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int64)
    for wrong in array[whole != array].flat[:1]:
        as_step(wrong.item())
    return whole


def as_masked(values: Any, mask: Any) -> tuple[Any, Any]:
    """The values, and a mask of those that count. That of a NumPy masked array is part of it."""
    values, mask = _with_masks(values), _with_masks(mask)
    mask = mask.filled(0) if _is_masked(mask) else mask
    if not _is_masked(values):
        return values, None if mask is None else as_buffer(mask)
    present = ~np.ma.getmaskarray(values)
    if mask is not None and (given := as_array(mask)).shape != present.shape:
        return values.data, given  # The runtime says what is wrong with it.
    return values.data, present if mask is None else present & (as_array(mask) != 0)


def as_column(values: Any) -> Any:
    """As `as_buffer`, for a call that cannot take the mask of a masked array."""
    if type(values) is np.ndarray:
        return as_array(values)
    values = _with_masks(values)
    if _is_masked(values) and np.ma.is_masked(values):
        raise TypeError("ringscribe: this array has masked elements: fill them, or pass a `mask`")
    return as_buffer(values)


def as_present(values: Any) -> Any:
    """As `as_sample`, without the masked values of a NumPy masked array."""
    values = _with_masks(values)
    return as_sample(values.compressed() if _is_masked(values) else values)


def as_named(values: Any) -> list[tuple[Any, Any]]:
    """The items of a mapping. Those of a mapping inside it get its key and a slash first."""
    named = []
    for tag, value in values.items():
        if type(value) is not float and isinstance(value, Mapping):
            named += [(f"{tag}/{inner}", one) for inner, one in as_named(value)]
        else:
            named.append((tag, value))
    return named


def as_text(value: Any) -> bytes:
    """UTF-8, perhaps with flaws such as a lone surrogate, which the runtime repairs."""
    return value if isinstance(value, bytes) else str(value).encode("utf-8", "surrogatepass")


def as_item(value: Any) -> Any:
    """The element of a tensor or array that has just one. Any other value is left as it is."""
    if hasattr(value, "shape") and (array := as_any_array(value)).size == 1:
        return array.item()
    return value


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
        return bytes(message)
    raise TypeError(
        f"ringscribe: expected bytes or a message with SerializeToString(), got {_name(message)}"
    )


def as_any_array(value: Any) -> Array:
    """A NumPy array of any dtype on the host, sharing the value's memory where it can."""
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    if _is_torch_tensor(value):
        return _torch_to_numpy(_torch_on_host(value))
    if isinstance(value, list | tuple):
        return _sequence_to_numpy(value)
    if hasattr(value, "__dlpack_device__"):
        return _dlpack_to_numpy(value)
    return np.asarray(value)


def as_array(value: Any) -> Array:
    """A NumPy array of real numbers, in a dtype and a layout that the runtime reads."""
    array = as_any_array(value)
    dtype = array.dtype
    if dtype.kind not in "biuf" or dtype.itemsize > 8 or dtype.isbuiltin == 2:
        return _converted(array, value)
    if not dtype.isnative or not array.flags.aligned:
        return array.astype(dtype.newbyteorder("="))
    return array


def as_buffer(value: Any) -> Any:
    """As `as_array`, but torch's bfloat16 stays as it is, and travels by DLPack."""
    if _is_torch_tensor(value) and value.dtype is sys.modules["torch"].bfloat16:
        return _torch_on_host(value)
    return as_array(value)


def as_sample(value: Any) -> Any:
    """As `as_buffer`, but it may reorder the elements so that they are faster to copy."""
    buffer = as_buffer(value)
    if buffer.ndim > _MOST_AXES:
        return buffer.reshape(-1)
    if isinstance(buffer, np.ndarray) and not buffer.flags.c_contiguous:
        return buffer.transpose(np.argsort(np.abs(buffer.strides))[::-1])
    return buffer


def as_floats(values: Any) -> list[float]:
    floats: list[float] = as_array(values).astype(np.float64).reshape(-1).tolist()
    return floats


def as_labels(values: Any) -> list[bytes]:
    """One text for each element of a list, array or tensor."""
    listed = values.tolist() if hasattr(values, "tolist") else values
    return [as_text(label.item() if _is_one_element(label) else label) for label in listed]


def as_count(value: Any, what: str) -> int:
    """An integer argument, which may come as a whole float or a tensor."""
    try:
        return operator.index(value)
    except TypeError:
        number = as_number(value)
    if not number.is_integer():
        raise ValueError(f"ringscribe: {what} must be a whole number, not {number}")
    return int(number)


def _one_element(value: Any, expected: str) -> Any:
    if isinstance(value, (int, float)):
        return value
    if _is_torch_tensor(value) and value.numel() == 1 and not value.is_meta:
        return value.item()  # This is several times as fast as converting it to an array.
    array = as_array(value)
    if array.size != 1:
        advice = ". A series' record_many takes arrays" if array.size else ""
        raise ValueError(f"ringscribe: expected {expected}, got the shape {array.shape}{advice}")
    value = _with_masks(value)
    return float("nan") if _is_masked(value) and np.ma.is_masked(value) else array.item()


def _name(value: Any) -> str:
    return type(value).__qualname__


def _is_one_element(value: Any) -> bool:
    return getattr(value, "shape", None) == () and hasattr(value, "item")


def _is_masked(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def _with_masks(values: Any) -> Any:
    """Lists with masked arrays in them as one of those, since `np.asarray` would drop the masks."""
    if not isinstance(values, (list, tuple)) or "numpy.ma" not in sys.modules:
        return values
    if not any(issubclass(one, (list, tuple, np.ma.MaskedArray)) for one in set(map(type, values))):
        return values
    parts = [_with_masks(part) for part in values]
    return np.ma.stack(parts) if any(map(_is_masked, parts)) else values


def _is_torch_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _torch_on_host(tensor: Any) -> Any:
    if tensor.is_meta:
        raise ValueError("ringscribe: a tensor on the meta device has no values to record")
    tensor = tensor.detach()
    if not tensor.is_cpu:
        tensor = tensor.cpu()
    if tensor.is_quantized:
        return tensor.dequantize()
    if tensor.layout is not sys.modules["torch"].strided:
        tensor = tensor.to_dense()
    return tensor.resolve_conj().resolve_neg()


def _torch_to_numpy(tensor: Any) -> Array:
    try:
        array: Array = tensor.numpy()
    except TypeError:  # NumPy has no bfloat16, float8 or complex32.
        array = (tensor.cfloat() if tensor.is_complex() else tensor.float()).numpy()
    return array


def _sequence_to_numpy(values: list[Any] | tuple[Any, ...]) -> Array:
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


def _converted(array: Array, given: Any) -> Array:
    """For long doubles, the dtypes of ml_dtypes, and objects such as `Fraction`."""
    kind = array.dtype.kind
    refusal = f"ringscribe: expected real numbers, got {_name(given)} with dtype {array.dtype}"
    if kind not in "fOV" or (kind == "O" and any(element is None for element in array.flat)):
        raise TypeError(refusal)
    try:
        return array.astype(np.float32 if array.dtype.itemsize <= 2 else np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(refusal) from error
