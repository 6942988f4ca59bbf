"""A run says how it ended, and no copy of it looks healthier."""

import contextlib
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ringscribe as program

import ringscribe
from scripts import run_script

START = """
import atexit, contextlib, os, signal, sys, threading, ringscribe

def opened():
    writer = ringscribe.{kind}("run")
    (getattr(writer, "add_scalar", None) or writer.scalar)("loss", 1, 0)
    return writer
"""

FAILURES = {
    "uncaught": ("w = opened()\nraise MemoryError", 1, "MemoryError"),
    "local": ("def main():\n w = opened()\n 1 / 0\nmain()", 1, "ZeroDivisionError"),
    "own hook": ("w = opened()\nsys.excepthook = lambda *_: 0\n{}[0]", 1, "KeyError"),
    "with": ("with contextlib.suppress(KeyError), opened():\n {}[0]", 0, "KeyError"),
    "finally": (
        "w = opened()\nwith contextlib.suppress(KeyError):\n try: {}[0]\n finally: w.close()",
        0,
        "KeyError",
    ),
    "careful finally": (
        "w = opened()\ntry: {}[0]\nfinally:\n try: w.close()\n except OSError: pass\n print()",
        1,
        "KeyError",
    ),
    "raises again": (
        "w = opened()\ntry: {}[0]\nexcept KeyError:\n w.close(); raise",
        1,
        "KeyError",
    ),
    "ctrl-c": ("w = opened()\nsignal.raise_signal(2)", -signal.SIGINT, "KeyboardInterrupt"),
    "ctrl-c caught": (
        "w = opened()\ntry: signal.raise_signal(2)\nexcept KeyboardInterrupt: w.close()",
        0,
        "KeyboardInterrupt",
    ),
    "exit": ("w = opened()\nsys.exit(3)", 3, "exit status 3"),
    "exit with text": ("w = opened()\nsys.exit('no data')", 1, "exit status 1"),
    "exit in with": ("with opened(): sys.exit(4)", 4, "exit status 4"),
    "exit handler": ("w = opened()\natexit.register(w.close)\nsys.exit(5)", 5, "exit status 5"),
    "marked": ("w = opened()\nw.mark_failed('diverged')", 0, "diverged"),
    "except exits": (
        "w = opened()\ntry: {}[0]\nexcept KeyError:\n w.close()\n sys.exit(1)",
        1,
        "KeyError",
    ),
    "opened in except": (
        "try: {}[0]\nexcept KeyError: w = opened()\nwith contextlib.suppress(KeyError), w: {}[0]",
        0,
        "KeyError",
    ),
    **{
        f"trial {name}": (f"def trial():\n w = opened()\n 1 / 0\n{caller}", 0, why)
        for name, caller, why in [
            ("in a loop", "try: trial()\nexcept Exception: pass", "an exception"),
            ("with a name", "try: trial()\nexcept Exception as e: print(e)", "an exception"),
            ("in a thread", "threading.Thread(target=trial).start()", "an exception"),
        ]
    },
    "SystemExit": ("w = opened()\nraise SystemExit(6)", 6, "exit status 6"),
    "local SystemExit": ("def main():\n w = opened()\n exit(7)\nmain()", 7, "exit status 7"),
    **{
        number.name: (f"w = opened()\nos.kill(os.getpid(), {number:d})", -number, number.name)
        for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)
    },
}

SUCCESSES = {
    "end": ("w = opened()", 0),
    "exit 0": ("with opened(): sys.exit(0)", 0),
    "recovers": ("w = opened()\ntry: input()\nexcept EOFError: w.close()", 0),
    "may raise": ("w = opened()\ntry: input()\nexcept EOFError:\n w.close()\n if not w: raise", 0),
    "returns": ("def trial():\n w = opened()\n try: 1 / 0\n except Exception: pass\ntrial()", 0),
    "exit caught": ("w = opened()\ntry: sys.exit(2)\nexcept SystemExit: pass", 0),
    "thread": ("w = opened()\nthreading.Thread(target=sys.exit, args=[1]).start()", 0),
    "closed before": ("opened().close()\nsys.exit(1)", 1),
    "dropped before": ("opened()\n1 / 0", 1),
    "opened in finally": ("try: 1 / 0\nfinally: opened().close()", 1),
}


