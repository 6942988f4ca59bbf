"""Where a `SummaryWriter` and the sub-runs of `add_scalars` write, among ranks and rivals."""

import os
import shutil
import subprocess
import sys
import warnings

import pytest

from decoding import curves, event_files, events, runs
from ringscribe import SummaryWriter, Writer, read_scalars, summary
from scripts import run_script


def shown(root, run, tag):
    """What a viewer shows, which is without the points that a restart has discarded."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "ringscribe: left out")
        columns = read_scalars(root, tags=tag)
    rows = zip(columns["run"], columns["step"], columns["value"], strict=True)
    return [(step, value) for name, step, value in rows if name == run]


def restarts(run):
    return [event.step for event in events(run) if event.HasField("session_log")]


def be_rank(monkeypatch, rank, world_size=2):
    monkeypatch.setenv("RANK", str(rank))
    monkeypatch.setenv("WORLD_SIZE", str(world_size))


@pytest.mark.parametrize(
    "variables",
    [
        {"RANK": 1, "WORLD_SIZE": 2},
        {"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_SIZE": 2},
        {"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 2},
        {"LOCAL_RANK": 1, "NODE_RANK": 0, "WORLD_SIZE": 2, "SLURM_PROCID": 0, "SLURM_NTASKS": 1},
    ],
)
def test_all_that_a_rank_writes_is_in_its_directory(tmp_path, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)
    with SummaryWriter("run", ranks="sub_runs", combine=True) as writer:
        writer.add_scalars("loss", {"train": 1}, 0)
        writer.add_hparams({"lr": 1}, {"best": 1}, run_name="trial")
        places = [one.get_logdir() for one in writer.all_writers.values()]
    assert places == ["run/rank-1", "run/rank-1/loss_train"]
    assert (writer.get_logdir(), writer.log_dir) == ("run/rank-1", "run")
    own = ["rank-1", "rank-1/loss_train", "rank-1/trial"]
    assert runs(tmp_path / "run") == [".", "loss_train", *own, "trial"]
    assert shown(tmp_path / "run", "trial", "best") == [(0, 1)]
    with SummaryWriter("first", ranks="first_only") as silent:
        silent.add_scalars("loss", {"train": 1}, 0)
        silent.add_hparams({"lr": 1}, {"best": 1})
    assert not (tmp_path / "first").exists()


def test_handles_share_a_run_only_if_they_want_the_same_place(tmp_path, monkeypatch, capfd):
    be_rank(monkeypatch, 0)
    places = [
        {},
        {"sub_run": "a"},
        {"sub_run": "b"},
        {"ranks": "sub_runs"},
        {"ranks": "first_only"},
    ]
    writers = [SummaryWriter(tmp_path, **place) for place in places * 2]
    with summary.create_file_writer(tmp_path, sub_run="a").as_default():
        summary.scalar("tf", 1, 0)
    found = [os.path.relpath(writer.get_logdir(), tmp_path) for writer in writers]
    for writer in writers:
        writer.close()
    assert found == [".", "a", "b", "rank-0", "."] * 2
    assert runs(tmp_path) == [".", "a", "b", "rank-0"]
    assert curves(tmp_path / "a") == {"tf": [(0, 1)]}
    assert capfd.readouterr().err == ""


def test_a_displaced_writer_leaves_the_first_ones_curves(tmp_path):
    with SummaryWriter(tmp_path / "run") as first:
        first.add_scalars("loss", {"train": 1}, 5)
        result = run_script(
            tmp_path,
            """
            import ringscribe
            writer = ringscribe.SummaryWriter("run")
            writer.add_scalars("loss", {"train": 2}, 0)
            print(writer.get_logdir())
            """,
        )
    assert result.stdout == "run/writer-2\n"
    assert shown(tmp_path / "run", "loss_train", "loss") == [(5, 1)]
    assert shown(tmp_path / "run", "writer-2/loss_train", "loss") == [(0, 2)]


def test_a_forked_child_has_sub_runs_of_its_own_that_are_no_workers(tmp_path):
    result = run_script(
        tmp_path,
        """
        import multiprocessing, ringscribe

        def work():
            print(writer.get_logdir(), flush=True)
            writer.add_scalars("loss", {"train": 2}, 0)
            writer.add_scalar("x", 2, 0)

        with ringscribe.SummaryWriter("run", combine=True, merge_wait=600) as writer:
            writer.add_scalars("loss", {"train": 1}, 5)
            child = multiprocessing.get_context("fork").Process(target=work)
            child.start()
            child.join()
            print(child.pid)
        """,
    )
    place, pid = result.stdout.split()
    assert (place, result.stderr) == (f"run/fork-{pid}", "")
    assert runs(tmp_path / "run") == [".", f"fork-{pid}", f"fork-{pid}/loss_train", "loss_train"]
    assert curves(tmp_path / "run")["x"] == [(0, 2)]
    assert "loss" not in curves(tmp_path / "run")


def test_a_resume_purges_each_key_once_and_spares_the_trials(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        for step in range(10):
            writer.add_scalars("loss", {"a": 1, "b": 1, "dropped": 1}, step)
        writer.add_hparams({"lr": 1}, {"best": 1}, run_name="trial", global_step=9)
    with SummaryWriter(tmp_path, purge_step=4) as writer:
        writer.add_scalars("loss", {"a": 2, "new": 2}, 6)
        writer.close()
        writer.add_scalars("loss", {"a": 2, "b": 2, "new": 2}, 7)
        writer.add_scalars("loss", {"a": 2, "b": 2}, 8)
        writer.writer.resume_from(8)
    first = [(step, 1) for step in range(4)]
    assert shown(tmp_path, "loss_a", "loss") == [*first, (6, 2), (7, 2)]
    assert shown(tmp_path, "loss_b", "loss") == [*first, (7, 2)]
    assert restarts(tmp_path / "loss_a") == restarts(tmp_path / "loss_b") == restarts(tmp_path)
    assert shown(tmp_path, "loss_new", "loss") == [(6, 2), (7, 2)]
    assert shown(tmp_path, "loss_dropped", "loss") == first
    assert shown(tmp_path, "trial", "best") == [(9, 1)]


@pytest.mark.parametrize("close", ["writer.close()", "writer.writer.close()"])
def test_sub_runs_are_sealed_before_their_writer_lets_go_of_its_directory(tmp_path, close):
    sealed = []
    writer = SummaryWriter(tmp_path, on_sealed=sealed.append)
    writer.worker().add_scalars("loss", {"a": 1}, 0)
    writer.add_scalars("loss", {"a": 1}, 1)
    eval(close)
    assert sealed == [*event_files(tmp_path / "loss_a"), *event_files(tmp_path)]
    with Writer(tmp_path, on_warning=sealed.append), writer:
        writer.add_scalars("loss", {"a": 1}, 0)
    assert runs(tmp_path) == [".", "loss_a", "writer-2", "writer-2/loss_a"]


def test_ranks_under_mpirun_resume_into_one_unbroken_curve(tmp_path):
    script = tmp_path / "rank.py"
    script.write_text(
        """
