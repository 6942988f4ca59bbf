"""`ringscribe watch`, into a pipe and on a terminal."""

import contextlib
import fcntl
import math
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

import pytest
from harness import PROGRAM, eventually
from harness import ringscribe as program
from logs import scalar, write_foreign

from ringscribe import SummaryWriter, Writer
from scripts import run_script


def table_of(lines):
    titles, *rows = (re.split(r"  +", line) for line in lines[2:] if "  " in line)
    return {row[0]: dict(zip(titles, row, strict=True)) for row in rows}


class Terminal:
    """Understands the few sequences that `watch` sends."""

    def __init__(self, descriptor):
        self.descriptor, self.output = descriptor, b""

    def resize(self, rows, columns):
        fcntl.ioctl(self.descriptor, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def lines(self):
        while select.select([self.descriptor], [], [], 0.02)[0]:
            self.output += os.read(self.descriptor, 65536)
        screen = re.sub(
            r"\x1b\[\d*m", "", self.output.decode(errors="replace").split("\x1b[2J")[-1]
        )
        lines = {}
        for row, text, end in re.findall(r"\x1b\[(\d+)H([^\x1b]*)\x1b\[([JK])", screen):
            lines[int(row)] = text
            lines = {at: line for at, line in lines.items() if end == "K" or at < int(row)}
        return [lines[at] for at in sorted(lines)]


@contextlib.contextmanager
def watching(path, **environment):
    ours, theirs = pty.openpty()
    command = [PROGRAM, "watch", path, "--interval=0.1"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment) as process:
        try:
            yield Terminal(ours)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_each_run_has_its_state_and_trouble_comes_first(tmp_path):
    run_script(
        tmp_path, "import os, ringscribe\nw = ringscribe.Writer('dead')\nw.flush()\nos._exit(0)"
    )
    with SummaryWriter(tmp_path / "finished") as writer:
        writer.add_scalar("loss", 1, 0)
        writer.add_hparams({"lr": 1}, {"final": 1})
    now = time.time()
    write_foreign(tmp_path / "remote", [scalar("loss", 0, 1, now - 7200)])
    with contextlib.ExitStack() as stack:
        for run, end, last in [("good", now, 19), ("nan", now, math.nan), ("stuck", now - 600, 0)]:
            writer = stack.enter_context(Writer(tmp_path / run))
            for step, value in enumerate([*range(19), last]):
                writer.scalars({"a": 5, "loss": value}, step * 8, wall_time=end - 2 * (19 - step))
            writer.scalar("frames_per_second", 0, 0)
            writer.flush()
        lines = program("watch", tmp_path).stdout.splitlines()
        patient = program("watch", tmp_path, "--stalled-after=1e4", "--tag=a", "--run=stuck").stdout
    table = table_of(lines)
    assert [(run, row["state"]) for run, row in table.items()] == [
        ("stuck", "stalled"),
        ("dead", "dead"),
        ("nan", "NaN, running"),
        ("good", "running"),
        ("remote", "silent"),
        ("finished", "finished"),
    ]
    good = table["good"]
    assert (good["step"], good["value"], good["steps/s"]) == ("152", "14.5", "4")
    assert (good["trend"][0], good["trend"][-1], table["remote"]["age"]) == ("▁", "█", "2 h")
    assert list(table_of(patient.splitlines())["stuck"].values())[1:4] == ["running", "152", "5"]


def test_the_sub_runs_of_a_live_writer_are_not_dead(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_scalars("loss", {"a": 1, "b": 2}, 0)
        writer.flush()
        table = table_of(program("watch", tmp_path).stdout.splitlines())
    assert [table[run]["state"] for run in ("loss_a", "loss_b")] == ["running"] * 2


@pytest.mark.parametrize("no_color", ["", "1"])
def test_the_screen_is_redrawn_in_place_and_fits_as_it_is_resized(tmp_path, no_color):
    for run in range(500):
        write_foreign(tmp_path / f"a-long-name-for-the-run-{run}", [scalar("loss", 0, 1)])
    with Writer(tmp_path / "live") as writer, watching(tmp_path, NO_COLOR=no_color) as terminal:
        lines = eventually(terminal.lines, lambda lines: len(lines) == 23)
        assert lines[0] == "501 runs: 1 running, 500 silent"
        assert lines[-1].startswith("and 482 more")
        writer.scalar("loss", math.nan, 7)
        eventually(terminal.lines, lambda lines: re.match("live +NaN, running +7", lines[3]))
        assert terminal.output.count(b"\x1b[2J") == 1
        assert (b"\x1b[31m" in terminal.output) == (not no_color)
        for rows, columns in [(8, 40), (3, 5), (40, 120)]:
            terminal.resize(rows, columns)
            lines = eventually(terminal.lines, lambda lines, rows=rows: len(lines) == rows - 1)
            assert max(map(len, lines)) < columns
