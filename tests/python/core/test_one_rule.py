"""Values and restarts decide what a point is. Clocks, flushes and memory decide only when."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from curve_model import difference
from curve_schedules import Viewer, read_curves
from harness import tensorboard
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from decoding import curves, event_files, events, runs
from ringscribe import SummaryWriter, Window, Writer, read_scalars, training
from scripts import run_script

# The reader says what it left out, and what a budget has shed.
pytestmark = pytest.mark.filterwarnings("ignore:ringscribe")

PRELUDE = """
import multiprocessing, os, signal, sys, time
from ringscribe import *
run, rank = sys.argv[1], int(os.environ.get("RANK", 0))
def ready():
    print(flush=True)
    input()
"""


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("board") / "shown"
    logdir.mkdir()
    with tensorboard(logdir, "rust") as board:
        yield Viewer(board, logdir)


@pytest.fixture
def expect(viewer, run):
    """Checks curves of the run, or of a sub-run, in our reader and in TensorBoard."""

    def check(truths, sub_run="."):
        assert_curves(read_curves(run, sub_run), truths, "our reader")
        assert_curves(viewer.curves(run / sub_run), truths, "TensorBoard")

    return check


def assert_curves(found, truths, reader="our reader"):
    for tag, truth in truths.items():
        words = difference(found.get(tag, []), truth)
        assert not words, f"{tag} in {reader}: {words}"
    side = ("/thread-", "/worker-", "/rank-", "/fork-")
    assert not [tag for tag in found if any(name in tag for name in side)]


def level(number, *bounds):
    return [(step, number) for step in range(*bounds)]


def rows(root, tag, **options):
    columns = read_scalars(root, tags=tag, **options)
    return sorted(zip(*(columns[name].tolist() for name in ("run", "step", "value")), strict=True))


def side_by_side(*jobs):
    """Runs each on a new thread."""
    start = threading.Barrier(len(jobs))
    with ThreadPoolExecutor(len(jobs)) as pool:
        for future in [pool.submit(lambda job: (start.wait(), job()), job) for job in jobs]:
            future.result()


def execute(run, source, status=0, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    source = PRELUDE + textwrap.dedent(source)
    return run_script(run.parent, source, run, status=status, env=environment).stdout


@contextlib.contextmanager
def waiting(run, source, environments):
    """Starts a process for each environment, the next when one has called `ready()`. They all go
    on when the block ends."""
    processes = []
    try:
        for variables in environments:
            process = subprocess.Popen(
                [sys.executable, "-c", PRELUDE + textwrap.dedent(source), run],
                env=os.environ | variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
            )
            processes.append(process)
            assert process.stdout.readline()
        yield
        for process in processes:
            process.stdin.write(b"\n")
        assert [process.wait(120) for process in processes] == [0] * len(processes)
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def launch(run, source, order=(1, 2, 0)):
    """Runs a job whose ranks open in this order."""
    with waiting(run, source, [{"RANK": str(n), "WORLD_SIZE": str(len(order))} for n in order]):
        pass


# Workers that drift


def test_a_thread_that_lags_steadily_has_each_step_written_once(run, expect):
    with Writer(run) as writer:
        frames = writer.scalar_series("frames", reduce="sum")

        def act(number, pause):
            for step in range(60):
                frames.record(number, step)
                time.sleep(pause)

        side_by_side(lambda: act(3, 0.001), lambda: act(4, 0.03))
    assert curves(run)["frames"] == level(7, 60)
    expect({"frames": level(7, 60)})


def test_a_rank_that_lags_steadily_has_each_step_written_once_and_gets_the_blame(run, expect):
    source = """
        with Writer(run) as writer:
            seconds = writer.scalar_series("seconds", reduce="mean", spread=True)
            ready()
            for step in range(50):
                seconds.record([1, 2, 9][rank], step)
                writer.scalar("loss", [0, 1, 5][rank], step)
                time.sleep([0.005, 0.001, 0.05][rank])
    """
    launch(run, source)
    truths = {"seconds": level(4, 50), "seconds/argmax": level(2, 50), "loss": level(2, 50)}
    assert {tag: curves(run).get(tag) for tag in truths} == truths
    expect(truths)


def test_a_value_counts_however_late_it_comes_and_erases_nothing(run, expect):
    with Writer(run, merge_wait=0) as writer:
        total = writer.scalar_series("total", reduce="sum")
        window = writer.scalar_series("window", window=Window(steps=4))

        def act(number, steps):
            for step in steps:
                total.record(number, step)
                window.record(number, step)
            writer.flush()

        side_by_side(lambda: act(2, range(400)))
        act(4, range(400))
        act(12, [37])
    expect(
        {
            "total": [(step, 18 if step == 37 else 6) for step in range(400)],
            "window": [(step, 4 if step == 36 else 3) for step in range(0, 400, 4)],
            "window/count": [(step, 9 if step == 36 else 8) for step in range(0, 400, 4)],
        }
    )


def test_a_worker_may_lag_by_more_steps_than_fit_in_memory(run, expect):
    steps = np.arange(50_000)
    with Writer(run, merge_bytes=64 << 10) as writer:
        workers = [writer.worker().scalar_series("total", reduce="sum") for _ in range(2)]
        for total in workers:
            total.record(0, 0)
        for total in workers:
            total.record_many(steps % 7, steps)
    expect({"total": [(step, step % 7 * 2) for step in range(50_000)]})


def test_threads_need_no_option_to_share_steps(run, expect):
    with SummaryWriter(run) as writer:

        def act(offset):
            for step in range(80):
                writer.add_scalar("reward", step + offset, step)

        side_by_side(lambda: act(0), lambda: act(1), lambda: act(8))
    expect({"reward": [(step, step + 3) for step in range(80)]})


def test_children_need_no_option_however_late_they_start(run, expect):
    source = """
        def act(number):
            for step in range(30):
                writer.scalar("reward", number, step)

        with Writer(run, merge_wait=0) as writer:
            for number in (1, 4, 10):
                child = multiprocessing.get_context("fork").Process(target=act, args=(number,))
                child.start()
                child.join()
                writer.flush()
    """
    execute(run, source)
    expect({"reward": level(5, 30)})


def test_ranks_that_run_one_after_another_are_one_job(run, expect):
    source = """
        with SummaryWriter(run) as writer:
            for step in range(25):
                writer.add_scalar("loss", [2, 3, 10][rank], step)
                if rank == 1:
                    writer.add_scalar("lr", 0.25, step)
    """
    for rank in (2, 0, 1):
        execute(run, source, RANK=rank, WORLD_SIZE=3)
    expect({"loss": level(5, 25), "lr": level(0.25, 25)})


def test_frequent_flushes_leave_the_default_samples_spread_over_the_curve(tmp_path):
    logdir, count = tmp_path / "shown", 30_000
    logdir.mkdir()
    with Writer(tmp_path / "run") as writer:
        series = [
            writer.scalar_series("window", window=Window(steps=5)),
            writer.scalar_series("mean", reduce="mean"),
        ]
        for step in range(count):
            for half in range(2):
                for one in series:
                    one.record(half, step)
                if step % 5 == 2 and not half:
                    writer.flush()
    with tensorboard(logdir, "rust", samples="scalars=1000") as board:
        shown = Viewer(board, logdir).curves(tmp_path / "run")
    for tag in ("window", "mean"):
        assert {number for _, number in shown[tag]} == {0.5}
        assert 400 <= sum(step < count / 2 for step, _ in shown[tag]) <= 600, tag


def test_a_rate_goes_on_after_the_fastest_worker_has_ended(run, viewer):
    with Writer(run) as writer:

        def act(rate, seconds):
            meter = training.RateMeter(writer.scalar_series("rate"), interval=0.25)
            began, done = time.monotonic(), 0
            while (elapsed := time.monotonic() - began) < seconds:
                due = int(rate * elapsed)
                meter.add(due - done, due)
                done = due
                time.sleep(0.005)

        side_by_side(lambda: act(100_000, 0.8), lambda: act(1000, 2.5))
    for found in (read_curves(run), viewer.curves(run)):
        rates = [rate for _, rate in found["rate"]]
        assert max(rates) > 50_000
        assert 500 < rates[-1] < 2000


def test_a_disk_budget_leaves_no_sum_partial(run, viewer):
    source = """
        with Writer(run, disk_budget=80_000, on_shed=lambda shed: None) as writer:
            writer.resume_from({first})
            frames = writer.scalar_series("frames", reduce="sum")
            ready()
            for step in range({first}, {first} + 2500):
                frames.record(1 + 10 * rank, step)
                for other in range(3 * rank):
                    writer.scalar(f"other/{{other}}", step ** 0.5, step)
                if step % 250 == 0:
                    writer.flush()
    """
    for first in (0, 2400):
        launch(run, source.format(first=first), order=(0, 1))
    for found in (read_curves(run), viewer.curves(run)):
        assert not difference(found["frames"], level(12, 4900), thinned=True)
        assert (found["frames"][0][0], found["frames"][-1][0]) == (0, 4899)


# One worker's values


def test_repeats_of_a_step_show_their_mean_with_one_notice(run, expect):
    notices = []
    with SummaryWriter(run, on_warning=notices.append) as writer:
        for step in range(15):
            for number in (8, 3, 1):
                writer.add_scalar("loss", step + number, step)
    expect({"loss": [(step, step + 4) for step in range(15)]})
    assert rows(run, "loss", raw=True) == [(".", s, s + n) for s in range(15) for n in (1, 3, 8)]
    assert len(notices) == 1
    assert "reduce" in notices[0]


def test_reduce_last_takes_the_mean_of_each_workers_last_value(run, expect):
    with Writer(run) as writer:
        one, other = (writer.worker().scalar_series("seen", reduce="last") for _ in range(2))
        for series, number, step in [(one, 50, 0), (other, 6, 0), (one, 1, 1), (one, 2, 0)]:
            series.record(number, step)
            writer.flush()
    expect({"seen": [(0, 4), (1, 1)]})


def test_single_values_and_arrays_are_pooled_alike(run, expect):
    with Writer(run) as writer:
        series = writer.scalar_series("length")
        series.record(9, 1)
        series.record(5, 1)
        series.record_many([1, 2, 3], 1)
        series.record_many([4, 8, 7], [2, 2, 3])
        series.record(1, 3)
    expect({"length": [(1, 4), (2, 6), (3, 4)]})


def test_steps_that_were_never_recorded_are_filled_in(run, expect):
    with SummaryWriter(run) as writer:
        for step in (10, 40, 50, 20, 70, 0, 60, 30):
            writer.add_scalar("score", -step, step)
            writer.flush()
    expect({"score": [(step, -step) for step in range(0, 80, 10)]})


def test_a_loop_that_starts_over_abandons_its_own_values_with_one_notice(run, expect):
    notices = []
    with Writer(run, on_warning=notices.append) as writer:
        steady, restless = writer.worker(), writer.worker()
        for worker, number, steps in [
            (steady, 2, range(40)),
            (restless, 100, range(40)),
            (restless, 6, range(10, 25)),
        ]:
            for step in steps:
                worker.scalar("loss", number, step)
    expect({"loss": level(51, 10) + level(4, 10, 25) + level(2, 25, 40)})
    assert len(notices) == 1


def test_plain_and_new_style_scalars_make_one_curve(run, expect):
    with SummaryWriter(run) as writer:
        for step in range(12):
            writer.add_scalar("plain first", step, step, new_style=step % 4 > 1)
            writer.add_scalar("new first", step, step, new_style=step % 4 < 2)
    expect({tag: [(step, step) for step in range(12)] for tag in ("plain first", "new first")})


@pytest.mark.parametrize("count", [1, 2])
def test_the_value_of_an_epoch_replaces_that_of_its_last_batch(run, expect, count):
    with Writer(run) as writer:
        workers = [writer] if count == 1 else [writer.worker() for _ in range(count)]
        for offset, logger in enumerate(map(training.StageLogger, workers)):
            with logger.stage("train"):
                for _ in range(2):
                    for _ in range(3):
                        logger.begin_batch()
                        logger.end_batch({"loss": 10 + offset})
                    logger.end_epoch({"loss": 2 + offset})
    expect({"loss": [(step, (10 if step % 3 else 2) + (count - 1) / 2) for step in range(1, 7)]})


def test_a_call_with_no_step_keeps_the_last_value(run, expect):
    with SummaryWriter(run) as writer:
        for number in (5, 1, 3.5):
            writer.add_scalar("best", number)
    expect({"best": [(0, 3.5)]})


def test_a_summary_writer_that_is_used_after_its_close_is_in_the_same_life(run, expect):
    writer = SummaryWriter(run)
    for number, steps in [(1, [0, 2, 4]), (5, [4]), (7, [1])]:
        for step in steps:
            writer.add_scalar("loss", number, step)
        writer.close()
    expect({"loss": [(0, 1), (1, 7), (2, 1), (4, 3)]})


# Jobs


def test_the_keys_of_add_scalars_are_folded_over_ranks(run, expect):
    source = """
        with SummaryWriter(run) as writer:
            ready()
            for step in range(10):
                number = [1, 2, 6][rank]
                writer.add_scalars("loss", {"train": number, "test": step + number}, step)
    """
    launch(run, source)
    expect({"loss": level(3, 10)}, "loss_train")
    expect({"loss": [(step, step + 3) for step in range(10)]}, "loss_test")


@pytest.mark.parametrize("run_name", ["trial", None])
def test_the_metrics_of_add_hparams_are_folded_over_ranks(run, expect, run_name):
    source = f"""
        with SummaryWriter(run) as writer:
            ready()
            writer.add_hparams({{"lr": 0.5}}, {{"score": [1, 3, 8][rank]}}, run_name={run_name!r})
    """
    launch(run, source)
    trials = {name for name, _, _ in rows(run, "score") if not name.startswith("rank-")}
    assert len(trials) == 1
    assert run_name in (None, *trials)
    expect({"score": [(0, 4)]}, *trials)


def test_raw_gives_each_value_of_a_job_once_under_its_run(run):
    source = """
        with Writer(run) as writer:
            total = writer.scalar_series("total", reduce="sum")
            ready()
            for step in range(5):
                writer.scalar("loss", rank, step)
                total.record(rank, step)
    """
    launch(run, source)
    for tag in ("loss", "total"):
        assert rows(run, tag, raw=True) == [(".", s, rank) for s in range(5) for rank in range(3)]


@pytest.mark.parametrize("rank", [0, 2])
def test_a_rank_that_is_alone_writes_one_plain_file(run, rank):
    source = """
        with SummaryWriter(run) as writer:
            for step in range(100):
                writer.add_scalar("loss", 1, step)
    """
    execute(run, source, RANK=rank, WORLD_SIZE=4)
    assert runs(run) == ["."]
    assert len(event_files(run)) == 1
    assert curves(run) == {"loss": level(1, 100)}
    assert len(events(run)) <= 102  # An event may mark each end of the life.


def curves_of_each_run(root, tag):
    return sorted(found for name in runs(root) if (found := read_curves(root, name).get(tag)))


def test_combine_false_keeps_ranks_apart(run):
    source = """
        with Writer(run, combine=False) as writer:
            ready()
            for step in range(5):
                writer.scalar("loss", [1, 2, 9][rank], step)
    """
    launch(run, source)
    assert curves_of_each_run(run, "loss") == [level(1, 5), level(2, 5), level(9, 5)]


def test_combine_false_keeps_children_apart(run):
    source = """
        with Writer(run, combine=False) as writer:
            writer.scalar("loss", 1, 0)
            context = multiprocessing.get_context("fork")
            child = context.Process(target=writer.scalar, args=("loss", 5, 0))
            child.start()
            child.join()
    """
    execute(run, source)
    assert read_curves(run)["loss"] == [(0, 1)]
    assert curves_of_each_run(run, "loss") == [[(0, 1)], [(0, 5)]]


def train_beside_another_program(run, its_options, **options):
    source = f"""
        with Writer(run, {its_options}) as writer:
            for step in range(5):
                writer.scalars({{"loss": 6, "score": 9}}, step)
    """
    with Writer(run, **options) as writer:
        for step in range(5):
            writer.scalar("loss", 2, step)
        execute(run, source)


def test_a_named_sub_run_joins_under_combine(run, expect):
    train_beside_another_program(run, "sub_run='eval'", combine=True)
    expect({"loss": level(4, 5), "score": level(9, 5)})


def test_a_named_sub_run_stays_apart_until_the_program_combines_it(run, expect):
    train_beside_another_program(run, "sub_run='eval'")
    expect({"loss": level(2, 5), "score": []})
    assert read_curves(run, "eval")["loss"] == level(6, 5)
    subprocess.run([sys.executable, "-m", "ringscribe", "combine", run], check=True, timeout=120)
    expect({"loss": level(4, 5), "score": level(9, 5)})


@pytest.mark.parametrize("options", [{}, {"combine": True}], ids=["default", "combine"])
def test_an_unrelated_writer_never_joins(run, expect, options):
    train_beside_another_program(run, "", **options)
    expect({"loss": level(2, 5), "score": []})
    assert curves_of_each_run(run, "loss") == [level(2, 5), level(6, 5)]


def test_a_batch_script_without_srun_is_no_job(run):
    source = """
        print(launcher_rank())
        with Writer(run, ranks="sub_runs") as writer:
            writer.scalar("loss", 1, 0)
    """
    batch = {"SLURM_PROCID": 0, "SLURM_NTASKS": 4}
    assert (alone := execute(run, source)) == execute(run, source, **batch)
    assert runs(run) == ["."]
    assert execute(run, source, **batch, SLURM_STEP_NUM_TASKS=4) != alone


# Kills


def test_a_kill_after_a_short_pause_loses_no_scalar(run):
    source = """
        writer = SummaryWriter(run, merge_wait=10)
        most = writer.scalar_series("most", reduce="max")
        other = writer.worker()
        for step in range(40):
            most.record(step, step)
            writer.add_scalars("pair", {"left": 1, "right": 2}, step)
            writer.add_scalar("shared", 1, step)
            other.add_scalar("shared", 5, step)
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    execute(run, source, status=-signal.SIGKILL)
    assert_curves(read_curves(run), {"most": [(s, s) for s in range(40)], "shared": level(3, 40)})
    assert_curves(read_curves(run, "pair_right"), {"pair": level(2, 40)})


