"""Whether the logs are saved when a signal ends the process."""

import functools
import sys
from typing import Any

from ringscribe import _native


def flush_on_fatal_signals(on: bool = True) -> None:
    """Says whether all that was recorded is written before a signal or a crash ends the process.

    That is so by default, from when the first writer is opened. The process still dies of the same
    signal. `signal.getsignal` does not show these handlers, and one of your own replaces them.
    """
    _native.flush_on_fatal_signals(bool(on))
    follow_signal_module()


@functools.cache
def follow_signal_module() -> None:
    """Has a signal taken back as soon as Python code restores its default action.

    A handler often does that and then sends itself the signal, which leaves no time to find out in
    any other way. The wrapper is beneath `signal.signal`, so it holds however that was imported.
    """
    module: Any = sys.modules["_signal"]
    set_action = module.signal

    @functools.wraps(set_action)
    def set_action_and_retake(number: int, action: object, /) -> object:
        previous = set_action(number, action)
        _native.retake_fatal_signals()
        return previous

    module.signal = set_action_and_retake
