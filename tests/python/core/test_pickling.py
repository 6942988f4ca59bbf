"""Writers, series and helpers in other processes, and the one curve that `combine` makes."""

import copy
import pickle
import re

import pytest

import ringscribe
from decoding import curves, runs, values
from ringscribe import SummaryWriter, Writer, summary, training
from scripts import run_script

METHODS = ["fork", "spawn", "forkserver"]


def kinds_of_runs(root):
    return [re.sub(r"(fork|process)-\d+", r"\1-PID", name) for name in runs(root)]


def flat(value, steps):
    return [(step, value) for step in steps]


@pytest.mark.parametrize("method", METHODS)
def test_processes_given_writers_series_and_helpers_make_one_set_of_curves(tmp_path, method):
    result = run_script(
        tmp_path,
        """
        import multiprocessing, sys, ringscribe
        from ringscribe import training

        def work(index, writer, mean, pooled, worker, episodes, group, stages):
            for step in range(10):
                writer.scalar("total", index, step)
                mean.record(index, step, weight=index)
                pooled.record([index], step)
                worker.scalar("even", index, step)
                group.scalars({"x": index}, step)
                stages.begin_batch()
                stages.end_batch({"loss": [index] * index})
                episodes.log({"actor": index})
            writer.scalar("default", index)
            writer.text("note", "media stay with the worker", 0)

        if __name__ == "__main__":
            with ringscribe.Writer("run", combine=True, merge_wait=600) as writer:
                writer.scalar_series("total", reduce="sum")
                writer.set_step(7)
                with ringscribe.name_scope("s"):
                    mean = writer.scalar_series("mean", reduce="mean")
                episodes = training.EpisodeLogger(writer, 100)
                stages = training.StageLogger(writer)
                stages.begin("validation")
                stages.step = 50
                given = (
                    writer,
                    mean,
                    writer.histogram_series("pooled", reduce="sum"),
                    writer.worker(prefix="w", record_if=ringscribe.every_n_steps(2)),
                    episodes,
                    training.Group(writer, "g"),
                    stages,
                )
                context = multiprocessing.get_context(sys.argv[1])
                children = [context.Process(target=work, args=(i, *given)) for i in (1, 3)]
                for child in children:
                    child.start()
                for child in children:
                    child.join()
                    assert child.exitcode == 0
                assert episodes.episode == 120
        """,
        method,
    )
    assert result.stderr == ""
    child = "fork-PID" if method == "fork" else "process-PID"
    assert kinds_of_runs(tmp_path / "run") == [".", child, child]
    job = curves(tmp_path / "run")
    assert job["total"] == flat(4, range(10))
    assert job["s/mean"] == flat(2.5, range(10))
    assert job["w/even"] == flat(2, range(0, 10, 2))
    assert job["g/x"] == flat(2, range(10))
    assert job["val_loss"] == flat(2.5, range(51, 61))
    assert job["default"] == [(7, 2)]
    assert [step for step, _ in job["actor"]] == list(range(100, 120))
    assert sorted(actor for _, actor in job["actor"]) == [1] * 10 + [3] * 10
    assert [value.histo.num for _, value in values(tmp_path / "run")["pooled"]] == [2] * 10
    assert "note" not in values(tmp_path / "run")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("kind", "pool"), [("Writer", "Pool"), ("SummaryWriter", "Executor")])
def test_the_tasks_of_a_pool_are_contributors_that_share_a_sub_run(tmp_path, method, kind, pool):
    result = run_script(
        tmp_path,
        """
        import multiprocessing, sys, ringscribe
        from concurrent.futures import ProcessPoolExecutor

        def keep(given):
            global kept
            kept = given

        def task(given):
            writer, index = given
            with writer:
                total = writer.scalar_series("total")
                for step in range(10):
                    total.record(index, step)
            kept.record(1, index)

        if __name__ == "__main__":
            _, method, kind, pool = sys.argv
            context = multiprocessing.get_context(method)
            options = {"combine": True, "merge_wait": 600, "flush_interval": 600}
            with getattr(ringscribe, kind)("run", **options) as writer:
                writer.scalar_series("total", reduce="sum")
                given = keep, (writer.scalar_series("tasks", reduce="sum"),)
                if pool == "Pool":
                    pool = context.Pool(2, *given)
                else:
                    pool = ProcessPoolExecutor(2, context, *given)
                with pool:
                    list(pool.map(task, [(writer, index) for index in range(8)]))
        """,
        method,
        kind,
        pool,
    )
    assert result.stderr == ""
    assert kinds_of_runs(tmp_path / "run").count("process-PID") in (1, 2)
    job = curves(tmp_path / "run")
    assert job["total"] == flat(28, range(10))
    assert job["tasks"] == flat(1, range(8))


