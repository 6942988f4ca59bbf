"""torch's ways of laying out pixels. Arrays stay views wherever they can."""

import sys
from typing import Any

import numpy as np

from ringscribe import _native
from ringscribe._values.arrays import PIXEL_LEVELS, Array, as_array
from ringscribe._values.labels import as_labels
from ringscribe._values.limits import Outline, check_length, check_size, outline_of, rebuilt
from ringscribe._values.numbers import as_number

_RED = (255, 0, 0)
_MOST_BOXES = 100_000


def as_pixels(tensor: Any) -> Array:
    """Converts integers other than uint8 to floats, because torch takes them to run from 0 to 1."""
    pixels = as_array(tensor, PIXEL_LEVELS)
    whole = pixels.dtype.kind in "iu" and pixels.dtype != np.uint8
    return rebuilt(pixels, dtype=np.float32) if whole else pixels


def arranged(tensor: Any, dataformats: str, axes: str = "NCHW") -> Array:
    """The pixels with exactly the given axes. Those that `dataformats` lacks have size 1."""
    pixels, names = as_pixels(tensor), dataformats.upper()
    if len(set(names)) != len(names) or not {"H", "W"} <= set(names) <= set(axes):
        raise ValueError(
            f"ringscribe: dataformats {dataformats!r} must name H, W, and any other of {axes} once"
        )
    if pixels.ndim != len(names):
        raise ValueError(
            f"ringscribe: dataformats {dataformats!r} does not fit the shape {pixels.shape}"
        )
    absent = "".join(axis for axis in axes if axis not in names)
    pixels = pixels[(None,) * len(absent)].transpose([(absent + names).index(a) for a in axes])
    return with_color(pixels, -3)


def with_color(pixels: Array, axis: int) -> Array:
    """Turns gray with alpha, whose channels are along `axis`, into RGBA."""
    shape = list(pixels.shape)
    if shape[axis] != 2:
        return pixels
    shape[axis] = 4
    return rebuilt(pixels, lambda gray: gray.take([0, 0, 0, 1], axis), shape=tuple(shape))


def in_memory_order(pixels: Array) -> tuple[Array, str]:
    """Takes (..., C, H, W). Moves the channels last if that is where they lie, for a fast copy."""
    if abs(pixels.strides[-3]) < abs(pixels.strides[-1]):
        return np.moveaxis(pixels, -3, -1), "last"
    return pixels, "first"


def video_grid(clips: Array) -> tuple[Array, int]:
    """The clips, padded with black ones to a power of two, and the columns of their grid."""
    count = max(len(clips), 1)
    cells = 1 << (count - 1).bit_length()
    rows = 1 << ((count.bit_length() - 1) // 2)
    if cells != count:
        black = Outline((cells - count, *clips.shape[1:]), clips.dtype).blank()
        shape = (len(clips) + len(black), *clips.shape[1:])
        clips = rebuilt(clips, lambda given: np.concatenate([given, black]), shape=shape)
    return clips, cells // rows


def tiled(call: _native.Call, batch: Array, columns: int) -> tuple[Array, int]:
    """A batch's grid as a new (H, W, C) array of uint8, and how many values were not finite."""
    levels, shape, non_finite = call.draw_grid(*in_memory_order(batch), columns)
    return np.frombuffer(levels, np.uint8).reshape(shape), non_finite


def rendered(figures: Any, close: bool) -> Array:
    """Matplotlib figures as (N, H, W, 3). Smaller ones are padded with white."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    pictures = []
    listed = figures if isinstance(figures, list | tuple) else [figures]
    for figure in listed:
        shown_on = figure.canvas
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
        pictures.append(np.asarray(canvas.buffer_rgba())[..., :3])
        figure.set_canvas(shown_on)
        check_length(len(listed) * pictures[-1].size, "the grid of figures")
        if close and "matplotlib.pyplot" in sys.modules:
            sys.modules["matplotlib.pyplot"].close(figure)
    size = np.max([picture.shape for picture in pictures] or [(0, 0, 3)], axis=0)
    batch = np.full((len(pictures), *size), 255, np.uint8)
    for cell, picture in zip(batch, pictures, strict=True):
        cell[: picture.shape[0], : picture.shape[1]] = picture
    return batch


def as_boxes(boxes: Any) -> Array:
    """Rows of four corners."""
    shape = (outline_of(boxes) or as_array(boxes)).shape
    if 0 in shape:
        return np.empty((0, 4))
    if len(shape) != 2 or shape[1] < 4 or shape[0] > _MOST_BOXES:
        raise ValueError(
            f"ringscribe: expected at most {_MOST_BOXES} boxes as [count, 4], got {shape}"
        )
    check_size(boxes, itemsize=8)
    return as_array(boxes)[:, :4].astype(np.float64)


def with_boxes(
    call: _native.Call, picture: Array, corners: Array, labels: Any, rescale: Any
) -> Array:
    """Draws the boxes in red on what `tiled` returned, and gives the rescaled picture."""
    scale = as_number(rescale)
    if not 0 < scale < float("inf"):
        raise ValueError(f"ringscribe: rescale must be positive, not {scale}")
    height, width, channels = picture.shape
    result = Outline((int(height * scale), int(width * scale), max(channels, 3)), picture.dtype)
    call.rehearsal().image(result.blank(), "last", False, 1, 0)
    if picture.shape[-1] == 1:
        picture = picture.repeat(3, axis=-1)
    listed = [labels] if isinstance(labels, str) else [] if labels is None else labels
    names = as_labels(listed, _MOST_BOXES)
    for index, box in enumerate(corners):
        if np.isfinite(box).all():
            left, top, right, bottom = (int(corner) for corner in box.clip(-1e6, 1e6))
            _draw_box(picture, *sorted((left, right)), *sorted((top, bottom)))
            if len(names) == len(corners):
                _draw_label(picture, names[index].decode(errors="replace"), left, bottom)
    return _resized(picture, scale)


def _fill(picture: Array, left: int, right: int, top: int, bottom: int) -> None:
    region = picture[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
    region[...] = (*_RED, 255)[: picture.shape[-1]]


def _draw_box(picture: Array, *edges: int) -> None:
    left, right, top, bottom = edges
    for x in (left, right):
        _fill(picture, x, x + 2, top, bottom + 2)
    for y in (top, bottom):
        _fill(picture, left, right + 2, y, y + 2)


def _draw_label(picture: Array, text: str, left: int, bottom: int) -> None:
    try:
        from PIL import Image, ImageDraw
    except ImportError as error:
        raise ImportError("ringscribe: the labels of boxes need Pillow, for its font") from error
    canvas = Image.fromarray(picture)
    pen = ImageDraw.Draw(canvas)
    _, _, width, height = pen.textbbox((0, 0), text)
    pen.rectangle((left, bottom - height - 1, left + width + 1, bottom), fill=_RED)
    pen.text((left + 1, bottom - height - 1), text, fill="black")
    picture[...] = np.asarray(canvas)


def _resized(picture: Array, scale: float) -> Array:
    """Scales the picture by taking the nearest pixel, which keeps the lines sharp."""
    rows, columns = ((np.arange(int(n * scale)) / scale).astype(int) for n in picture.shape[:2])
    return picture if scale == 1 else picture[np.ix_(rows, columns)]
