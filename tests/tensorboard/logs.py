"""Writes logs with TensorBoard's own code, and reads them with the program."""

import contextlib
import json
import os
import pty
import subprocess

from harness import PROGRAM, ringscribe
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter


def scalar(tag, step, value, wall_time=1000):
    return Event(
        wall_time=wall_time, step=step, summary={"value": [{"tag": tag, "simple_value": value}]}
    )


def filler():
    """Events of no scalar, which make a small run worth compacting."""
    shape = {"dim": [{"size": 4000}]}
    tensor = {"dtype": "DT_UINT8", "tensor_shape": shape, "tensor_content": bytes(4000)}
    value = {"tag": "filler", "tensor": tensor}
    return [Event(wall_time=1000, step=step, summary={"value": [value]}) for step in range(100)]


def write_foreign(directory, events, name="events.out.tfevents.1600000000.elsewhere"):
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / name).open("wb") as file:
        for event in [Event(wall_time=999, file_version="brain.Event:2"), *events]:
            RecordWriter(file).write(event.SerializeToString())
    return directory / name


def rows(*arguments):
    return [
        json.loads(line)
        for line in ringscribe("export", "--format=jsonl", *arguments).stdout.splitlines()
    ]


def curve(*arguments):
    return [(row["step"], row["value"]) for row in rows(*arguments)]


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    output = b""
    with subprocess.Popen([PROGRAM, *arguments], stdout=theirs, stderr=theirs):
        os.close(theirs)
        with contextlib.suppress(OSError):  # A terminal with no writer left gives an error.
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return output.decode()
