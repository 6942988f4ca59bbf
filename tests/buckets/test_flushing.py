"""Flushes and late requests, with a relay before the S3 server."""

import time

import pytest
from harness import eventually
from relay import Relay

from ringscribe import SummaryWriter, Writer, read_scalars

URL = "s3://logs/run"


@pytest.fixture
def relay(server):
    with Relay(server) as relay:
        yield relay


@pytest.fixture
def through(relay):
    return {"storage_options": {"endpoint_url": relay.endpoint}, "upload_interval": 3600}


def stored(tag="x"):
    columns = read_scalars(URL)
    return columns["step"][columns["tag"] == tag].tolist()


def test_a_flush_brings_the_run_its_sub_runs_and_its_files(server, relay, through, tmp_path):
    (tmp_path / "weights").write_text("weights")
    with SummaryWriter(URL, **through) as writer:
        writer.writer.sync()
        relay.delay = 0.1
        writer.add_scalar("x", 0, 0)
        writer.add_scalars("many", {str(key): key for key in range(12)}, 0)
        writer.add_hparams({"rate": 1}, {"score": 2})
        writer.writer.artifact("model", tmp_path / "weights")
        writer.flush()
        relay.answers.clear()
        assert (stored(), stored("many"), stored("score")) == ([0], [0] * 12, [0])
        assert server.read("run/artifacts/model/v0/weights") == b"weights"
        relay.delay = 0
        relay.answers.set()


def test_a_loop_of_flushes_sends_once_a_second_and_its_end_arrives(relay, through):
    with SummaryWriter(URL, **through) as writer:
        began, step = time.monotonic(), 0
        while (seconds := time.monotonic() - began) < 3 or step < 100:
            writer.add_scalar("x", step, step)
            writer.add_scalars("pair", {"a": 1, "b": 2}, step)
            writer.flush()
            step += 1
        assert sum("tfevents" in one for one in relay.puts) <= 3 * (seconds + 3)
        eventually(lambda: (len(stored()), len(stored("pair"))) == (step, 2 * step))


def test_a_bucket_that_hangs_holds_up_one_flush_for_all_sub_runs(relay, through):
    errors, waits = [], []
    with SummaryWriter(URL, on_error=errors.append, **through) as writer:
        writer.writer.sync()
        relay.answers.clear()
        for step in range(3):
            writer.add_scalars("many", {f"{step}-{key}": key for key in range(10)}, step)
            began = time.monotonic()
            writer.flush()
            waits.append(time.monotonic() - began)
            time.sleep(1.1)  # So that the next is no flush of a loop.
        assert waits[0] < 8
        assert max(waits[1:]) < 3
        assert "has not answered" in str(errors[0])
        relay.answers.set()
        eventually(lambda: len(stored("many")) == 30)


@pytest.mark.parametrize("held", ["the first put", "a later put"])
def test_a_request_that_lands_after_the_close_shortens_nothing(relay, through, held):
    relay.holds = "tfevents" if held == "the first put" else None
    with Writer(URL, **through) as writer:
        writer.sync()
        relay.holds = "tfevents" if held == "a later put" else None
        for step in range(3):
            writer.scalar("x", step, step)
            writer.sync()
    (request,) = relay.held
    relay.deliver(*request)
    assert stored() == [0, 1, 2]


def test_a_service_that_refuses_conditions_gets_everything(relay, through):
    relay.takes_conditions = False
    with Writer(URL, **through) as writer:
        for step in range(3):
            writer.scalar("x", step, step)
            writer.sync()
    assert stored() == [0, 1, 2]
