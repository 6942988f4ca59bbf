"""Which service a spool or a pickle goes to, with two S3 servers that have a bucket of one name."""

import hashlib
import os
import pickle
import shlex
import signal
from pathlib import Path

import fsspec
import pytest
from s3_server import KEY, SECRET, S3Server

from ringscribe import SummaryWriter, Writer, finish_upload, read_scalars
from ringscribe._buckets.bucket import locate
from ringscribe._buckets.uploads import upload_from
from scripts import run_script

URL = "s3://logs/run"


@pytest.fixture
def other(server, tmp_path, monkeypatch):
    """The default profile leads to this server, and the profile `lab` to the first."""
    with S3Server(tmp_path / "other") as other:
        keys = f"aws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n"
        (tmp_path / "config").write_text(
            f"[default]\nendpoint_url = {other.endpoint}\n{keys}"
            f"[profile lab]\nendpoint_url = {server.endpoint}\n{keys}"
            f"[profile by-service]\nservices = lab\nendpoint_url = {other.endpoint}\n{keys}"
            f"[services lab]\ns3 =\n  endpoint_url = {server.endpoint}\n"
        )
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        monkeypatch.delenv("AWS_ENDPOINT_URL")
        yield other


def stored(server):
    return read_scalars(URL, storage_options=server.storage_options)["step"].tolist()


def spool_of(**options):
    return locate(URL, {"storage_options": options})[0]


def kill_a_job(tmp_path, options):
    """Leaves step 0 in the spool, and the start of its file in the bucket."""
    source = f"""
        import os, sys, time
        import ringscribe

        writer = ringscribe.Writer(sys.argv[1], storage_options={options!r}, flush_interval=0.01)
        writer.sync()
        writer.scalar("x", 0, 0)
        while not writer.stats().written:
            time.sleep(0.01)
        os.kill(os.getpid(), {signal.SIGKILL:d})
        """
    run_script(tmp_path, source, URL, status=-signal.SIGKILL)
    return Path(spool_of(**options))


def as_the_first_release_left_it(spool, address, mode):
    digest = hashlib.sha256(f"s3://logs {[address, 'None', 'None', 'None']}".encode()).hexdigest()
    (spool / ".ringscribe-destination").unlink()
    root = spool.parent.rename(spool.parent.with_name(f"s3-logs-{digest[:12]}"))
    for folder in (root, root / "run"):
        folder.chmod(mode)


def test_every_way_to_name_an_endpoint_finds_its_spool(server, other, monkeypatch):
    lab, default = spool_of(endpoint_url=server.endpoint), spool_of()
    assert lab != default == spool_of(endpoint_url=other.endpoint)
    assert spool_of(profile="lab") == spool_of(profile="by-service") == lab
    assert spool_of(client_kwargs={"endpoint_url": f"HTTP://LocalHost:{server.port}/"}) == lab
    assert spool_of(s3={"profile": "lab"}) == lab
    for name, value in [("AWS_PROFILE", "lab"), ("AWS_ENDPOINT_URL_S3", server.endpoint)]:
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert spool_of() == lab
    monkeypatch.setitem(fsspec.config.conf, "s3", {"profile": "lab"})
    assert spool_of() == lab
    with pytest.raises(ValueError, match="cannot tell the endpoint"):
        spool_of(profile="absent")


def test_amazons_regions_share_a_spool_within_a_partition(tmp_path, monkeypatch):
    """Choosing a spool makes no request."""
    monkeypatch.setenv("RINGSCRIBE_SPOOL", str(tmp_path))
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    regions = ("us-east-1", "eu-west-1", "cn-north-1")
    east, west, china = (spool_of(client_kwargs={"region_name": one}) for one in regions)
    assert east == west == spool_of(endpoint_url="https://s3.us-west-2.amazonaws.com") != china


def test_a_spool_is_sent_to_its_own_service_alone(server, other, tmp_path):
    spool = kill_a_job(tmp_path, {"profile": "lab"})
    with pytest.raises(FileNotFoundError, match="no spool"):
        finish_upload(URL)
    with pytest.raises(OSError, match=f"it is for .* at {server.endpoint}"):
        upload_from(str(spool), URL)
    assert other.objects() == {}
    Writer(URL).close()
    Writer(URL, storage_options={"endpoint_url": f"http://localhost:{server.port}/"}).close()
    assert (stored(server), stored(other)) == ([0], [])


def test_an_old_spool_that_names_its_endpoint_is_finished_by_a_writer(server, other, tmp_path):
    options = {"endpoint_url": server.endpoint}
    as_the_first_release_left_it(kill_a_job(tmp_path, options), server.endpoint, 0o775)
    Writer(URL, storage_options=options).close()
    assert stored(server) == [0]


@pytest.mark.parametrize("by_command", [False, True])
def test_an_old_spool_of_a_profile_is_not_guessed_at(server, other, tmp_path, by_command):
    as_the_first_release_left_it(kill_a_job(tmp_path, {"profile": "lab"}), "", 0o755)
    with pytest.warns(RuntimeWarning, match="did not record for which service") as warned:
        Writer(URL).close()
    with pytest.raises(OSError, match="did not record for which service"):
        finish_upload(URL)
    if by_command:
        upload_from(
            *shlex.split(str(warned[0].message).partition("run: ")[2])[2:], {"profile": "lab"}
        )
    else:
        finish_upload(URL, storage_options={"profile": "lab"})
    assert (stored(server), stored(other)) == ([0], [])


@pytest.mark.parametrize("kind", [Writer, SummaryWriter])
def test_a_checkpoint_keeps_its_endpoint_and_finds_credentials(
    server, other, tmp_path, monkeypatch, kind
):
    with monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", server.endpoint)
        with kind(URL, storage_options={"key": KEY, "secret": SECRET}) as writer:
            (tmp_path / "checkpoint").write_bytes(saved := pickle.dumps(writer))
    assert KEY.encode() not in saved
    assert SECRET.encode() not in saved
    source = """
        import pathlib, pickle

        writer = pickle.loads(pathlib.Path("checkpoint").read_bytes())
        getattr(writer, "writer", writer).scalar("x", 0, 0)
        writer.close()
        """
    run_script(tmp_path, source)
    assert set(stored(server)) == {0}
    assert other.objects() == {}
