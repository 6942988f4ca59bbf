"""NumPy's masked arrays, whose hidden elements `np.asarray` would bring back."""

import sys
from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringscribe._values.limits import check_size, is_sequence, is_sequence_type


def is_masked(value: Any) -> bool:
    """Whether it is a masked array. None can exist before `numpy.ma` is loaded."""
    return isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def hides_any(value: Any) -> bool:
    """Whether it is a masked array with masked elements."""
    if not is_masked(value) or np.ma.getmask(value) is np.ma.nomask:
        return False
    check_size(value)
    return bool(value.mask.any())


def with_masks(values: Any) -> Any:
    """Lists with masked arrays in them as one of those. Refuses lists that are too large."""
    if not is_sequence(values):
        return values
    check_size(values)
    return _stacked(values) if "numpy.ma" in sys.modules else values


def filled(masked: Any, levels: Container[Any]) -> NDArray[Any]:
    """The array with NaN for each masked number, and an empty text for each masked text.

    Integers become floats. Those of a dtype in `levels` are scaled, so that the greatest is 1.
    """
    dtype = masked.dtype
    if dtype.kind in "SUT":
        return np.asarray(masked.filled(""))
    numbers = masked.data
    if dtype.kind in "biu":
        check_size(numbers, itemsize=4)
        numbers = numbers.astype(np.float32 if dtype.itemsize <= 2 else np.float64)
        if dtype in levels:
            numbers = np.maximum(numbers / np.iinfo(dtype).max, -1)
    return np.where(masked.mask, np.array(np.nan, numbers.dtype), numbers)


def _stacked(values: Any) -> Any:
    if values is np.ma.masked:
        return np.ma.array(False, mask=True)  # That one is a float, and would make floats of all.
    if isinstance(values, range) or not is_sequence(values):
        return values
    kinds = set(map(type, values))
    if not any(is_sequence_type(one) or issubclass(one, np.ma.MaskedArray) for one in kinds):
        return values
    parts = [_stacked(part) for part in values]
    return np.ma.stack(parts) if any(map(is_masked, parts)) else values
