"""What is on the disk after a Python process has died."""

import json
import math
import random
import signal
import subprocess
import sys

import pytest

import ringscribe
from decoding import curves
from scripts import run_script

JOB = """
import ctypes, faulthandler, os, resource, signal, sys, threading, time, ringscribe
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)
{before}
writer = ringscribe.SummaryWriter("run", flush_interval=600, merge_wait=600)
writer.itself = writer
ctypes.pythonapi.Py_IncRef(ctypes.py_object(writer))  # As an extension that leaks it would.
{after}
other = threading.Thread(target=writer.add_scalar, args=("shared", 1, -1))
other.start()
other.join()
for step in range({steps}):
    writer.add_scalar("shared", 1, step)
    writer.add_scalars("group", dict(a=1), step)
{death}
time.sleep(60)
"""
SEGFAULT = "ctypes.string_at(1)"


def kill(name):
    return f"os.kill(os.getpid(), signal.{name})"


def run_job(directory, death, status, before="", after=""):
    """Returns the finished process, and whether all that it recorded is there."""
    steps = random.Random(death + before + after).randrange(1, 2000)
    script = JOB.format(before=before, after=after, steps=steps, death=death)
    done = run_script(directory, script, status=status)
    shared, group = curves(directory / "run"), curves(directory / "run/group_a")
    return done, (len(shared.get("shared", [])), len(group.get("group", []))) == (steps + 1, steps)


@pytest.mark.parametrize(
    ("death", "number"),
    [
        (kill("SIGTERM"), signal.SIGTERM),
        (kill("SIGHUP"), signal.SIGHUP),
        (kill("SIGINT"), signal.SIGINT),
        ("os.abort()", signal.SIGABRT),
        (SEGFAULT, signal.SIGSEGV),
        ("faulthandler._stack_overflow()", signal.SIGSEGV),
    ],
)
def test_every_call_is_kept_by_default(tmp_path, death, number):
    assert run_job(tmp_path, death, -number)[1]


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(
    ("death", "number"), [(SEGFAULT, signal.SIGSEGV), ("os.abort()", signal.SIGABRT)]
)
def test_faulthandler_still_prints_its_traceback(tmp_path, when, death, number):
    done, whole = run_job(tmp_path, death, -number, **{when: "faulthandler.enable()"})
    assert whole
    assert done.stderr.count("Fatal Python error") == 1


@pytest.mark.parametrize("when", ["before", "after"])
def test_the_programs_own_handler_decides(tmp_path, when):
    handler = "assert signal.signal(signal.SIGTERM, lambda *_: sys.exit(7)) == signal.SIG_DFL"
    assert run_job(tmp_path, kill("SIGTERM"), 7, **{when: handler})[1]


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_handler_that_restores_the_default_and_signals_itself_loses_nothing(tmp_path, when):
    handler = """
def stop(number, frame, set_action=signal.signal):
    set_action(number, signal.SIG_DFL)
    signal.raise_signal(number)
signal.signal(signal.SIGTERM, stop)
"""
    assert run_job(tmp_path, kill("SIGTERM"), -signal.SIGTERM, **{when: handler})[1]


@pytest.mark.parametrize("new_style", [False, True])
def test_a_nan_brings_the_sub_runs_of_add_scalars_to_the_disk_too(tmp_path, new_style):
    death = f"""
writer.add_scalar("loss", float("nan"), 0, new_style={new_style})
while len(ringscribe.read_scalars("run")["step"]) < 2 * step + 4:
    time.sleep(0.01)
print(step)
sys.stdout.flush()
os._exit(3)
"""
    steps = int(run_job(tmp_path, death, 3)[0].stdout) + 1
    for tag, count in (("shared", steps + 1), ("group", steps), ("loss", 1)):
        assert len(ringscribe.read_scalars(tmp_path / "run", tags=tag)["step"]) == count


def test_a_signal_is_taken_again_when_an_extension_sets_it_back(tmp_path):
    borrow = "ctypes.CDLL(None).signal(signal.SIGTERM, None)"
    wait = """
def caught():
    line = next(line for line in open("/proc/self/status") if line.startswith("SigCgt"))
    return int(line.split()[1], 16) >> (signal.SIGTERM - 1) & 1
while not caught():
    writer.add_scalar("beat", 1, time.monotonic_ns())
"""
    assert run_job(tmp_path, wait + kill("SIGTERM"), -signal.SIGTERM, after=borrow)[1]


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_program_can_opt_out(tmp_path, when):
    off = {when: "ringscribe.flush_on_fatal_signals(False)"}
    assert not run_job(tmp_path, kill("SIGTERM"), -signal.SIGTERM, **off)[1]


def test_an_owner_that_is_terminated_writes_the_curves_of_its_job(tmp_path):
    run_script(
        tmp_path,
        """
        import os, signal, ringscribe
        writer = ringscribe.Writer("run", combine=True, merge_wait=600)
        total = writer.scalar_series("total", reduce="sum")
        child = os.fork()
        for step in range(50):
            total.record(1, step)
        if child:
            os.waitpid(child, 0)
        os.kill(os.getpid(), signal.SIGTERM)
        """,
        status=-signal.SIGTERM,
    )
    assert curves(tmp_path / "run")["total"] == [(step, 2) for step in range(50)]


def test_the_program_says_that_a_killed_run_was_never_closed(tmp_path):
    def program(*arguments):
        command = [sys.executable, "-m", "ringscribe", *arguments, tmp_path / "run"]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    job = """
        import os, ringscribe
        writer = ringscribe.Writer("run", flush_interval=600)
        writer.scalar("loss", float("nan"), 0)
        while not writer.stats().written:
            pass
        """
    run_script(tmp_path, job + "os._exit(0)")
    assert math.isnan(curves(tmp_path / "run")["loss"][0][1])
    assert "never closed" in program("inspect")
    assert json.loads(program("inspect", "--json"))["runs"][0]["never_closed"]
    assert "never closed" in program("verify")
    assert program("verify").endswith("no damage\n")
    with ringscribe.Writer(tmp_path / "run"):
        assert "still open" in program("inspect")
        assert "never closed" not in program("verify")
    assert "closed" not in program("inspect") + program("verify")
