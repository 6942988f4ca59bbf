import pickle
import signal

import numpy as np
import pytest
from harness import LOADERS, tensorboard

import ringscribe as rs
from decoding import curves
from ringscribe.training import VectorEpisodes
from scripts import run_script


def column(run, tag, **options):
    return rs.read_scalars(run, tags=tag, **options)["value"].tolist()


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i1", "u8", "?", "g", "O"])
@pytest.mark.parametrize("count", [5, 500])
def test_record_many_equals_the_loop_for_any_dtype_and_layout(tmp_path, dtype, count):
    values = (np.arange(2 * count) % 100).astype(dtype)[::-2]
    steps = np.arange(count, dtype=dtype if dtype in ("f4", ">f8", "u8", "O") else "i2")
    mask = np.arange(count) % 4 != 1
    with rs.Writer(tmp_path, record_if=lambda step: step != 2) as writer:
        assert writer.scalar_series("many").record_many(values, steps, mask=mask)
        for value, step in zip(values[mask], steps[mask], strict=True):
            writer.scalar("loop", value, step)
    found = curves(tmp_path)
    assert found["many"] == found["loop"]
    assert len(found["many"]) == mask.sum() - 1


def test_steps_may_be_lists_and_ranges_and_must_be_whole(tmp_path):
    with rs.Writer(tmp_path) as writer:
        series = writer.scalar_series("x")
        series.record_many(lambda: [1, 2], range(10, 30, 10))
        series.record_many(np.ma.masked_invalid([3, np.nan]), steps=[30.0, 40])
        assert not series.record_many([], [])
        for steps, problem in [
            ([50.5], "whole"),
            ([np.nan], "fit"),
            ([2**70], "fit"),
            ([1, 2], "each"),
        ]:
            with pytest.raises(ValueError, match=problem):
                series.record_many([1], steps)
        with rs.record_if(False):
            assert not series.record_many(pytest.fail, [1, 2])
            assert not series.record_many(pytest.fail, step=1)
    assert curves(tmp_path) == {"x": [(10, 1), (20, 2), (30, 3)]}


def test_scalars_take_nested_mappings_and_arrays(tmp_path):
    with rs.Writer(tmp_path) as writer:
        writer.scalars({"a": 1, "b": {"c": 2, "d": {"e": np.float32(3)}}}, 0)
        writer.scalars(
            {"a": [4, 5, 6], "b": {"c": np.arange(3)}}, np.array([1, 2, 3]), mask=[1, 0, 1]
        )
        with pytest.raises(ValueError, match="b/c"):
            writer.scalars({"a": [1, 2], "b": {"c": [1]}}, [4, 5])
    assert curves(tmp_path) == {
        "a": [(0, 1), (1, 4), (3, 6)],
        "b/c": [(0, 2), (1, 0), (3, 2)],
        "b/d/e": [(0, 3)],
    }


def test_masked_values_never_become_numbers(tmp_path):
    rows = [np.ma.array([value, 300], mask=[0, 1]) for value in (1, 2)]
    with rs.Writer(tmp_path) as writer:
        writer.scalar("mean", np.ma.array([5.0], mask=[1]).mean(), 0)
        writer.scalar_series("rows").record_many(rows, [1, 2])
        writer.scalars({"each": [1, 2], "same": 0.5}, [1, 2])
        writer.scalar_series("deep").record_many([[rows[0]], [rows[1]]], 1)
        writer.scalar_series("by_mask").record_many([1, 300], 1, mask=rows[0] > 0)
        with pytest.raises(TypeError, match="masked"):
            VectorEpisodes(writer, 2, autoreset="same_step").step(rows[0], [1, 1], 0)
        with pytest.raises(TypeError, match="masked"):
            writer.scalar_series("rows").record_many([1, 2], rows[0])
    assert np.isnan(column(tmp_path, "mean")).tolist() == [True]
    assert column(tmp_path, "rows") == [1, 2]
    assert column(tmp_path, "deep") + column(tmp_path, "by_mask") == [1.5, 1]
    assert column(tmp_path, "same") == [0.5, 0.5]


def test_a_resume_abandons_the_raw_values_of_forked_children(tmp_path):
    source = """
        import multiprocessing, ringscribe as rs
        for first, value in [(0, 1), (2, 100)]:
            with rs.Writer("run", combine=True) as writer:
                writer.resume_from(first)
                record = writer.scalar_series("x").record_many
                rows = [[value, value]] * (4 - first), range(first, 4)
                fork = multiprocessing.get_context("fork")
                child = fork.Process(target=record, args=rows, kwargs={"wall_time": 1})
                child.start()
                child.join()
    """
    run_script(tmp_path, source)
    assert (
        sorted(column(tmp_path / "run", "x", raw=True, apply_restarts=True)) == [1] * 4 + [100] * 4
    )


def test_a_distribution_takes_numbers_and_arrays_and_can_be_pickled(tmp_path):
    with rs.SummaryWriter(tmp_path) as writer:
        latency = writer.distribution("x", interval=3600, quantiles=[0.5])
        for values in (1, 2.0, np.float32(3), [4, 5], np.ma.masked_equal([6, 0], 0)):
            assert latency.add(values)
        assert pickle.loads(pickle.dumps(latency)).add(
            np.broadcast_to(np.int8(7), (2**12, 2**12 + 1))
        )
        with pytest.raises(TypeError, match="real numbers"):
            latency.add("fast")
    assert column(tmp_path, "x/total/count") == [2**24 + 2**12 + 6]
    assert column(tmp_path, "x/total/min") == [1]


def test_forked_children_and_a_terminated_parent_lose_no_value(tmp_path):
    source = """
        import multiprocessing, os, signal, ringscribe as rs
        writer = rs.Writer("run", combine=True)
        latency = writer.distribution("x", interval=3600)
        latency.add(1)
        for _ in range(2):
            child = multiprocessing.get_context("fork").Process(target=latency.add, args=([2, 3],))
            child.start()
            child.join()
        os.kill(os.getpid(), signal.SIGTERM)
    """
    run_script(tmp_path, source, status=-signal.SIGTERM)
    options = {"runs": ".", "apply_restarts": True}
    assert column(tmp_path / "run", "x/total/count", **options) == [5]
    assert column(tmp_path / "run", "x/total/mean", **options) == [2.2]


@pytest.mark.parametrize("loader", LOADERS)
def test_tensorboard_shows_the_true_mean_and_no_raw_value(tmp_path, loader):
    with rs.Writer(tmp_path / "run") as writer:
        returns = writer.scalar_series("return")
        returns.record_many([10, 20], 5)
        returns.record_many([[300, 0], [1, 2]], [5, 6], mask=[[True, False], [True, True]])
        writer.distribution("latency", 3600, [0.5]).add([4, 4])
    with tensorboard(tmp_path, loader) as board:
        assert board.curve("latency/total/p50", 1) == [(0, 4)]
        assert board.curve("return", 2) == [(5, 110), (6, 1.5)]
        assert board.curve("return/count", 2) == [(5, 3), (6, 2)]
        names = ["", "/min", "/max", "/count"]
        assert set(board.get("scalars/tags")["run"]) == {
            *(tag + name for tag in ("return", "latency") for name in names),
            *("latency" + name for name in ("/rate", "/p50", "/total/mean")),
            *("latency/total" + name for name in (*names[1:], "/rate", "/p50")),
        }