def ending_of(path, name="."):
    runs = json.loads(program("inspect", path, "--json").stdout)["runs"]
    return next((run["state"], run["reason"]) for run in runs if run["name"] == name)


def play(directory, code, status, kind="SummaryWriter"):
    start = "import signal; signal.signal(2, signal.default_int_handler)" + START.format(kind=kind)
    run_script(directory, start + code, status=status, stdin=subprocess.DEVNULL)
    return directory / "run"


@pytest.mark.parametrize("kind", ["Writer", "SummaryWriter"])
@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_is_recorded_with_its_cause(tmp_path, name, kind):
    code, status, why = FAILURES[name]
    run = play(tmp_path, code, status, kind)
    assert ending_of(run) == ("failed", why)
    assert f"failed ({why})" in program("watch", run, "--once", "--check", status=1).stdout
    assert ringscribe.read_scalars(run)["value"].tolist() == [1]


@pytest.mark.parametrize("kind", ["Writer", "SummaryWriter"])
@pytest.mark.parametrize("name", SUCCESSES)
def test_a_run_that_did_not_fail_leaves_one_file_of_its_calls(tmp_path, name, kind):
    run = play(tmp_path, *SUCCESSES[name], kind)
    assert ending_of(run) == ("finished", None)
    program("watch", run, "--once", "--check")
    assert len(list(run.iterdir())) == 1
    assert len(list(ringscribe.Reader(run))) == 2


