"""`provenance` says what made each life, and leaks nothing."""

import html
import os
import platform
import subprocess

import numpy as np
import pytest
from harness import eventually, tensorboard
from harness import ringscribe as program

import ringscribe
from decoding import event_files
from scripts import run_script

SOURCE = """
    import sys, ringscribe
    with ringscribe.SummaryWriter(sys.argv[1], purge_step=0, provenance=True) as writer:
        writer.add_scalar("loss", 1, 0)
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def checkout(tmp_path):
    git(tmp_path, "init", "-b", "trunk", "code")
    (tmp_path / "code/model.py").write_text("one")
    git(tmp_path / "code", "add", ".")
    git(tmp_path / "code", "commit", "-m", "one")
    return tmp_path / "code"


def test_each_life_has_its_commit_and_tensorboard_shows_it_as_text(tmp_path, checkout):
    odd = "<b>|*x*|[a](b)"
    environment = os.environ | {"SLURM_JOB_ID": "77", "MY_SETTING": "XYZ"}
    run_script(checkout, SOURCE, "run", odd, "--hf-token", "XYZ", env=environment)
    (checkout / "model.py").write_text("XYZ")
    run_script(checkout, SOURCE, "run", "https://me:XYZ@host/data")
    first, second = ringscribe.read_provenance(checkout / "run")
    assert first["command"].endswith(f"script.py run '{odd}' --hf-token ***")
    assert {name: first[name] for name in ("commit", "branch", "dirty", "job_id", "directory")} == {
        "commit": git(checkout, "rev-parse", "HEAD"),
        "branch": "trunk",
        "dirty": False,
        "job_id": "77",
        "directory": str(checkout),
    }
    assert (first["python"], first["numpy"]) == (platform.python_version(), np.__version__)
    assert (first["host"], "torch" in first, second["dirty"]) == (platform.node(), False, True)
    assert not any(b"XYZ" in file.read_bytes() for file in event_files(checkout / "run"))
    assert f"commit {first['commit']}" in program("inspect", checkout / "run").stdout
    with tensorboard(checkout / "run", "rust") as board:
        tags = eventually(lambda: board.get("text/tags").get(".", []), lambda all: len(all) == 2)
        (shown,) = board.series("text/text", min(tags), 1, ".")
    assert odd in html.unescape(shown["text"])
    assert not any(markup in shown["text"] for markup in ("<b>", "<em>", "<a "))
    program("copy", checkout / "run", "-o", tmp_path / "slice", "--from-step", "5")
    assert ringscribe.read_provenance(tmp_path / "slice") == [first, second]


def test_it_works_without_git_and_outside_a_repository(tmp_path, checkout):
    git(checkout, "worktree", "add", "-b", "side", tmp_path / "side")
    git(checkout, "pack-refs", "--all")
    for folder in (checkout, tmp_path / "side", tmp_path):
        assert run_script(folder, SOURCE, "run", env=os.environ | {"PATH": ""}).stderr == ""
        (life,) = ringscribe.read_provenance(folder / "run")
        assert life.get("commit") == (
            None if folder == tmp_path else git(checkout, "rev-parse", "@")
        )
        assert "dirty" not in life


def test_compare_says_when_runs_differ_in_commit_or_machine(tmp_path):
    for name, facts in {"a": {}, "b": {}, "c": {"commit": "2", "cpu": "other"}}.items():
        with ringscribe.Writer(tmp_path / name) as writer:
            writer.provenance({"commit": "1", "dirty": "false"} | facts)
            writer.scalar("loss", 1, 0)
    assert program("compare", tmp_path / "a", tmp_path / "b").stderr == ""
    said = program("compare", tmp_path).stderr
    assert "differ in commit" in said
    assert "differ in machine" in said
