"""URLs, on fsspec's own file systems. tests/buckets has the tests with an S3 server."""

import os
import pickle
import signal
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import fsspec
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import ringscribe
from decoding import curves, events, runs
from ringscribe import Reader, SummaryWriter, Writer, read_scalars, summary
from scripts import run_script

PROGRAM = [sys.executable, "-m", "ringscribe"]


@pytest.fixture(autouse=True)
def spool(tmp_path, monkeypatch):
    monkeypatch.setenv("RINGSCRIBE_SPOOL", str(tmp_path / "spool"))
    return tmp_path / "spool"


@pytest.fixture
def bucket(tmp_path):
    return tmp_path / "bucket"


@pytest.fixture
def url(bucket):
    """Unlike `file://`, this goes through fsspec."""
    return f"local://{bucket}"


class Guarded(MemoryFileSystem):
    """Takes only the right secret, and is careless with a wrong one."""

    answers = threading.Event()

    def __init__(self, secret=None, **options):
        super().__init__(**options)
        self.secret = secret or os.environ["GUARDED_SECRET"]

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("guarded://"))

    def pipe_file(self, path, value, **options):
        self.answers.wait()
        if self.secret != "right-secret":
            raise PermissionError(f"{self.secret} fails at http://u:p4ss@host/?Signature=s1gn")
        super().pipe_file(path, value, **options)


@pytest.fixture
def guarded(tmp_path):
    fsspec.register_implementation("guarded", Guarded, clobber=True)
    Guarded.answers.set()
    yield f"guarded://{tmp_path.name}/run"
    Guarded.answers.set()


def line(count, first=0):
    return [(step, step) for step in range(first, count)]


def record(writer, count, first=0):
    for step in range(first, count):
        writer.scalar("x", step, step)


