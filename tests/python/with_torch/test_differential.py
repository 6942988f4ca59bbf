"""Makes the same calls on torch's writer and ours, and compares the decoded events.

`decoded` leaves out only what docs/python-migration.md lists as a deliberate difference.
"""

import inspect
from collections import Counter

import numpy as np
import pytest
import torch
import torch.utils.tensorboard as theirs
from google.protobuf import text_format
from matplotlib.figure import Figure
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.plugins.mesh.plugin_data_pb2 import MeshPluginData
from tensorboard.plugins.projector.projector_config_pb2 import ProjectorConfig
from torch.utils.tensorboard import summary as their_summaries

import ringscribe
from decoding import buckets, events, frames, only, pixels, runs, samples, tensor, values

RANDOM = torch.Generator().manual_seed(0)
AT = {"global_step": 3, "walltime": 1234.5}


def uniform(*shape):
    return torch.rand(shape, generator=RANDOM)


def levels(*shape):
    return (uniform(*shape) * 256).to(torch.uint8)


def figure(height):
    drawn = Figure(figsize=(2, 1))
    drawn.subplots().plot([0, height])
    return drawn


def call(method, *arguments, **keywords):
    return pytest.param(method, arguments, keywords, id=method)


NORMAL = torch.randn(2000, generator=RANDOM)
LABELS, SCORES = uniform(200) > 0.5, uniform(200)
LAYOUT = {"A": {"x": ["Multiline", ["a", "b.*"]], "y": ["Margin", ["v", "l", "u"]]}, "B": {}}
MESH = {"colors": levels(2, 5, 3).int(), "faces": levels(2, 4, 3) % 5, "config_dict": {"a": 1}}
CALLS = [
    call("add_scalar", "a/b c", 0.1, **AT),
    call("add_scalar", "é", np.float32(0)),
    call("add_scalar", "x", torch.ones(1, 1, requires_grad=True) * 2, torch.tensor(7)),
    call("add_scalar", "x", torch.tensor(1.5, dtype=torch.bfloat16), 2.9, 5),
    call("add_scalar", "x", float("nan"), np.int64(2**62)),
    call("add_scalar", "x", 0.1, new_style=True, **AT),
    call("add_scalar", "x", 0.1, new_style=True, double_precision=True),
    call("add_scalar", "x", 0.1, double_precision=True),
    call("add_scalars", "a/b", {"c": 1, "d/e": torch.tensor(2.0)}, **AT),
    call("add_hparams", {"lr": 0.1, "n": 2, "on": True, "no": None}, {"m": 1}, run_name="t"),
    call("add_hparams", {"a": "x", "b": 1}, {"m": 1}, {"a": ["x", "y"], "b": [1, 2]}, "t", 4),
    call("add_hparams", {"t": torch.tensor([0.5], dtype=torch.float64)}, {}, run_name="t"),
    call("add_hparams", {"off": False, "n": np.float64(0.5), "é": ""}, {"a/b": 1, "c": 0}, {}, "t"),
    call("add_hparams", {"on": True, "n": 0}, {}, {"on": [True, False], "n": [0, 2**53]}, "t"),
    call("add_hparams", {}, {}, run_name="t"),
    *(
        call("add_tensor", "x", (uniform(2, 3) * 9).to(dtype).T, **AT)
        for dtype in (torch.float32, torch.float64, torch.int32, torch.int64, torch.bool)
    ),
    call("add_tensor", "x", torch.complex(uniform(3), uniform(3))),
    call("add_tensor", "x", torch.complex(uniform(2, 3), uniform(2, 3)).to(torch.complex128).T),
    call("add_tensor", "x", torch.tensor(1 + 2j)),
    call("add_histogram", "x", NORMAL, **AT),
    call("add_histogram", "x", NORMAL.reshape(40, 50).T[::2].requires_grad_()),
    call("add_histogram", "x", np.arange(-5, 50)),
    *(
        call("add_histogram", "x", NORMAL.numpy(), bins=bins, max_bins=most)
        for bins in ("tensorflow", "auto", "fd", "doane", "scott", "rice", "sqrt", "sturges", 25)
        for most in (None, 7)
    ),
    call("add_histogram", "x", NORMAL, bins=[-9, 0, 0.5, 9]),
    call("add_histogram_raw", "x", 0, 3, 4, 5.5, 9, [1, 2, 3, 4], [0, 3, 1, 0], **AT),
    call("add_image", "x", levels(3, 5, 4), **AT),
    call("add_image", "x", uniform(3, 5, 4) * 1.2 - 0.1),
    call("add_image", "x", uniform(1, 5, 3).double()),
    call("add_image", "x", (uniform(3, 4, 4) > 0.5).long()),
    call("add_image", "x", levels(2, 5, 6)),
    call("add_image", "x", levels(5, 3, 4).numpy(), dataformats="HWC"),
    call("add_image", "x", levels(5, 3, 3), dataformats="whc"),
    call("add_image", "x", uniform(5, 3) > 0.5, dataformats="WH"),
    call("add_images", "x", levels(11, 3, 4, 5), **AT),
    call("add_images", "x", uniform(3, 4, 5, 1), dataformats="NHWC"),
    call("add_image_with_boxes", "x", levels(11, 3, 4, 5), torch.zeros(0, 4), dataformats="NCHW"),
    call("add_image_with_boxes", "x", uniform(3, 4, 5, 1), torch.zeros(0, 4), dataformats="NHWC"),
    call("add_image_with_boxes", "x", uniform(5, 3) > 0.5, torch.zeros(0, 4), dataformats="WH"),
    call("add_figure", "x", figure(1), **AT),
    call("add_figure", "x", [figure(1), figure(2)], close=False),
    call("add_audio", "x", uniform(1, 300) * 2 - 1, **AT),
    call("add_audio", "x", (uniform(300) * 4 - 2).numpy(), sample_rate=8000),
    call("add_text", "x", "**é**\n", **AT),
    call("add_pr_curve", "x", LABELS, SCORES, **AT),
    call("add_pr_curve", "x", LABELS.int(), SCORES, num_thresholds=500, weights=2.0),
    call("add_pr_curve", "x", LABELS, SCORES, num_thresholds=11, weights=uniform(200).numpy()),
    call("add_pr_curve_raw", "x", *uniform(6, 5).numpy(), num_thresholds=5, **AT),
    call("add_custom_scalars", LAYOUT),
    call("add_custom_scalars_multilinechart", ["a", "b"]),
    call("add_custom_scalars_marginchart", ["v", "l", "u"], "category", "title"),
    call("add_mesh", "x", uniform(1, 5, 3)),
    call("add_mesh", "x", uniform(2, 5, 3), **MESH, **AT),
]


