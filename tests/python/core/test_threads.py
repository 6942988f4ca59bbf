"""Where the runtime's threads run."""

import json
import os
import threading

import pytest

from ringscribe import Runtime, ThreadOptions
from scripts import run_script

REPORT = """
import json, os, pathlib

def report():
    found = set()
    for task in pathlib.Path("/proc/self/task").iterdir():
        if (task / "comm").read_text().startswith("rs-"):
            cpus = tuple(sorted(os.sched_getaffinity(int(task.name))))
            found.add((cpus, os.getpriority(os.PRIO_PROCESS, int(task.name))))
    print(json.dumps(sorted(found)), flush=True)
"""


def test_threads_do_not_follow_a_loop_that_has_pinned_itself(tmp_path):
    source = """
import ringscribe
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
runtime = ringscribe.Runtime(threads={"on_start": lambda: None})  # It waits for them.
report()
"""
    ((cpus, _),) = json.loads(run_script(tmp_path, REPORT + source).stdout)
    assert cpus == sorted(os.sched_getaffinity(0))


def test_a_spawned_process_places_its_threads_as_its_parent_did(tmp_path):
    source = """
import multiprocessing, ringscribe

def work(writer):
    writer.scalar("x", 1, 0)
    report()

if __name__ == "__main__":
    threads = {"cpus": [max(os.sched_getaffinity(0))], "nice": 19, "on_start": lambda: None}
    writer = ringscribe.Writer("run", runtime=ringscribe.Runtime(threads=threads))
    report()
    child = multiprocessing.get_context("spawn").Process(target=work, args=(writer,))
    child.start()
    child.join()
"""
    lines = run_script(tmp_path, REPORT + source).stdout.splitlines()
    assert [json.loads(line) for line in lines] == [[[[max(os.sched_getaffinity(0))], 19]]] * 2


def test_on_start_has_run_on_each_thread_when_the_runtime_is_made():
    seen = []
    threads = ThreadOptions(on_start=lambda: seen.append(threading.get_native_id()))
    Runtime(encoder_threads=3, threads=threads)
    assert len({*seen} - {threading.get_native_id()}) == len(seen) == 9
    assert list(threads) == ["on_start"]


@pytest.mark.parametrize(
    ("threads", "error", "message"),
    [
        ({"cpus": [1023]}, OSError, "none of the given cpus"),
        ({"cpus": [-1]}, ValueError, "cpus must be from 0"),
        ({"cpus": 1}, TypeError, "list of integers"),
        ({"nice": "low"}, TypeError, "nice must be an integer"),
        ({"cores": [0]}, TypeError, 'no option "cores"'),
        ({"on_start": lambda: 1 / 0}, RuntimeError, "on_start raised ZeroDivisionError"),
        (4, TypeError, "must be a dict"),
    ],
)
def test_what_cannot_be_done_is_raised(threads, error, message):
    with pytest.raises(error, match=message):
        Runtime(threads=threads)
