"""Takes a value from a device for `defer=True`, without waiting for that device.

The runtime is given a late array. Once the call has room, the device is told to make a copy, in
line behind the work that computes the value. So the caller may then change or donate the original.
The late array is filled when the copy is on the host.
"""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any

from ringscribe import _native
from ringscribe._devices import cuda, fetching
from ringscribe._devices.fetching import Late
from ringscribe._native import MOST_AXES, MOST_BYTES
from ringscribe._values import tensors
from ringscribe._values.arrays import as_masked, has_own_mask
from ringscribe._values.limits import outline_of
from ringscribe._values.numbers import as_number


def as_late(
    value: Any, shape: tuple[int, ...] | None = None, observe: Callable[[Any], None] | None = None
) -> Late | None:
    """None if the value is to be read at once. `shape` replaces its own, and must be as large.

    `observe` is called with the array, on another thread, before the runtime has it.
    """
    copy: Callable[[Any], Callable[[], Any]] | None
    if tensors.is_tensor(value):
        value = tensors.whole(value)
        copy = cuda.start_copy if cuda.can_copy(value) else None
        if copy is not None:
            cuda.refuse_capture(value)
    else:
        copy = _copy_from_jax if _is_awaited_in_jax(value) else None
    if copy is None or (outline := outline_of(value)) is None or not fetching.is_running():
        return None
    fits = 0 < outline.size * outline.dtype.itemsize <= MOST_BYTES
    if not fits or outline.dtype.kind == "c" or len(outline.shape) > MOST_AXES:
        return None
    if shape is not None and math.prod(shape) != outline.size:
        return None
    start = functools.partial(copy, value)
    return Late(outline.dtype, outline.shape if shape is None else shape, start, observe)


def as_late_number(value: Any) -> Late | float:
    if isinstance(value, Late):
        return value
    return as_late(value, ()) or as_number(value)


def late_or(convert: Callable[[Any], Any], value: Any, defers: bool) -> Any:
    """A late array if the writer defers and the value is on a device, or else `convert(value)`."""
    return (defers and as_late(value)) or convert(value)


def late_or_masked(values: Any, mask: Any, defers: bool) -> tuple[Any, Any]:
    """As `as_masked`, with a mask that is late if it can be."""
    if defers and mask is not None and not has_own_mask(values) and (late := as_late(mask)):
        return values, late
    return as_masked(values, mask)


def _is_awaited_in_jax(value: Any) -> bool:
    jax: Any = sys.modules.get("jax")
    is_array = isinstance(value, getattr(jax, "Array", ()))
    is_concrete = is_array and not isinstance(value, jax.core.Tracer)
    if not is_concrete:
        return False
    if value.is_deleted() or not (value.is_fully_addressable or value.is_fully_replicated):
        return False  # Reading it at once raises JAX's own error.
    return not value.is_ready() or any(device.platform != "cpu" for device in value.devices())


def _copy_from_jax(array: Any) -> Callable[[], Any]:
    jax = sys.modules["jax"]
    with jax.core.eval_context():  # During a trace, the copy would only be traced.
        own = array.addressable_data(0) if array.is_fully_replicated else array
        copy = jax.device_put(own, may_alias=False)
    copy.copy_to_host_async()
    return lambda: copy


_native.read_late_numbers_by(as_late_number)
