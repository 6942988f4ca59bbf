"""Where credentials may travel, and who can reach a spool."""

import copy
import os
import pickle
import stat
import tempfile
from pathlib import Path

import cloudpickle
import pytest

import ringscribe
from decoding import curves, runs
from ringscribe import FileWriter, Reader, SummaryWriter, Writer, summary, training
from scripts import run_script

OPTIONS = {
    "secret": "hidden-1",
    "client_kwargs": {"aws_access_key_id": "hidden-2", "region_name": "nowhere-1"},
    "headers": {"X-Unheard-Of": "hidden-3"},
    "token": {"user": "hidden-4"},
    "endpoint_url": "http://user:hidden-5@127.0.0.1:1/?sig=hidden-6",
    "unheard_of": [b"hidden-7"],
}

GUARDED = """
    import os
    import fsspec
    from fsspec.implementations.local import LocalFileSystem

    class Guarded(LocalFileSystem):
        def __init__(self, secret=None, **options):
            if (secret or os.getenv("GUARDED_SECRET")) != "right":
                raise PermissionError("no credentials")
            super().__init__(**options)

    fsspec.register_implementation("local", Guarded, clobber=True)
    """


@pytest.fixture(autouse=True)
def spool(tmp_path, monkeypatch):
    monkeypatch.setenv("RINGSCRIBE_SPOOL", str(tmp_path / "spool"))
    usual = os.umask(0)
    yield tmp_path / "spool"
    os.umask(usual)


@pytest.fixture
def url(tmp_path):
    return f"local://{tmp_path}/bucket"


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("is_url", [True, False])
def test_no_pickle_and_no_repr_of_a_handle_holds_a_credential(url, tmp_path, is_url):
    top = url if is_url else tmp_path
    kinds = (Writer, SummaryWriter, FileWriter, summary.create_file_writer)
    writers = [kind(f"{top}/{n}", storage_options=OPTIONS) for n, kind in enumerate(kinds)]
    own, torchs = writers[:2]
    torchs.add_scalars("pair", {"a": 1}, 0)
    handles = [*writers, own.worker("w"), torchs.worker("w"), torchs.writer, torchs.all_writers]
    handles += [own.scalar_series("s"), torchs.scalar_series("s"), training.StageLogger(own)]
    handles += [SummaryWriter(top, write_to_disk=False, storage_options=OPTIONS)]
    for _ in ("open", "closed"):
        for handle in (*handles, *map(copy.deepcopy, handles)):
            shown = repr((handle, getattr(handle, "__dict__", None))).encode()
            assert b"hidden" not in pickle.dumps(handle) + cloudpickle.dumps(handle) + shown
        for writer in writers:
            writer.close()


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_children_and_copies_in_the_process_have_the_credentials(url, tmp_path, method):
    source = """
    import concurrent.futures, copy, multiprocessing, pickle, sys
    import ringscribe

    def work(writer, tag):
        writer.add_scalar(tag, 1, 0)
        writer.writer.sync()

    def receive(queue):
        work(queue.get(), "queue")

    if __name__ == "__main__":
        context = multiprocessing.get_context(sys.argv[2])
        queue = context.Queue()
        receiver = context.Process(target=receive, args=(queue,))
        receiver.start()
        with context.Pool(1) as pool, concurrent.futures.ProcessPoolExecutor(1, context) as futures:
            futures.submit(int).result()  # All three were started before there was a writer.
            options = {"storage_options": {"secret": "right"}, "upload_patience": 10}
            writer = ringscribe.SummaryWriter(sys.argv[1], **options)
            queue.put(writer)
            pool.apply(work, (writer, "pool"))
            futures.submit(work, writer, "future").result()
        child = context.Process(target=work, args=(writer, "argument"))
        child.start()
        for process in (receiver, child):
            process.join()
            assert process.exitcode == 0
        writer.close()
        copies = {"copy": copy.deepcopy(writer), "loaded": pickle.loads(pickle.dumps(writer))}
        for tag, other in copies.items():
            with other:
                work(other, tag)
    """
    run_script(tmp_path, GUARDED + source, url, method)
    tags = ringscribe.read_scalars(url)["tag"]
    assert set(tags) == {"queue", "pool", "future", "argument", "copy", "loaded"}


@pytest.mark.parametrize("unknown", [{}, {"volume": "lab"}])
def test_a_checkpoint_finds_credentials_but_never_does_without_what_may_be_an_address(
    url, tmp_path, monkeypatch, unknown
):
    save = f"""
    import pathlib, pickle, sys
    import ringscribe

    given = {{"secret": "right", **{unknown}}}
    with ringscribe.SummaryWriter(sys.argv[1], storage_options=given, upload_patience=2) as writer:
        pathlib.Path("checkpoint").write_bytes(pickle.dumps(writer))
    """
    load = """
    import pathlib, pickle

    with pickle.loads(pathlib.Path("checkpoint").read_bytes()) as writer:
        writer.add_scalar("x", 1, 1)
    """
    run_script(tmp_path, GUARDED + save, url)
    monkeypatch.setenv("GUARDED_SECRET", "right")
    done = run_script(tmp_path, GUARDED + load, status=1 if unknown else 0)
    assert ("was opened on the service" in done.stderr) == bool(unknown)
    assert curves(tmp_path / "bucket") == ({} if unknown else {"x": [(1, 1)]})


def test_spools_and_downloads_are_private_whatever_the_umask(url, spool, tmp_path, monkeypatch):
    spool.mkdir(0o755)
    with Writer(url) as writer:
        (root,) = spool.iterdir()
        assert [mode_of(one) for one in (spool, root, writer.directory)] == [0o755, 0o700, 0o700]
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    reader = Reader(url)
    assert [mode_of(one) for one in temporary.iterdir()] == [0o700]
    del reader


def test_in_a_directory_for_all_users_each_has_a_private_folder(url, spool, tmp_path):
    spool.mkdir()
    spool.chmod(0o1777)
    own = spool / f"ringscribe-spool-{os.geteuid()}"
    with Writer(url) as writer:
        assert own in writer.directory.parents
    assert (mode_of(spool), mode_of(own), runs(tmp_path / "bucket")) == (0o1777, 0o700, ["."])
    ringscribe.finish_upload(url)
    own.chmod(0o1777)
    with pytest.raises(PermissionError, match="can be written by other users"):
        Writer(url)


@pytest.mark.parametrize("mode", [0o777, 0o770])
def test_a_spool_that_others_can_write_is_refused(url, spool, mode):
    Writer(url).close()
    spool.chmod(mode)
    for use in (Writer, SummaryWriter, ringscribe.finish_upload):
        with pytest.raises(PermissionError, match="can be written by other users"):
            use(url)
    assert mode_of(spool) == mode


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a directory away")
@pytest.mark.parametrize("which", ["chosen", "run"])
def test_a_spool_of_another_user_is_refused(url, spool, which):
    with Writer(url) as writer:
        os.chown(spool if which == "chosen" else Path(writer.directory), 12345, -1)
    for use in (Writer, ringscribe.finish_upload):
        with pytest.raises(PermissionError, match="belongs to another user"):
            use(url)