def test_a_kill_loses_at_most_a_second_of_a_window_or_a_distribution(run):
    source = """
        writer = Writer(run, merge_wait=10)
        window = writer.scalar_series("window", window=Window(steps=1000))
        latency = writer.distribution("latency", interval=3600)
        for step in range(41):
            window.record(step, step)
            latency.add(2)
        time.sleep(1.5)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    execute(run, source, status=-signal.SIGKILL)
    found = read_curves(run)
    assert_curves(found, {"window": [(0, 20)], "window/count": [(0, 41)]})
    assert sum(count for _, count in found.get("latency/count", [])) == 41


# Restarts


def test_a_later_life_abandons_values_from_its_lowest_step_on_and_only_of_its_tags(run, expect):
    with Writer(run) as writer:
        for step in range(20):
            writer.scalars({"loss": 8, "lr": 1}, step)
    with Writer(run) as writer:
        for step in range(7, 12):
            writer.scalar("loss", 2, step)
    expect({"loss": level(8, 7) + level(2, 7, 12), "lr": level(1, 20)})
    with pytest.warns(Warning, match=r"\b13 "):
        read_scalars(run)
    stored = read_curves(run, apply_restarts=False)
    assert stored == curves(run)
    assert stored["loss"] == level(8, 20) + level(2, 7, 12)


def test_a_resume_reaches_a_seldom_tag_and_spares_one_on_an_axis_of_samples(run, expect):
    def train(writer, steps, number, evaluations):
        for step in steps:
            writer.add_scalar("loss", number, step)
            writer.add_scalar("by samples", number, 64 * step)
            if step in evaluations:
                writer.add_scalar("score", number, step)

    with SummaryWriter(run) as writer:
        train(writer, range(70), 5, [10, 45, 65])
    with SummaryWriter(run, purge_step=40) as writer:
        train(writer, range(40, 60), 3, [55])
    loss = level(5, 40) + level(3, 40, 60)
    by_samples = [(64 * step, number) for step, number in loss]
    expect({"loss": loss, "by samples": by_samples, "score": [(10, 5), (55, 3)]})


def test_a_resume_spares_axes_that_count_faster_than_the_steps(run, expect):
    for first, end, number in ((0, 100, 5), (80, 120, 3)):
        with SummaryWriter(run, purge_step=first or None) as writer:
            episodes = training.EpisodeLogger(writer.writer)
            for step in range(first, end):
                writer.add_scalar("loss", number, step)
                writer.add_scalar("by tokens", number, 1000 * (step + 1))
                for part in range(4):
                    writer.add_scalar("by batches", number, 4 * step + part)
                    episodes.log({"return": number})
    loss, fine = level(5, 80) + level(3, 80, 120), level(5, 320) + level(3, 320, 480)
    by_tokens = [(1000 * (step + 1), number) for step, number in loss]
    expect({"loss": loss, "by tokens": by_tokens, "by batches": fine, "return": fine})


def test_a_resume_reaches_a_tag_that_is_never_recorded_again(run, expect):
    with Writer(run) as writer:
        for step in range(30):
            writer.scalars({"loss": 1, "warm-up": 2}, step)
    with Writer(run) as writer:
        writer.resume_from(12)
        writer.scalar("loss", 1, 12)
    expect({"loss": level(1, 13), "warm-up": level(2, 12)})


def test_a_writer_that_resumes_takes_the_run_from_one_that_lingers(run, expect):
    source = """
        with SummaryWriter(run) as writer:
            for step in range(30):
                writer.add_scalar("loss", 7, step)
            writer.flush()
            ready()
    """
    with waiting(run, source, [{}]), SummaryWriter(run, purge_step=18) as writer:
        for step in range(18, 26):
            writer.add_scalar("loss", 2, step)
    expect({"loss": level(7, 18) + level(2, 18, 26)})


def test_episodes_and_intervals_go_on_in_a_later_life_and_totals_cover_all(run, expect):
    lives = [(2, 3), (10, 1), (4, 2)]
    for number, count in lives:
        with Writer(run) as writer:
            episodes = training.EpisodeLogger(writer)
            latency = writer.distribution("latency", interval=3600)
            for _ in range(count):
                episodes.log({"return": number})
                latency.add(np.full(10, number))
                writer.flush()
    curve = list(enumerate(number for number, count in lives for _ in range(count)))
    expect({"return": curve, "latency": curve})
    found = read_curves(run)
    assert [number for _, number in found["latency/total/count"]] == [60]
    assert [number for _, number in found["latency/total/mean"]] == [4]


# Files of other libraries


def write_foreign(run, began, points):
    """A file as TensorBoard's own writer leaves it, with a point each second."""
    run.mkdir(exist_ok=True)
    with (run / f"events.out.tfevents.{began}.elsewhere").open("wb") as file:
        records = RecordWriter(file)
        records.write(Event(wall_time=began, file_version="brain.Event:2").SerializeToString())
        for seconds, (step, number) in enumerate(points, began):
            summary = {"value": [{"tag": "loss", "simple_value": number}]}
            records.write(Event(wall_time=seconds, step=step, summary=summary).SerializeToString())


