"""Workers within one process, through `Writer` and `SummaryWriter`."""

import asyncio
import gc
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ringscribe
from decoding import curves, event_files, only, runs, values
from ringscribe import SummaryWriter, Writer, every_n_steps, name_scope, summary, training
from scripts import run_script


@pytest.mark.parametrize("kind", [Writer, SummaryWriter])
def test_tasks_on_one_thread_are_separate_contributors(tmp_path, kind):
    async def act(worker, index):
        total = worker.scalar_series("total", reduce="sum", spread=True)
        mean = worker.scalar_series("mean", reduce="mean")
        pooled = worker.histogram_series("pooled", reduce="sum")
        for step in range(20):
            with worker.writer.as_default() if kind is SummaryWriter else worker.as_default():
                total.record(index, step)
            mean.record(index, step, weight=index + 1)
            pooled.record([index], step)
            for _ in range(index):
                await asyncio.sleep(0)

    async def main(writer):
        await asyncio.gather(*(act(writer.worker(f"actor-{i}"), i) for i in range(8)))

    with kind(tmp_path, merge_wait=600) as writer:
        asyncio.run(main(writer))
    mean = np.float32(np.average(range(8), weights=range(1, 9)))
    wanted = {"total": 28, "total/min": 0, "total/max": 7, "total/argmax": 7, "mean": mean}
    assert curves(tmp_path) == {tag: [(s, v) for s in range(20)] for tag, v in wanted.items()}
    assert [value.histo.num for _, value in values(tmp_path)["pooled"]] == [8] * 20


def test_every_call_of_a_worker_has_its_prefix_rule_and_step(tmp_path):
    with Writer(tmp_path) as writer, ThreadPoolExecutor(1) as pool:
        worker = writer.worker(prefix="a", record_if=lambda step: step != 1).worker(prefix="b/")
        gc.collect()

        def record():
            worker.scalar("scalar", 1)
            worker.scalars({"scalars": 1})
            worker.histogram("histogram", [1])
            worker.text("text", "a")
            worker.scalar_series("series").record(1)
            training.Group(worker, "group").scalars({"x": 1})
            with name_scope("s"), worker.as_default():
                worker.write("write", [1])
                summary.write("tf-write", [1])
                summary.scalar("tf", 1)

        for step in range(3):
            worker.set_step(step)
            pool.submit(record).result()
        assert (writer.step, worker.step) == (None, 2)
    tags = ["scalar", "scalars", "histogram", "text", "series", "group/x", "write", "tf-write"]
    steps = {tag: [step for step, _ in points] for tag, points in values(tmp_path).items()}
    assert steps == {f"a/b/{tag}": [0, 2] for tag in [*tags, "s/tf"]}


def test_every_call_of_a_summary_writers_worker_has_its_prefix_and_rule(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        worker = writer.worker(prefix="a", record_if=every_n_steps(2))
        for step in (1, 2):
            worker.add_scalar("x", 1, step)
            worker.add_scalar("new", 1, step, new_style=True)
            worker.add_image("image", np.zeros((3, 2, 2)), step)
            worker.add_scalars("many", {"one": 1}, step)
        worker.add_hparams({"lr": 1}, {"best": 1}, {"lr": [1, 2]}, run_name="trial")
    steps = {tag: [step for step, _ in points] for tag, points in values(tmp_path).items()}
    assert steps == {"a/x": [2], "a/new": [2], "a/image": [2]}
    assert curves(tmp_path / "many_one") == {"a/many": [(2, 1)]}
    assert curves(tmp_path / "trial") == {"a/best": [(0, 1)]}
    content = only(tmp_path / "trial", "_hparams_/experiment").metadata.plugin_data.content
    assert b"a/best" in content


def test_only_an_explicit_close_of_a_worker_closes_the_run(tmp_path):
    sealed = []
    worker = Writer(tmp_path, on_sealed=sealed.append).worker("kept")
    with worker.worker() as other:
        other.scalar("x", 1, 0)
    del other
    gc.collect()
    assert worker.scalar("y", 1, 0)
    assert sealed == []
    worker.worker().close()
    assert worker.closed
    assert sealed == event_files(tmp_path)
    assert set(curves(tmp_path)) == {"x", "y"}


def test_a_bad_worker_is_refused_and_a_disabled_one_records_nothing(tmp_path):
    with Writer(tmp_path) as writer:
        with pytest.raises(TypeError, match="name must be a str"):
            writer.worker(3)
        with pytest.raises(ValueError, match="256 bytes"):
            writer.worker("a" * 300)
    assert not Writer.disabled().worker("a").scalar("x", 1, 0)


@pytest.mark.parametrize("close", ["writer.close()", "first.close()", "writer.writer.close()"])
def test_workers_series_and_declared_options_outlive_a_close(tmp_path, close):
    sealed = []
    writer = SummaryWriter(tmp_path, merge_wait=600, on_sealed=sealed.append)
    writer.writer.scalar_series("declared", reduce="sum")
    first, second = writer.worker(), writer.worker()
    with name_scope("s"):
        series = [one.scalar_series("x", reduce="mean") for one in (first, second)]
    for step in range(3):
        series[0].record(1, step, weight=3)
        series[1].record(5, step, weight=1)
        with first:
            first.add_scalar("declared", 1, step)
        second.add_scalar("declared", 2, step)
        eval(close)
        assert len(sealed) == step + 1
    assert curves(tmp_path) == {
        "s/x": [(s, 2) for s in range(3)],
        "declared": [(s, 3) for s in range(3)],
    }


@pytest.mark.parametrize("kind", [Writer, SummaryWriter])
def test_the_line_that_a_warning_recommends_is_python(tmp_path, kind):
    warnings = []
    with kind(tmp_path / "a", on_warning=warnings.append) as first:
        second = Writer(tmp_path / "a", on_warning=warnings.append)
        second.close()
        for series in [first.scalar_series("x")] * 2:
            series.record(1, 0)
    lines = [re.search(r": ((writer|series) = .*)$", warning)[1] for warning in warnings]
    assert len(lines) == 2
    with kind(tmp_path / "b") as writer:
        for line in lines:
            exec(line, {"ringscribe": ringscribe, "directory": tmp_path / "c", "writer": writer})


def test_a_signal_handler_may_log_at_any_point_of_closing_and_reopening(tmp_path):
    result = run_script(
        tmp_path,
        """
        import itertools, sys, ringscribe
        writer = ringscribe.SummaryWriter("run", merge_wait=600)
        worker, series = writer.worker(prefix="w"), writer.scalar_series("series")
        writer.close()

        def interrupt(frame, event, argument):
            # A handler can run wherever a profiler can. It interrupts a later place in each turn.
            if next(places) == 7 * turn:
                writer.add_scalar("handler", 1, turn)
                writer.add_scalars("handler", {"a": 1}, turn)

        for turn in itertools.count():
            places = itertools.count()
            sys.setprofile(interrupt)
            worker.add_scalar("x", 1, turn)
            series.record(1, turn)
            writer.add_scalars("handler", {"b": 1}, turn)
            writer.close()
            sys.setprofile(None)
            writer.close()
            if next(places) <= 7 * turn:
                break
        print(turn)
        """,
    )
    turns = int(result.stdout)
    assert result.stderr == ""
    assert runs(tmp_path / "run") == [".", "handler_a", "handler_b"]
    counts = {tag: len(points) for tag, points in curves(tmp_path / "run").items()}
    assert counts == {"handler": turns, "w/x": turns + 1, "series": turns + 1}
    assert len(curves(tmp_path / "run/handler_a")["handler"]) == turns
