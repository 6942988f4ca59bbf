"""Records arrays as the methods of torch's writer take them. Large ones are checked first."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ringscribe._drop_in import images
from ringscribe._native import Call
from ringscribe._values.arrays import SAMPLE_LEVELS, Array, as_any_array, as_array, as_buffer
from ringscribe._values.dashboards import Metadata, as_examples, whole_faces
from ringscribe._values.labels import as_labels, most_columns
from ringscribe._values.limits import (
    check_length,
    check_size,
    limited,
    outline_of,
    rebuilt,
    rehearsed,
)

_GRID_COLUMNS = 8


def record_tensor(call: Call, tensor: Any) -> None:
    def record(made: Call, given: Any) -> None:
        made.tensor(as_array(given), Metadata("tensor"))

    if (outline_of(tensor) or as_any_array(tensor)).dtype.kind != "c":
        rehearsed(call, record, tensor)
        return
    check_size(tensor)
    array = as_any_array(tensor)
    packed = array.astype(np.complex64 if array.itemsize == 8 else np.complex128, order="C")
    call.complex_tensor(packed.reshape(-1).view(packed.real.dtype), array.shape)


def record_grid(call: Call, pixels: Any, dataformats: str) -> None:
    rehearsed(call, lambda made, given: _grid(made, images.arranged(given, dataformats)), pixels)


def record_boxes(
    call: Call, pixels: Any, dataformats: str, boxes: Any, labels: Any, rescale: Any
) -> None:
    corners = images.as_boxes(boxes)

    def record(made: Call, given: Any) -> None:
        batch = images.arranged(given, dataformats)
        if made is not call:
            _grid(made, batch)
            return
        tiled, replaced = images.tiled(call, batch, _GRID_COLUMNS)
        counted = call.with_non_finite(replaced + int((~np.isfinite(corners)).sum()))
        counted.image(images.with_boxes(call, tiled, corners, labels, rescale), "last", False, 1, 0)

    rehearsed(call, record, pixels)


def record_video(call: Call, frames: Any, dataformats: str, fps: float) -> None:
    def record(made: Call, given: Any) -> None:
        clips, columns = images.video_grid(images.arranged(given, dataformats, "NTCHW"))
        made.video(*images.in_memory_order(clips), False, columns, 0, fps)

    rehearsed(call, record, frames)


def record_audio(call: Call, sound: Any, sample_rate: int) -> None:
    def record(made: Call, given: Any) -> None:
        samples = np.atleast_1d(as_array(given, SAMPLE_LEVELS).squeeze())
        if samples.dtype.kind != "f" and samples.dtype != np.int16:
            samples = rebuilt(samples, dtype=np.float32)
        made.audio(samples, sample_rate, "automatic")

    rehearsed(call, record, sound)


def record_embedding(
    call: Call, vectors: Any, labels: Any, header: Sequence[str] | None, thumbnails: Any
) -> None:
    def record(made: Call, given: Any, pixels: Any) -> None:
        rows, sprite = as_buffer(given), None if pixels is None else images.arranged(pixels, "NCHW")
        made.rehearsal().embedding(rows, [], sprite, "first", True)
        if made is call:
            call.embedding(rows, _columns(labels, header, len(rows)), sprite, "first", True)

    rehearsed(call, record, vectors, thumbnails)


def record_pr_curve(
    call: Call, labels: Any, predictions: Any, weights: Any, thresholds: int
) -> None:
    def record(made: Call, labels: Any, predictions: Any, weights: Any) -> None:
        made.pr_curve(*as_examples(labels, predictions, weights, spread=True), thresholds)

    rehearsed(call, record, labels, predictions, weights)


def record_mesh(call: Call, vertices: Any, faces: Any, colors: Any, config: str) -> None:
    def record(made: Call, points: Any, corners: Any, levels: Any) -> None:
        if corners is not None:
            made, corners = whole_faces(made, as_array(corners))
        if levels is not None and (levels := as_array(levels)).dtype != np.uint8:
            levels = rebuilt(levels, _as_shares, np.float32)
        made.mesh(as_array(points), corners, levels, config)

    rehearsed(call, record, vertices, faces, colors)


def _grid(call: Call, batch: Array) -> None:
    call.image(*images.in_memory_order(batch), False, _GRID_COLUMNS, 0)


def _as_shares(levels: Array) -> Array:
    """From 0 to 1, so that the runtime makes the bytes, and counts what is not finite."""
    shares: Array = np.floor(levels.astype(np.float32)) / 255
    return shares


def _columns(
    labels: Any, header: Sequence[str] | None, count: int
) -> list[tuple[bytes, list[bytes]]]:
    if labels is None:
        return []
    names = [] if header is None else as_labels(header, most_columns(count))
    if not names:
        return [(b"", as_labels(labels, count))]
    rows, total = [], 0
    for given in limited(labels, count, "rows of labels"):
        rows.append(row := as_labels(given, len(names)))
        if len(row) != len(names):
            raise ValueError(f"ringscribe: each row of metadata needs {len(names)} labels")
        check_length(total := total + sum(map(len, row)), "the text")
    return [(name, [row[i] for row in rows]) for i, name in enumerate(names)]