@pytest.mark.parametrize("kind", ["Writer", "SummaryWriter"])
def test_a_named_worker_has_its_sub_run_even_after_a_close_and_none_if_unused(tmp_path, kind):
    result = run_script(
        tmp_path,
        """
        import multiprocessing, pickle, sys, ringscribe

        def work(pickled, unused):
            for step in range(3):
                worker = pickle.loads(pickled)
                worker.scalar_series("x").record(1, step)
                worker.close()
            print(worker.get_logdir() if sys.argv[1] == "SummaryWriter" else "run/actor-1")
            unused.flush()
            repr(unused)

        if __name__ == "__main__":
            runtime = ringscribe.Runtime(encoder_threads=1)
            options = {"runtime": runtime, "on_error": lambda _: None, "on_warning": print}
            with getattr(ringscribe, sys.argv[1])("run", **options) as writer:
                given = pickle.dumps(writer.worker("actor-1", prefix="a")), writer.worker("idle")
                child = multiprocessing.get_context("spawn").Process(target=work, args=given)
                child.start()
                child.join()
        """,
        kind,
    )
    assert (result.stdout, result.stderr) == ("run/actor-1\n", "")
    assert runs(tmp_path / "run") == [".", "actor-1"]
    assert curves(tmp_path / "run/actor-1") == {"a/x": flat(1, range(3))}


def test_a_killed_child_leaves_its_flushed_points_and_blocks_nobody(tmp_path):
    result = run_script(
        tmp_path,
        """
        import multiprocessing, os, signal, ringscribe

        def work(total, writer, steps):
            for step in range(steps):
                total.record(1, step)
            if steps == 5:
                writer.flush()
                os.kill(os.getpid(), signal.SIGKILL)

        if __name__ == "__main__":
            with ringscribe.Writer("run", combine=True, merge_wait=600) as writer:
                total = writer.scalar_series("total", reduce="sum")
                context = multiprocessing.get_context("spawn")
                children = [context.Process(target=work, args=(total, writer, n)) for n in (5, 10)]
                for child in children:
                    child.start()
                for child in children:
                    child.join()
                assert [child.exitcode for child in children] == [-signal.SIGKILL, 0]
        """,
    )
    assert result.stderr == ""
    assert curves(tmp_path / "run")["total"] == flat(2, range(5)) + flat(1, range(5, 10))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_the_rates_of_processes_add_up(tmp_path, method):
    run_script(
        tmp_path,
        """
        import multiprocessing, sys, ringscribe
        from ringscribe.training import RateMeter

        def work(meter, together):
            for step in range(5):
                together.wait()
                while not meter.add(1, step):
                    pass

        if __name__ == "__main__":
            with ringscribe.Writer("run") as writer:
                context = multiprocessing.get_context(sys.argv[1])
                given = RateMeter(writer.scalar_series("rate"), 0.05), context.Barrier(3)
                children = [context.Process(target=work, args=given) for _ in range(3)]
                for child in children:
                    child.start()
                for child in children:
                    child.join()
        """,
        method,
    )
    job, *each = (dict(curves(tmp_path / "run" / name)["rate"]) for name in runs(tmp_path / "run"))
    assert len(each) == 3
    # The reports of one step need not fall in one interval, so only their scale is certain.
    lowest = min(rate for one in each for rate in one.values() if rate)
    assert 2 * lowest <= max(job.values()) <= sum(max(one.values()) for one in each) * 1.001


def test_a_rate_meter_counts_across_tasks_that_are_shorter_than_its_interval(tmp_path):
    run_script(
        tmp_path,
        """
        import multiprocessing, time, ringscribe
        from ringscribe.training import RateMeter

        context = multiprocessing.get_context("fork")
        with ringscribe.Writer("run") as writer, context.Pool(1) as pool:
            meter = RateMeter(writer.worker(prefix="a").scalar_series("rate"), 0.2)
            limit = time.monotonic() + 60
            while not pool.apply(meter.add, (1, 0)):
                assert time.monotonic() < limit
        """,
    )
    assert list(curves(tmp_path / "run" / runs(tmp_path / "run")[1])) == ["a/rate"]


