"""Lists of texts, such as labels and tables. They are counted before they are converted."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ringscribe._native import MOST_TEXTS
from ringscribe._values.arrays import as_whole
from ringscribe._values.limits import check_length, check_size, limited
from ringscribe._values.masks import hides_any, is_masked
from ringscribe._values.texts import as_text

_MOST_COLUMNS = 10_000


def as_texts(values: Iterable[Any]) -> list[bytes]:
    """One text for each element. Raises ValueError for too many, or for over 1 GiB."""
    values = limited(values, MOST_TEXTS, "texts")
    check_length(sum(len(one) for one in values if isinstance(one, (str, bytes))), "the text")
    texts, total = [], 0
    for one in values:
        texts.append(text := as_text(one))
        check_length(total := total + len(text), "the text")
    return texts


def check_text_array(array: Any) -> None:
    """Raises ValueError if the elements of a NumPy array of texts are too many or too long."""
    limited(range(array.size), MOST_TEXTS, "texts")
    if array.dtype.kind in "SU":
        check_length(array.nbytes // (4 if array.dtype.kind == "U" else 1), "the text")


def as_labels(values: Any, most: int) -> list[bytes]:
    """One text for each of at most `most` elements of a list, array or tensor."""
    if hasattr(values, "tolist"):
        limited(range(len(values)), most, "labels")
        if isinstance(values, np.ndarray):
            check_text_array(values)
        check_size(values, itemsize=32)
        whole = as_whole(values)
        values = (whole.astype(object).filled("") if is_masked(whole) else whole).tolist()
    listed = limited(values, most, "labels")
    return as_texts([one if type(one) is str else _label(one) for one in listed])


def most_columns(rows: int) -> int:
    """How many labels each of so many vectors may have."""
    return min(_MOST_COLUMNS, MOST_TEXTS // max(rows, 1))


def _label(label: Any) -> Any:
    if getattr(label, "shape", None) != () or not hasattr(label, "item"):
        return label
    return "" if hides_any(label) else as_whole(label).item()
