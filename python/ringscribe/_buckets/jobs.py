"""Has the last process of a job in a bucket write the job's curves there, for TensorBoard.

Each machine has a spool of its own, so nobody can follow the others' files while the job runs.
"""

import os
import re
import warnings
from typing import Any

from ringscribe import _native
from ringscribe._base import process
from ringscribe._buckets.bucket import Bucket
from ringscribe._buckets.copies import HEAD_BYTES, Copies, find_logs, is_event_file
from ringscribe._native import STATE_FILE, STATE_OPEN

_MOST_BYTES = 2 << 30


class JobEnd:
    """Call it after a close that has uploaded everything. Only the first call does anything."""

    def __init__(self) -> None:
        self._job: tuple[Bucket, str, int, bytes] | None = None

    def expect(self, bucket: Bucket, directory: bytes, processes: int) -> None:
        self._job = bucket, bucket.url_of(directory), processes, process.identity

    def __call__(self) -> None:
        job, self._job = self._job, None
        if job is None or job[3] != process.identity:
            return
        bucket, url, processes, _ = job
        copies = Copies(bucket.storage_options, threads=False)  # None can start at exit.
        try:
            folder = url.removeprefix(bucket.url)
            if bucket.store().use(lambda files, top: _has_ended(files, top + folder, processes)):
                _native.finish_job(os.fsencode(copies.add(url)))
                copies.send_new_files()
        except (OSError, RuntimeError) as error:
            message = (
                f"ringscribe: TensorBoard lacks the curves of the job in {url!r} until you run "
                f"`ringscribe combine` on it: {getattr(error, 'strerror', None) or error}"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        finally:
            copies.remove()


def _was_dropped(folder: str, processes: int) -> bool:
    """A rank that only an earlier launch had stays open for good, if it was killed."""
    rank = re.fullmatch(r"rank-(\d+)", folder)
    return rank is not None and int(rank[1]) >= processes


def _has_ended(files: Any, top: str, processes: int) -> bool:
    found = find_logs(files, top)
    states = {name.parent: key for name, (key, _) in found.items() if name.name == STATE_FILE}
    outer = [one for one in states if len(one.parts) <= 1 and not _was_dropped(one.name, processes)]
    if len(outer) < processes:
        return False
    events = {name.parent: key for name, (key, _) in found.items() if is_event_file(name)}
    heads = (
        files.cat_file(events[one], start=0, end=HEAD_BYTES)
        for one in states
        if len(one.parts) == 1 and one in events
    )
    if not any(map(_native.begins_file_of_worker, heads)):
        return False
    if any(files.cat_file(states[folder]) == STATE_OPEN for folder in outer):
        return False
    if sum(size for _, size in found.values()) > _MOST_BYTES:
        raise RuntimeError(f"a close does not fetch more than {_MOST_BYTES >> 30} GiB")
    return True
