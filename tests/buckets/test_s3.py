"""Runs in a real S3 server, on loopback."""

import http.server
import re
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from harness import eventually, tensorboard
from s3_server import KEY, SECRET

from ringscribe import SummaryWriter, Writer, read_scalars
from scripts import run_script

URL = "s3://logs/runs/run"


def record(writer, first, end):
    for step in range(first, end):
        writer.scalar("x", step, step)


def stored_steps(server, url=URL):
    return read_scalars(url, tags="x", storage_options=server.storage_options)["step"].tolist()


def program(*arguments, status=0):
    command = [sys.executable, "-m", "ringscribe", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done


def test_tensorboard_follows_a_run_through_an_outage_and_onto_a_new_machine(
    server, tmp_path, monkeypatch
):
    errors = []
    options = {"storage_options": server.storage_options, "tail_bytes": 8000}
    writer = Writer(URL, upload_interval=0.2, on_error=errors.append, **options)
    writer.embedding("words", np.eye(2), 0)
    writer.sync()
    # TensorBoard stops reloading for good if one of its own requests fails.
    monkeypatch.setenv("AWS_RETRY_MODE", "standard")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "100")
    with tensorboard("s3://logs/runs", "python") as board:
        monkeypatch.delenv("AWS_RETRY_MODE")
        monkeypatch.delenv("AWS_MAX_ATTEMPTS")
        for first, end in [(0, 100), (100, 150), (150, 500)]:  # The tail grows, and is sealed.
            record(writer, first, end)
            board.curve("x", end)
        before = server.objects()

        server.stop()
        record(writer, 500, 900)
        eventually(lambda: writer.flush() or errors)
        assert "cannot upload to" in str(errors[0])
        server.start()
        board.curve("x", 900)
        writer.close()

        with Writer(URL, spool=tmp_path / "another machine", **options) as resumed:
            record(resumed, 900, 1000)
        assert board.curve("x", 1000) == [(step, step) for step in range(1000)]
    after = server.objects()
    # TensorBoard 2.22 looks for a bucket's embeddings on the local disk, so it cannot be asked.
    (tensors,) = (name for name in after if name.endswith("projector/words/00000/tensors.tsv"))
    assert after[tensors] == len("1\t0\n0\t1\n")
    assert all(after[name] >= size for name, size in before.items())
    assert stored_steps(server) == list(range(1000))
    assert "1000" in program("inspect", URL, "--json").stdout
    program("verify", URL)


def test_the_command_in_the_error_finishes_an_interrupted_upload(server, tmp_path):
    source = """
        import sys
        import ringscribe

        with ringscribe.SummaryWriter(sys.argv[1], upload_patience=1) as writer:
            for step in range(1000):
                writer.add_scalar("x", step, step)
                writer.add_scalars("pair", {"a": step, "b": step}, step)
        """
    server.stop()
    failed = run_script(tmp_path, source, URL, status=1)
    server.start()
    for command in set(re.findall(r"run: ringscribe (upload .*)", failed.stderr)):
        program(*shlex.split(command))
    assert stored_steps(server) == list(range(1000))
    assert len(read_scalars(URL, tags="pair")["step"]) == 2000


def test_a_server_that_has_stalled_is_reported_and_waited_for(server):
    errors = []
    options = {"storage_options": server.storage_options, "on_error": errors.append}
    with Writer(URL, upload_patience=10, **options) as writer:
        writer.sync()
        server.process.send_signal(signal.SIGSTOP)
        record(writer, 0, 100_000)
        writer.flush()
        with pytest.raises(TimeoutError, match="s3://logs/runs/run"):
            writer.sync(timeout=1)
        eventually(lambda: writer.flush() or errors)
        assert "has not answered" in str(errors[0])
        server.process.send_signal(signal.SIGCONT)
        writer.close(timeout=120)
    assert stored_steps(server) == list(range(100_000))