def test_foreign_files_that_overlap_in_time_are_workers_of_one_life(run):
    write_foreign(run, 1_600_000_000, level(1, 10))
    write_foreign(run, 1_600_000_002, level(3, 10))
    both = [(".", step, number) for step in range(10) for number in (1, 3)]
    assert rows(run, "loss") == both
    write_foreign(run, 1_600_000_500, level(8, 6, 8))
    assert rows(run, "loss") == [*both[:12], (".", 6, 8), (".", 7, 8)]
    assert len(rows(run, "loss", apply_restarts=False)) == 22


def test_repeats_in_a_foreign_file_stay_rows_until_its_loop_starts_over(run):
    repeats = [(step, number) for step in range(6) for number in (2, 4, 9)]
    write_foreign(run, 1_600_000_000, repeats + level(7, 4, 5))
    assert rows(run, "loss") == [(".", *point) for point in [*repeats[:12], (4, 7)]]


@pytest.mark.parametrize("ranks", ["ignore", "sub_runs"])
def test_the_keys_of_ranks_that_never_close_are_folded_and_stay_their_own(run, ranks):
    source = f"""
        writer = SummaryWriter(run, flush_secs=0.9, ranks={ranks!r})
        ready()
        for step in range(8):
            writer.add_scalars("g", dict(a=1 + 9 * rank), step)
            time.sleep(0.2 + 0.05 * rank)
    """
    launch(run, source, order=(0, 1))
    assert dict(curves(run / "g_a")["g"]) == dict.fromkeys(range(8), 5.5)
    assert curves(run / "rank-1/g_a")["g"] == [(step, 10) for step in range(8)]
    if ranks == "sub_runs":
        assert curves(run / "rank-0/g_a")["g"] == [(step, 1) for step in range(8)]


def test_a_resumed_job_writes_equal_points_again_after_its_restart(run):
    """TensorBoard's Python loader has purged them at the restart."""
    for first, end in ((0, 80), (50, 100)):
        source = f"""
            with SummaryWriter(run, purge_step={first or None}) as writer:
                if os.environ["RANK"] == "0":
                    ready()
                rate = writer.writer.scalar_series("rate", reduce="mean")
                for step in range({first}, {end}):
                    rate.record(0.5, step)
            """
        with waiting(run, source, [{"RANK": "0", "WORLD_SIZE": "2"}]):
            execute(run, source, RANK=1, WORLD_SIZE=2)
    points = EventAccumulator(str(run)).Reload().Scalars("rate")
    assert {point.step for point in points} == set(range(100))
