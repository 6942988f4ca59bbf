"""A real job of three ranks, against its own collective."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

from decoding import curves, runs

EXAMPLE = Path(__file__).parents[3] / "examples/torchrun_ddp.py"


def test_the_combined_curve_equals_a_weighted_all_reduce(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", "3"]
    address = ["--master_addr", "127.0.0.1", "--master_port", str(port)]
    done = subprocess.run(
        [*torchrun, *address, EXAMPLE, tmp_path],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "ringscribe:" not in done.stderr
    assert runs(tmp_path) == [".", "rank-0", "rank-1", "rank-2"]
    printed = [line.split() for line in done.stdout.splitlines()]
    job = curves(tmp_path)
    assert len(printed) == 100
    assert job["loss"] == [(int(step), np.float32(float(mean))) for step, mean in printed]

    each = np.array([curves(tmp_path / f"rank-{rank}")["loss"] for rank in range(3)])[..., 1]
    assert not np.allclose(each.mean(axis=0), [mean for _, mean in job["loss"]])
    assert [most for _, most in job["loss/max"]] == each.max(axis=0).tolist()
    assert [rank for _, rank in job["loss/argmax"]] == each.argmax(axis=0).tolist()
