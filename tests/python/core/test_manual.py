"""Runs the Python of the manual and of the examples."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PROGRAM

import ringscribe
from decoding import curves, runs
from scripts import run_script

ROOT = Path(__file__).parents[3]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks_of(page):
    return re.findall(r"```python\n(.*?)```", PAGES[page].read_text(), re.DOTALL)


def snippets_of(page):
    return "\n".join(blocks_of(page))


# These have tests of their own below, except for buckets, which tests/buckets runs.
APART = {"buckets", "comparing", "parallel", "processes", "reading", "resuming", "start-trainer"}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page) and page not in APART])
def test_the_snippets_of_a_page_run_with_no_complaint(tmp_path, page):
    source = snippets_of(page)
    assert run_script(tmp_path, source).stderr == ""
    assert set(runs(tmp_path)) == set(re.findall(r'"(runs/[^"]+)"', source))


def test_the_recipes_for_workers_give_one_curve_each(tmp_path):
    for recipe in blocks_of("parallel") + blocks_of("processes"):
        assert run_script(tmp_path, recipe).stderr == ""
    for run, tag, value in [
        ("threads", "loss", pytest.approx(0.05)),
        ("tasks", "train/reward", 8),
        ("actors", "reward", 4),
        ("ranks", "loss", 0.25),
    ]:
        assert curves(tmp_path / "runs" / run)[tag] == [(step, value) for step in range(100)]


def test_the_trainer_gives_one_falling_curve_for_its_ranks(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "train.py").write_text(snippets_of("start-trainer"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", "2"]
    address = ["--master_addr", "127.0.0.1", "--master_port", str(port)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    subprocess.run(
        [*torchrun, *address, "train.py"], cwd=tmp_path, env=environment, timeout=300, check=True
    )
    job = {tag: dict(points) for tag, points in curves(tmp_path / "runs/ddp").items()}
    assert list(job["loss"]) == list(range(100))
    assert job["loss"][99] < job["loss"][0] / 100
    assert job["loss/min"][0] < job["loss"][0] < job["loss/max"][0]


def test_the_resumed_curve_ends_where_its_page_says(tmp_path):
    assert run_script(tmp_path, snippets_of("resuming")).stderr == ""
    with pytest.warns(RuntimeWarning, match="30 points"):
        columns = ringscribe.read_scalars(tmp_path / "runs/a")
    assert columns["value"].tolist() == [1] * 50 + [0.5] * 10


def test_the_reading_example_prints_what_other_pages_wrote(tmp_path):
    source = snippets_of("guide") + snippets_of("dashboards") + snippets_of("reading")
    printed = run_script(tmp_path, source).stdout
    assert "a loss 99 0.25" in printed.splitlines()
    assert re.search(r"^0 png \d+$", printed, re.MULTILINE)


def test_the_page_on_comparing_shows_what_its_commands_print(tmp_path):
    page = (ROOT / "docs/comparing.md").read_text()
    run_script(tmp_path, snippets_of("comparing"))
    commands, table = (page.split(f"```{kind}\n")[1].split("```")[0] for kind in ("sh", "text"))
    environment = {"PATH": str(PROGRAM.parent)}
    printed = subprocess.check_output(["/bin/sh", "-ec", commands], cwd=tmp_path, env=environment)
    assert printed.decode().startswith(table)
    assert (tmp_path / "sweep.png").exists()


def test_the_threads_example_gives_one_falling_curve(tmp_path):
    run_script(tmp_path, (ROOT / "examples/parallel_sgd.py").read_text(), "run")
    losses = dict(curves(tmp_path / "run")["loss"])
    assert list(losses) == list(range(300))
    assert losses[299] < losses[0] / 100


def test_the_actors_example_numbers_every_episode_once(tmp_path):
    result = run_script(tmp_path, (ROOT / "examples/actor_processes.py").read_text(), "run")
    assert result.stderr == ""
    job = curves(tmp_path / "run")
    actors = [curves(tmp_path / "run" / name) for name in runs(tmp_path / "run")[1:]]
    assert len(actors) == 4
    assert [step for step, _ in job["return"]] == list(range(200))
    assert job["return"] == sorted(point for actor in actors for point in actor["return"])
    assert job["frames_per_second"][0][1] > 0  # Actors that are slow to exit end it with zeros.


def test_the_slowed_job_names_the_rank_that_slowed_it(tmp_path):
    command = [sys.executable, ROOT / "examples/slowed_job.py", tmp_path, "8"]
    subprocess.run(command, check=True, timeout=300, env=os.environ | {"MPLBACKEND": "agg"})
    assert (
        ringscribe.read_scalars(tmp_path, runs=".", tags="system/processes/max")["value"].max() > 1
    )
    assert (tmp_path / "slowed.png").exists()
