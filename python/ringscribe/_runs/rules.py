"""The conditions that decide whether a call records."""

import copyreg
import inspect
import pickle
import sys
import types
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ringscribe import _native
from ringscribe._base.callbacks import Callback
from ringscribe._native import Rule
from ringscribe._values.numbers import as_count, as_number, as_truth

Condition: TypeAlias = bool | Rule | Callable[[], Any] | Callable[[int], Any]


def every_n_steps(n: int) -> Rule:
    """Records when `step % n == 0`."""
    return _make("every_n_steps", as_count(n, "n"))


def stride_gate(n: int) -> Rule:
    """Records once `n` steps have passed since the last record. Make it outside the loop."""
    return _make("stride_gate", as_count(n, "n"))


def time_gate(seconds: float) -> Rule:
    """Records once this time has passed since the last record. Make it outside the loop."""
    return _make("time_gate", as_number(seconds))


def growing_gate(first: int, factor: float = 2, limit: int | None = None) -> Rule:
    """A stride that starts at `first` and grows by `factor` after each record, up to `limit`."""
    most = 2**63 - 1 if limit is None else as_count(limit, "limit")
    return _make("growing_gate", as_count(first, "first"), as_number(factor), most)


def _make(name: str, *arguments: Any) -> Rule:
    rule: Rule = getattr(_native, name)(*arguments)
    vars(rule)["_made_by"] = name, *arguments
    return rule


# The copy of a gate starts with no memory.
copyreg.pickle(Rule, lambda rule: (_make, vars(rule)["_made_by"]))


def check_picklable(condition: Any) -> None:
    """Explains the usual failure, a lambda or a local function. Any other is left to pickle."""
    if not isinstance(condition, types.FunctionType):
        return
    try:
        pickle.dumps(condition)
    except (pickle.PicklingError, AttributeError) as error:
        # These can pickle any function, and one of them may be the caller.
        if not any(name.endswith(("cloudpickle", "dill")) for name in list(sys.modules)):
            raise pickle.PicklingError(
                f"ringscribe: the record_if condition {condition.__qualname__} cannot be pickled: "
                "use every_n_steps, a gate, or a function at the top level of a module"
            ) from error


class HeldRule:
    """A condition as the runtime's rule, which is good for as long as this object lives."""

    def __init__(self, condition: Any) -> None:
        self._condition = condition
        if isinstance(condition, Rule):
            self.rule = condition
        elif isinstance(condition, int | np.bool_):
            self.rule = _native.constant_rule(bool(condition))
        else:
            # A value such as a tensor can change later, so its truth is tested at each call.
            ask = condition if callable(condition) else lambda: as_truth(condition)
            self._callback = Callback(ask)
            self.rule = _native.callback_rule(self._callback.key, _takes_step(ask))

    def __reduce__(self) -> tuple[Any, ...]:
        check_picklable(self._condition)
        return HeldRule, (self._condition,)

    def __deepcopy__(self, memo: object) -> "HeldRule":
        return self


def _takes_step(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError:  # Some built-in functions have no signature.
        return False
    return False
