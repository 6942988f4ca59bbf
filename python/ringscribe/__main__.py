"""The `ringscribe` program."""

import os
import signal
import sys

from ringscribe import _bucket_program, _native


def main() -> int:
    # The program is C++ from here on, and expects the signals that a shell would give it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _bucket_program.run(sys.argv[1:], _run_program)


def _run_program(arguments: list[str]) -> int:
    return _native.run_program([b"ringscribe", *map(os.fsencode, arguments)])


if __name__ == "__main__":
    sys.exit(main())
