"""How a pickled writer finds its run again, or gets a sub-run of it in another process."""

from typing import NamedTuple

from ringscribe import _native
from ringscribe._base import process
from ringscribe._runs import ranks, registry
from ringscribe._runs.options import Options
from ringscribe._runs.run import Child, Run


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
    """Only in the pickles of earlier versions. A handle now carries them apart."""
    step: int | None
    opened: float

    @classmethod
    def of(cls, run: Run) -> "Origin":
        if run.child is None:
            directory, holder = run.native.first_directory(), process.identity
            if not run.native.closed():
                registry.note_latest(run)  # A run moves if its directory is deleted.
        else:
            directory, holder = run.directory, run.owner
        rank, step = _rank(run.options), run.native.step()
        opened = run.native.opening_time() if run.child is None else run.child.opened
        return cls(directory, run.owner, holder, rank, run.options, b"", step, opened)

    def original(self) -> Run | None:
        """The run itself, if this process has it. It may be closed."""
        run = registry.latest_run(self.directory)
        if run is None or self.holder == process.identity:
            return run
        return run if run.owner == process.identity and not run.native.closed() else None

    def child(self, name: str, number: int, declarations: bytes) -> Run:
        """This process's sub-run for the workers of that name."""
        with process.opening:
            child = Child(self.owner, name, number, self.opened)
            run = registry.child_run(self.directory, self.options, child)
            run.declare(self.declarations + declarations)
        if self.step is not None:
            run.native.set_step(self.step)
        return run

    def wants_child(self, name: str) -> bool:
        """For a writer that could also open the directory afresh, as a checkpoint's copy should."""
        if self.owner == process.identity or self.rank != _rank(self.options):
            return False
        ranks.refresh()
        place = self.directory, name
        return registry.has_child(*place) or _native.copy_is_child(*place)


def _rank(options: Options) -> tuple[int, int] | None:
    """This process's rank, if that decides where a writer with these options goes."""
    return None if options.get("ranks") in (None, "ignore") else ranks.launcher_rank()