def program(*arguments, status=0, **options):
    done = subprocess.run([*PROGRAM, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def test_every_interface_takes_a_url(url, bucket, tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9")).write_text("weights")
    with Writer(f"{url}/own/") as writer:
        assert (writer.url, repr(writer)) == (f"{url}/own", f"Writer('{url}/own')")
        record(writer, 3)
        writer.artifact("model", tmp_path / os.fsdecode(b"caf\xe9"))
        monitor = ringscribe.training.LossMonitor(writer, console=False, file="loss.log")
        monitor.step(0.5)
    with SummaryWriter(f"{url}/torch") as writer:
        assert writer.get_logdir() == writer.log_dir == f"{url}/torch"
        writer.add_scalar("x", 1, 1)
        writer.add_scalars("pair", {"a": 1, "b": 2}, 1)
        writer.add_hparams({"rate": 1}, {"score": 2}, run_name="trial")
        writer.add_hparams({"rate": 1}, {"score": 3}, run_name=writer.log_dir)
        writer.add_embedding(np.eye(2))
    writer.add_scalar("x", 2, 2)
    writer.close()
    writer = summary.create_file_writer(f"{url}/tf")
    with writer.as_default():
        summary.scalar("x", 1, 1)
    writer.close()

    assert runs(bucket) == ["own", "tf", "torch", "torch/pair_a", "torch/pair_b", "torch/trial"]
    assert curves(bucket / "own") == {"x": line(3)}
    assert curves(bucket / "torch") == {"x": line(3, 1), "score": [(0, 3)]}
    assert curves(bucket / "torch/pair_b") == {"pair": [(1, 2)]}
    assert curves(bucket / "torch/trial") == {"score": [(0, 2)]}
    assert read_scalars(f"{url}/tf")["value"].tolist() == [1]
    assert (bucket / "own/artifacts/model/v0/caf%E9").read_text() == "weights"
    assert "0.5" in (bucket / "own/loss.log").read_text()
    assert (bucket / "torch/00000/default/tensors.tsv").read_text() == "1\t0\n0\t1\n"
    assert "00000/default" in (bucket / "torch/projector_config.pbtxt").read_text()


def test_a_file_url_is_a_local_directory(bucket, spool):
    with Writer(f"file://{bucket}", storage_options={"unused": 1}) as writer:
        assert (writer.directory, writer.url) == (bucket, None)
        record(writer, 2)
    assert read_scalars(f"file://{bucket}")["step"].tolist() == [0, 1]
    assert not spool.exists()


@pytest.mark.parametrize("kind", [Writer, SummaryWriter, summary.create_file_writer])
def test_a_flush_reaches_the_bucket(url, bucket, kind):
    writer = kind(url)
    own = getattr(writer, "writer", writer)
    own.sync()
    record(own, 100)
    writer.flush()
    assert curves(bucket) == {"x": line(100)}
    writer.close()


def test_the_flush_of_one_curves_writer_reaches_the_bucket(url, bucket):
    with SummaryWriter(url) as writer:
        writer.add_scalars("pair", {"a": 1}, 0)
        writer.writer.sync()
        writer.add_scalars("pair", {"a": 2}, 1)
        writer.all_writers[f"{url}/pair_a"].flush()
        assert curves(bucket / "pair_a") == {"pair": [(0, 1), (1, 2)]}


def test_closing_one_of_two_handles_waits_for_the_bucket(url, bucket):
    with SummaryWriter(url) as first:
        first.writer.sync()
        with SummaryWriter(url) as second:
            second.add_scalar("x", 0, 0)
        assert curves(bucket) == {"x": line(1)}


def test_a_restart_on_a_new_machine_reaches_the_sub_runs(url, bucket, tmp_path):
    for machine, purge_step in [("first", None), ("second", 1)]:
        with SummaryWriter(url, purge_step=purge_step, spool=tmp_path / machine) as writer:
            writer.add_scalars("pair", {"a": 1}, 2)
    assert [one.step for one in events(bucket / "pair_a") if one.HasField("session_log")] == [1, 1]


def test_a_bucket_that_hangs_stops_no_call(guarded):
    Guarded.answers.clear()
    options = {"secret": "right-secret"}
    with SummaryWriter(guarded, storage_options=options) as writer:
        writer.add_scalar("x", 1, 1)
        writer.add_scalars("pair", {"a": 2}, 1)
        writer.add_hparams({"rate": 1}, {"score": 3})
        writer.flush()
        with pytest.raises(TimeoutError):
            writer.writer.sync(timeout=0.05)
        Guarded.answers.set()
    assert sorted(read_scalars(guarded, storage_options=options)["value"]) == [1, 2, 3]


@pytest.mark.parametrize("given", [True, False])
def test_credentials_reach_no_message_and_no_spool(guarded, spool, capfd, monkeypatch, given):
    monkeypatch.setenv("GUARDED_SECRET", "unused-secret" if given else "wrong-secret")
    options = {"secret": "wrong-secret"} if given else {}
    writer = Writer(guarded, storage_options=options, upload_patience=0.3)
    record(writer, 10)
    with pytest.raises(PermissionError, match=r"\*\*\* fails at .* ringscribe upload") as raised:
        writer.close()
    texts = [str(raised.value), repr(writer), repr(writer._run.options), *capfd.readouterr()]
    texts += [f"{file} {file.is_file() and file.read_bytes()}" for file in spool.rglob("*")]
    for secret in ("wrong-secret", "p4ss", "s1gn"):
        assert secret not in "".join(texts)
    del writer, raised
    right = {"secret": "right-secret"}
    ringscribe.finish_upload(guarded, storage_options=right)
    assert read_scalars(guarded, storage_options=right)["step"].tolist() == list(range(10))


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("memory://key:hid/den@bucket/run", "password"),
        ("memory://user:hidden@bucket", "password"),
        ("memory://user:hid]den@bucket/run", "password"),
        ("memory://user:hidden@[::1]/run", "password"),
        ("s3://key:123/hidden@bucket", "password"),
        ("memory://bucket/run?sig=hidden", "query"),
        ("memory://bucket/../run", "cannot hold"),
        ("memory://", "no bucket"),
        ("nowhere://bucket/run", "fsspec cannot open"),
    ],
)
def test_an_unfit_url_is_refused(url, problem, spool):
    for use in (Writer, SummaryWriter, read_scalars):
        with pytest.raises(ValueError, match=problem) as raised:
            use(url)
        assert "hid" not in str(raised.value)
    assert not spool.exists()


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(ImportError, match="install fsspec"):
        Writer("memory://bucket/run")


def test_a_url_that_pathlib_has_mangled_gives_a_warning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.warns(RuntimeWarning, match="local folder 'memory:'"):
        SummaryWriter(Path("memory://bucket/run")).close()


def test_the_drop_ins_close_raises_if_the_bucket_lacks_anything(guarded):
    writer = SummaryWriter(guarded, storage_options={"secret": "wrong"}, upload_patience=0.2)
    writer.add_scalars("pair", {"a": 1}, 0)
    with pytest.raises(PermissionError, match="ringscribe upload") as raised:
        writer.close()
    assert "pair_a" not in str(raised.value)


def test_a_trials_name_cannot_lead_out_of_the_run(url, bucket):
    with SummaryWriter(f"{url}/run") as writer:
        for name in (f"{url}/run/inside", f"{url}/other", "../up"):
            writer.add_hparams({"rate": 1}, {"score": 2}, run_name=name)
    assert os.listdir(bucket) == ["run"]
    assert len(runs(bucket)) == 4
    assert curves(bucket / "run/inside") == {"score": [(0, 2)]}


@pytest.mark.parametrize("busy", ["while True: pass", "time.sleep(300)"])
def test_a_job_that_is_terminated_uploads_its_last_points(url, bucket, busy):
    source = f"""if True:
        import sys, threading, time
        import ringscribe

        def record_for_ever():
            while True:
                writer.scalar("other", 0, 0)
                time.sleep(0.001)

        writer = ringscribe.Writer(sys.argv[1])
        writer.sync()
        threading.Thread(target=record_for_ever).start()
        for step in range(100):
            writer.scalar("x", step, step)
        print(flush=True)
        {busy}
        """
    with subprocess.Popen([sys.executable, "-c", source, url], stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        job.terminate()
    assert job.returncode == -signal.SIGTERM
    assert curves(bucket)["x"] == line(100)


def test_a_reader_follows_a_url(url):
    with pytest.raises(FileNotFoundError, match="no event files"):
        Reader(url)
    with Writer(url, tail_bytes=1024) as writer:
        writer.sync()
        reader = Reader(url, follow=True)
        for first in range(0, 90, 15):
            record(writer, first + 15, first)
            writer.sync()
            steps = reader.scalars()["step"] if first % 2 else [e.step for e in reader if e.values]
            assert list(steps) == list(range(first, first + 15))


def test_workers_and_a_writer_that_is_left_open_are_uploaded_at_exit(url, bucket, tmp_path):
    source = """
        import multiprocessing, sys
        import ringscribe

        def work(writer, value):
            writer.scalar("x", value, 0)

        if __name__ == "__main__":
            writer = ringscribe.Writer(sys.argv[1])
            for value, method in enumerate(["fork", "spawn"], 1):
                start = multiprocessing.get_context(method).Process
                process = start(target=work, args=(writer, value))
                process.start()
                process.join()
            work(writer, 3)
        """
    assert run_script(tmp_path, source, url).stderr == ""
    names = [name.partition("-")[0] for name in runs(bucket)]
    assert names == [".", "fork", "process"]
    assert [curves(bucket / name)["x"] for name in runs(bucket)] == [
        [(0, 3), (0, 2)],
        [(0, 1)],
        [(0, 2)],
    ]


def test_a_child_is_not_forked_in_the_middle_of_an_import_that_it_needs(bucket, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import __main__\n__main__.importing.set()\n__main__.forking.wait()"
    )
    source = """
        import multiprocessing, os, sys, threading
        import fsspec, ringscribe
        from fsspec.implementations.local import LocalFileSystem

        class Lazy(LocalFileSystem):
            def ls(self, *arguments, **options):
                import slow
                return super().ls(*arguments, **options)

        importing, forking = threading.Event(), threading.Event()
        os.register_at_fork(before=forking.set)
        fsspec.register_implementation("local", Lazy, clobber=True)
        writer = ringscribe.Writer(sys.argv[1], upload_patience=10)
        importing.wait()
        child = multiprocessing.get_context("fork").Process(target=writer.scalar, args=("x", 1, 0))
        child.start()
        child.join()
        """
    assert run_script(tmp_path, source, f"local://{bucket}").stderr == ""
    assert curves(bucket / runs(bucket)[1]) == {"x": [(0, 1)]}


def test_a_worker_whose_thread_outlasts_it_uploads_its_own_url(url, bucket, tmp_path):
    source = """
        import multiprocessing, sys, threading
        import ringscribe

        def record_last():
            threading.main_thread().join()
            writer.scalar("x", 0, 0)

        def work():
            global writer
            writer = ringscribe.Writer(sys.argv[1])
            writer.sync()
            threading.Thread(target=record_last).start()

        multiprocessing.get_context("fork").Process(target=work).start()
        """
    assert run_script(tmp_path, source, url).stderr == ""
    assert curves(bucket) == {"x": line(1)}


def test_a_sweep_in_a_bucket_can_be_compared(guarded):
    options = {"storage_options": {"secret": "right-secret"}}
    for rate in (1, 2):
        with SummaryWriter(f"{guarded}/{rate}", **options) as writer:
            writer.add_scalar("x", 10 * rate, 0)
            writer.add_hparams({"rate": rate}, {})
    assert ringscribe.read_hparams(guarded, **options) == {"1": {"rate": 1}, "2": {"rate": 2}}
    rows = ringscribe.compare([f"{guarded}/1", f"{guarded}/2"], "x", group_by="rate", **options)
    assert [(row["group"]["rate"], row["mean"]) for row in rows] == [(2, 20), (1, 10)]
    assert read_scalars(guarded, hparams=True, **options)["rate"].tolist() == [1, 2]


def test_a_pickled_copy_writes_to_the_same_run(url, bucket):
    with Writer(url) as writer:
        record(pickle.loads(pickle.dumps(writer)), 2)
    assert curves(bucket) == {"x": line(2)}


def test_the_program_finishes_the_upload_of_a_process_that_was_killed(url, bucket, tmp_path):
    source = """
        import os, signal, sys, time
        import ringscribe

        writer = ringscribe.Writer(sys.argv[1])
        writer.sync()
        writer.scalar("x", 0, 0)
        while not writer.stats().written:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGKILL)
        """
    run_script(tmp_path, source, url, status=-signal.SIGKILL)
    assert curves(bucket) == {}
    assert "still open" in program("inspect", url).stdout
    program("upload", url)
    assert curves(bucket) == {"x": line(1)}
    assert "never closed" in program("inspect", url).stdout
    Writer(url, spool=tmp_path / "another machine").close()
    ringscribe.finish_upload(url)
    assert (bucket / ".ringscribe-state").read_text() == "closed\n"


def test_the_program_takes_the_spool_as_the_writer_was_given_it(url, bucket, tmp_path):
    source = """
        import os, signal, sys, time
        import ringscribe

        writer = ringscribe.Writer(sys.argv[1], spool="chosen")
        writer.sync()
        writer.scalar("x", 0, 0)
        while not writer.stats().written:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGKILL)
        """
    run_script(tmp_path, source, url, status=-signal.SIGKILL)
    program("upload", tmp_path / "chosen", url + "-other", status=1)
    program("upload", tmp_path / "chosen", url)
    assert curves(bucket) == {"x": line(1)}
    assert not [path for path in bucket.iterdir() if path.is_dir()]


def test_a_run_that_is_written_through_a_mount_is_open_by_its_url(url, bucket):
    with Writer(bucket) as writer:
        record(writer, 1)
        writer.flush()
        assert "still open" in program("inspect", url).stdout
    assert "still open" not in program("inspect", url).stdout


def test_a_job_on_separate_machines_reads_as_its_curve(url, bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank in (1, 0):
        monkeypatch.setenv("RANK", str(rank))
        for run, ranks in (("job", "sub_runs"), ("unasked", "ignore")):
            with Writer(f"{url}/{run}", ranks=ranks, spool=tmp_path / str(rank)) as writer:
                writer.scalar("x", 1 + 2 * rank, 5)
    for run in ("job", "unasked"):
        assert read_scalars(f"{url}/{run}", runs=".", tags="x")["value"].tolist() == [2]
        assert dict(curves(bucket / run)["x"]) == {5: 2}


def test_a_rank_that_a_smaller_launch_lacks_has_ended(url, bucket, tmp_path):
    source = """
        import os, sys, ringscribe
        rank, size, step = os.environ["RANK"], os.environ["WORLD_SIZE"], int(sys.argv[2])
        with ringscribe.Writer(sys.argv[1], spool=f"{size}-{rank}") as writer:
            writer.scalar("x", 2 * int(rank), step)
            writer.sync()
            if size == "3":
                os._exit(0)
    """
    for step, size in enumerate((3, 2)):
        for rank in range(size):
            environment = os.environ | {"RANK": str(rank), "WORLD_SIZE": str(size)}
            command = [sys.executable, "-c", textwrap.dedent(source), url, str(step)]
            subprocess.run(command, env=environment, cwd=tmp_path, check=True)
    assert dict(curves(bucket)["x"]) == {0: 2, 1: 1}
    assert "1 ended" in program("watch", url, "--check", "--stalled-after", "0.01").stdout


def test_the_program_reads_urls_and_leaves_no_copy(url, bucket, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    with Writer(f"{url}/a") as writer:
        record(writer, 3)
        writer.scalar("nowhere://tag", 7, 0)
        writer.sync()
        assert program("export", url).stdout == program("export", bucket).stdout
        assert program("export", url, "--tag", "nowhere://tag").stdout.count("\n") == 2
        program("repair", f"{url}/a", "--output=repaired", cwd=tmp_path)
        assert curves(tmp_path / "repaired")["x"] == line(3)
        assert f"{url}/b" in program("verify", f"{url}/b", status=1).stderr
        assert "takes no URL" in program("compact", url, status=2).stderr

        command = [*PROGRAM, "tail", url, "--tag", "x", "--format", "jsonl"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tail:
            try:
                assert '"step":2' in tail.stdout.readline().replace(" ", "")
                record(writer, 4, 3)
                writer.sync()
                assert '"step":3' in tail.stdout.readline().replace(" ", "")
            finally:
                tail.terminate()
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("expand {local} -o {url}", "output must be a local path"),
        ("expand {url} -o{url}", "output must be a local path"),
        ("export {url} --media={url}", "output must be a local path"),
        ("upload {url} {local}", "a spool and then a URL"),
        ("upload {local}", "DESTINATION is required"),
        ("export {url} --from-step many", "--from-step"),
    ],
)
def test_bad_usage_is_refused_before_a_url_is_opened(tmp_path, line, problem):
    arguments = line.format(url="nowhere://bucket/run", local=tmp_path).split()
    assert problem in program(*arguments, status=2).stderr


def test_the_program_takes_urls_beside_relative_paths(url, bucket, tmp_path):
    for directory, count in ((f"{url}/a", 1), (tmp_path / "b", 2), (tmp_path / "c", 4)):
        with Writer(directory) as writer:
            record(writer, count)
    paths = f"{url}/a", "b", f"file://{tmp_path}/c"
    program("merge", *paths, "--reduce", "sum", "-o", "sum", cwd=tmp_path)
    assert curves(tmp_path / "sum")["x"] == [(0, 0), (1, 2), (2, 2), (3, 3)]
