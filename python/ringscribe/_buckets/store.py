"""The objects under a URL, through fsspec, with errors that show no credentials."""

import errno
import importlib
import os
import re
import time
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from ringscribe._buckets import fork_guard
from ringscribe._buckets.endpoint import Endpoint, pinned
from ringscribe._buckets.options import SECRET_NAME, StorageOptions
from ringscribe._buckets.put import put

_Result = TypeVar("_Result")

_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
_SHORTEST_CONNECTION = 2  # In seconds. Many sub-runs may fail at once.

_SECRET_TEXT = re.compile(
    r"(?<=://)[^/\s]+(?=@)|\bA[KS]IA\w{16}"
    r"|(?:signature|credential|token|\bsig|keyid)=\S+|\bbearer \S+|(?<=header value ).*",
    re.I,
)
_NUMBERS: dict[type, int] = {PermissionError: errno.EACCES, FileNotFoundError: errno.ENOENT}


class Store:
    """It touches the network only when one of its objects is asked for. Thread-safe."""

    def __init__(
        self, url: str, storage_options: StorageOptions, endpoint: Endpoint | None = None
    ) -> None:
        """With an endpoint, it connects to no other.

        Raises ImportError or ValueError if fsspec cannot open such a URL.
        """
        self.url, self.storage_options, self.endpoint = url, storage_options, endpoint
        self.location = os.fsencode(url)
        self.service = os.fsencode(endpoint.service if endpoint else "")
        self._fsspec = load_fsspec(url)
        # By process. A forked child must neither use its parent's connections nor close them.
        self._connections: dict[int, tuple[Any, str, float]] = {}

    def use(self, action: Callable[[Any, str], _Result]) -> _Result:
        """Calls `action` with the file system and the URL's path there. Raises only OSError."""
        process = os.getpid()
        connection = self._connections.get(process)
        try:
            if connection is None:
                connection = self._connections[process] = self._connect()
            return action(*connection[:2])
        except Exception as error:
            failure = self._without_secrets(error)
        if connection is not None and time.monotonic() > connection[2] + _SHORTEST_CONNECTION:
            self.disconnect()  # The next attempt then finds credentials that have been renewed.
        raise failure  # Out here, so that it has no context.

    def disconnect(self) -> None:
        self._connections.pop(os.getpid(), None)

    def answer(self, method: str, name: bytes, *arguments: Any) -> tuple[int, object]:
        """Serves the runtime's `Store`. Gives 0 and the result, or an error's number and text."""
        actions: dict[str, Callable[..., object]] = {"list": _list, "get": _get, "put": put}
        action = actions[method]
        # A key must be UTF-8, which the name of a file need not be.
        key = re.sub("[\udc80-\udcff]", _percent_encoded, name.decode(errors="surrogateescape"))
        try:
            with fork_guard.first_of((self.url.partition("://")[0], method)):
                return 0, self.use(lambda files, top: action(files, _joined(top, key), *arguments))
        except OSError as error:
            return error.errno or errno.EIO, str(error.strerror).encode(errors="replace")

    def _connect(self) -> tuple[Any, str, float]:
        given, endpoint = self.storage_options, self.endpoint
        options = dict(given) if endpoint is None else pinned(self.url, given, endpoint)
        options["skip_instance_cache"] = True
        files, path = self._fsspec.core.url_to_fs(self.url, **options)
        if files.async_impl:
            files.loop.set_default_executor(_executor)
        return files, path, time.monotonic()

    def _without_secrets(self, error: Exception) -> OSError:
        text = f"{type(error).__name__}: {error}"
        given = {"options": self.storage_options, "config": self._fsspec.config.conf}
        # Many variables with such names hold mere settings, which are short.
        variables = (one for one in _secrets(dict(os.environ)) if len(one) >= 8)
        for secret in sorted({*_secrets(given), *variables}, key=len, reverse=True):
            for form in (secret, urllib.parse.quote(secret, safe="")):
                text = text.replace(form, "***")
        text = _SECRET_TEXT.sub("***", " ".join(text.split()))
        number = getattr(error, "errno", None)
        if not isinstance(number, int) or number <= 0 or number == errno.ECANCELED:
            number = _NUMBERS.get(type(error), errno.EIO)
        return OSError(number, text[:500].rstrip("."))


def load_fsspec(url: str) -> Any:
    """Imports all that the URL needs."""
    protocols = url.partition("://")[0].split("::")
    try:
        fsspec = importlib.import_module("fsspec")
        classes = [fsspec.get_filesystem_class(protocol) for protocol in protocols]
    except ImportError as error:
        extra = _EXTRAS.get(protocols[-1])
        advice = f"pip install 'ringscribe[{extra}]'" if extra else f"install fsspec ({error})"
        raise ImportError(f"ringscribe: for {protocols[-1]}:// URLs, {advice}") from error
    except ValueError as error:
        raise ValueError(f"ringscribe: fsspec cannot open {url!r}: {error}") from None
    if any(one.async_impl for one in classes):
        fsspec.asyn.get_loop()  # It starts a thread, which an exiting Python may refuse to do.
    return fsspec


class _LastingExecutor(ThreadPoolExecutor):
    """Looks up host names for fsspec's event loop, even after the main thread has ended.

    From then on, Python's own executors refuse work, and so the last upload could not connect.
    """

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        try:
            return super().submit(function, *args, **kwargs)
        except RuntimeError:
            done: Future[Any] = Future()
            done.set_result(function(*args, **kwargs))
            return done


def _new_executor() -> None:
    global _executor
    _executor = _LastingExecutor(thread_name_prefix="fsspec")


_executor: _LastingExecutor
_new_executor()
os.register_at_fork(after_in_child=_new_executor)


def _list(files: Any, folder: str) -> list[bytes]:
    files.invalidate_cache(folder)
    try:
        paths = [path.rstrip("/") for path in files.ls(folder, detail=False)]
    except FileNotFoundError:
        return []
    return [path.rpartition("/")[2].encode() for path in paths if path != folder]


def _get(files: Any, path: str) -> bytes:
    return bytes(files.cat_file(path))


def _joined(top: str, name: str) -> str:
    return f"{top.rstrip('/')}/{name}" if name else top


def _percent_encoded(byte: re.Match[str]) -> str:
    return f"%{ord(byte[0]) & 0xFF:02X}"


def _secrets(value: object, hidden: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _secrets(inner, hidden or bool(SECRET_NAME.search(str(name))))
    elif hidden and isinstance(value, str | bytes) and (text := os.fsdecode(value).strip()):
        yield text