@pytest.mark.parametrize("options", ["", ", compression='gzip'", ", rotate_bytes=2000"])
@pytest.mark.parametrize(
    ("end", "status", "state"),
    [("os.kill(os.getpid(), 9)", -9, "dead"), ("1 / 0", 1, "failed"), ("", 0, "finished")],
)
def test_a_copy_of_the_event_files_alone_tells_the_same(tmp_path, options, end, status, state):
    code = f"w = ringscribe.Writer('run'{options})\n"
    run = play(
        tmp_path, code + f"for i in range(99): w.scalar('x', i, i)\nw.flush()\n{end}", status
    )
    shutil.copytree(run, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    assert ending_of(run)[0] == ending_of(tmp_path / "copy")[0] == state


def test_lost_calls_fail_a_run_even_on_a_disk_that_stays_full(tmp_path):
    code = """
import resource
w = opened()
w.flush()
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for step in range(24): w.add_text("long", "x" * 2000, step)
"""
    assert ending_of(play(tmp_path, code, 0)) == ("failed", "lost 24 of 25 calls")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_trial_in_a_process_of_its_own_has_failed(tmp_path, method):
    code = f"""
import multiprocessing
def trial():
    w = opened()
    1 / 0
if __name__ == "__main__":
    multiprocessing.get_context("{method}").Process(target=trial).start()
"""
    assert ending_of(play(tmp_path, code, 0))[0] == "failed"


def test_a_call_after_the_failure_does_not_undo_it(tmp_path):
    code = "w = opened()\ntry:\n with w: 1 / 0\nexcept Exception: w.add_text('why', 'x'); w.close()"
    assert ending_of(play(tmp_path, code, 0)) == ("failed", "ZeroDivisionError")


def test_the_status_of_main_reaches_a_run_that_python_closes(tmp_path):
    code = "def main():\n global w\n w = ringscribe.Writer('run', on_sealed=id)\n return 3\n"
    assert ending_of(play(tmp_path, code + "sys.exit(main())", 3)) == ("failed", "exit status 3")


@pytest.mark.parametrize("lives", [1, 2])
def test_a_copy_whose_last_file_is_empty_is_incomplete(tmp_path, lives):
    for _ in range(lives):
        ringscribe.Writer(tmp_path).close()
    max(tmp_path.iterdir()).write_bytes(b"")
    assert "incomplete" in program("watch", tmp_path, "--check", status=1).stdout


def test_a_writer_that_is_used_again_goes_on_counting(tmp_path):
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.add_scalar("x", 1, 0)
    assert writer.writer.stats().written == 1
    writer.add_scalar("x", 1, 1)
    writer.close()
    assert writer.writer.stats()[:2] == (2, 2)


def test_the_latest_life_decides_for_a_run_and_its_keys(tmp_path):
    run = play(tmp_path, "w = opened()\nw.add_scalars('m', {'a': 1}, 0)\n1 / 0", 1)
    assert ending_of(run, "m_a") == ("failed", "ZeroDivisionError")
    play(tmp_path, "opened().close()", 0)
    assert "1 ended, 1 finished" in program("watch", run, "--check").stdout


def test_a_job_has_failed_if_a_rank_of_its_latest_launch_has(tmp_path):
    code = (
        "import sys, ringscribe; w = ringscribe.Writer('job'); w.scalar('x', 1, 0)\n"
        "print(flush=True); sys.exit(int(input()))"
    )

    def launch(*statuses):
        ranks = []
        for rank in range(len(statuses)):
            place = {"RANK": str(rank), "WORLD_SIZE": str(len(statuses))}
            ranks.append(
                subprocess.Popen(
                    [sys.executable, "-c", code],
                    cwd=tmp_path,
                    env={"PYTHONPATH": str(Path(ringscribe.__file__).parents[1]), **place},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                )
            )
            ranks[-1].stdout.readline()
        for child, status in zip(ranks, statuses, strict=True):
            child.communicate(b"%d\n" % status)

    launch(0, 0, 3)
    assert ending_of(tmp_path / "job") == ("failed", "rank-2: exit status 3")
    launch(0, 0)
    assert ending_of(tmp_path / "job") == ("finished", None)
    program("watch", tmp_path / "job", "--check")


def test_a_pool_that_ends_its_workers_has_not_failed(tmp_path):
    code = """
import multiprocessing
w = opened()
def work(step): w.add_scalar("x", 1, step)
with multiprocessing.get_context("fork").Pool(2) as pool: pool.map(work, range(9))
"""
    program("watch", play(tmp_path, code, 0), "--check")


def test_compare_marks_the_runs_that_failed(tmp_path):
    for seed in range(3):
        writer = ringscribe.SummaryWriter(tmp_path / f"seed{seed}")
        writer.add_scalar("score", seed, 0)
        writer.add_hparams({"lr": 1}, {})
        with contextlib.suppress(KeyError), writer:
            {0: 0, 1: 1}[seed]
    rows = ringscribe.compare(tmp_path, "score")
    assert [row["failed"] for row in rows] == [1, 0, 0]
    (group,) = json.loads(program("compare", tmp_path, "--group-by=lr", "--json").stdout)
    assert (group["failed"], group["failures"]) == (1, {"seed2": "failed (KeyError)"})
    assert "failed (KeyError)" in program("compare", tmp_path).stdout.splitlines()[2]


@pytest.mark.skipif(
    subprocess.run("unshare -rpf true", shell=True, capture_output=True).returncode != 0,
    reason="cannot make a namespace of processes",
)
def test_the_first_process_of_a_container_flushes_at_sigterm_and_goes_on(tmp_path):
    code = """
import os, subprocess, ringscribe
assert os.getpid() == 1
w = ringscribe.Writer("run", flush_interval=3600)
window = w.scalar_series("x", window=ringscribe.Window(steps=1000))
for round in (1, 2):
    window.record(round, round)
    subprocess.run("kill -TERM 1", shell=True, check=True)
    while ringscribe.read_scalars("run", tags="*", apply_restarts=False)["value"].tolist().count(
        (round + 1) / 2
    ) == 0:
        pass
"""
    command = ["unshare", "-rpf", "--kill-child", sys.executable, "-W", "ignore", "-c", code]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    assert ending_of(tmp_path / "run")[0] == "finished"
