"""Workers, exits and signals. Timers are off, so only the way a process ends saves its data."""

import signal

import pytest

import ringscribe
from decoding import curves, values
from scripts import run_script


def all_points(root, tag):
    """Each value as it was recorded, in whichever process."""
    columns = ringscribe.read_scalars(root, tags=tag, raw=True)
    return sorted(zip(columns["step"], columns["value"], strict=True))


@pytest.mark.parametrize(
    ("ending", "status"), [("pass", 0), ("sys.exit(3)", 3), ("raise KeyError", 1)]
)
def test_an_exit_writes_what_unclosed_writers_hold(tmp_path, ending, status):
    run_script(
        tmp_path,
        f"""
        import atexit, sys
        atexit.register(lambda: writer.add_scalar("x", 1, 1000))
        import ringscribe
        writer = ringscribe.SummaryWriter("run", flush_interval=600)
        writer.cycle = writer
        for step in range(1000):
            writer.add_scalar("x", 1, step)
        writer.add_histogram("h", range(100_000))
        {ending}
        """,
        status=status,
    )
    assert curves(tmp_path / "run") == {"x": [(step, 1) for step in range(1001)]}
    assert "h" in values(tmp_path / "run")


def test_daemon_threads_that_are_recording_do_not_disturb_an_exit(tmp_path):
    result = run_script(
        tmp_path,
        """
        import itertools, threading, time, numpy, ringscribe
        writer = ringscribe.Writer("run", runtime=ringscribe.Runtime(payload_bytes=1 << 20))
        weights = numpy.ones(100_000)
        started = threading.Barrier(4)

        def forever(call):
            started.wait()
            for step in itertools.count():
                call(step)

        for call in (
            lambda step: writer.histogram("h", weights, step),
            lambda step: writer.scalar("lazy", lambda: time.sleep(0) or 1, step),
            lambda step: writer.flush(),
        ):
            threading.Thread(target=forever, args=(call,), daemon=True).start()
        started.wait()
        while writer.stats().written < 100:
            time.sleep(0.001)
        writer.scalar("last", 1, 1)
        """,
    )
    assert result.stderr == ""
    assert curves(tmp_path / "run")["last"] == [(1, 1)]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_neither_lose_nor_repeat(tmp_path, method):
    run_script(
        tmp_path,
        """
        import multiprocessing, sys, threading, time

        def work(given, index):
            import ringscribe
            global own, kept
            own, kept = ringscribe.SummaryWriter(f"logs/own-{index}", flush_interval=600), given
            for step in range(100):
                given.add_scalar("given", index, step)
                own.add_scalar("own", index, step)
            if index == 1:
                threading.Thread(target=straggle).start()

        def straggle():
            threading.main_thread().join()
            own.add_scalar("late", 1, 1)

        if __name__ == "__main__":
            import ringscribe
            writer = ringscribe.SummaryWriter("logs/run", flush_interval=600)
            writer.add_scalar("parent", 0, 0)
            context = multiprocessing.get_context(sys.argv[1])
            workers = [context.Process(target=work, args=(writer, index)) for index in range(2)]
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join()
                assert worker.exitcode == 0
            writer.add_scalar("parent", 1, 1)
        """,
        method,
    )
    expected = [(step, index) for step in range(100) for index in range(2)]
    assert all_points(tmp_path / "logs", "given") == expected
    assert all_points(tmp_path / "logs", "own") == expected
    assert all_points(tmp_path / "logs", "late") == [(1, 1)]
    assert all_points(tmp_path / "logs", "parent") == [(0, 0), (1, 1)]


def test_a_worker_that_is_terminated_loses_nothing(tmp_path):
    run_script(
        tmp_path,
        """
        import multiprocessing, signal, threading, ringscribe
        writer = ringscribe.SummaryWriter("run", flush_interval=600)
        context = multiprocessing.get_context("fork")

        def task(step):
            writer.add_scalar("pooled", 1, step)

        with context.Pool(2) as pool:
            pool.map(task, range(100))

        def wait_forever(ready):
            writer.add_scalar("stuck", 1, 1)
            ready.set()
            threading.Event().wait()

        ready = context.Event()
        worker = context.Process(target=wait_forever, args=(ready,))
        worker.start()
        ready.wait()
        worker.terminate()
        worker.join()
        assert worker.exitcode == -signal.SIGTERM
        """,
    )
    assert all_points(tmp_path / "run", "pooled") == [(step, 1) for step in range(100)]
    assert all_points(tmp_path / "run", "stuck") == [(1, 1)]


def test_a_spawned_worker_that_is_terminated_loses_nothing(tmp_path):
    run_script(
        tmp_path,
        """
        import multiprocessing, ringscribe

        def task(step):
            global writer
            writer = ringscribe.SummaryWriter("run", flush_interval=600)
            writer.add_scalar("pooled", 1, step)

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.map(task, range(100))
        """,
    )
    assert all_points(tmp_path / "run", "pooled") == [(step, 1) for step in range(100)]


