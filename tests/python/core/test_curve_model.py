"""Random schedules of workers give the curves of a model that knows no clock.

RINGSCRIBE_MODEL_SEEDS=first:count plays other seeds. Beside each run, `life-<N>/` keeps what was
played and what it printed.
"""

import math
import os
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from curve_model import Resume, Value, curves, difference
from curve_schedules import Schedule, Viewer, read_curves
from harness import tensorboard

FIRST, COUNT = map(int, os.environ.get("RINGSCRIBE_MODEL_SEEDS", "0:40").split(":"))
SEEDS = range(FIRST, FIRST + COUNT)
RUNS_OF_A_BOARD = 60  # It holds a descriptor for each event file.

# The reader says what it left out, and what a budget has shed.
pytestmark = pytest.mark.filterwarnings("ignore:ringscribe")


def first_difference(found, truth, thinned):
    for tag, points in truth.items():
        if words := difference(found.get(tag, []), points, thinned):
            return f"{tag}: {words}"
    strays = [tag for tag in found if tag not in truth and not tag.startswith("ringscribe/")]
    return f"nobody recorded {strays}" if strays else None


def without_the_indelible(shown, schedule):
    """TensorBoard erases points only from the step of a new one on. So abandoned points that lie
    before all that is left of a curve stay there, whatever is written."""
    kept = dict(shown)
    for tag, truth in schedule.truths[-1].items():
        first = truth[0][0] if truth else math.inf
        log = schedule.logs[tag.split("/")[0]]
        if any(isinstance(item, Value) and item.step < first for item in log):
            kept[tag] = [point for point in shown.get(tag, []) if point[0] >= first]
    return kept


class Trial:
    """Plays a schedule, and reads its run after each life."""

    def __init__(self, seed, root):
        self.schedule = schedule = Schedule(seed)
        self.run = root / f"seed-{seed}" / "run"
        self.problem = self.shown = None
        self.finished = False
        for index, truth in enumerate(schedule.truths):
            if failure := schedule.play(index, self.run, self.run.with_name(f"life-{index}")):
                self.problem = f"in life {index}, {failure}"
                return
            try:
                words = first_difference(read_curves(self.run), truth, schedule.budgeted)
            except Exception:
                words = traceback.format_exc()
            if words and not self.problem:
                self.problem = f"our reader, after life {index}: {words}"
        self.finished = True

    def fail(self, words):
        heading = f"seed {self.schedule.seed}: {words}\nthe run is {self.run}"
        again = f"RINGSCRIBE_MODEL_SEEDS={self.schedule.seed}:1 plays it again"
        pytest.fail(f"{heading}\n{again}\n{self.schedule}", pytrace=False)


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    root = tmp_path_factory.mktemp("schedules")
    with ThreadPoolExecutor(4) as pool:
        return dict(zip(SEEDS, pool.map(lambda seed: Trial(seed, root), SEEDS), strict=True))


@pytest.fixture(scope="module")
def viewed(trials, tmp_path_factory):
    closed = [trial for trial in trials.values() if trial.finished and trial.schedule.ends_cleanly]
    for at in range(0, len(closed), RUNS_OF_A_BOARD):
        logdir = tmp_path_factory.mktemp("board") / "shown"
        logdir.mkdir()
        with tensorboard(logdir, "rust") as board:
            viewer = Viewer(board, logdir)
            names = {one: viewer.submit(one.run) for one in closed[at : at + RUNS_OF_A_BOARD]}
            for trial, name in names.items():
                trial.shown = viewer.collect(name)
    return trials


@pytest.mark.parametrize("seed", SEEDS)
def test_our_reader_gives_the_model_after_each_close_or_kill(trials, seed):
    if trials[seed].problem:
        trials[seed].fail(trials[seed].problem)


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if Schedule(seed).ends_cleanly])
def test_tensorboard_shows_the_model_after_the_close(viewed, seed):
    trial, schedule = viewed[seed], viewed[seed].schedule
    if not trial.finished:
        trial.fail(trial.problem)
    shown = without_the_indelible(trial.shown, schedule)
    if words := first_difference(shown, schedule.truths[-1], schedule.budgeted):
        trial.fail(f"TensorBoard: {words}")


def walk(steps, number, life=0, worker=0):
    return [Value(life, worker, step, number) for step in steps]


@pytest.mark.parametrize(
    ("log", "reduce", "points"),
    [
        (walk([0, 0], 1) + walk([0], 4, worker=1), None, {0: 2}),
        (walk([0], 9) + walk([0], 1) + walk([0], 4, worker=1), "last", {0: 2.5}),
        (walk([0, 3], 1) + walk([1, 2], 5), None, {0: 1, 1: 5, 2: 5, 3: 1}),
        (walk([0, 2, 3, 4], 1) + walk([1, 3], 5), None, {0: 1, 1: 5, 3: 5}),
        (walk([0, 1], 1) + walk([0], 5), "sum", {0: 6, 1: 1}),
        (walk([0, 1, 2], 1) + walk([1], 5, life=1), "sum", {0: 1, 1: 5}),
        ([*walk([0, 1, 2], 1), Resume(1), *walk([2], 5)], "max", {0: 1, 2: 5}),
    ],
    ids=["mean", "last", "fill-in", "start over", "declared", "later life", "resume"],
)
def test_the_model_itself_gives_what_was_worked_out_on_paper(log, reduce, points):
    assert curves("x", log, reduce) == {"x": list(points.items())}
