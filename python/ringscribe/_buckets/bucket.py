"""Gives a URL its spool, which is the local directory that the runtime writes to and uploads."""

import dataclasses
import errno
import os
import re
import shlex
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ringscribe import _native
from ringscribe._bucket_endpoint import Endpoint, resolve
from ringscribe._bucket_options import StorageOptions
from ringscribe._bucket_spools import Spools
from ringscribe._bucket_store import Store, load_fsspec

_URL = re.compile(r"((?:[A-Za-z][A-Za-z0-9+.-]*::)*[A-Za-z][A-Za-z0-9+.-]*://)([^/]*)(.*)", re.S)
_URL_AS_PATH = re.compile(r"[a-z][a-z0-9]+:(?=/)")
_PASSWORD = re.compile(r"[^/@]*:[^/]*@|[^/:]*:(?!\d+/)(?![^/]*\]).*@", re.S)

# The runtime may use a store until the process ends.
_stores: list[Store] = []


def is_url(path: str) -> bool:
    return _URL.match(path) is not None


def split_url(url: str) -> tuple[str, list[str]]:
    """The URL of the bucket, and the folders in it. Raises ValueError for one that is unfit."""
    parts = _URL.fullmatch(url)
    if parts is None:
        raise ValueError(f"ringscribe: {url!r} is not a URL")
    scheme, bucket, path = parts.groups()
    # What looks like a port cannot be one there.
    keys = scheme in ("s3://", "gs://") and ":" in bucket and "@" in path
    if keys or _PASSWORD.match(bucket + path) or re.search(r"\?.*=", url):
        raise ValueError(
            f"ringscribe: this {scheme} URL holds a password or a query, which messages would "
            "show: give credentials in storage_options, or in fsspec's configuration"
        )
    folders = [name for name in path.split("/") if name not in ("", ".")]
    if ".." in (bucket, *folders) or "\0" in url:
        raise ValueError(f"ringscribe: the URL {url!r} cannot hold '..' or a NUL")
    if not bucket and (not folders or scheme in ("s3://", "gs://")):
        raise ValueError(f"ringscribe: the URL {url!r} names no bucket")
    if not bucket:  # As in hdfs:///logs. Without a path, some would take the current directory.
        return f"{scheme}/{folders[0]}", folders[1:]
    return scheme + bucket, folders


def without_file_scheme(path: str) -> str:
    return path.removeprefix("file://")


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
            self.endpoint or _endpoint(self.url, self.storage_options),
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
            warnings.warn(
                f"ringscribe: this writes to the local folder {lookalike[0]!r}. If a URL was "
                "meant, give it as a str, because pathlib and os.path.normpath turn '//' into '/'",
                RuntimeWarning,
                stacklevel=3,
            )
        return directory, None
    url, folders = split_url(directory)
    storage_options = StorageOptions.of(options.get("storage_options"))
    endpoint, spools = _endpoint(url, storage_options), Spools.at(options.get("spool"))
    root = spools.root(url, endpoint)
    if earlier := spools.earlier(url, folders, storage_options, endpoint):
        if earlier.is_certain:
            root = earlier.root
        else:
            advice = _advice(os.path.join(earlier.root, *folders), directory)
            warnings.warn(advice, RuntimeWarning, stacklevel=3)
    spools.claim(root)
    return os.path.join(root, *folders), Bucket(url, os.fsencode(root), storage_options, endpoint)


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
            raise OSError(errno.ENXIO, _advice(directory, url))
        top = os.path.dirname(earlier.root)
        _native.finish_upload(os.fsencode(directory), store, os.fsencode(top))


def upload_from(directory: str, url: str, storage_options: Mapping[str, Any] | None = None) -> None:
    """`directory` is the one that stands for the URL itself."""
    _native.finish_upload(os.fsencode(directory), _store_of(url, storage_options), b"")


def disconnect() -> None:
    for store in _stores:
        store.disconnect()


def _endpoint(url: str, storage_options: StorageOptions) -> Endpoint:
    load_fsspec(url)
    return resolve(url, storage_options)


def _store_of(url: str, storage_options: Mapping[str, Any] | None) -> Store:
    bucket, folders = split_url(url)
    options = StorageOptions.of(storage_options)
    return Store("/".join([bucket, *folders]), options, _endpoint(bucket, options))


def _has_begun(directory: str, store: Store) -> bool:
    """Whether the store has the start of what waits in each run of a spool, and so is its own."""
    waiting: dict[Path, list[str]] = {}
    for file in Path(directory).rglob("*"):
        if _native.is_event_file_name(os.fsencode(file.name)) and file.stat().st_size:
            waiting.setdefault(file.parent, []).append(str(file.relative_to(directory)))
    return bool(waiting) and store.use(
        lambda files, top: all(
            any(files.exists(f"{top}/{name}") for name in names) for names in waiting.values()
        )
    )


def _advice(directory: str, url: str) -> str:
    return (
        f"ringscribe: an earlier version left files for {url!r}, but did not record for which "
        "service. To send them, set that writer's profile or endpoint, and run: "
        f"ringscribe upload {shlex.quote(directory)} {shlex.quote(url)}"
    )
