"""The writers of one curve of `add_scalars`, and of one trial of `add_hparams`."""

from ringscribe._drop_in.file_writer import FileWriter
from ringscribe._handles.share import Share
from ringscribe._handles.writer import Writer
from ringscribe._runs.run import Run


class SubRunWriter(FileWriter):
    """Writes to a sub-run that the run of `main` owns, and so flushes, resumes and closes."""

    def __init__(self, main: FileWriter, name: str) -> None:
        Share.__init__(self, "", main._options)
        self._main, self._name = main, name
        self._inside: bytes | None = None

    def get_logdir(self) -> str:
        return f"{self._main.get_logdir()}/{self._name}"

    def flush(self) -> None:
        """In a bucket, it is the run's flush that waits for the uploads of its sub-runs."""
        super().flush() if self._main._bucket is None else self._main.flush()

    def follow(self, directory: bytes) -> None:
        """Moves with the main writer, which now has `directory`, as it does after a fork."""
        if directory != self._inside:
            self._current, self._inside = None, directory

    def _top(self) -> Share:
        return self._main._top()

    def _open(self) -> Writer:
        main = self._main._writer()
        return Writer._on(main._run.sub_run(self._name), main._lineage)

    def _remember(self) -> None:
        """The main writer has all that is needed to open it again."""


class TrialWriter(SubRunWriter):
    """Writes to a sub-run that is open for one call."""

    def __init__(self, main: FileWriter, name: str, run: Run) -> None:
        super().__init__(main, name)
        self._current = Writer._on(run, main._lineage)

    def _top(self) -> Share:
        return self
