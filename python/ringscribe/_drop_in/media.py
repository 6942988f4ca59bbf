"""Records arrays as the methods of torch's writer take them. Large ones are checked first."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ringscribe._dashboards import Metadata
from ringscribe._drop_in import images
from ringscribe._limits import check_size, outline_of, rebuilt, rehearsed
from ringscribe._native import Call
from ringscribe._values import Array, as_any_array, as_array, as_buffer, as_labels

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
    def record(made: Call, given: Any) -> None:
        batch = images.arranged(given, dataformats)
        if made is not call:
            _grid(made, batch)
            return
        tiled = images.tiled(call, batch, _GRID_COLUMNS)
        call.image(images.with_boxes(call, tiled, boxes, labels, rescale), "last", False, 1, 0)

    rehearsed(call, record, pixels)


def record_video(call: Call, frames: Any, dataformats: str, fps: float) -> None:
    def record(made: Call, given: Any) -> None:
        clips, columns = images.video_grid(images.arranged(given, dataformats, "NTCHW"))
        made.video(*images.in_memory_order(clips), False, columns, 0, fps)

    rehearsed(call, record, frames)


def record_audio(call: Call, sound: Any, sample_rate: int) -> None:
    def record(made: Call, given: Any) -> None:
        samples = np.atleast_1d(as_array(given).squeeze())
        if samples.dtype.kind != "f" and samples.dtype != np.int16:
            samples = rebuilt(samples, dtype=np.float32)
        made.audio(samples, sample_rate, "automatic")

    rehearsed(call, record, sound)


def record_embedding(
    call: Call, vectors: Any, labels: Any, header: Sequence[str] | None, thumbnails: Any
) -> None:
    def record(made: Call, rows: Any, pixels: Any) -> None:
        columns = _columns(labels, header) if made is call else []  # A rehearsal needs none.
        sprite = None if pixels is None else images.arranged(pixels, "NCHW")
        made.embedding(as_buffer(rows), columns, sprite, "first", True)

    rehearsed(call, record, vectors, thumbnails)


def record_pr_curve(
    call: Call, labels: Any, predictions: Any, weights: Any, thresholds: int
) -> None:
    def record(made: Call, labels: Any, predictions: Any, weights: Any) -> None:
        truth = as_array(labels)
        each = None if weights is None else np.broadcast_to(as_array(weights), truth.shape)
        made.pr_curve(truth, as_buffer(predictions), each, thresholds)

    rehearsed(call, record, labels, predictions, weights)


def record_mesh(call: Call, vertices: Any, faces: Any, colors: Any, config: str) -> None:
    def record(made: Call, points: Any, corners: Any, levels: Any) -> None:
        corners = None if corners is None else rebuilt(as_array(corners), dtype=np.int64)
        levels = None if levels is None else rebuilt(as_array(levels), _as_bytes, np.uint8)
        made.mesh(as_array(points), corners, levels, config)

    rehearsed(call, record, vertices, faces, colors)


def _grid(call: Call, batch: Array) -> None:
    call.image(*images.in_memory_order(batch), False, _GRID_COLUMNS, 0)


def _as_bytes(levels: Array) -> Array:
    return np.nan_to_num(levels.astype(np.float32)).clip(0, 255).astype(np.uint8)


def _columns(labels: Any, header: Sequence[str] | None) -> list[tuple[bytes, list[bytes]]]:
    if labels is None:
        return []
    if header is None or len(header) == 0:
        return [(b"", as_labels(labels))]
    names, rows = as_labels(header), [as_labels(row) for row in labels]
    if any(len(row) != len(names) for row in rows):
        raise ValueError(f"ringscribe: each row of metadata needs {len(names)} labels")
    return [(name, [row[i] for row in rows]) for i, name in enumerate(names)]
