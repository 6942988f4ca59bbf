"""Runs the Python of the manual and of the examples."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM

from decoding import curves, runs
from scripts import run_script

ROOT = Path(__file__).parents[3]


def snippets_of(page):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    return "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))


@pytest.mark.parametrize(
    "page",
    ["guide", "many", "dashboards", "training", "reliability", "storage", "python-migration"],
)
def test_a_page_opens_with_an_example_that_writes_a_run(tmp_path, page):
    assert run_script(tmp_path, snippets_of(page)).stderr == ""
    assert runs(tmp_path / "runs") != []


def test_the_recipes_for_workers_give_one_curve_each(tmp_path):
    page = (ROOT / "docs/parallel.md").read_text()
    for recipe in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        assert run_script(tmp_path, recipe).stderr == ""
    for run, tag, value in [
        ("threads", "loss", pytest.approx(0.05)),
        ("tasks", "train/reward", 8),
        ("actors", "reward", 4),
        ("ranks", "loss", 0.25),
    ]:
        assert curves(tmp_path / "runs" / run)[tag] == [(step, value) for step in range(100)]


def test_the_reading_example_prints_what_the_guide_wrote(tmp_path):
    printed = run_script(tmp_path, snippets_of("guide") + snippets_of("reading")).stdout
    assert "a loss 99 0.25" in printed.splitlines()


def test_the_page_on_comparing_shows_what_its_commands_print(tmp_path):
    page = (ROOT / "docs/comparing.md").read_text()
    run_script(tmp_path, snippets_of("comparing"))
    commands, table = (page.split(f"```{kind}\n")[1].split("```")[0] for kind in ("sh", "text"))
    environment = {"PATH": str(PROGRAM.parent)}
    printed = subprocess.check_output(["/bin/sh", "-ec", commands], cwd=tmp_path, env=environment)
    assert printed.decode().startswith(table)
    assert (tmp_path / "sweep.png").exists()


def test_the_snippets_of_the_python_page_run_one_after_another(tmp_path):
    assert run_script(tmp_path, snippets_of("python")).stderr == ""
    assert runs(tmp_path / "runs") == ["a", "b", "c", "d", "e"]
    assert all("loss" in curves(tmp_path / "runs" / name) for name in "abcde")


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
