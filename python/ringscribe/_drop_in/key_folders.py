"""Gives each curve of `add_scalars` a folder of its own, which is torch's wherever it can be."""

import contextlib
import glob
import hashlib
import os
import re
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ringscribe._base import process
from ringscribe._native import EVENT_WORD
from ringscribe._reading.reader import Reader
from ringscribe._runs.run import Run

_LONGEST_NAME = 255
_LONGEST_PATH = 2048
_DIGITS = 16
_MARKED = re.compile(rf".*~[0-9a-f]{{{_DIGITS}}}", re.DOTALL)
# What a path cannot hold, and what readers would take for an event file or for one of our own.
_UNUSABLE = re.compile(f"[\0\ud800-\udfff]|{EVENT_WORD}|(^|/)[.]ringscribe")


class _Curve(NamedTuple):
    main_tag: str
    key: str
    is_text: bool
    """Whether the key was a string, so that 1 and "1" differ."""

    def marked_folder(self) -> str:
        """A name that no other curve has, whatever the order of the calls."""
        readable = re.sub(r"\W", "_", f"{self.main_tag}_{self.key}")
        readable = readable.replace(EVENT_WORD, EVENT_WORD.replace("e", "_", 1))
        digest = hashlib.sha256(ascii(tuple(self)).encode()).hexdigest()[:_DIGITS]
        return f"{readable.encode()[:200].decode(errors='ignore')}~{digest}"

    def usual_folder(self) -> str | None:
        """Torch's, unless a file system would refuse it, or take it for that of another key."""
        name = f"{self.main_tag.replace('/', '_')}_{self.key}"
        if _UNUSABLE.search(name) or _MARKED.fullmatch(name) or len(name.encode()) > _LONGEST_PATH:
            return None
        parts = name.split("/")
        if any(one in ("", ".", "%2E%2E") or len(one.encode()) > _LONGEST_NAME for one in parts):
            return None
        return confined(name)


def confined(name: str) -> str:
    """A relative path that has the folders of `name`, and cannot lead out of where it starts."""
    parts = name.replace("\0", "%00").lstrip("/").split("/")
    return "/".join(part.replace(".", "%2E") if part == ".." else part for part in parts)


class KeyFolders:
    """Those of one open run. What earlier lives chose is read from the folders themselves."""

    def __init__(self) -> None:
        self._chosen: dict[tuple[str, str, bool], str] = {}
        self._owners: dict[str, _Curve] = {}
        self._listings: dict[Path, set[str]] = {}

    def of(self, run: Run, main_tag: str, key: Any) -> str:
        curve = main_tag, f"{key}", isinstance(key, str)
        if (folder := self._chosen.get(curve)) is None:
            with process.opening:
                folder = self._chosen.setdefault(curve, self._choose(run, _Curve(*curve)))
        return folder

    def _choose(self, run: Run, curve: _Curve) -> str:
        usual, marked = curve.usual_folder(), curve.marked_folder()
        if usual is None or not run.native.enabled():
            return usual or marked
        own, top = (Path(os.fsdecode(one)) for one in (run.native.next_directory(), run.directory))
        if any(os.path.isdir(place / marked) for place in (own, top)) or self._is_alias(own, usual):
            return marked
        owner = self._owners.setdefault(usual, curve)
        if owner == curve and not _holds_only_others(own / usual, curve.main_tag):
            return usual
        if owner != curve and owner.main_tag == curve.main_tag:
            return marked
        # A curve would be cut in two if its writers chose differently. In one folder, their tags
        # keep two curves apart.
        return marked if _decides_alone(run, own, usual) else usual

    def _is_alias(self, directory: Path, folder: str) -> bool:
        """Whether it leads to a folder of another name, as where a file system ignores case."""
        with contextlib.suppress(OSError):
            for part in folder.split("/"):
                if not (directory / part).exists():
                    break
                if part not in self._listings.get(directory, ()):
                    self._listings[directory] = set(os.listdir(directory))
                if part not in self._listings[directory]:
                    return True
                directory /= part
        return False


def folders_of(run: Run) -> KeyFolders:
    return _folders.get(run) or _folders.setdefault(run, KeyFolders())


def _decides_alone(run: Run, directory: Path, folder: str) -> bool:
    """False if others choose without seeing its choice: a job's processes, or a later spool."""
    in_job = run.child is not None or run.native.job()[1] > 1
    forked = run.native.first_directory() != run.native.directory()
    in_children = glob.glob(f"*/{glob.escape(folder)}", root_dir=directory)
    return not (in_job or forked or in_children or run.bucket)


def _holds_only_others(folder: Path, main_tag: str) -> bool:
    """Whether it has values, but none of `main_tag`, under any prefix."""
    others = False
    with contextlib.suppress(OSError, ValueError):
        for tag in _tags_in(folder):
            if tag == main_tag or tag.endswith(f"/{main_tag}"):
                return False
            others = True
    return others


def _tags_in(folder: Path) -> Iterator[str]:
    if folder.is_dir():
        for event in _QuietReader(folder, runs=".", apply_restarts=False, skip_damage=True):
            yield from (value.tag for value in event.values)


class _QuietReader(Reader):
    """Leaves it to those who read the run to report its damage."""

    def _note(self, notices: object) -> None:
        pass

    def _check_patterns(self) -> None:
        pass


_folders: "weakref.WeakKeyDictionary[Run, KeyFolders]" = weakref.WeakKeyDictionary()
