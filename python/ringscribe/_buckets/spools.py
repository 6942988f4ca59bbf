"""Chooses the private directory that stands for a bucket of one service."""

import contextlib
import hashlib
import importlib
import os
import re
import stat
import tempfile
from collections.abc import Mapping
from typing import Any, NamedTuple

from ringscribe import _native
from ringscribe._buckets.endpoint import S3, Endpoint, describe, given_address, protocol_of
from ringscribe._native import EVENT_WORD


class Spools(NamedTuple):
    """The directory that holds spools."""

    chosen: str
    is_shared: bool
    """Whether it is one for all users, as /tmp is. Each then has a folder in it."""

    @classmethod
    def at(cls, given: str | os.PathLike[str] | None) -> "Spools":
        if not (named := given or os.getenv("RINGSCRIBE_SPOOL")):
            return cls(os.path.abspath(tempfile.gettempdir()), True)
        chosen = os.path.abspath(os.fsdecode(named))
        return cls(chosen, os.path.isdir(chosen) and bool(os.stat(chosen).st_mode & stat.S_ISVTX))

    @property
    def own(self) -> str:
        folder = f"ringscribe-spool-{os.geteuid()}"
        return os.path.join(self.chosen, folder) if self.is_shared else self.chosen

    def root(self, url: str, endpoint: Endpoint) -> str:
        """Two services may have buckets of one name. Credentials do not count, as they change."""
        return os.path.join(self.own, _name(url, f"at {endpoint.service}"))

    def has_roots(self) -> bool:
        """Whether it holds directories that `root` has named."""
        protocols = "|".join(importlib.import_module("fsspec").available_protocols())
        names = os.listdir(self.own) if os.path.isdir(self.own) else []
        return any(re.fullmatch(rf"({protocols})-.*-[0-9a-f]{{12}}", name) for name in names)

    def claim(self, root: str) -> None:
        """Creates it, or makes it private. Raises PermissionError if others could change it."""
        parent = os.fsencode(os.path.dirname(root))
        if self.is_shared:
            _native.claim_directory(b"", os.fsencode(self.own))
        _native.claim_directory(parent, os.fsencode(root))

    def earlier(
        self, url: str, folders: list[str], options: Mapping[str, Any], endpoint: Endpoint
    ) -> "Earlier | None":
        """The first release's spool for these options, if any of the run still waits in it."""
        protocol = protocol_of(url)
        given = {**importlib.import_module("fsspec").config.conf.get(protocol, {}), **options}
        address, is_s3 = given_address(given), protocol in S3
        if is_s3 and not address:
            address = os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL") or ""
        known = {name: given.get(name) for name in ("account_name", "host", "port")}
        name = _name(url, str([address.rpartition("@")[2].rstrip("/"), *map(str, known.values())]))
        # That name leaves out profiles and configuration files.
        said = describe({**known, "endpoint_url": address})
        for root in (os.path.join(parent, name) for parent in (self.own, self.chosen)):
            directory = os.fsencode(os.path.join(root, *folders))
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                if os.lstat(root).st_uid == os.geteuid() and _native.has_backlog(directory):
                    return Earlier(root, said == endpoint.service)
        return None


class Earlier(NamedTuple):
    root: str
    is_certain: bool
    """Whether its name shows that it is for this service."""


def _name(url: str, service: str) -> str:
    digest = hashlib.sha256(os.fsencode(f"{url} {service}")).hexdigest()
    name = re.sub(r"[^\w.]+", "-", url, flags=re.ASCII)[:80].replace(EVENT_WORD, "-")
    return f"{name}-{digest[:12]}"
