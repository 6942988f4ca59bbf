"""Each dashboard's data, fetched from a real TensorBoard under both loaders and decoded."""

import html
import io
import json
import math
import re
import wave as wav

import numpy as np
import pytest
from harness import LOADERS, eventually, tensorboard, wave, write_scenario
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto import graph_pb2, summary_pb2
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.util.tensor_util import make_ndarray

FORMATS = ["png", "jpeg", "gif", "bmp"]
PHOTO = np.stack(np.meshgrid(np.arange(64) * 4, np.arange(64) * 4, [90]), -1)[:, :, 0].astype("u1")
LAYERS = [{"class_name": "Dense", "config": {"name": "dense", "dtype": "float32"}}]


def speckle(*shape):
    """The values of `speckle` in dashboards.cpp."""
    return (np.arange(math.prod(shape)) * 37 % 251).astype("u1").reshape(shape)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    inputs = tmp_path_factory.mktemp("logs") / "inputs"
    inputs.mkdir()
    for name in FORMATS:
        Image.fromarray(speckle(5, 7, 3)).save(inputs / name, name)
    (inputs / "photo").write_bytes(PHOTO.tobytes())
    nodes = [{"name": "x", "op": "Input"}, {"name": "y", "op": "Relu", "input": ["x"]}]
    (inputs / "graph").write_bytes(graph_pb2.GraphDef(node=nodes).SerializeToString())
    model = {"class_name": "Sequential", "config": {"name": "net", "layers": LAYERS}}
    (inputs / "keras").write_text(json.dumps(model))
    summary = summary_pb2.Summary(value=[{"tag": "raw/scalar", "simple_value": 2}])
    summary.MergeFrom(text_pb("raw/text", "hello"))
    (inputs / "summary").write_bytes(summary.SerializeToString())
    write_scenario("dashboards", inputs.parent / "run")
    return inputs.parent / "run"


@pytest.fixture(scope="module", params=LOADERS)
def board(request, run):
    with tensorboard(run.parent, request.param) as server:
        server.series("histograms/histograms", "layer1-w/grad", 1)  # The run's last event.
        yield server


@pytest.fixture(scope="module")
def events(run):
    return EventAccumulator(str(run)).Reload()


def image_file(board, tag, sample=0):
    (entry,) = board.series("images/images", tag, 1, sample=sample)
    return board.fetch(f"images/individualImage?{entry['query']}")


def pixels(board, tag, sample=0):
    file, content_type = image_file(board, tag, sample)
    assert content_type == "image/png"
    return np.asarray(Image.open(io.BytesIO(file)))


def animation(board, tag):
    file, content_type = image_file(board, tag)
    assert content_type == "image/gif"
    gif = Image.open(io.BytesIO(file))
    return gif, np.stack([frame.convert("RGB") for frame in ImageSequence.Iterator(gif)])


def test_histograms_of_other_types_and_edges(board):
    def buckets(tag):
        return board.series("histograms/histograms", tag, 1)[0][2]

    assert buckets("float16") == [[1, 2, 1], [2, 3, 2]]
    counts, edges = np.histogram(speckle(500), [0, 10, 100, 250])
    assert_array_equal(buckets("edges"), np.column_stack([edges[:-1], edges[1:], counts]))
    assert buckets("counts") == [[1, 2, 5], [2, 4, 0], [4, 8, 7]]


def test_image_layouts(board):
    assert_array_equal(pixels(board, "hw"), speckle(5, 7))
    assert_array_equal(pixels(board, "hwc"), speckle(5, 7, 3))
    assert_array_equal(pixels(board, "chw"), speckle(4, 5, 7).transpose(1, 2, 0))
    assert_array_equal(pixels(board, "told"), speckle(3, 5, 4).transpose(1, 2, 0))


def test_float_images_are_clipped_or_normalized(board):
    clipped = wave(105, 0.5).clip(0, 1).reshape(5, 7, 3)
    assert_allclose(pixels(board, "float"), clipped * 255, atol=0.5001)
    values = wave(35).reshape(5, 7)
    stretched = (values - values.min()) / np.ptp(values)
    assert_allclose(pixels(board, "normalized"), stretched * 255, atol=0.5001)


def test_a_batch_is_a_grid_or_separate_images(board):
    tiles = speckle(3, 3, 5, 7).transpose(0, 2, 3, 1)
    grid = np.zeros((11, 15, 3))
    grid[:5, :7], grid[:5, 8:], grid[6:, :7] = tiles
    assert_array_equal(pixels(board, "grid"), grid)
    assert_array_equal([pixels(board, "batch", i) for i in range(3)], speckle(3, 5, 7, 3))