def test_a_plain_fork_writes_to_a_sub_run(tmp_path):
    result = run_script(
        tmp_path,
        """
        import os, ringscribe
        writer = ringscribe.Writer("run", flush_interval=600)
        series = writer.scalar_series("x")
        series.record(0, 0)
        child = os.fork()
        with writer.as_default():
            series.record(1 if child else 2, 1)
        if child:
            print(child, os.waitpid(child, 0)[1])
        """,
    )
    child, status = result.stdout.split()
    assert status == "0"
    assert dict(curves(tmp_path / "run")["x"]) == {0: 0, 1: 1.5}
    assert curves(tmp_path / f"run/fork-{child}") == {"x": [(1, 2)]}


# The runtime reads the projector's config before it rewrites it. As a FIFO, that stalls the writer
# until the script opens the other end.
STALLED = """
import os, signal, threading, time, numpy, ringscribe
runtime = ringscribe.Runtime(ring_bytes=1024, payload_bytes=1 << 20)
writer = ringscribe.Writer("run", runtime=runtime)
os.mkfifo("run/projector_config.pbtxt")
writer.embedding("stall", numpy.eye(2), 0)
weights = numpy.ones(100_000)
recorded = 0

def fill():
    global recorded
    while True:
        recorded += writer.histogram("h", weights, recorded)

def unstall():
    open("run/projector_config.pbtxt", "w").close()

def signal_when_blocked(number):
    '''This thread can run only while the main one waits without the GIL.'''
    def watch():
        time.sleep(0.2)
        signal.pthread_kill(threading.main_thread().ident, number)
    threading.Thread(target=watch).start()
"""


@pytest.mark.parametrize("blocked", ["writer.flush()", "writer.sync()", "fill()"])
def test_ctrl_c_interrupts_a_blocked_call_and_the_writer_goes_on(tmp_path, blocked):
    result = run_script(
        tmp_path,
        STALLED
        + f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    signal_when_blocked(signal.SIGINT)
    {blocked}
except KeyboardInterrupt:
    print(recorded)
unstall()
writer.scalar("after", 1, 1)
writer.close()
stats = writer.stats()
assert stats.accepted == stats.written, stats
""",
    )
    assert len(values(tmp_path / "run").get("h", [])) - int(result.stdout) in (0, 1)
    assert curves(tmp_path / "run") == {"after": [(1, 1)]}


def test_a_signal_handler_may_record_during_a_blocked_call(tmp_path):
    run_script(
        tmp_path,
        STALLED
        + """
def on_signal(*_):
    unstall()
    writer.histogram("last", weights, 1)
    writer.flush()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)

signal.signal(signal.SIGTERM, on_signal)
signal_when_blocked(signal.SIGTERM)
fill()
""",
        status=-signal.SIGTERM,
    )
    assert "last" in values(tmp_path / "run")


def test_a_wait_can_time_out(tmp_path):
    script = "try:\n    writer.flush(timeout=0.01)\nexcept TimeoutError:\n    print('timed out')\n"
    assert run_script(tmp_path, STALLED + script + "unstall()").stdout == "timed out\n"


def test_a_large_copy_lets_other_threads_run_and_the_runtime_needs_no_gil(tmp_path):
    run_script(
        tmp_path,
        """
        import sys, threading, time, numpy, ringscribe
        sys.setswitchinterval(1000)  # Threads now switch only where one gives up the GIL.
        runtime = ringscribe.Runtime(payload_bytes=1 << 40)  # No call waits for room.
        writer = ringscribe.Writer("run", runtime=runtime, flush_interval=0.01, on_warning=print)
        weights = numpy.ones(1_000_000)
        gate, ran = threading.Lock(), []
        gate.acquire()
        threading.Thread(target=lambda: gate.acquire() and ran.append(True)).start()
        gate.release()

        def wait_with_the_gil():
            while (stats := writer.stats()).written < stats.accepted:
                pass

        limit = time.monotonic() + 60
        while not ran:
            assert time.monotonic() < limit
            writer.histogram("h", weights, writer.stats().accepted)
            wait_with_the_gil()

        for _ in range(20):
            writer.scalar("warned_of", 0, 0)
        wait_with_the_gil()
        """,
    )


def test_a_stdout_that_nobody_reads_does_not_keep_the_process_alive(tmp_path):
    run_script(
        tmp_path,
        """
        import os, ringscribe
        os.dup2(os.pipe()[1], 1)
        writer = ringscribe.Writer("run")
        monitor = ringscribe.training.LossMonitor(writer, every_n_steps=1, tag="loss")
        for _ in range(5000):
            monitor.step(0.5)
        writer.close(timeout=60)
        """,
    )
    assert len(curves(tmp_path / "run")["loss"]) == 5000
