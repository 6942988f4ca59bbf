"""Beside TensorFlow, torch, ONNX, tensorboardX and pandas, and compared with them."""

import json

import numpy as np
import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef

import ringscribe
from decoding import buckets, curves, events, only, pixels, runs, samples, tensor, values
from scripts import run_script


@pytest.mark.parametrize(
    "order", ["ringscribe, torch, tensorflow", "tensorflow, torch, ringscribe"]
)
def test_it_imports_in_either_order(tmp_path, order):
    run_script(
        tmp_path,
        f"""
        import {order}
        with ringscribe.SummaryWriter("run") as writer:
            writer.add_scalar("torch", torch.ones(1), 1)
            writer.add_scalar("tf", tensorflow.constant(2, "bfloat16"), tensorflow.Variable(2))
            writer.add_histogram("h", tensorflow.ones((3, 3), "bfloat16"))
        with tensorflow.summary.create_file_writer("theirs").as_default():
            assert tensorflow.summary.write("x", 1, step=0)
        """,
    )
    assert curves(tmp_path / "run") == {"torch": [(1, 1)], "tf": [(2, 2)]}
    assert only(tmp_path / "run", "h").histo.sum == 9


# Runs against either module, and prints what each call gave.
SCENARIO = """
import contextlib, json, sys, threading, numpy, tensorflow as tf, ringscribe
library = ringscribe if sys.argv[1] == "ours" else tf
summary, name_scope = library.summary, library.name_scope
results, asked = [], []

def note(call, *arguments, **keywords):
    try:
        results.append(bool(call(*arguments, **keywords)))
    except Exception:
        results.append("raised")
    results.append(len(asked))

def ask():
    asked.append(1)
    return True

def raw(tag):
    message = tf.compat.v1.Summary
    return message(value=[message.Value(tag=tag, simple_value=1)]).SerializeToString()

write_raw_pb = summary.experimental.write_raw_pb
with summary.record_if(ask):
    note(summary.write, "no_writer", ask)
    note(summary.scalar, "no_writer", [1, 2])
    note(summary.should_record_summaries)
with summary.create_noop_writer().as_default():
    note(summary.scalar, "noop", 1, step=1)

writer = summary.create_file_writer(sys.argv[1])
with writer.as_default():
    note(summary.write, "no_step", ask)
    note(summary.scalar, "callable", ask, step=1)
    with summary.record_if(False):
        note(summary.write, "off", ask)
        note(summary.scalar, "off", 1)
        note(write_raw_pb, raw("off"))
        note(write_raw_pb, b"\\xff", step=1)
        with summary.record_if(ask):
            note(summary.write, "lazy", ask, step=1)
            note(summary.should_record_summaries)
    note(write_raw_pb, b"", step=1)
    note(write_raw_pb, b"\\xff", step=1)
    note(write_raw_pb, tf.constant([raw("a"), raw("b")]), step=2)
    counter = tf.Variable(3, dtype=tf.int64)
    with writer.as_default(step=counter), name_scope("outer"):
        counter.assign_add(1)
        note(summary.scalar, "x y", tf.constant(0.5), description="about")
        note(summary.write, "unscoped", [[1, 2]], step=5)
        thread = threading.Thread(target=note, args=(summary.scalar, "thread", 1))
        thread.start()
        thread.join()
    note(summary.scalar, "no_step", 1)
    summary.experimental.set_step(6)
    random = numpy.random.default_rng(0)
    note(summary.histogram, "histogram", random.normal(size=1000), buckets=12)
    note(summary.image, "image", tf.constant(random.random((4, 5, 6, 3))), max_outputs=2)
    note(summary.audio, "audio", random.uniform(-1, 1, (4, 50, 2)).astype("float32"), 8000)
    note(summary.text, "text", tf.constant([["a", "b"]]))
    writer.close()
    note(summary.scalar, "closed", 1)
for method in (writer.set_as_default, writer.init, writer.flush, writer.close):
    note(method)
print(json.dumps(results))
"""


