"""Runs `ringscribe board` on loopback."""

import contextlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Board, eventually


@contextlib.contextmanager
def board(*paths):
    """Its `said()` gives what the program has printed."""
    command = [sys.executable, "-m", "ringscribe", "board", *map(str, paths), "--port=0"]
    with tempfile.NamedTemporaryFile() as log:
        server = subprocess.Popen(command, stdout=log, stderr=log)

        def find_url():
            output = Path(log.name).read_text()
            assert server.poll() is None, output
            return re.search(r"http://127\.0\.0\.1:\d+(?=/)", output)

        try:
            served = Board(eventually(find_url).group())
            served.said = Path(log.name).read_text
            yield served
        finally:
            server.terminate()
            server.wait()


def asking(served, question):
    return Board(f"{served.url}/experiment/{question}")


def drawn(served, tag, run="."):
    return [(step, value) for _, step, value in served.get("scalars/scalars", run=run, tag=tag)]