def test_an_empty_image_does_not_hide_later_ones(board):
    assert_array_equal(pixels(board, "late"), speckle(5, 7, 3))


@pytest.mark.parametrize("name", FORMATS)
def test_encoded_images_come_back_as_they_were(board, run, events, name):
    given = (run.parent / "inputs" / name).read_bytes()
    assert image_file(board, f"figure/{name}") == (given, f"image/{name}")
    (image,) = events.Images(f"figure/{name}")
    assert (image.height, image.width) == (5, 7)


def test_video(board):
    gif, frames = animation(board, "video")
    assert_array_equal(frames, speckle(4, 3, 5, 7).transpose(0, 2, 3, 1))
    assert (gif.info["duration"], gif.info["loop"]) == (40, 0)
    side_by_side = np.concatenate(speckle(2, 4, 5, 7), axis=2)
    assert_array_equal(animation(board, "videos")[1][..., 0], side_by_side)


def test_a_frame_of_many_colors_is_close(board):
    error = np.abs(animation(board, "colorful")[1][0].astype(int) - PHOTO)
    assert error.mean() < 4
    assert error.max() < 16


def test_audio(board):
    def clip(tag):
        (entry,) = board.series("audio/audio", tag, 1)
        assert entry["contentType"] == "audio/wav"
        with wav.open(
            io.BytesIO(board.fetch(f"audio/individualAudio?{entry['query']}")[0])
        ) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
            return file.getframerate(), samples.reshape(-1, file.getnchannels())

    expected = wave(100, 0.5).clip(-1, 1) * 32767
    rate, mono = clip("mono")
    assert rate == 8000
    assert_allclose(mono, expected[:, None], atol=0.5)
    assert_allclose(clip("stereo")[1], expected.reshape(2, 50).T, atol=0.5)
    assert clip("pcm")[1].tolist() == [[1, -2], [32767, -32768], [5, 6]]
    assert clip("silence")[1].size == 0


def test_tensors_and_raw_summaries(board, events):
    assert board.curve("tensor/scalar", 1) == [(3, 0.5)]
    assert "<em>why</em>" in board.get("scalars/tags")["run"]["tensor/scalar"]["description"]
    table = board.series("text/text", "tensor/table", 1)[0]["text"]
    assert re.findall("<td><p>(.*?)</p>", table) == ["a", "b", "c", "d\ufffd"]
    assert_array_equal(make_ndarray(events.Tensors("tensor/own")[0].tensor_proto), speckle(2, 3))
    assert events.SummaryMetadata("tensor/own").plugin_data.content == b"v1"
    assert board.curve("raw/scalar", 1) == [(7, 2)]
    assert board.series("text/text", "raw/text", 1)[0]["text"] == "<p>hello</p>"


def test_exact_doubles_lie_beside_the_plotted_floats(board, events):
    assert board.curve("loss", 2) == [(0, float(np.float32(0.1))), (1, float(np.float32(1 / 3)))]
    exact = [make_ndarray(point.tensor_proto) for point in events.Tensors("__exact__/loss")]
    assert exact == [0.1, 1 / 3]
    assert not [tag for tag in board.get("scalars/tags")["run"] if "exact" in tag]


def test_pr_curve(board):
    (curve,) = board.get("pr_curves/pr_curves", run="run", tag="pr")["run"]
    positive, weights = np.arange(3000) % 3 == 0, speckle(3000).astype(float)
    called = wave(3000, 0.2).clip(0, 1) * 10 >= np.arange(len(curve["thresholds"]))[:, None]
    hits = (called & positive) @ weights
    assert len(hits) == 8
    assert_allclose(curve["true_positives"], hits)
    assert_allclose(curve["false_positives"], (called & ~positive) @ weights)
    assert_allclose(curve["true_negatives"], (~called & ~positive) @ weights)
    assert_allclose(curve["false_negatives"], (~called & positive) @ weights)
    assert_allclose(curve["precision"], hits / (called @ weights), rtol=1e-6)
    assert_allclose(curve["recall"], hits / (positive @ weights), rtol=1e-6)


def test_mesh(board):
    def part(name, dtype):
        query = {"run": "run", "tag": "mesh", "sample": 0, "step": 0, "content_type": name}
        return np.frombuffer(board.fetch("mesh/data", **query)[0], dtype)

    assert [entry["components"] for entry in board.series("mesh/meshes", "mesh", 3)] == [14] * 3
    assert_array_equal(part("VERTEX", "f4"), wave(12))
    assert_array_equal(part("FACE", "i4"), [0, 1, 2, 1, 2, 3])
    assert_array_equal(part("COLOR", "u1"), speckle(12))


