import copy
import multiprocessing
import pickle

import numpy as np
import pytest
from harness import LOADERS, tensorboard

import ringscribe as rs
from decoding import curves, events
from ringscribe.training import LayerStats


def values_of(run):
    table = rs.read_scalars(run, runs=".")
    found = {}
    for tag, value in zip(table["tag"], table["value"], strict=True):
        found.setdefault(tag, []).append(value)
    return found


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", "i1", "u8", "?", "g", "O"])
@pytest.mark.parametrize("width", [3, 40_000])
def test_a_row_takes_any_dtype_and_layout(tmp_path, dtype, width):
    given = (np.arange(2 * width) % 100).astype(dtype)
    forms = [given[:width], given[::-2], given[1 : width + 1].tolist(), lambda: given[width:]]
    with rs.Writer(tmp_path) as writer:
        row = writer.row(f"t{index}" for index in range(width))
        for step, form in enumerate(forms):
            assert row.record(form, step)
    found = [[one.simple_value for one in event.summary.value] for event in events(tmp_path)]
    expected = [np.asarray(one() if callable(one) else one, float).tolist() for one in forms]
    assert [one for one in found if one] == expected


def test_masked_values_get_no_point(tmp_path):
    with rs.SummaryWriter(tmp_path) as writer:
        row = writer.row(["a", "b"])
        row.record(np.ma.masked_invalid([1, np.nan]), 0)
        row.record([3, 4], 1, mask=[False, True])
        assert not row.record([5, 6], 2, mask=[0, 0])
        writer.close()
        row.record((7, 8), 3)
    assert values_of(tmp_path) == {"a": [1, 7], "b": [4, 8]}


def test_mistakes_are_named(tmp_path):
    with rs.Writer(tmp_path) as writer:
        row = writer.row(["a", "b"])
        for values in ([1, 2, 3], np.zeros(1), 5.0):
            with pytest.raises(ValueError, match="2 tags"):
                row.record(values, 0)
        for values in (["x", "y"], {"a": 1, "b": 2}, [1, None]):
            with pytest.raises(TypeError, match="real numbers"):
                row.record(values, 0)
        for tags in ("ab", {"a", "b"}):
            with pytest.raises(TypeError, match="list of tags"):
                writer.row(tags)
    assert not curves(tmp_path)


def record_in_child(row, number):
    for step in range(3):
        row.record([number, step], step)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_reduce_a_row_together(tmp_path, method):
    with rs.Writer(tmp_path) as writer:
        row = writer.row(["number", "step"], reduce="sum")
        context = multiprocessing.get_context(method)
        children = [context.Process(target=record_in_child, args=(row, n)) for n in (1, 2)]
        record_in_child(row, 4)
        for child in children:
            child.start()
        for child in children:
            child.join()
    found = values_of(tmp_path)
    assert (found["number"], found["step"]) == ([7, 7, 7], [0, 3, 6])


@pytest.mark.parametrize("loader", LOADERS)
def test_tensorboard_shows_each_tag_of_a_row(tmp_path, loader):
    values = np.random.default_rng(0).random((20, 50), np.float32)
    with rs.Writer(tmp_path / "run") as writer:
        row = writer.row([f"t{index}" for index in range(50)])
        for step, one in enumerate(values):
            row.record(one, step)
    with tensorboard(tmp_path, loader) as board:
        for index in (0, 49):
            assert board.curve(f"t{index}", 20) == list(enumerate(values[:, index].tolist()))


@pytest.mark.parametrize("kind", [rs.Writer, rs.SummaryWriter])
def test_the_pickle_of_a_series_does_not_grow_with_the_other_series(tmp_path, kind):
    with kind(tmp_path) as writer:
        series = writer.scalar_series("x", reduce="sum")
        sizes = [len(pickle.dumps(one)) for one in (series, writer)]
        writer.row([f"t{index}" for index in range(1000)], reduce="max")
        assert len(pickle.dumps(series)) == sizes[0]
        assert len(pickle.dumps(writer)) > sizes[1] + 5000


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_series_and_its_writer_share_one_copy(tmp_path, duplicate):
    with rs.Writer(tmp_path) as writer:
        writer.series_of_mine = writer.scalar_series("x")
        series, twin = duplicate([writer.series_of_mine, writer])
        assert twin.series_of_mine is series
        twin.set_step(7)
        series.record(1)
    assert rs.read_scalars(tmp_path)["step"].tolist() == [7]


def test_a_call_that_is_kept_off_does_not_look_at_its_names(tmp_path):
    class Untouchable(dict):
        def items(self):
            raise AssertionError("it was read")

    with rs.Writer(tmp_path, record_if=False) as writer:
        assert not writer.scalars(Untouchable(), 0)


def test_the_greatest_gradient_of_narrow_integers_does_not_wrap(tmp_path):
    parameters = {"w": (np.ones(2), np.array([-128, 5], np.int8))}
    with rs.Writer(tmp_path) as writer:
        LayerStats(writer, parameters).record(0, parameters)
    assert rs.read_scalars(tmp_path, tags="grad_max/w")["value"].tolist() == [128]


def test_layer_stats_of_nested_arrays(tmp_path):
    model = {"dense": {"w": np.full((2, 2), 3, np.float16), "b": np.zeros(0)}, "more": [np.ones(9)]}
    gradients = {"dense": {"w": np.array([[0, -4e4], [3e4, 0]], np.float16)}, "more": [None]}
    with rs.Writer(tmp_path) as writer:
        stats = LayerStats(writer, model)
        stats.record(0, gradients=gradients)
        model["more"][0] = (np.full(4, 2), np.array([np.nan, 0, 0, 0]))
        stats.record(1)
        with pytest.raises(ValueError, match="'dense/b'"):
            stats.record(2, {"dense": {"w": model["dense"]["w"]}, "more": model["more"]})
        with pytest.raises(ValueError, match="its gradient has"):
            stats.record(2, model, {"dense": {"w": np.ones(3)}})
    np.testing.assert_equal(
        values_of(tmp_path),
        {
            "weight_norm/dense/w": [6, 6],
            "weight_norm/dense/b": [0, 0],
            "weight_norm/more/0": [3, 4],
            "grad_norm/dense/w": [5e4],
            "grad_max/dense/w": [4e4],
            "grad_norm/more/0": [np.nan],
            "grad_max/more/0": [np.nan],
            "grad_norm": [5e4, np.nan],
        },
    )
