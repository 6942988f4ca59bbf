"""What `add_scalars` has been given, for tensorboardX's `export_scalars_to_json`."""

import itertools
import struct
from collections.abc import Callable
from typing import Any

from ringscribe._values.numbers import as_number

# The number of the value, its wall time, its step, and the value.
_ROW = struct.Struct("qdqd")
_NO_STEP = -(2**63)
# These take 64 MiB. Most programs never ask for them, and must not grow for ever.
_MOST_VALUES = 1 << 21


class ScalarHistory:
    """Thread-safe. It is not pickled with its values."""

    def __init__(self) -> None:
        self.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return ScalarHistory, ()

    def clear(self) -> None:
        self._rows: dict[str, bytearray] = {}
        self._numbers = itertools.count()
        self._overflowed = False

    def expect(self, name: str, walltime: float, step: int | None) -> Callable[[Any], None]:
        """Takes a place for a value. The result is to be called with it, at once or later."""
        number = next(self._numbers)
        if number >= _MOST_VALUES:
            self._rows, self._overflowed = {}, True
            return lambda value: None
        rows, at = self._rows.setdefault(name, bytearray()), _NO_STEP if step is None else step
        return lambda value: rows.extend(_ROW.pack(number, walltime, at, as_number(value)))

    def curves(self) -> dict[str, list[list[Any]]]:
        """A list of `[wall time, step, value]` for each name."""
        if self._overflowed:
            raise RuntimeError(
                f"ringscribe: add_scalars has had more than {_MOST_VALUES} values since the last "
                "export, and only the event files have them: use ringscribe.read_scalars"
            )
        return {
            name: [
                [walltime, None if step == _NO_STEP else step, value]
                for _, walltime, step, value in sorted(_ROW.iter_unpack(bytes(rows)))
            ]
            for name, rows in list(self._rows.items())
            if rows  # Its only value may have been refused.
        }
