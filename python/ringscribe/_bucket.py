"""Gives a URL its spool, which is the local directory that the runtime writes to and uploads."""

import dataclasses
import hashlib
import os
import re
import stat
import tempfile
import warnings
from collections.abc import Mapping
from typing import Any

from ringscribe import _native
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


def checked(storage_options: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(storage_options, Mapping | None):
        kind = type(storage_options).__name__
        raise TypeError(f"ringscribe: storage_options must be a mapping, not a {kind}")
    return dict(storage_options or {})


@dataclasses.dataclass(frozen=True)
class Bucket:
    """Where a run goes. It can be pickled."""

    url: str
    root: bytes
    """The directory that stands for the top of the bucket."""
    storage_options: dict[str, Any] = dataclasses.field(repr=False)

    def store(self) -> Store:
        for store in _stores:
            if (store.url, store.storage_options) == (self.url, self.storage_options):
                return store
        _stores.append(store := Store(self.url, self.storage_options))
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
    storage_options = checked(options.get("storage_options"))
    # Two services may have buckets of one name. Credentials are left out, because they change.
    digest = hashlib.sha256(os.fsencode(f"{url} {_service(url, storage_options)}")).hexdigest()
    name = re.sub(r"[^\w.]+", "-", url, flags=re.ASCII)[:80].replace("tfevents", "-")
    root = os.path.join(_spools(options.get("spool")), f"{name}-{digest[:12]}")
    return os.path.join(root, *folders), Bucket(url, os.fsencode(root), storage_options)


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
    split_url(url)
    directory, _ = locate(url, {"spool": spool, "storage_options": storage_options})
    upload_from(directory, url, storage_options)


def upload_from(directory: str, url: str, storage_options: Mapping[str, Any] | None = None) -> None:
    """`directory` is the one that stands for the URL itself."""
    bucket, folders = split_url(url)
    store = Store("/".join([bucket, *folders]), checked(storage_options))
    _native.finish_upload(os.fsencode(directory), store)


def disconnect() -> None:
    for store in _stores:
        store.disconnect()


def _service(url: str, storage_options: Mapping[str, Any]) -> list[str]:
    protocol = url.partition("://")[0].rpartition("::")[2]
    given = {**load_fsspec(url).config.conf.get(protocol, {}), **storage_options}
    endpoint = given.get("endpoint_url") or (given.get("client_kwargs") or {}).get("endpoint_url")
    if protocol in ("s3", "s3a"):
        endpoint = endpoint or os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL")
    address = str(endpoint or "").rpartition("@")[2].rstrip("/")
    return [address, *(str(given.get(name)) for name in ("account_name", "host", "port"))]


def _spools(given: str | os.PathLike[str] | None) -> str:
    if chosen := given or os.getenv("RINGSCRIBE_SPOOL"):
        return os.path.abspath(os.fsdecode(chosen))
    usual = os.path.join(tempfile.gettempdir(), f"ringscribe-spool-{os.getuid()}")
    os.makedirs(usual, mode=0o700, exist_ok=True)
    found = os.lstat(usual)
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
        raise PermissionError(
            f"ringscribe: {usual!r} is not a directory of this user: "
            "choose a spool with the option spool, or with RINGSCRIBE_SPOOL"
        )
    return usual
