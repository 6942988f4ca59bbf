"""`ringscribe.summary` against the results of `tf.summary`. tests/frameworks runs both."""

import threading
from unittest.mock import Mock

import numpy as np
import pytest
from tensorboard.compat.proto.summary_pb2 import Summary, SummaryMetadata

from decoding import curves, event_files, events, only, pixels, samples, tensor, values
from ringscribe import summary


def raw(tag, number=1.0):
    return Summary(value=[Summary.Value(tag=tag, simple_value=number)]).SerializeToString()


@pytest.fixture
def writer(tmp_path):
    opened = summary.create_file_writer(tmp_path)
    with opened.as_default():
        yield opened
    opened.close()
    summary.set_step(None)


def test_without_a_default_writer_nothing_is_asked():
    condition, lazy = Mock(), Mock()
    with summary.record_if(condition):
        assert summary.write("x", lazy) is False
        assert summary.scalar("x", 1) is False
        assert summary.write_raw_pb(b"") is False
        assert summary.should_record_summaries() is False
    assert (condition.call_count, lazy.call_count) == (0, 0)
    with pytest.raises(ValueError, match="one number"):
        summary.scalar("x", [1, 2])
    summary.flush()


def test_a_call_says_whether_it_recorded(tmp_path, writer):
    assert summary.scalar("a", 1, step=1) is True
    with summary.create_noop_writer().as_default():
        assert summary.scalar("b", 1, step=1) is False
    summary.flush()
    assert curves(tmp_path) == {"a": [(1, 1)]}
    (file,) = event_files(tmp_path)
    assert file.name.endswith(".v2")


def test_a_condition_runs_once_a_call_and_guards_a_lazy_tensor(writer):
    threads, lazy = [], Mock(return_value=1.0)
    with summary.record_if(lambda: threads.append(threading.get_ident()) or len(threads) == 2):
        assert threads == []
        assert [summary.write("x", lazy, step=step) for step in range(3)] == [False, True, False]
    assert threads == [threading.get_ident()] * 3
    assert lazy.call_count == 1


def test_an_inner_condition_replaces_the_outer(writer):
    with summary.record_if(False):
        with summary.record_if(True):
            assert summary.should_record_summaries()
            assert summary.scalar("x", 1, step=1)
        assert not summary.should_record_summaries()
    assert summary.should_record_summaries()


def test_a_step_is_needed_only_to_record(writer):
    lazy = Mock()
    with pytest.raises(ValueError, match="no step"):
        summary.write("x", lazy)
    with summary.record_if(False):
        assert summary.write("x", lazy) is False
        assert summary.scalar("y", 1) is False
        with pytest.raises(ValueError, match="no step"):
            summary.write_raw_pb(raw("z"))
    assert lazy.call_count == 0


def test_default_steps_nest(tmp_path, writer):
    summary.set_step(1)
    with writer.as_default(step=2):
        summary.scalar("scoped", 0)
        summary.scalar("explicit", 0, step=3)
    summary.scalar("restored", 0)
    with writer.as_default():
        summary.scalar("inherited", 0)
        summary.experimental.set_step(4)
    summary.scalar("outlived", 0)
    counter = np.array(5)
    with writer.as_default(step=counter):
        counter += 1
        summary.scalar("variable", 0)
    steps = {tag: points[0][0] for tag, points in curves(tmp_path).items()}  # Leaving flushed.
    assert steps == dict(scoped=2, explicit=3, restored=1, inherited=1, outlived=4, variable=6)  # noqa: C408


def test_a_new_thread_inherits_nothing(writer):
    seen = []

    def look():
        seen.extend([summary.scalar("x", 1, step=1), summary.get_step()])
        writer.set_as_default(step=9)
        seen.append(summary.scalar("x", 1))

    with writer.as_default(step=1), summary.record_if(False):
        thread = threading.Thread(target=look)
        thread.start()
        thread.join()
    assert seen == [False, None, True]


