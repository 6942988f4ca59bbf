"""Writes an object so that a request that is late, or a copy that is stale, takes nothing away."""

import errno
import os
from typing import Any, NamedTuple

from ringscribe import _native

_MOST_BYTES_IN_MEMORY = 32 << 20
_MOST_REMEMBERED = 10_000
_EDITABLE = {"local", "sftp"}
"""The services that can write into a file. They would empty one to overwrite it."""
_REFUSALS = (
    "PreconditionFailed",
    "412",
    "NoSuchKey",
    "NotImplemented",
    "501",
    "InvalidArgument",
    "InvalidRequest",
)
"""How S3 services answer a condition that does not hold, or that they do not know."""


class _Version(NamedTuple):
    tag: str | None
    """None for an object that does not exist."""
    size: int


_ABSENT = _Version(None, -1)
_versions: dict[str, _Version] = {}
"""What each object in S3 was last seen as. It only saves a request, and may be wrong."""


def put(files: Any, path: str, file: bytes, size: int, unchanged: int) -> None:
    """As the runtime's `Store::put`."""
    grows = _native.is_event_file_name(os.fsencode(path.rpartition("/")[2]))
    protocols = {files.protocol} if isinstance(files.protocol, str) else set(files.protocol)
    if not files.async_impl:  # The others are object stores, where this would create a bucket.
        files.makedirs(path.rpartition("/")[0], exist_ok=True)
    if not grows and size > _MOST_BYTES_IN_MEMORY and size == os.path.getsize(file):
        files.put_file(os.fsdecode(file), path)
    elif "s3" in protocols and hasattr(files, "call_s3"):
        _put_on_condition(files, path, _read(file, 0, size), grows)
    elif grows and protocols & _EDITABLE and files.exists(path):
        start = min(unchanged, files.size(path))
        data = _read(file, start, size)
        with files.open(path, "r+b") as target:
            target.seek(start)
            target.write(data)
    else:
        files.pipe_file(path, _read(file, 0, size))


def _read(file: bytes, start: int, end: int) -> bytes:
    with open(file, "rb") as source:
        source.seek(start)
        data = source.read(end - start)
    if len(data) != end - start:
        raise OSError(errno.EIO, f"{os.fsdecode(file)} has become shorter")
    return data


def _put_on_condition(files: Any, path: str, data: bytes, grows: bool) -> None:
    """Each request names the version that it replaces, so one that comes late is refused."""
    bucket, key, _ = files.split_path(path)

    def look() -> _Version:
        try:
            found = files.call_s3("head_object", Bucket=bucket, Key=key)
        except (FileNotFoundError, PermissionError):  # The put says more of what is wrong.
            return _ABSENT
        return _Version(found.get("ETag"), found["ContentLength"])

    def send(**condition: str) -> None:
        answer = files.call_s3("put_object", Bucket=bucket, Key=key, Body=data, **condition)
        files.invalidate_cache(path)
        if len(_versions) >= _MOST_REMEMBERED:
            _versions.clear()
        _versions[path] = _Version(answer.get("ETag"), len(data))

    seen = _versions.get(path, _ABSENT)
    if grows and not 0 <= seen.size < len(data):
        seen = look()
    while not (grows and seen.size > len(data)):
        try:
            return send(IfNoneMatch="*") if seen.tag is None else send(IfMatch=seen.tag)
        except OSError as error:
            answer = getattr(error.__cause__, "response", None) or {}
            if answer.get("Error", {}).get("Code") not in _REFUSALS:
                raise
        refused, seen = seen, look()
        if seen == refused:  # The condition held, so this service does not take conditions.
            return send()
    return None