def test_summary_gives_tensorflows_results(tmp_path):
    results = [json.loads(run_script(tmp_path, SCENARIO, who).stdout) for who in ("theirs", "ours")]
    assert results[1] == results[0]
    theirs, ours = values(tmp_path / "theirs"), values(tmp_path / "ours")
    assert ours.keys() == theirs.keys()
    pairs = {}
    for tag in theirs:
        ((step, wanted),), ((our_step, found),) = theirs[tag], ours[tag]
        assert our_step == step
        assert (
            found.metadata.plugin_data.plugin_name == wanted.metadata.plugin_data.plugin_name
            or (
                tag == "histogram"  # Its form needs no metadata.
            )
        )
        assert found.metadata.summary_description == wanted.metadata.summary_description
        pairs[tag] = wanted, found
    for tag in ("lazy", "unscoped", "text"):
        np.testing.assert_array_equal(*map(tensor, pairs[tag]), strict=True)
    assert pairs["outer/x y"][1].simple_value == tensor(pairs["outer/x y"][0])
    rows, filled = tensor(pairs["histogram"][0]), buckets(pairs["histogram"][1].histo)
    np.testing.assert_allclose(list(filled.items()), rows[rows[:, 2] > 0, 1:])
    wanted, found = map(tensor, pairs["image"])
    assert list(found[:2]) == list(wanted[:2])
    np.testing.assert_allclose([*map(pixels, found[2:])], [*map(pixels, wanted[2:])], atol=1)
    clips = [[samples(file)[1] for file, _ in tensor(value)] for value in pairs["audio"]]
    np.testing.assert_allclose(*clips, atol=1)


def test_an_onnx_graph_has_torchs_nodes(tmp_path):
    import onnx.parser
    import torch.utils.tensorboard

    text = """<ir_version: 8, opset_import: ["": 17]>
        net (float[2, 3] x) => (float[2, 3] y) <float[3] bias = {1, 2, 3}> {
            shifted = Add(x, bias)
            y = LeakyRelu<alpha = 0.5>(shifted)
        }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
    graphs = []
    for module in (torch.utils.tensorboard, ringscribe):
        with module.SummaryWriter(tmp_path / module.__name__) as writer:
            writer.add_onnx_graph(tmp_path / "net.onnx")
        (event,) = events(writer.log_dir)
        graphs.append({node.name: node for node in GraphDef.FromString(event.graph_def).node})
    theirs, ours = graphs
    assert ours.keys() == theirs.keys() | {"bias"}
    assert ours["x"] == theirs["x"]
    for name in ("shifted", "y"):
        assert (ours[name].op, ours[name].input) == (theirs[name].op, theirs[name].input)
    assert ours["y"].attr["parameters"].s == b"alpha = 0.5"


def test_tensorboardx_calls_give_its_layout_and_its_messages_pass(tmp_path):
    import tensorboardX

    for module in (tensorboardX, ringscribe):
        with module.SummaryWriter(logdir=str(tmp_path / module.__name__)) as writer:
            writer.add_scalar("x", 1, 1, display_name="X", summary_description="about")
            writer.add_hparams({"lr": 0.1}, {"m": 1}, name="trial")
            writer.file_writer.add_summary(tensorboardX.summary.scalar("raw", 2), 2)
    theirs, ours = tmp_path / "tensorboardX", tmp_path / "ringscribe"
    assert runs(ours) == runs(theirs)
    for run in runs(ours):
        assert curves(ours / run) == curves(theirs / run)
        # A trial's experiment record would hide the columns of the other trials.
        assert set(values(ours / run)) == set(values(theirs / run)) - {"_hparams_/experiment"}


def test_torchs_logs_become_a_data_frame(tmp_path):
    import pandas
    import torch.utils.tensorboard

    for seed in range(2):
        with torch.utils.tensorboard.SummaryWriter(tmp_path / f"seed-{seed}") as writer:
            for step in range(3):
                writer.add_scalar("loss", seed + step, step, new_style=bool(seed))
    frame = pandas.DataFrame(ringscribe.read_scalars(tmp_path))
    assert frame.groupby("step")["value"].mean().to_dict() == {0: 0.5, 1: 1.5, 2: 2.5}
    assert sorted(set(frame["run"])) == ["seed-0", "seed-1"]
