"""Counts the bytes that ringscribe and torch's writer send to an S3 server on loopback.

Time is simulated: each interval of 30 s is 30 kB of scalars, and then an upload. For that, torch's
writer is flushed, and ringscribe's is synced, which sends what its timer would. The bytes are
counted on their way to the server, so they include the headers of all requests.
"""

import argparse
import contextlib
import os
import socket
import socketserver
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests/buckets"))

from s3_server import S3Server

import ringscribe

TAG = "train/loss"
FIRST_STEP = 1 << 21  # From here on, each step takes four bytes.
SCALARS_IN_AN_INTERVAL = 588  # Of 51 bytes each.
INTERVALS_IN_AN_HOUR = 120


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to the server, and counts what the clients send."""

    daemon_threads = True

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.target = ("127.0.0.1", port)
        self.sent: list[int] = []

    def finish_request(self, request: socket.socket, _address: object) -> None:
        with socket.create_connection(self.target) as server:
            for end in (request, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=pump, args=(server, request, []), daemon=True).start()
            pump(request, server, self.sent)


def pump(source: socket.socket, sink: socket.socket, sizes: list[int]) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 20):
            sizes.append(len(data))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def write_intervals(add: Callable[..., object], upload: Callable[[], object], count: int) -> None:
    for interval in range(count):
        first = FIRST_STEP + interval * SCALARS_IN_AN_INTERVAL
        for step in range(first, first + SCALARS_IN_AN_INTERVAL):
            add(TAG, 1 / step, step)
        upload()


def with_ringscribe(url: str, intervals: int) -> None:
    with ringscribe.Writer(url, upload_interval=1e9) as writer:
        write_intervals(writer.scalar, writer.sync, intervals)


def with_torch(url: str, intervals: int) -> None:
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(url, flush_secs=10**6) as writer:
        write_intervals(writer.add_scalar, writer.flush, intervals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, nargs="*", default=[1, 2, 24])
    parser.add_argument("--torch-hours", type=int, nargs="*", default=[1, 2])
    given = parser.parse_args()
    cases = [("torch", with_torch, hours) for hours in given.torch_hours]
    cases += [("ringscribe", with_ringscribe, hours) for hours in given.hours]
    with (
        tempfile.TemporaryDirectory() as scratch,
        S3Server(Path(scratch, "server")) as server,
        Relay(server.port) as relay,
    ):
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{relay.server_address[1]}"
        os.environ.update(server.environment, AWS_ENDPOINT_URL=endpoint, S3_ENDPOINT=endpoint)
        os.environ["RINGSCRIBE_SPOOL"] = f"{scratch}/spool"
        print("| Writer | Hours | Size of the run | Objects | Sent | Sent for each byte |")
        print("|---|---|---|---|---|---|")
        for name, write, hours in cases:
            relay.sent.clear()
            url = f"s3://{server.bucket}/{name}-{hours}"
            write(url, hours * INTERVALS_IN_AN_HOUR)
            sent, objects = sum(relay.sent), server.objects(f"{name}-{hours}/")
            points = len(ringscribe.read_scalars(url)["step"])
            assert points == hours * INTERVALS_IN_AN_HOUR * SCALARS_IN_AN_INTERVAL, points
            size = sum(objects.values())
            cells = f"{size / 1e6:.1f} MB | {len(objects)} | {sent / 1e6:,.0f} MB"
            print(f"| {name} | {hours} | {cells} | {sent / size:.1f} |", flush=True)
        relay.shutdown()


if __name__ == "__main__":
    main()