@pytest.fixture
def both(tmp_path):
    """Runs `use(writer)` on each writer, and gives torch's directory and ours."""

    def run(use, **options):
        for name, module in (("theirs", theirs), ("ours", ringscribe)):
            with module.SummaryWriter(tmp_path / name, **options) as writer:
                use(writer)
        assert runs(tmp_path / "ours") == runs(tmp_path / "theirs")
        return tmp_path / "theirs", tmp_path / "ours"

    return run


def decoded(value):
    """What a dashboard gets: things that must be equal, numbers, and how far those may be apart."""
    plugin, content = value.metadata.plugin_data.plugin_name, value.metadata.plugin_data.content
    form = value.WhichOneof("value")
    if form == "simple_value":
        return (form, plugin), value.simple_value, 0
    if form == "histo":
        h, filled = value.histo, buckets(value.histo)
        return (h.num, list(filled.values())), [h.min, h.max, h.sum, h.sum_squares, *filled], 1e-9
    if form == "image":
        return (
            (value.image.height, value.image.width),
            pixels(value.image.encoded_image_string, "RGBA"),
            1,
        )
    if form == "audio":
        a, (rate, clip) = value.audio, samples(value.audio.encoded_audio_string)
        return (a.sample_rate, a.num_channels, a.length_frames, a.content_type, rate), clip, 1
    if plugin == "hparams":
        return HParamsPluginData.FromString(content), 0, 0
    if plugin == "mesh":
        return MeshPluginData.FromString(content), tensor(value), 0
    array = tensor(value)
    if array.dtype == object:
        return (plugin, content, array.tolist()), 0, 0
    return (plugin, content, array.dtype), array, 1e-6 if plugin == "pr_curves" else 0


