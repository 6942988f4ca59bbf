"""Scopes belong to the task that opened them, and may end in any order and anywhere."""

import asyncio
import contextvars
import gc
import random
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from decoding import curves
from ringscribe import (
    SummaryWriter,
    Writer,
    get_step,
    name_scope,
    record_if,
    set_step,
    summary,
    training,
)
from ringscribe._handles import scopes


@pytest.fixture
def writer(tmp_path):
    with Writer(tmp_path) as opened:
        yield opened
    set_step(None)


def held(scope):
    """A generator that is inside the scope. `next(it, None)` leaves it."""

    def hold():
        with scope:
            yield

    generator = hold()
    next(generator)
    return generator


def on_a_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_each_asyncio_task_has_its_own_scopes(tmp_path):
    async def work(index, shared):
        own = summary.create_file_writer(tmp_path / f"own-{index}")
        with name_scope(f"task-{index}"), record_if(index != 1), own.as_default():
            for step in range(3):
                set_step(10 * index + step)
                await asyncio.sleep(0)
                shared.add_scalar("x", index, step)
                await asyncio.sleep(0)
                summary.scalar("y", index)

    async def main(shared):
        await asyncio.gather(*(work(index, shared) for index in range(3)))

    with SummaryWriter(tmp_path) as shared:
        asyncio.run(main(shared))
        shared.add_scalar("after", 1, 0)
    assert get_step() is None
    assert not summary.should_record_summaries()
    expected = {f"task-{i}/x": [(step, i) for step in range(3)] for i in (0, 2)}
    assert curves(tmp_path) == {**expected, "after": [(0, 1)]}
    assert curves(tmp_path / "own-1") == {}
    assert curves(tmp_path / "own-2") == {"task-2/y": [(20, 2), (21, 2), (22, 2)]}


def test_every_call_that_reads_scopes_sees_those_of_its_task(tmp_path, writer):
    def in_a_task_that_is_off(call):
        def start():
            return held(record_if(False)), held(name_scope("off"))

        context = contextvars.Context()
        scopes = context.run(start)
        assert writer.should_record(0)  # The thread now has the scopes of this task.
        return context.run(call), scopes

    series, group = writer.scalar_series("series"), training.Group(writer, "group")
    for call in (
        lambda: writer.should_record(0),
        lambda: writer.scalar("x", 1, 0),
        lambda: writer.scalars({"x": 1}, 0),
        lambda: writer.text("text", "a", 0),
        lambda: writer.hparams({"a": 1}),
        lambda: series.record(1, 0),
        lambda: group.scalars({"x": 1}, 0),
    ):
        assert not in_a_task_that_is_off(call)[0]
    in_a_task_that_is_off(lambda: writer.scalar_series("made"))[0].record(1, 0)
    writer.flush()
    assert curves(tmp_path) == {"off/made": [(0, 1)]}


def test_a_task_and_to_thread_keep_the_scopes_that_they_started_in(tmp_path, writer):
    async def later():
        writer.scalar("task", 1, 0)
        await asyncio.to_thread(writer.scalar, "thread", 1, 0)
        await asyncio.get_running_loop().run_in_executor(None, writer.scalar, "executor", 1, 0)

    async def main():
        with name_scope("a"):
            task = asyncio.create_task(later())
        await task

    asyncio.run(main())
    writer.flush()
    assert set(curves(tmp_path)) == {"a/task", "a/thread", "executor"}


@pytest.mark.parametrize("seed", range(5))
def test_scopes_that_end_in_any_order_and_anywhere_match_a_list(tmp_path, writer, seed):
    choose, model, expected = random.Random(seed), [], {}
    endings = [
        lambda it: next(it, None),
        lambda it: it.close(),
        lambda it: on_a_thread(lambda: next(it, None)),
        lambda it: contextvars.copy_context().run(next, it, None),
    ]
    makers = {"name": name_scope, "rule": record_if, "step": writer.as_default}
    set_step(-1)
    for turn in range(150):
        if model and (turn >= 100 or choose.random() < 0.45):
            choose.choice(endings)(model.pop(choose.randrange(len(model)))[2])
        elif turn < 100:
            kind = choose.choice(list(makers))
            value = {"name": f"n{turn}", "rule": choose.random() < 0.7, "step": turn}[kind]
            model.append((kind, value, held(makers[kind](value))))
        names, rules, steps = ([v for k, v, _ in model if k == kind] for kind in makers)
        assert summary.should_record_summaries() == (bool(steps) and [True, *rules][-1])
        if writer.scalar(f"t{turn}", 1) or [True, *rules][-1]:
            expected["/".join([*names, f"t{turn}"])] = [([-1, *steps][-1], 1)]
    writer.flush()
    assert model == []
    assert curves(tmp_path) == expected
    assert len(expected) == writer.stats().accepted


def test_a_scope_that_ended_elsewhere_holds_nothing(tmp_path):
    opened = Writer(tmp_path)
    scope, reference = held(opened.as_default(step=3)), weakref.ref(opened)
    opened.scalar("x", 1)
    on_a_thread(scope.close)
    del opened, scope
    gc.collect()
    assert reference() is None
    assert get_step() is None


def test_a_thread_that_python_starts_in_a_copy_of_the_context_inherits_no_scopes(
    tmp_path, writer, monkeypatch
):
    async def in_a_task():
        writer.scalar("task", 1, 0)

    def work(first):
        calls = {
            "brought": lambda: brought.run(writer.scalar, "brought", 1, 0),
            "task": lambda: asyncio.run(in_a_task()),
            "plain": lambda: writer.scalar("plain", 1, 0),
        }
        calls.pop(first)()
        for call in calls.values():
            call()

    monkeypatch.setattr(scopes, "_threads_inherit", True)
    for first in ("brought", "task", "plain"):
        with name_scope("outer"):
            brought, context = contextvars.copy_context(), contextvars.copy_context()
        # This is what Python 3.14 does under `-X thread_inherit_context`.
        thread = threading.Thread(target=work, args=(first,))
        thread._context = context
        if not hasattr(threading.Thread(), "_context"):
            thread.run = lambda context=context, first=first: context.run(work, first)
        thread.start()
        thread.join()
    writer.flush()
    assert {info.tag for info in writer.series()} == {"outer/brought", "task", "plain"}
