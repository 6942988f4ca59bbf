"""Numbers, steps and counts, from whatever holds them."""

import operator
import sys
from typing import Any

import numpy as np

from ringscribe import _native
from ringscribe._native import MOST_BUCKETS
from ringscribe._values import tensors
from ringscribe._values.arrays import Array, as_any_array, as_array, as_column, as_whole, size_of
from ringscribe._values.limits import (
    check_size,
    is_sequence,
    outline_of,
)
from ringscribe._values.masks import is_masked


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


def as_count(value: Any, what: str) -> int:
    """An integer argument, which may come as a whole float or a tensor."""
    try:
        return operator.index(as_item(value) if is_masked(value) else as_whole(value))
    except TypeError:
        number = as_number(value)
    if not number.is_integer():
        raise ValueError(f"ringscribe: {what} must be a whole number, not {number}")
    return int(number)


def as_floats(values: Any) -> list[float]:
    """For a list with a number for each bucket or quantile."""
    if (count := size_of(values)) > MOST_BUCKETS + 1:
        raise ValueError(f"ringscribe: expected at most {MOST_BUCKETS + 1} numbers, got {count}")
    floats: list[float] = as_array(values).astype(np.float64).reshape(-1).tolist()
    return floats


def as_item(value: Any) -> Any:
    """The element of a tensor or array that has just one. Any other value is left as it is."""
    if hasattr(value, "shape") and size_of(value) == 1:
        return as_any_array(value).item()
    return value


def as_truth(value: Any) -> bool:
    return bool(as_whole(value))


def is_many(given: Any) -> bool:
    """Whether it is a list or an array, and not one number."""
    return is_sequence(given) or getattr(given, "ndim", 0) > 0


def _one_element(value: Any, expected: str) -> Any:
    if isinstance(value, (int, float)):
        return value
    if tensors.is_tensor(value) and (value := tensors.whole(value)).numel() == 1:
        _native.read_items_of(sys.modules["torch"].Tensor)
        return value.item()  # This is several times as fast as converting it to an array.
    outline = outline_of(value)
    array = as_array(value if outline is None or outline.size == 1 else outline)
    if array.size != 1:
        advice = ". A series' record_many takes arrays" if array.size else ""
        raise ValueError(f"ringscribe: expected {expected}, got the shape {array.shape}{advice}")
    return array.item()


_native.read_numbers_by(as_number, as_step)