def assert_same_values(expected, got):
    for run in runs(expected):
        wanted, found = values(expected / run), values(got / run)
        # Ours has it only with domains, since it hides the columns of other trials.
        if "_hparams_/experiment" not in found:
            wanted.pop("_hparams_/experiment", None)
        assert found.keys() == wanted.keys()
        for tag in wanted:
            for (step, value), (our_step, ours) in zip(wanted[tag], found[tag], strict=True):
                facts, numbers, tolerance = decoded(value)
                our_facts, our_numbers, _ = decoded(ours)
                assert (our_step, our_facts) == (step, facts)
                assert np.shape(our_numbers) == np.shape(numbers)
                np.testing.assert_allclose(our_numbers, numbers, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("method", "arguments", "keywords"), CALLS)
def test_a_call_gives_the_events_that_torchs_gives(both, method, arguments, keywords):
    expected, got = both(lambda writer: getattr(writer, method)(*arguments, **keywords))
    assert any(values(expected / run) for run in runs(expected))
    assert_same_values(expected, got)
    for run in runs(expected):
        times = [[event.wall_time for event in events(root / run)] for root in (got, expected)]
        times[1] = times[1][-len(times[0]) :] if method == "add_hparams" else times[1]
        np.testing.assert_allclose(*times, rtol=0, atol=0 if "walltime" in keywords else 600)


def test_uint8_pixels_are_exactly_torchs(both):
    picture = levels(3, 16, 16)
    images = [only(root, "x").image for root in both(lambda w: w.add_image("x", picture))]
    np.testing.assert_array_equal(*(pixels(image.encoded_image_string) for image in images))


@pytest.mark.parametrize("name", ["SummaryWriter", "FileWriter"])
def test_every_method_has_torchs_parameters_and_defaults(name):
    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    for method, function in inspect.getmembers(getattr(theirs, name), inspect.isfunction):
        if method != "_encode":
            wanted = parameters(function)[1:]
            found = parameters(getattr(getattr(ringscribe, name), method))[1:]
            for (name_, kind, default), ours in zip(wanted, found[: len(wanted)], strict=True):
                # One that tensorboardX names differently has to be optional.
                optional = default is inspect.Parameter.empty and ours[2] is None
                assert ours == (name_, kind, None if optional else default)


def test_attributes_are_torchs(both):
    seen = []

    def look(writer):
        writer.add_scalars("a", {"b": 1})
        root = str(writer.log_dir)
        keys = [key.removeprefix(root) for key in writer.all_writers]
        places = [run.get_logdir().removeprefix(root) for run in writer.all_writers.values()]
        assert writer.get_logdir() is writer.log_dir
        assert writer._get_file_writer() is writer.file_writer is writer.all_writers[root]
        seen.append((keys, places, writer.default_bins, writer.max_queue, writer.flush_secs))

    both(look)
    assert seen[0] == seen[1]


def test_torchs_own_messages_pass_through_the_file_writer(both):
    def use(writer):
        for message in their_summaries.hparams({"lr": 0.1}, {"m": 1}):
            writer.file_writer.add_summary(message)
        writer.file_writer.add_summary(their_summaries.histogram("h", NORMAL, 10), 2)
        writer.file_writer.add_event(Event(step=4, summary=their_summaries.scalar("s", 1.0)))
        writer.add_scalar("s", 2.0, 5)

    assert_same_values(*both(use))


def test_a_graph_and_its_run_metadata_pass_through_the_file_writer(both):
    profile = GraphDef(node=[{"name": "a", "op": "Const"}]), RunMetadata(step_stats={})
    expected, got = both(lambda writer: writer.file_writer.add_graph(profile, 12.5))
    assert len(events(expected)) == 2
    assert events(got) == events(expected)


def test_a_new_style_scalar_is_listed_where_torch_lists_it(both):
    def use(writer):
        writer.add_scalar("single", 0.1, new_style=True, **AT)
        writer.add_scalar("double", 0.1, new_style=True, double_precision=True, **AT)

    def listed(root):
        tensors = [only(root, tag).tensor for tag in ("single", "double")]
        return [(one.dtype, [*one.float_val], [*one.double_val]) for one in tensors]

    expected, got = both(use)
    assert listed(got) == listed(expected)