def test_scalar_refuses_a_callable(writer):
    with pytest.raises(TypeError, match="function"):
        summary.scalar("x", lambda: 1.0, step=1)


def test_raw_summaries(tmp_path, writer):
    assert summary.write_raw_pb(b"", step=1) is True
    assert summary.write_raw_pb([raw("a"), raw("b")], step=2) is True
    assert summary.write_raw_pb(np.array([raw("c", 0), raw("d", 0)], object), step=3) is True
    with pytest.raises(ValueError, match="do not parse"):
        summary.write_raw_pb(b"\xff\xff", step=4)
    with summary.record_if(False):
        assert summary.write_raw_pb(b"\xff\xff", step=4) is False
    writer.flush()
    tags = {event.step: [value.tag for value in event.summary.value] for event in events(tmp_path)}
    assert tags == {1: [], 2: ["a", "b"], 3: ["c", "d"]}


def test_name_scopes_prefix_only_the_named_kinds(tmp_path, writer):
    with summary.name_scope("o"), summary.name_scope("i"):
        summary.scalar("x y", 1, step=1)
        summary.write("w", 1, step=1)
        summary.write_raw_pb(raw("r"), step=1)
    summary.scalar("after", 1, step=1)
    writer.flush()
    assert set(values(tmp_path)) == {"o/i/x y", "w", "r", "after"}


def test_a_closed_writer_refuses_all_but_flush_and_close(writer):
    writer.close()
    for use in (writer.as_default, writer.set_as_default, writer.init):
        with pytest.raises(RuntimeError, match="is closed"):
            use()
    with pytest.raises(RuntimeError, match="is closed"):
        summary.scalar("x", 1, step=1)
    writer.flush()
    writer.close()


def test_each_kind_is_written_with_its_description(tmp_path, writer):
    random = np.random.default_rng(1)
    numbers = random.normal(size=500)
    pictures = random.integers(0, 256, (4, 5, 6, 3), np.uint8)
    clips = random.uniform(-1, 1, (3, 50, 2))
    summary.set_step(1)
    assert summary.scalar("scalar", 1, description="scalar")
    assert summary.histogram("histogram", numbers, description="histogram")
    assert summary.image("image", pictures, description="image")
    assert summary.audio("audio", clips, 8000, max_outputs=2, description="audio")
    assert summary.text("text", [["a", "b\0"]], description="text")
    writer.flush()
    for tag, ((_, value),) in values(tmp_path).items():
        assert value.metadata.summary_description == tag
        assert value.metadata.plugin_data.plugin_name.startswith(tag)
    assert list(only(tmp_path, "histogram").histo.bucket) == list(np.histogram(numbers, 30)[0])
    width, height, *files = only(tmp_path, "image").tensor.string_val
    assert (width, height) == (b"6", b"5")
    np.testing.assert_array_equal([pixels(file) for file in files], pictures[:3])
    for (file, _), clip in zip(tensor(only(tmp_path, "audio")), clips[:2], strict=True):
        assert samples(file)[0] == 8000
        np.testing.assert_allclose(samples(file)[1], clip * 32767, atol=0.5)
    assert tensor(only(tmp_path, "text")).tolist() == [[b"a", b"b\0"]]


def test_write_keeps_a_tensor_and_its_metadata(tmp_path, writer):
    metadata = SummaryMetadata(summary_description="d", data_class=2)
    metadata.plugin_data.plugin_name, metadata.plugin_data.content = "mine", b"\xff"
    given = {"float32": [0.5], "int32": 7, "int64": [2**40], "float64": np.eye(2), "bool": True}
    for tag, data in given.items():
        summary.write(tag, data, step=1, metadata=metadata)
    writer.flush()
    for tag, data in given.items():
        value = only(tmp_path, tag)
        assert (tensor(value).dtype.name, value.metadata) == (tag, metadata)
        np.testing.assert_array_equal(tensor(value), data)
