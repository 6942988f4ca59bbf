"""Reads event files with TensorBoard's own messages, and none of ringscribe's code."""

import io
import struct
import wave
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence
from tensorboard.compat.proto.event_pb2 import Event


def event_files(run):
    return sorted(Path(run).glob("*tfevents*"))


def runs(root):
    """The names of the directories under `root` that have events."""
    return sorted({str(file.parent.relative_to(root)) for file in Path(root).rglob("*tfevents*")})


def events(run):
    """All but the file headers."""
    found = []
    for file in event_files(run):
        data, at = file.read_bytes(), 0
        while at < len(data):
            (length,) = struct.unpack_from("<Q", data, at)
            found.append(Event.FromString(data[at + 12 : at + 12 + length]))
            at += 16 + length
    return [event for event in found if not event.file_version]


def values(run):
    """From each tag to its (step, value) pairs."""
    tagged = {}
    for event in events(run):
        for value in event.summary.value:
            tagged.setdefault(value.tag, []).append((event.step, value))
    return tagged


def only(run, tag):
    ((_, value),) = values(run)[tag]
    return value


def curves(run):
    """From each scalar tag to its (step, number) pairs."""
    return {
        tag: [(step, one.simple_value) for step, one in points if one.HasField("simple_value")]
        for tag, points in values(run).items()
        if points[0][1].HasField("simple_value")
    }


def tensor(value):
    from tensorboard.util.tensor_util import make_ndarray

    return make_ndarray(value.tensor)


def pixels(file, mode="RGB"):
    return np.asarray(Image.open(io.BytesIO(file)).convert(mode)).astype(int)


def frames(file):
    clip = Image.open(io.BytesIO(file))
    return np.array([np.asarray(one.convert("RGB")) for one in ImageSequence.Iterator(clip)], int)


def samples(file):
    """The rate, and the samples as [time, channels]."""
    with wave.open(io.BytesIO(file)) as clip:
        levels = np.frombuffer(clip.readframes(clip.getnframes()), "<i2").astype(int)
        return clip.getframerate(), levels.reshape(-1, clip.getnchannels())


def buckets(histogram):
    """From the right edge of each bucket that is not empty to its count."""
    pairs = zip(histogram.bucket_limit, histogram.bucket, strict=True)
    return {edge: count for edge, count in pairs if count}
