"""What a reader gives."""

from pathlib import Path
from typing import Literal, NamedTuple

from ringscribe import _native


class EventValue(NamedTuple):
    """One tag's part of an event."""

    tag: str
    kind: str
    plugin: str
    number: float | None
    """Set for every scalar, and for any tensor of one number."""
    serialized: bytes
    """The `Summary.Value`, or a graph's `GraphDef`. Empty for a raw value."""

    def media_files(self) -> list[tuple[str, bytes]]:
        """The extension and the bytes of each picture, clip or text. Empty for other kinds."""
        return _native.media_files(self.kind, self.plugin, self.serialized)


class _EventFields(NamedTuple):
    run: str
    """The run's directory, relative to the reader's path, which is itself `.`."""
    step: int
    wall_time: float
    values: list[EventValue]
    restart: bool
    """Whether it tells viewers to discard the run's earlier points from `step` on."""
    from_preview: bool
    """Whether it comes from a preview, because the archive with every point is missing."""
    serialized: bytes


class Event(_EventFields):
    """One record. `draft` and `replaces` are no items of the tuple, so it unpacks into seven."""

    draft = False
    """Whether it shows a window or a reduction for which more values could still come."""
    replaces = False
    """For a follower, whether it replaces the points that its tags have from `step` on."""


class ReadNotice(NamedTuple):
    """Something to know about a file. A live or a killed writer's file has a torn tail."""

    cause: Literal[
        "torn_tail",
        "damage",
        "missing_archive",
        "shed_media",
        "abandoned",
        "missing_part",
        "lfs_pointer",
    ]
    file: Path
    offset: int
    message: str
