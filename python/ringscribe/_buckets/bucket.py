"""Gives a URL its spool, which is the local directory that the runtime writes to and uploads."""

import dataclasses
import os
import re
import shlex
from collections.abc import Mapping
from typing import Any

from ringscribe._base.errors import warn
from ringscribe._buckets.endpoint import Endpoint, resolve
from ringscribe._buckets.options import StorageOptions
from ringscribe._buckets.spools import Spools
from ringscribe._buckets.store import Store, load_fsspec
from ringscribe._buckets.urls import is_url, split_url, without_file_scheme

_URL_AS_PATH = re.compile(r"[a-z][a-z0-9]+:(?=/)")

# The runtime may use a store until the process ends.
_stores: list[Store] = []


@dataclasses.dataclass(frozen=True, eq=False)
class Bucket:
    """Where a run goes. It can be pickled, and its copy goes to the same endpoint."""

    url: str
    root: bytes
    """The directory that stands for the top of the bucket."""
    storage_options: StorageOptions
    endpoint: Endpoint | None = None
    """None in a pickle of the first release."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, storage_options=StorageOptions.of(state["storage_options"]))

    def __eq__(self, other: object) -> bool:
        """A copy that lacks its credentials can share a run with any handle of that place."""
        if not isinstance(other, Bucket):
            return NotImplemented
        ours, theirs = self.storage_options, other.storage_options
        return (self.url, self.root, self.endpoint) == (other.url, other.root, other.endpoint) and (
            ours == theirs or not (ours.is_whole and theirs.is_whole)
        )

    def __hash__(self) -> int:
        return hash((self.url, self.root, self.endpoint))

    def store(self) -> Store:
        wanted = (
            self.url,
            self.storage_options,
            self.endpoint or endpoint_of(self.url, self.storage_options),
        )
        for store in _stores:
            if (store.url, store.storage_options, store.endpoint) == wanted:
                return store
        _stores.append(store := Store(*wanted))
        return store

    def url_of(self, directory: bytes) -> str:
        inside = os.fsdecode(os.path.relpath(directory, self.root))
        return self.url if inside == os.curdir else f"{self.url}/{inside}"

    def spooled(self, name: str) -> str:
        """The directory for a URL in this bucket. Any other name stays as it is."""
        inside = os.fsdecode(name).removeprefix(f"{self.url}/")
        return name if inside == os.fsdecode(name) else f"{os.fsdecode(self.root)}/{inside}"


def locate(directory: str, options: Mapping[str, Any]) -> tuple[str, Bucket | None]:
    """The local directory for a writer, and its bucket if `directory` is a URL."""
    directory = without_file_scheme(directory)
    if not is_url(directory):
        if (lookalike := _URL_AS_PATH.match(directory)) and not os.path.isdir(lookalike[0]):
            warn(
                f"this writes to the local folder {lookalike[0]!r}. If a URL was "
                "meant, give it as a str, because pathlib and os.path.normpath turn '//' into '/'"
            )
        return directory, None
    url, folders = split_url(directory)
    storage_options = StorageOptions.of(options.get("storage_options"))
    endpoint, spools = endpoint_of(url, storage_options), Spools.at(options.get("spool"))
    root = spools.root(url, endpoint)
    if earlier := spools.earlier(url, folders, storage_options, endpoint):
        if earlier.is_certain:
            root = earlier.root
        else:
            advice = advice_on_earlier(os.path.join(earlier.root, *folders), directory)
            warn(advice)
    spools.claim(root)
    return os.path.join(root, *folders), Bucket(url, os.fsencode(root), storage_options, endpoint)


def disconnect() -> None:
    for store in _stores:
        store.disconnect()


def endpoint_of(url: str, storage_options: StorageOptions) -> Endpoint:
    load_fsspec(url)
    return resolve(url, storage_options)


def advice_on_earlier(directory: str, url: str) -> str:
    return (
        f"an earlier version left files for {url!r}, but did not record for which "
        "service. To send them, set that writer's profile or endpoint, and run: "
        f"ringscribe upload {shlex.quote(directory)} {shlex.quote(url)}"
    )