def test_a_server_that_throttles_loses_nothing(server):
    class SlowDown(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_PUT(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = b"<Error><Code>SlowDown</Code><Message>Reduce your rate</Message></Error>"
            self.send_response(503)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    errors = []
    # Otherwise the S3 client's own retries would hide it for a minute.
    options = {**server.storage_options, "config_kwargs": {"retries": {"total_max_attempts": 1}}}
    with Writer(URL, storage_options=options, on_error=errors.append, tail_bytes=4096) as writer:
        writer.sync()
        server.stop()
        with http.server.HTTPServer(("127.0.0.1", server.port), SlowDown) as throttling:
            threading.Thread(target=throttling.serve_forever, daemon=True).start()
            record(writer, 0, 1000)
            eventually(lambda: writer.flush() or errors)
            throttling.shutdown()
        server.start()
    assert "Reduce your rate" in str(errors[0])
    assert stored_steps(server) == list(range(1000))


def test_a_job_that_is_terminated_while_it_holds_the_gil_uploads_its_last_points(server):
    source = """if True:
        import sys
        import ringscribe

        writer = ringscribe.Writer(sys.argv[1])
        writer.sync()
        for step in range(100):
            writer.scalar("x", step, step)
        print(flush=True)
        while True:
            pass
        """
    with subprocess.Popen([sys.executable, "-c", source, URL], stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        job.terminate()
    assert job.returncode == -signal.SIGTERM
    assert stored_steps(server) == list(range(100))


def test_a_missing_package_names_its_extra(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(ImportError, match=r"pip install 'ringscribe\[s3\]'"):
        Writer(URL, storage_options=server.storage_options)


def test_the_manuals_examples_run(server, tmp_path):
    page = (Path(__file__).parents[2] / "docs/buckets.md").read_text()
    source = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    assert run_script(tmp_path, source).stderr == ""
    assert len(read_scalars("s3://logs/runs/a")["step"]) == 100


def test_renewed_credentials_are_picked_up_and_never_shown(server, tmp_path, monkeypatch, capfd):
    file = tmp_path / "credentials"
    file.write_text(f"[default]\naws_access_key_id={KEY}\naws_secret_access_key=expired-secret\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    writer = Writer(URL, storage_options={"endpoint_url": server.endpoint}, upload_patience=5)
    record(writer, 0, 100)
    with pytest.raises(PermissionError, match="signature") as raised:
        writer.sync()
    shown = str(raised.value) + "".join(capfd.readouterr())
    for path in (tmp_path / "spool").rglob("*"):
        shown += f"{path} {path.is_file() and path.read_bytes()}"
    assert not any(secret in shown for secret in (KEY, "expired-secret"))
    file.write_text(file.read_text().replace("expired-secret", SECRET))
    writer.close(timeout=120)
    assert stored_steps(server) == list(range(100))


def test_a_missing_bucket_is_reported_and_not_created(server):
    writer = Writer("s3://absent/run", storage_options=server.storage_options, upload_patience=3)
    with pytest.raises(FileNotFoundError, match="bucket does not exist"):
        writer.close()
    assert [one["Name"] for one in server.client.list_buckets()["Buckets"]] == ["logs"]


def test_a_large_artifact_arrives_whole_after_the_versions_of_another_machine(server, tmp_path):
    weights = np.random.default_rng(0).bytes(110 << 20)
    for machine, content in enumerate([b"small", weights]):
        (tmp_path / "model[1].pt").write_bytes(content)
        options = {"spool": tmp_path / str(machine), "storage_options": server.storage_options}
        with Writer(URL, **options) as writer:
            writer.artifact("model", tmp_path / "model[1].pt", aliases=["best"])
    assert server.read("runs/run/artifacts/model/v0/model[1].pt") == b"small"
    assert server.read("runs/run/artifacts/model/v1/model[1].pt") == weights
    assert server.read("runs/run/artifacts/model/aliases/best") == b"v1\n"


@pytest.mark.parametrize("ending", ["pass", "raise KeyboardInterrupt", "in_thread", "terminated"])
def test_a_writer_that_is_left_open_is_uploaded(server, tmp_path, monkeypatch, ending):
    """A host's name must be looked up, which Python's executors refuse to do at exit."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://localhost:{server.port}")
    source = f"""
        import os, signal, sys, threading, time
        import ringscribe

        def work():
            global writer
            writer = ringscribe.SummaryWriter(sys.argv[1])
            if {ending == "terminated"}:
                writer.writer.sync()
            for step in range(100):
                writer.add_scalar("x", step, step)

        if {ending == "in_thread"}:
            threading.Thread(target=lambda: (threading.main_thread().join(), work())).start()
        elif {ending == "terminated"}:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit())
            work()
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(300)
        else:
            work()
            {ending}
        """
    interrupted = "Interrupt" in ending
    done = run_script(tmp_path, source, URL, status=-signal.SIGINT if interrupted else 0)
    assert "ringscribe: " not in done.stderr if interrupted else done.stderr == ""
    assert stored_steps(server) == list(range(100))


def test_forked_workers_upload_their_own_sub_runs(server, tmp_path):
    source = """
        import multiprocessing, sys
        import ringscribe

        def work(value):
            writer.scalar("x", value, 0)
            writer.sync()

        with ringscribe.Writer(sys.argv[1]) as writer:
            writer.sync()
            fork = multiprocessing.get_context("fork")
            workers = [fork.Process(target=work, args=(value,)) for value in (1, 2, 6)]
            for step in ("start", "join"):
                for worker in workers:
                    getattr(worker, step)()
            assert [worker.exitcode for worker in workers] == [0, 0, 0]
        """
    assert run_script(tmp_path, source, URL).stderr == ""
    program("combine", URL)
    assert read_scalars(URL, runs=".", tags="x")["value"].tolist() == [3]
    assert "nothing to add" in program("combine", URL).stdout


def test_a_run_of_torchs_writer_is_resumed_and_read(server, tmp_path):
    source = """
        import sys
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(sys.argv[1]) as writer:
            writer.add_scalar("x", 0, 0)
        """
    run_script(tmp_path, source, URL)
    with SummaryWriter(URL, storage_options=server.storage_options) as writer:
        writer.add_scalar("x", 1, 1)
    assert stored_steps(server) == [0, 1]
