"""An artifact is what its source was during the call."""

import os
import stat
import subprocess

import pytest

import ringscribe as rs
from scripts import run_script

# Preloaded, it stands for a file system that can clone. A clone has the text "cloned".
CLONING = """
#include <linux/fs.h>
#include <sys/syscall.h>
#include <unistd.h>
int ioctl(int file, unsigned long request, void* argument) {
  if (request != FICLONE) return syscall(SYS_ioctl, file, request, argument);
  return write(file, "cloned", 6) == 6 ? 0 : -1;
}
"""


def test_a_source_may_be_changed_as_soon_as_the_call_returns(tmp_path):
    file, folder, versions = tmp_path / "last.ckpt", tmp_path / "shards", tmp_path / "run/artifacts"
    folder.mkdir()
    with rs.Writer(tmp_path / "run") as writer:
        for epoch in range(5):
            file.write_bytes(bytes([epoch]) * 1_000_003)
            (folder / str(epoch)).write_text("shard")
            assert writer.artifact("file", file)
            assert writer.artifact("folder", folder)
            (folder / str(epoch)).unlink()
        file.unlink()
    for epoch in range(5):
        assert (versions / f"file/v{epoch}/last.ckpt").read_bytes() == bytes([epoch]) * 1_000_003
        assert os.listdir(versions / f"folder/v{epoch}/shards") == [str(epoch)]


def test_versions_keep_the_order_of_the_calls_and_a_private_file_stays_private(tmp_path):
    with rs.Writer(tmp_path / "run") as writer:
        for number in range(6):
            (source := tmp_path / str(number)).touch(0o600)
            writer.artifact("x", source, copy_later=number % 2 == 0)
    for number in range(6):
        copy = tmp_path / f"run/artifacts/x/v{number}/{number}"
        assert stat.S_IMODE(copy.stat().st_mode) == 0o600


def test_a_copy_that_fails_raises_at_the_flush_and_leaves_no_version(tmp_path):
    (tmp_path / "folder").mkdir()
    os.mkfifo(tmp_path / "folder/pipe")
    (tmp_path / "loop").symlink_to("loop")
    with rs.Writer(tmp_path / "run", on_error=lambda error: None) as writer:
        for source in ("folder", "loop"):
            writer.artifact("x", tmp_path / source)
            with pytest.raises(OSError, match=source):
                writer.flush()
        assert writer.stats().failed == 2
    assert os.listdir(tmp_path / "run/artifacts/x") == []


def test_other_threads_run_during_the_copy(tmp_path):
    source = """
        import fcntl, os, signal, threading
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])  # Before any thread starts.
        import ringscribe as rs

        # A lease keeps the copy from opening the file until the other thread gives it up.
        held = os.open("model", os.O_WRONLY | os.O_CREAT)
        fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)

        def finish():
            signal.sigwait([signal.SIGIO])
            os.write(held, b"written meanwhile")
            os.close(held)

        threading.Thread(target=finish).start()
        with rs.Writer("run") as writer:
            writer.artifact("x", "model")
    """
    run_script(tmp_path, source)
    assert (tmp_path / "run/artifacts/x/v0/model").read_text() == "written meanwhile"


def test_a_file_is_cloned_where_the_file_system_can(tmp_path):
    library = tmp_path / "cloning.so"
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(command, input=CLONING, text=True, check=True)
    source = "import ringscribe; ringscribe.Writer('run').artifact('x', 'script.py')"
    run_script(tmp_path, source, env={**os.environ, "LD_PRELOAD": str(library)})
    assert (tmp_path / "run/artifacts/x/v0/script.py").read_text() == "cloned"
