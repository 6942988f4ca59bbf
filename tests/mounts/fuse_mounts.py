"""Mounts the bucket of a loopback S3 server with s3fs or rclone."""

import contextlib
import os
import subprocess

import pytest
from harness import eventually
from s3_server import KEY, REGION, SECRET


def _s3fs(server, point):
    keys = point.with_suffix(".keys")
    keys.touch(0o600)
    keys.write_text(f"{KEY}:{SECRET}\n")
    options = [f"url={server.endpoint}", f"endpoint={REGION}", f"passwd_file={keys}"]
    options += ["use_path_request_style", "retries=1", f"tmpdir={point.parent}"]
    return ["s3fs", server.bucket, point, "-f", "-o", ",".join(options)]


def _rclone(server, point, cache):
    command = ["rclone", "mount", f":s3:{server.bucket}", point, f"--config={os.devnull}"]
    command += ["--s3-provider=Minio", f"--s3-endpoint={server.endpoint}", f"--s3-region={REGION}"]
    command += [f"--s3-access-key-id={KEY}", f"--s3-secret-access-key={SECRET}"]
    command += [f"--vfs-cache-mode={cache}", f"--cache-dir={point}.cache"]
    return command


COMMANDS = {
    "s3fs": _s3fs,
    "rclone": lambda server, point: _rclone(server, point, "off"),
    "rclone with a cache": lambda server, point: _rclone(server, point, "writes"),
}


@contextlib.contextmanager
def mounted(kind, server, point):
    """Skips the test if this machine does not allow FUSE."""
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("/dev/fuse cannot be opened")
    point.mkdir()
    log = point.with_suffix(".log")
    environment = {"PATH": os.environ["PATH"], "HOME": str(point.parent), **server.environment}
    with log.open("wb") as output:
        daemon = subprocess.Popen(
            COMMANDS[kind](server, point), env=environment, stdout=output, stderr=output
        )
    try:
        eventually(lambda: os.path.ismount(point) or daemon.poll() is not None)
        if not os.path.ismount(point):
            said = log.read_text()
            if "Operation not permitted" in said or "Permission denied" in said:
                pytest.skip(f"FUSE was refused: {said}")
            pytest.fail(f"{kind} did not start: {said}")
        yield point
    finally:
        subprocess.run(["fusermount", "-uz", point], capture_output=True)
        daemon.kill()
        daemon.wait()