def test_custom_scalars(board):
    (category,) = board.get("custom_scalars/layout")["category"]
    band = {"value": "m", "lower": "lo", "upper": "hi"}
    assert category["chart"] == [
        {"title": "Losses", "multiline": {"tag": ["loss"]}},
        {"title": "Band", "margin": {"series": [band]}},
    ]
    curves = board.get("custom_scalars/scalars", run="run", tag="^loss$")["tag_to_events"]
    assert len(curves["loss"]) == 2


def test_graphs(board):
    assert b'op: "Relu"' in board.fetch("graphs/graph", run="run")[0]
    assert board.get("graphs/info")["run"]["tags"]["keras"]["conceptual_graph"]
    assert b"net/dense" in board.fetch("graphs/graph", run="run", tag="keras", conceptual="true")[0]


def test_hparams_are_linked_to_the_runs_own_curves(board, run):
    request = {"experimentName": "", "allowedStatuses": ["STATUS_UNKNOWN"], "sliceSize": 9}
    (group,) = board.get("hparams/session_groups", request)["sessionGroups"]
    expected = {"lr": 0.01, "layers": 3, "name": "损失", "bn": False}
    assert group["hparams"] == {**expected, "clip": "inf", "seed": str(2**64 - 1)}
    assert [session["name"] for session in group["sessions"]] == ["run"]
    metrics = {metric["name"]["tag"]: metric["value"] for metric in group["metricValues"]}
    assert metrics["loss"] == pytest.approx(1 / 3)
    assert {file.parent for file in run.rglob("*tfevents*")} == {run}


def test_projector(board):
    def fetch(route, name):
        return board.fetch(f"projector/{route}", run="run", name=name)[0]

    assert eventually(lambda: board.get("projector/runs")) == ["run"]
    old, new = board.get("projector/info", run="run")["embeddings"]
    assert (old["tensorName"], new["tensorName"]) == ("old:00012", '../a "b":00000')
    assert_array_equal(np.frombuffer(fetch("tensor", "old:00012"), "f4"), [0, 0, 2, 2])
    assert fetch("metadata", "old:00012") == b"x\ny\n"
    name = new["tensorName"]
    assert_array_equal(np.frombuffer(fetch("tensor", name), "f4"), wave(10))
    rows = ["word\tn", "a b\t1", "c d\t2", "(empty)\t3", "é\t4", "e\t5"]
    assert fetch("metadata", name).decode().splitlines() == rows
    sprite = np.asarray(Image.open(io.BytesIO(fetch("sprite_image", name))))
    assert (sprite.shape, new["sprite"]["singleImageDim"]) == ((18, 18, 3), [6, 6])
    assert_array_equal(sprite[6:8, 6:12], speckle(5, 2, 6, 3)[4])


def test_an_artifact_is_listed_as_plain_text(board, run):
    table = board.series("text/text", "artifacts/model <b>|*1*", 1)[0]["text"]
    cells = re.findall("<td>([^<]*)</td>", table)
    name, version, kind, aliases, files, size, path = map(html.unescape, cells)
    assert (name, version, kind, aliases, files) == ("model <b>|*1*", "v0", "model", "best", "1")
    assert (run / path).read_bytes() == (run.parent / "inputs/graph").read_bytes()
    assert int(size) == (run / path).stat().st_size


def test_a_configuration_stays_text(board):
    shown = board.series("text/text", "model-config", 1)[0]["text"]
    inside = re.fullmatch("<pre>([^<]*)</pre>", shown).group(1)
    assert html.unescape(inside) == "# a: **1**\n\n    <script>&amp;</pre>\n- b_c_d"


def test_model_statistics_are_numpys(board):
    values = wave(50)
    expected = [values.max(), values.min(), values.mean(), values.std(ddof=1)]
    found = [board.curve(f"layer1-w/{name}", 1)[0][1] for name in ["max", "min", "mean", "std"]]
    assert_allclose(found, expected, rtol=1e-6)
    for name, scale in [("param", 1), ("grad", 2)]:
        rows = np.array(board.series("histograms/histograms", f"layer1-w/{name}", 1)[0][2])
        assert (rows[:, 2].sum(), rows[-1, 1]) == (50, scale * values.max())
