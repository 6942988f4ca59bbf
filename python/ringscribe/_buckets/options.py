"""fsspec's options for a URL, whose credentials leave the process only for a child of it."""

import os
import re
import weakref
from collections.abc import Iterator, Mapping
from multiprocessing.reduction import ForkingPickler
from typing import Any

SECRET_NAME = re.compile("key|secret|token|passw|credential|connection_string|auth|sas", re.I)

ADDRESS_NAMES = ("endpoint_url", "account_name", "account_host", "host", "port")
"""The options that say where a service is."""
PUBLIC_NAMES = frozenset(
    (
        *ADDRESS_NAMES,
        *("profile", "project", "region_name", "default_location", "user", "username", "verify"),
        *("addressing_style", "signature_version", "mode", "consistency", "access"),
        *("request_checksum_calculation", "response_checksum_validation"),
        *("ACL", "ExpectedBucketOwner", "RequestPayer", "StorageClass", "BucketKeyEnabled"),
        *("ServerSideEncryption", "SSEKMSKeyId", "SSECustomerAlgorithm"),
    )
)
"""The options whose text is known to be no secret. That of any other may be one."""


class StorageOptions(Mapping[str, Any]):
    """Only `multiprocessing` pickles all of them. Other pickles, and `repr`, have the public ones.

    A process that has the original, as the one that pickled it does, gets that back.
    """

    def __init__(self, given: Mapping[str, Any], is_whole: bool = True, label: bytes = b"") -> None:
        self._given, self.is_whole, self._label = dict(given), is_whole, label or os.urandom(16)
        if is_whole:
            _originals.setdefault(self._label, self)

    @classmethod
    def of(cls, given: object) -> "StorageOptions":
        if not isinstance(given, Mapping | None):
            kind = type(given).__name__
            raise TypeError(f"ringscribe: storage_options must be a mapping, not a {kind}")
        return given if isinstance(given, cls) else cls(given or {})

    def __getitem__(self, name: str) -> Any:
        return self._given[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)

    def __repr__(self) -> str:
        return f"StorageOptions({_public(self._given)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        public = _public(self._given)
        return _restore, (public, self.is_whole and public == self._given, self._label)

    def __deepcopy__(self, memo: object) -> "StorageOptions":
        return self

    def _reduce_for_child(self) -> tuple[Any, ...]:
        return _restore, (self._given, self.is_whole, self._label)


_originals: "weakref.WeakValueDictionary[bytes, StorageOptions]" = weakref.WeakValueDictionary()
ForkingPickler.register(StorageOptions, StorageOptions._reduce_for_child)


def _restore(given: dict[str, Any], is_whole: bool, label: bytes) -> StorageOptions:
    original = _originals.get(label)
    return StorageOptions(given, is_whole, label) if original is None else original


def is_public(name: object, value: object) -> bool:
    if isinstance(value, str):
        return name in PUBLIC_NAMES
    is_setting = name in PUBLIC_NAMES or not SECRET_NAME.search(str(name))
    return is_setting and isinstance(value, int | float | None)


def without_login(address: str) -> str:
    """Takes a user, a password and a query out of a URL."""
    return re.sub(r"^([A-Za-z][\w+.-]*://)?.*@", r"\1", address, flags=re.S).partition("?")[0]


def _public(options: Mapping[str, Any]) -> dict[str, Any]:
    public: dict[str, Any] = {}
    for name, value in options.items():
        if isinstance(value, Mapping) and not SECRET_NAME.search(str(name)):
            public[name] = _public(value)
        elif is_public(name, value):
            is_address = name in ADDRESS_NAMES and isinstance(value, str)
            public[name] = without_login(value) if is_address else value
    return public
