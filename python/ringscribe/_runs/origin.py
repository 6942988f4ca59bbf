"""How a pickled writer finds its run again, or gets a sub-run of it in another process."""

import multiprocessing
import os
from typing import NamedTuple

from ringscribe import _native, _process, _ranks
from ringscribe._options import Options
from ringscribe._run import Child, Run, by_directory

# A pool unpickles its arguments for every task, so these stay open until the process ends, when
# the runtime or `_workers.py` saves them. The key is the owner's directory and the worker's name.
_children: dict[tuple[bytes, str], Run] = {}
os.register_at_fork(after_in_child=_children.clear)


class Origin(NamedTuple):
    """Describes a run without keeping it open."""

    directory: bytes
    """The directory that its owner has."""
    owner: bytes
    """The identity of the process that opened it."""
    holder: bytes
    """The identity of the process that has the run itself: its owner, or a forked child."""
    rank: tuple[int, int] | None
    options: Options
    declarations: bytes
    step: int | None
    opened: float

    @classmethod
    def of(cls, run: Run) -> "Origin":
        if run.child is None:
            directory, holder = run.native.first_directory(), _process.identity
            if not run.native.closed():
                by_directory[directory] = run  # A run moves if its directory is deleted.
        else:
            directory, holder = run.directory, run.owner
        rank, declarations = _rank(run.options), run.native.declarations()
        step = run.native.step()
        opened = run.native.opening_time() if run.child is None else run.child.opened
        return cls(directory, run.owner, holder, rank, run.options, declarations, step, opened)

    def original(self) -> Run | None:
        """The run itself, if this process has it. It may be closed."""
        run = by_directory.get(self.directory)
        if run is None or self.holder == _process.identity:
            return run
        return run if run.owner == _process.identity and not run.native.closed() else None

    def child(self, name: str, number: int) -> Run:
        """This process's sub-run for the workers of that name."""
        key = self.directory, name
        with _process.opening:
            while True:
                if (run := _children.get(key)) is None:
                    child = Child(self.owner, name, number, self.opened)
                    run = _children.setdefault(key, Run(self.directory, self.options, child))
                # A pool may outlive a run, and be given the next one in the same directory.
                outdated = run.child is not None and run.child.opened < self.opened
                if not outdated and not run.open().native.closed():
                    break
                run._finish_quietly(close=True)  # Waits until the directory is free.
                _native.remove_if_same(_children, key, run)
            run.declare(self.declarations)
        if self.step is not None:
            run.native.set_step(self.step)
        return run

    def wants_child(self, name: str) -> bool:
        """For a writer that could also open the directory afresh, as a checkpoint's copy should."""
        if self.owner == _process.identity or self.rank != _rank(self.options):
            return False
        if name or (self.directory, name) in _children:
            return True
        if multiprocessing.parent_process() is not None:
            return True
        try:
            return _native.is_locked(self.directory)
        except OSError:
            return False


def _rank(options: Options) -> tuple[int, int] | None:
    """This process's rank, if that decides where a writer with these options goes."""
    return None if options.get("ranks") in (None, "ignore") else _ranks.present_rank()