import os, sys, time, ringscribe
directory, first, value = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
rank = ringscribe.launcher_rank().rank
options = {"ranks": "sub_runs", "combine": True, "merge_wait": 600}
with ringscribe.SummaryWriter(directory, purge_step=first or None, **options) as writer:
    os.makedirs(f"opened-{first}/{rank}")
    while len(os.listdir(f"opened-{first}")) < 3:
        time.sleep(0.01)
    total = writer.scalar_series("total", reduce="sum")
    for step in range(first, first + 10):
        total.record(value * (rank + 1), step)
        if step == 8 and rank == 1:
            writer.close()  # It reopens, and must not purge again.
    # The owner must not close while that rank is closed, since it cannot know that more will come.
    os.makedirs(f"recorded-{first}/{rank}")
    while len(os.listdir(f"recorded-{first}")) < 3:
        time.sleep(0.01)
"""
    )
    # Open MPI stays on loopback, and may run as root, as it must in a container.
    mpirun = [shutil.which("mpirun.openmpi") or "mpirun", "-n", "3", "--oversubscribe"]
    settings = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    settings |= {"OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_plm": "isolated"}
    for first, value in ((0, 1), (5, 10)):
        command = [*mpirun, "--host", "localhost:3", sys.executable, script, "run"]
        command += [str(first), str(value)]
        subprocess.run(command, cwd=tmp_path, check=True, timeout=120, env=os.environ | settings)
    run = tmp_path / "run"
    assert shown(run, ".", "total") == [(s, 6 if s < 5 else 60) for s in range(15)]
    with Writer(tmp_path / "once") as once:
        once.resume_from(5)
    assert [restarts(run / f"rank-{rank}") for rank in range(3)] == [restarts(once.directory)] * 3
