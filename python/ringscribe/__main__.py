"""The `ringscribe` program."""

import os
import signal
import sys

from ringscribe import _native
from ringscribe._board import server
from ringscribe._buckets import program


def main() -> int:
    # The program is C++ from here on, and expects the signal that a shell would give it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _native.serve_urls_by(program.serve)
    _native.serve_boards_by(server.serve)
    return _native.run_program([b"ringscribe", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
