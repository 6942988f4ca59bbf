"""Recording calls inside `torch.compile` give what they give outside."""

import numpy as np
import pytest
import torch

import ringscribe
from decoding import runs, values
from ringscribe import summary, training


def with_torchs_interface(directory):
    writer = ringscribe.SummaryWriter(directory)

    def record(y, step):
        writer.add_scalar("scalar", y.sum(), step)
        writer.add_scalar(tag="named", scalar_value=0.5, global_step=step)
        writer.add_scalars("group", {"a": y[0]}, step)
        writer.add_histogram("histogram", y, step)
        writer.add_image("image", y.reshape(1, 4, 4), step)
        writer.add_text("text", "hello", step)
        writer.add_pr_curve("curve", y > 0.6, y, step)
        writer.writer.scalar("own", y[1], step)
        writer.flush()

    return record, writer.close


def with_tensorflows_interface(directory):
    writer = summary.create_file_writer(directory)

    def record(y, step):
        with writer.as_default(), summary.name_scope("scope"), summary.record_if(step != 1):
            summary.scalar("scalar", y.sum(), step)
            summary.histogram("histogram", y * 2, step)
            summary.image("image", y.reshape(1, 4, 4, 1), step)

    return record, writer.close


def with_our_interface(directory):
    writer = ringscribe.Writer(directory)
    series, rows = writer.scalar_series("series"), writer.scalar_series("rows")
    histograms, worker = writer.histogram_series("histograms"), writer.worker("w", prefix="w")
    monitor = training.LossMonitor(writer, every_n_steps=1)

    def record(y, step):
        if writer.scalar("scalar", y.sum(), step):
            series.record(y[0], step)
        writer.scalars({"a": y[1], "b": 2}, step)
        rows.record_many(y, np.arange(16) + 16 * step)
        histograms.record(y, step)
        with ringscribe.record_if(ringscribe.every_n_steps(2)):
            worker.scalar("lazy", lambda: y.max(), step)
        monitor.step(y.mean())

    return record, writer.close


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "interface", [with_torchs_interface, with_tensorflows_interface, with_our_interface]
)
def test_compiled_code_records_the_same(tmp_path, interface):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    for name, wrap in (("eager", lambda f: f), ("compiled", torch.compile(backend=backend))):
        record, close = interface(tmp_path / name)

        @wrap
        def train(x, step, record=record):
            y = x.sigmoid()
            record(y, step)
            return y + 1

        for step in range(3):
            train(torch.linspace(-1, 1, 16) + step, step)
        close()
    assert graphs
    eager, compiled = tmp_path / "eager", tmp_path / "compiled"
    assert runs(compiled) == runs(eager)
    for run in runs(eager):
        assert values(compiled / run) == values(eager / run) != {}
