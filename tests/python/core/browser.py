"""Drives a headless Chromium through a pipe. It can reach nothing but loopback."""

import base64
import contextlib
import io
import json
import os
import subprocess
import tempfile

from harness import eventually
from PIL import Image

FLAGS = [
    "--headless",
    "--no-sandbox",
    "--no-proxy-server",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
]


class Page:
    def __init__(self, process):
        self.process, self.unread, self.asked, self.session = process, b"", 0, {}
        target = self.ask("Target.createTarget", url="about:blank")
        self.session = self.ask("Target.attachToTarget", flatten=True, **target)
        size = {"width": 1300, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.ask("Emulation.setDeviceMetricsOverride", **size)

    def ask(self, method, **params):
        self.asked += 1
        request = {"id": self.asked, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.unread:
                more = self.process.stdout.read1()
                assert more, "the browser has ended"
                self.unread += more
            message, self.unread = self.unread.split(b"\0", 1)
            if (reply := json.loads(message)).get("id") == self.asked:
                return reply.get("result")

    def open(self, url):
        self.ask("Page.navigate", url=url)

    def picture(self):
        # It has none to give while it changes pages.
        png = base64.b64decode(eventually(lambda: self.ask("Page.captureScreenshot"))["data"])
        return Image.open(io.BytesIO(png)).convert("RGB")


@contextlib.contextmanager
def browser():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >&2 </dev/null', "sh", *FLAGS]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command.append(f"--user-data-dir={home}")
        with subprocess.Popen(command, env=os.environ | {"HOME": home}, **pipes) as process:
            try:
                yield Page(process)
            finally:
                process.terminate()
