"""The conditions that decide whether a call records."""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ringscribe import _native
from ringscribe._callbacks import Callback
from ringscribe._native import Rule
from ringscribe._values import as_count, as_number

Condition: TypeAlias = bool | Rule | Callable[[], Any] | Callable[[int], Any]


def every_n_steps(n: int) -> Rule:
    """Records when `step % n == 0`."""
    return _native.every_n_steps(as_count(n, "n"))


def stride_gate(n: int) -> Rule:
    """Records once `n` steps have passed since the last record. Make it outside the loop."""
    return _native.stride_gate(as_count(n, "n"))


def time_gate(seconds: float) -> Rule:
    """Records once this time has passed since the last record. Make it outside the loop."""
    return _native.time_gate(as_number(seconds))


def growing_gate(first: int, factor: float = 2, limit: int | None = None) -> Rule:
    """A stride that starts at `first` and grows by `factor` after each record, up to `limit`."""
    most = 2**63 - 1 if limit is None else as_count(limit, "limit")
    return _native.growing_gate(as_count(first, "first"), as_number(factor), most)


class HeldRule:
    """A condition as the runtime's rule, which is good for as long as this object lives."""

    def __init__(self, condition: Any) -> None:
        if isinstance(condition, Rule):
            self.rule = condition
        elif isinstance(condition, int | np.bool_):
            self.rule = _native.constant_rule(bool(condition))
        else:
            # A value such as a tensor can change later, so its truth is tested at each call.
            ask = condition if callable(condition) else lambda: condition
            self._callback = Callback(ask)
            self.rule = _native.callback_rule(self._callback.key, _takes_step(ask))


def _takes_step(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError:  # Some built-in functions have no signature.
        return False
    return False