def test_purge_step_marks_a_restart(both):
    def restarts(root):
        return {event.step for event in events(root) if event.session_log.status == 1}

    assert [*map(restarts, both(lambda writer: None, purge_step=7))] == [{7}, {7}]


def test_boxes_are_where_torch_draws_them(both):
    image, boxes = uniform(3, 40, 50) / 2, torch.tensor([[4, 6, 30, 20], [10, 25, 45, 36]])
    roots = both(lambda writer: writer.add_image_with_boxes("x", image, boxes))
    wanted, found = (pixels(only(root, "x").image.encoded_image_string) for root in roots)
    their_lines, our_lines = ((picture[..., 0] == 255) for picture in (wanted, found))
    for lines, others in ((their_lines, our_lines), (our_lines, their_lines)):
        near = sum(np.roll(others, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1))
        assert lines.any()
        assert near[lines].all()
    plain = ~(their_lines | our_lines)
    np.testing.assert_allclose(found[plain], wanted[plain], atol=1)


@pytest.mark.parametrize("count", [1, 3, 4, 9])
def test_a_video_has_the_frames_that_torch_would_encode(tmp_path, count):
    # torch's own call writes nothing without MoviePy 1, so this goes one step before it.
    clips = levels(count, 2, 3, 4, 5) // 64 * 85
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.add_video("x", clips)
    expected = their_summaries._prepare_video(clips.numpy()) * 255
    found = frames(only(tmp_path, "x").image.encoded_image_string)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_embeddings_have_torchs_files(both):
    vectors, thumbnails = uniform(5, 3), levels(5, 3, 4, 4) / 255

    def use(writer):
        writer.add_embedding(vectors, list("abcde"), thumbnails)
        rows = [[n, n * n] for n in range(5)]
        writer.add_embedding(vectors, rows, None, 12, "words", ["n", "square"])

    expected, got = both(use)
    configs = [
        text_format.Parse((root / "projector_config.pbtxt").read_text(), ProjectorConfig())
        for root in (expected, got)
    ]
    for wanted, found in zip(*(config.embeddings for config in configs), strict=True):
        found.ClearField("tensor_shape")
        assert found == wanted
        tables = [np.loadtxt(root / found.tensor_path, np.float32) for root in (expected, got)]
        np.testing.assert_array_equal(*tables)
        assert len({(root / found.metadata_path).read_text() for root in (expected, got)}) == 1
    sprites = [pixels((root / "00000/default/sprite.png").read_bytes()) for root in (expected, got)]
    np.testing.assert_allclose(*sprites, atol=1)


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        layers = torch.nn.Conv1d(2, 2, 1), torch.nn.BatchNorm1d(2), torch.nn.Dropout()
        self.body = torch.nn.Sequential(*layers)
        self.scale = torch.nn.Parameter(torch.ones(4))

    def forward(self, x, y):
        left, right = self.body(x).chunk(2, dim=1)
        return left * self.scale + right + y


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_graph_has_torchs_operations_in_torchs_scopes(both):
    def read(root):
        (graph,) = [
            GraphDef.FromString(event.graph_def) for event in events(root) if event.graph_def
        ]
        assert graph.versions.producer == 22
        return {node.name: node for node in graph.node}

    def outline(nodes):
        """Names end in the tracer's numbering, which differs from trace to trace."""
        return Counter(
            (name.rpartition("/")[0], node.op, len(node.input), str(node.attr["_output_shapes"]))
            for name, node in nodes.items()
            if node.op != "prim::GetAttr"
        )

    inputs = uniform(3, 2, 4), uniform(4)
    expected, got = map(read, both(lambda writer: writer.add_graph(Net(), inputs)))
    assert outline(got) == outline(expected)
    assert Counter(n.op for n in got.values()) == Counter(n.op for n in expected.values())
    assert {source for node in got.values() for source in node.input} <= set(got)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_tracing_leaves_the_model_as_it_was(tmp_path):
    model = Net()
    model.body[2].eval()
    modes = [module.training for module in model.modules()]
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.add_graph(model, (uniform(3, 2, 4), uniform(4)))
    assert [module.training for module in model.modules()] == modes
    assert model.body[1].num_batches_tracked == 0
