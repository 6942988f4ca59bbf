"""Whether the logs are saved when a signal ends the process."""

from ringscribe import _native

_decided = False


def flush_on_fatal_signals(on: bool = True) -> None:
    """Says whether all that was recorded is written before a signal or a crash ends the process.

    That is so by default, from when the first writer is opened. The process still dies of the same
    signal. `signal.getsignal` does not show these handlers, and one of your own replaces them.
    """
    global _decided
    _decided = True
    _native.flush_on_fatal_signals(bool(on))


def apply_default() -> None:
    if not _decided:
        flush_on_fatal_signals()
