"""Curves that many threads and ranks write, as a real TensorBoard shows them."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from harness import LOADERS, SCENARIOS, eventually, tensorboard, wave, write_scenario


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("logs")
    write_scenario("parallel", directory)
    # Open MPI stays on loopback, and may run as root, as it must in a container.
    mpirun = [
        shutil.which("mpirun.openmpi") or "mpirun",
        "-n",
        "4",
        "--oversubscribe",
        "--host",
        "localhost:4",
    ]
    settings = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    settings |= {"OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_plm": "isolated"}
    command = [*mpirun, SCENARIOS, "ranks", directory]
    subprocess.run(command, check=True, timeout=120, env=os.environ | settings)
    return directory


@pytest.fixture(scope="module", params=LOADERS)
def board(request, logs):
    with tensorboard(logs, request.param) as server:
        yield server


@pytest.mark.parametrize(
    ("tag", "count"), [("counter", 80_000), ("paused", 8000), ("waves", 8000), ("pool", 8000)]
)
def test_threads_make_one_curve_however_they_take_their_steps(board, tag, count):
    def read():
        # The Python loader also shows the versions that a late value has replaced.
        rows = board.get("scalars/scalars", run="order", tag=tag)
        return {step: value for _, step, value in rows}

    points = eventually(read, lambda found: len(found) == count)
    assert points == {step: step for step in range(count)}
    assert [name for name in board.get("scalars/tags")["order"] if name.startswith(tag)] == [tag]


def test_a_resumed_run_is_one_curve_across_rotations(board, logs):
    assert len(list(logs.glob("resumed/*tfevents*"))) > 10
    lives = [1] * 60 + [2] * 50 + [3] * 10
    eventually(lambda: board.curve("plain", 120, "resumed"), list(enumerate(lives)).__eq__)
    assert board.curve("mean", 120, "resumed") == [(s, v + 3.5) for s, v in enumerate(lives)]


def test_histograms_of_a_step_are_pooled(board):
    served = 51  # The route samples every tag down to this.
    rows = np.array(board.series("histograms/histograms", "pooled", served, "resumed")[0][2])
    values = np.concatenate([wave(100, scale) for scale in range(1, 9)])
    assert rows[:, 2].tolist() == np.histogram(values, [*rows[:, 0], rows[-1, 1]])[0].tolist()


def test_ranks_under_mpirun(board):
    def rank_of(run):
        (value,) = {value for _, value in board.curve("rank", 50, run)}
        return value

    assert [rank_of(f"each/rank-{rank}") for rank in range(4)] == [0, 1, 2, 3]
    assert rank_of("first") == 0
    for run in ("each", "careless"):
        eventually(
            lambda run=run: {
                row[1]: row[2] for row in board.get("scalars/scalars", run=run, tag="rank")
            },
            dict.fromkeys(range(50), 1.5).__eq__,
        )
    assert [run for run in board.get("scalars/tags") if run.startswith("first")] == ["first"]


def test_ranks_under_mpirun_give_one_weighted_curve_across_a_resume(board):
    lives = [100] * 30 + [200] * 20
    for tag, expected in [
        ("loss", [life + 2 for life in lives]),
        ("loss/max", [life + 3 for life in lives]),
        ("loss/argmax", [3] * 50),
        ("plain", [step + 1.5 for step in range(50)]),
    ]:
        eventually(
            lambda tag=tag: {
                row[1]: row[2] for row in board.get("scalars/scalars", run="job", tag=tag)
            },
            dict(enumerate(expected)).__eq__,
        )
    assert board.curve("loss", 50, "job/rank-3") == [(s, v + 3) for s, v in enumerate(lives)]
    eventually(
        lambda: board.get("scalars/scalars", run="job", tag="ringscribe/workers"),
        lambda rows: rows and rows[-1][2] == 4,
    )


@pytest.mark.parametrize("loader", LOADERS)
def test_one_spike_in_ten_million_points_shows_with_default_sampling(tmp_path, loader):
    write_scenario("spike", tmp_path / "run")
    with tensorboard(tmp_path, loader, samples="") as stock:
        peaks = stock.curve("latency/max", 1000)
        assert [point for point in peaks if point[1] != 1000] == [(7_650_000, 5000)]
        for name, exact in [("p50", 500), ("p99", 990), ("p99.9", 999), ("count", 10_000)]:
            assert stock.curve(f"latency/{name}", 1000)[0][1] == pytest.approx(exact, rel=0.01)
