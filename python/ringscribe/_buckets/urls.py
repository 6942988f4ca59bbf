"""Takes URLs apart, and refuses those that are unfit."""

import os
import re

from ringscribe import _native

_URL = re.compile(r"((?:[A-Za-z][A-Za-z0-9+.-]*::)*[A-Za-z][A-Za-z0-9+.-]*://)([^/]*)(.*)", re.S)
_PASSWORD = re.compile(r"[^/@]*:[^/]*@|[^/:]*:(?!\d+/)(?![^/]*\]).*@", re.S)


def is_url(path: str) -> bool:
    return _native.is_url(os.fsencode(path))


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