def test_copies_that_outlive_the_originals_process(tmp_path):
    run_script(
        tmp_path,
        """
        import pickle, ringscribe
        writer = ringscribe.SummaryWriter("run")
        writer.scalar_series("x", reduce="sum")
        logger = ringscribe.training.EpisodeLogger(writer.writer)
        with open("checkpoint", "wb") as file:
            pickle.dump((writer, logger), file)
        """,
    )
    writer, logger = pickle.loads((tmp_path / "checkpoint").read_bytes())
    with writer:
        writer.add_scalar("x", 1, 0)
        writer.add_scalar("x", 2, 0)
    assert curves(tmp_path / "run") == {"x": [(0, 3)]}
    with pytest.raises(RuntimeError, match="cannot reach the count"):
        logger.log({"x": 1})
    assert runs(tmp_path / "run") == ["."]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_in_the_same_process_uses_the_same_run(tmp_path, clone):
    options = {"record_if": ringscribe.stride_gate(1), "on_warning": lambda _: None}
    with Writer(tmp_path / "a", **options) as writer, SummaryWriter(tmp_path / "b", **options) as b:
        with clone(writer) as other:
            other.scalar("copy", 1, 0)
        worker = writer.worker("named", prefix="w")
        worker.set_step(4)
        clone(worker).scalar("x", 1)
        monitor = training.LossMonitor(writer, console=False, tag="loss")
        monitor.step(1)
        clone(monitor).step(2)
        with clone(b) as other:
            other.add_scalar("copy", 1, 0)
        clone(b.worker("named", prefix="w")).add_scalar("x", 1, 4)
        with clone(summary.create_file_writer(tmp_path / "b", **options)).as_default(0):
            summary.scalar("tf", 1)
    assert runs(tmp_path) == ["a", "b"]
    common = {"copy": [(0, 1)], "w/x": [(4, 1)]}
    assert curves(tmp_path / "a") == {**common, "loss": [(1, 1), (2, 2)]}
    assert curves(tmp_path / "b") == {**common, "tf": [(0, 1)]}
    assert clone(writer).closed
    assert not clone(Writer.disabled().worker()).enabled


def test_rules_are_pickled_and_a_lambda_is_refused_by_name(tmp_path):
    recorded = {
        ringscribe.every_n_steps(4): [0, 4, 8],
        ringscribe.stride_gate(5): [0, 5],
        ringscribe.time_gate(600): [0],
        bool: [],
        ringscribe.growing_gate(1, 2): None,
    }
    with Writer(tmp_path) as writer:
        for index, (rule, wanted) in enumerate(recorded.items()):
            worker = writer.worker(prefix=str(index), record_if=rule)
            pair = worker, pickle.loads(pickle.dumps(worker.worker(prefix="copy")))
            first, second = ([s for s in range(10) if one.scalar("x", 1, s)] for one in pair)
            assert second == first
            assert wanted in (None, first)
        local = writer.worker(record_if=lambda: True)
        assert copy.deepcopy(local).should_record(0)
    script = "import pickle, ringscribe\npickle.dumps(ringscribe.Writer('a', record_if=lambda: 1))"
    assert "condition <lambda> cannot be pickled" in run_script(tmp_path, script, status=1).stderr


class Trainer:
    def __init__(self, directory):
        self.writer = SummaryWriter(directory, on_warning=self.warn)

    def warn(self, text):
        pass


def test_a_handler_may_refer_to_its_own_writer(tmp_path):
    trainer = Trainer(tmp_path)
    with trainer.writer, pickle.loads(pickle.dumps(trainer)).writer as other:
        other.add_scalar("x", 1, 0)
    assert curves(tmp_path) == {"x": [(0, 1)]}


@pytest.mark.parametrize("combine", [True, False])
def test_a_pool_that_outlives_a_run_does_not_add_it_to_the_next(tmp_path, combine):
    run_script(
        tmp_path,
        """
        import multiprocessing, subprocess, sys, ringscribe

        def work(writer):
            writer.scalar_series("total", reduce="sum").record(1, 0)
            writer.flush()

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                for tasks in (3, 2):
                    with ringscribe.Writer("run", combine=sys.argv[1] == "True") as writer:
                        pool.map(work, [writer] * tasks)
                        writer.close(timeout=0.5)
            subprocess.run([sys.executable, "-m", "ringscribe", "combine", "run"], check=True)
        """,
        combine,
    )
    assert dict(curves(tmp_path / "run")["total"]) == {0: 2}


def test_a_copy_does_not_take_an_earlier_run_of_its_directory_for_its_own(tmp_path):
    earlier = Writer(tmp_path)
    earlier.close()
    pickled = pickle.dumps(Writer(tmp_path))
    later = pickle.loads(pickled)
    assert later.scalar("x", 1, 0)
    later.close()
    assert curves(later.directory) == {"x": [(0, 1)]}


def test_runs_that_have_gone_leave_nothing_in_the_registry(tmp_path):
    source = """
        import pickle, ringscribe
        from ringscribe._runs import registry

        writers = [make("run") for make in (ringscribe.Writer, ringscribe.SummaryWriter) * 2]
        writers += pickle.loads(pickle.dumps(writers))
        assert len(registry._entries) == 3
        del writers
        assert registry._entries == {}
        """
    run_script(tmp_path, source)
