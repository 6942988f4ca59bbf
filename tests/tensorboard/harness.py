"""Runs the C++ programs, and a real TensorBoard on loopback."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import numpy as np

BUILD = Path(os.environ.get("RINGSCRIBE_BUILD_DIR", Path(__file__).parents[2] / "build/test"))
SCENARIOS = BUILD / "tests/scenarios"
PROGRAM = BUILD / "ringscribe"
LOADERS = ["rust", "python"]
KEEP_ALL = "scalars=1000000,histograms=1000,images=1000,audio=1000,text=1000"


def write_scenario(name, directory):
    subprocess.run([SCENARIOS, name, directory], check=True)


def ringscribe(*arguments, status=0):
    """Runs the program, and checks its exit status unless that is None."""
    done = subprocess.run([PROGRAM, *arguments], capture_output=True, encoding="utf-8", timeout=300)
    assert status in (None, done.returncode), done.stderr
    return done


def wave(count, scale=1):
    """The values of `wave` in scenarios.cpp."""
    return scale * (np.arange(count) * 37 % 101 - 40) / 16


def eventually(read, accept=bool):
    """Returns the first result of `read` that is accepted. The limit only ends a hang."""
    limit = time.monotonic() + 120
    while True:
        try:
            result = read()
            if accept(result):
                return result
        except urllib.error.HTTPError as error:  # The run or tag has not been loaded yet.
            result = f"{error}: {error.read()}"
        assert time.monotonic() < limit, f"still {str(result)[:2000]}"
        time.sleep(0.1)


class Board:
    def __init__(self, url):
        self.url = url
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(self, route, body=None, **query):
        """Returns the bytes and the content type."""
        url = f"{self.url}/data/plugin/{route}"
        if query:
            url += "?" + urllib.parse.urlencode(query)
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(url, data, {"Content-Type": "text/plain"})
        with self.opener.open(request, timeout=60) as reply:
            return reply.read(), reply.headers.get_content_type()

    def get(self, route, body=None, **query):
        return json.loads(self.fetch(route, body, **query)[0])

    def series(self, route, tag, count, run="run", **query):
        """Waits until the tag has `count` points, and returns them."""
        return eventually(
            lambda: self.get(route, run=run, tag=tag, **query), lambda found: len(found) == count
        )

    def curve(self, tag, count, run="run"):
        """The (step, value) pairs of a scalar tag."""
        return [(step, value) for _, step, value in self.series("scalars/scalars", tag, count, run)]


@contextlib.contextmanager
def tensorboard(logdir, loader, samples=KEEP_ALL):
    command = ["prlimit", "--nofile=1024", sys.executable, "-m", "tensorboard.main"]
    command += [f"--logdir={logdir}"]
    command += ["--host=127.0.0.1", "--port=0", "--reload_interval=1"]
    command += [f"--load_fast={str(loader == 'rust').lower()}", f"--samples_per_plugin={samples}"]
    with tempfile.NamedTemporaryFile() as log:
        server = subprocess.Popen(
            command,
            stdout=log,
            stderr=log,
            env={**os.environ, "NO_GCE_CHECK": "true"},
            start_new_session=True,
        )

        def find_url():
            output = Path(log.name).read_text()
            assert server.poll() is None, output
            return re.search(r"http://127\.0\.0\.1:\d+(?=/)", output)

        try:
            yield Board(eventually(find_url).group())
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)  # With its data server.
            server.wait()
