"""Keeps a temporary copy of the event files and archives under a URL."""

import functools
import itertools
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from ringscribe import _native
from ringscribe._buckets.options import StorageOptions
from ringscribe._buckets.store import Store
from ringscribe._buckets.urls import split_url
from ringscribe._native import OPEN_MARKER, STATE_FILE, STATE_OPEN

_PIECE_BYTES = 32 << 20
HEAD_BYTES = 4096
"""Enough for the first record of a file of ours."""
_OVERLAP_BYTES = 256
"""How much of a file is fetched again, to tell an object that grew from one that was replaced."""


class Copies:
    """A temporary directory, in which each URL is also the relative path of its copy."""

    def __init__(
        self, storage_options: Mapping[str, Any] | None = None, threads: bool = True
    ) -> None:
        self._fetch = functools.partial(_fetch, threads=threads)
        self.directory = tempfile.mkdtemp(prefix="ringscribe-")
        self.remove = weakref.finalize(self, _remove, self.directory, os.getpid())
        self._storage_options = StorageOptions.of(storage_options)
        self._stores: dict[str, Store] = {}

    def add(self, url: str) -> str:
        """Fetches what is under the URL, and returns the path of the copy, which may not exist."""
        bucket, folders = split_url(url)
        url = "/".join([bucket, *folders])
        if url not in self._stores:
            self._stores[url] = Store(url, self._storage_options)
            self._use(url, "read", self._fetch)
        return f"{self.directory}/{url}"

    def refresh(self) -> None:
        for url in self._stores:
            self._use(url, "read", self._fetch)

    def send_new_files(self) -> None:
        """Uploads the event files that have been added to each copy."""
        for url in self._stores:
            self._use(url, "write to", _send_new_files)

    def _use(self, url: str, doing: str, action: Callable[[Any, str, Path], None]) -> None:
        try:
            self._stores[url].use(lambda files, top: action(files, top, Path(self.directory, url)))
        except OSError as error:
            message = f"ringscribe: cannot {doing} {url!r}: {error.strerror}"
            raise OSError(error.errno, message) from None


def _remove(directory: str, owner: int) -> None:
    if owner == os.getpid():
        shutil.rmtree(directory, ignore_errors=True)


def is_event_file(path: PurePath) -> bool:
    return _native.is_event_file_name(os.fsencode(path.name))


def _is_archive(path: PurePath) -> bool:
    return _native.is_archive_name(os.fsencode(path.name))


def find_logs(files: Any, top: str) -> dict[PurePosixPath, tuple[str, int]]:
    """The key and the size of each file that reading needs, by its path from `top`."""
    files.invalidate_cache()
    found = {}
    for key, details in files.find(top, detail=True).items():
        path = PurePosixPath(key)  # A key may have '//' in it, which a path cannot.
        wanted = is_event_file(path) or _is_archive(path) or path.name in (STATE_FILE, OPEN_MARKER)
        if wanted and details["type"] == "file" and ".." not in path.parts:
            found[path.relative_to(top)] = key, details["size"]
    return found


def _fetch(files: Any, top: str, copy: Path, threads: bool) -> None:
    found = find_logs(files, top)
    if not all((copy / name).exists() for name in found):
        # A listing is no snapshot: it may show a new file beside an old size of the one before.
        found = {name: one for name, one in find_logs(files, top).items() if name in found}

    def fetch_in_order(names: list[PurePosixPath]) -> None:
        folder = names[0].parent
        known = [name for name in names if is_event_file(name) and (copy / name).exists()]
        if known and _is_open(copy / folder):
            _fetch_ending(files, found[known[-1]][0], copy / known[-1])
        for name in names:
            if name.name != OPEN_MARKER:
                _fetch_file(files, *found[name], copy / name)
        # A run that was written through a mount has a marker, which shows no more than that state.
        if folder / STATE_FILE not in found and (copy / folder).is_dir():
            if folder / OPEN_MARKER not in found:
                (copy / folder / STATE_FILE).unlink(missing_ok=True)
            elif not (copy / folder / STATE_FILE).exists():
                (copy / folder / STATE_FILE).write_bytes(STATE_OPEN)

    ordered = sorted(found, key=lambda name: (name.parent, name.name))
    runs = [list(names) for _, names in itertools.groupby(ordered, lambda name: name.parent)]
    with ThreadPoolExecutor(8) as pool:
        list((pool.map if threads and files.async_impl else map)(fetch_in_order, runs))


def _is_open(copy: Path) -> bool:
    return (copy / STATE_FILE).exists() and (copy / STATE_FILE).read_bytes() == STATE_OPEN


def _fetch_ending(files: Any, path: str, local: Path) -> None:
    """A writer records it in the first record of its last file, whose size stays as it is."""
    with local.open("r+b") as file:
        if size := len(file.read(HEAD_BYTES)):
            file.seek(0)
            file.write(files.cat_file(path, start=0, end=size))


def _fetch_file(files: Any, path: str, size: int, local: Path) -> None:
    had = local.stat().st_size if local.exists() else -1
    if had == size:
        return
    local.parent.mkdir(parents=True, exist_ok=True)
    if 0 < had < size:
        start = max(had - _OVERLAP_BYTES, 0)
        with local.open("r+b") as file:
            file.seek(start)
            if file.read() == files.cat_file(path, start=start, end=had):
                _append(files, path, size, file)
                return
    with tempfile.NamedTemporaryFile(dir=local.parent, suffix=".tmp", delete=False) as draft:
        _append(files, path, size, draft)
    os.replace(draft.name, local)


def _append(files: Any, path: str, size: int, file: Any) -> None:
    for start in range(file.tell(), size, _PIECE_BYTES):
        file.write(files.cat_file(path, start=start, end=min(start + _PIECE_BYTES, size)))


def _send_new_files(files: Any, top: str, copy: Path) -> None:
    stored = find_logs(files, top)
    for file in sorted(filter(is_event_file, copy.rglob("*"))):
        if file.is_file() and (name := PurePosixPath(file.relative_to(copy))) not in stored:
            if not files.async_impl:  # An object store has no folders to make.
                files.makedirs(f"{top}/{name.parent}".removesuffix("/."), exist_ok=True)
            files.put_file(str(file), f"{top}/{name}")
