"""Gives the runtime's reader local paths, with a copy in the place of each URL."""

import os
from collections.abc import Callable, Mapping
from typing import Any, cast

from ringscribe import _native
from ringscribe._buckets.copies import Copies
from ringscribe._buckets.urls import is_url, without_file_scheme


def open_reader(
    paths: list[bytes],
    storage_options: Mapping[str, Any] | None,
    follow: bool,
    make: Callable[[list[bytes]], _native.Reader],
) -> _native.Reader:
    """Calls `make` with the paths, in which that of a copy stands for each URL."""
    local = [without_file_scheme(os.fsdecode(path)) for path in paths]
    if not any(map(is_url, local)):
        return make([*map(os.fsencode, local)])
    copies = Copies(storage_options)
    for index, url in enumerate(local):
        if is_url(url):
            local[index] = copies.add(url)
            if not os.path.exists(local[index]):
                if not follow:
                    raise FileNotFoundError(f"ringscribe: there are no event files under {url!r}")
                os.makedirs(local[index])
    return cast(_native.Reader, _CopyReader(make([*map(os.fsencode, local)]), copies, follow))


def as_given(reader: _native.Reader, text: str) -> str:
    """Puts the URLs back in place of their copies' paths."""
    return reader.with_urls(text) if isinstance(reader, _CopyReader) else text


class _CopyReader:
    """Keeps the copy for as long as its reader. With `follow`, each new pass renews it first."""

    def __init__(self, reader: _native.Reader, copies: Copies, follow: bool) -> None:
        self._reader, self._copies, self._follow = reader, copies, follow
        self._at_end = True

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)

    def next(self) -> Any:
        return self._read(self._reader.next)

    def with_urls(self, text: str) -> str:
        return text.replace(f"{self._copies.directory}/", "")

    def gather_scalars(self) -> Any:
        return self._read(self._reader.gather_scalars)

    def _read(self, read: Callable[[], Any]) -> Any:
        if self._at_end and self._follow:
            self._copies.refresh()
        found = read()
        self._at_end = not found
        return found
