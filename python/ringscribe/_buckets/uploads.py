"""Sends what writers have left in their spools."""

import errno
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ringscribe import _native
from ringscribe._buckets.bucket import advice_on_earlier, endpoint_of
from ringscribe._buckets.copies import is_event_file
from ringscribe._buckets.options import StorageOptions
from ringscribe._buckets.spools import Spools
from ringscribe._buckets.store import Store
from ringscribe._buckets.urls import split_url


def finish_upload(
    url: str,
    *,
    spool: str | os.PathLike[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """Uploads what writers to `url` and to its sub-runs have left on this machine.

    The keywords are those that the writers had. Raises OSError if the upload fails, if there is no
    spool, or if a writer is still open.
    """
    bucket, folders = split_url(url)
    store, spools = _store_of(url, storage_options), Spools.at(spool)
    assert store.endpoint is not None
    directory = os.path.join(spools.root(bucket, store.endpoint), *folders)
    earlier = spools.earlier(bucket, folders, store.storage_options, store.endpoint)
    if earlier is None or _native.has_backlog(os.fsencode(directory)):
        _native.finish_upload(os.fsencode(directory), store, os.fsencode(spools.own))
    if earlier is not None:
        directory = os.path.join(earlier.root, *folders)
        if not earlier.is_certain and not _has_begun(directory, store):
            raise OSError(errno.ENXIO, f"ringscribe: {advice_on_earlier(directory, url)}")
        top = os.path.dirname(earlier.root)
        _native.finish_upload(os.fsencode(directory), store, os.fsencode(top))


def upload_from(directory: str, url: str, storage_options: Mapping[str, Any] | None = None) -> None:
    """`directory` is the writers' `spool`, or the one in it that stands for the URL itself."""
    if Spools.at(directory).has_roots():
        finish_upload(url, spool=directory, storage_options=storage_options)
    else:
        _native.finish_upload(os.fsencode(directory), _store_of(url, storage_options), b"")


def _store_of(url: str, storage_options: Mapping[str, Any] | None) -> Store:
    bucket, folders = split_url(url)
    options = StorageOptions.of(storage_options)
    return Store("/".join([bucket, *folders]), options, endpoint_of(bucket, options))


def _has_begun(directory: str, store: Store) -> bool:
    """Whether the store has the start of what waits in each run of a spool, and so is its own."""
    waiting: dict[Path, list[str]] = {}
    for file in Path(directory).rglob("*"):
        if is_event_file(file) and file.stat().st_size:
            waiting.setdefault(file.parent, []).append(str(file.relative_to(directory)))
    return bool(waiting) and store.use(
        lambda files, top: all(
            any(files.exists(f"{top}/{name}") for name in names) for names in waiting.values()
        )
    )
