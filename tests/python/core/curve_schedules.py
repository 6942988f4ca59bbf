"""Makes seeded schedules of workers, plays them, and reads the curves that they leave."""

import contextlib
import json
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import curve_model
from curve_model import Resume, Value
from harness import eventually
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

import ringscribe

PLAYER = Path(__file__).with_name("curve_player.py")
KINDS = ["threads", "tasks", "fork", "ranks", "spawn", "ranks", "threads"]
KILLS = ["flush, kill", "pause, kill"]
WINDOWS = [2, 5, 10]


class Schedule:
    """The lives of one run, as `curve_player.py` takes them, and the log that they make.

    Under a disk budget a point whose values were shed is final. So there, workers begin together,
    go back only by a resume, and resume only between windows.
    """

    def __init__(self, seed):
        self.seed = seed
        self.random = rng = random.Random(seed)
        self.options = {}
        if rng.random() < 0.8:
            self.options["merge_wait"] = rng.choice([0, 0, 0.01, 0.1, 0.5, 3, 10])
        storage = rng.random()
        self.budgeted = storage < 0.12
        if self.budgeted:
            self.options["disk_budget"] = rng.choice([64, 96]) << 10
            self.options["merge_wait"] = 10  # Or a worker may be seen only after a shedding.
        elif storage < 0.32:
            self.options |= {"compression": "gzip", "rotate_bytes": rng.choice([2048, 4096, 8192])}
        self.stride = 1 if self.budgeted else rng.choice([1] * 8 + [2, 3])
        self.tags = {name: self.series_options() for name in "abcd"[: rng.randint(1, 4)]}
        self.nans = rng.choice([0, 0, 0.02])
        self.needs_names = any("spread" in options for options in self.tags.values())

        self.lives, self.story = [], []
        self.logs = {tag: [] for tag in self.tags}
        self.truths = []  # After each life.
        self.reached = 0
        kind = KINDS[seed % len(KINDS)]
        for _ in range(rng.choice([1, 1, 2, 2, 3])):
            self.add_life(kind)
            if rng.random() < 0.25:
                kind = rng.choice(KINDS)

    def __str__(self):
        return "\n".join([f"options {self.options}", f"tags {self.tags}", *self.story])

    @property
    def ends_cleanly(self):
        last = self.lives[-1]
        return all(one["end"] == "close" for one in [last, *last["workers"]])

    def series_options(self):
        rng, options = self.random, {}
        if rng.random() < 0.55:
            options["reduce"] = rng.choice(["mean", "mean", "sum", "sum", "min", "max", "last"])
        if rng.random() < 0.2:
            options["window"] = rng.choice(WINDOWS)
        elif options and rng.random() < 0.35:
            options["spread"] = True
        return options

    def next_start(self):
        """A step that the run has reached, or the next."""
        start = self.random.choice([0, self.reached] + 4 * [self.random.randint(0, self.reached)])
        return start - start % (math.lcm(*WINDOWS) if self.budgeted else self.stride)

    def add_life(self, kind):
        rng = self.random
        children = kind in ("fork", "spawn")
        count = rng.choice([2, 2, 3] if kind == "spawn" else [1, 2, 2, 3, 3, 4])
        count = max(count, 2) if children else count
        killed = rng.random() < 0.25
        life = {
            "kind": kind,
            "options": self.options,
            "tags": self.tags,
            "named": self.needs_names or rng.random() < 0.5,
            "end": rng.choice(KILLS) if killed and kind != "ranks" else "close",
            "resumes": [],
            "workers": [],
        }
        self.lives.append(life)
        self.story.append(f"life {len(self.lives) - 1}: {kind}, named={life['named']}")

        def new_worker(number, process):
            end = rng.choice([*KILLS, "close"]) if killed and process else "close"
            life["workers"].append({"number": number, "program": [], "end": end})
            return life["workers"][-1]

        lasting = [new_worker(n, kind == "ranks") for n in range(1 if children else count)]
        if kind == "ranks":
            self.order_ranks(lasting)
        for phase in range(rng.choice([1, 1, 1, 2])):
            start = self.next_start()
            resumes = phase or rng.random() < (0.6 if len(self.lives) > 1 else 0.1)
            life["resumes"].append(start if resumes else None)
            if resumes:
                self.story.append(f"  resume_from({start})")
                for log in self.logs.values():
                    log.append(Resume(start))
            cast = list(lasting)
            if children:
                cast += [new_worker(10 * phase + n, True) for n in range(1, count)]
                for child in cast[1:]:
                    child["phase"] = phase
                lasting[0]["program"] = []
                lasting[0].setdefault("phases", []).append(lasting[0]["program"])
            elif phase:
                add_resume(cast, start, each=kind == "ranks")
            self.add_phase(cast, start, phase)

        ends = {one["number"]: one["end"] for one in life["workers"] if one["end"] != "close"}
        self.story.append(
            f"  end: {ends or ''}" + f" {life['end']}" * (kind != "ranks" or not ends)
        )
        truth = {}
        for tag, options in self.tags.items():
            truth |= curve_model.curves(tag, self.logs[tag], **options)
        self.truths.append(truth)

    def order_ranks(self, ranks):
        rng = self.random
        manner = "together" if self.budgeted else rng.choice(["together", "freely", "in turn"])
        opening = rng.sample(range(len(ranks)), len(ranks))
        leaving = opening if manner == "in turn" else rng.sample(opening, len(opening))
        for number, rank in enumerate(ranks):
            awaited = "left" if manner == "in turn" else "opened"
            rank["opens after"] = [f"{awaited}-{n}" for n in opening[: opening.index(number)]]
            rank["leaves after"] = [f"left-{n}" for n in leaving[: leaving.index(number)]]
            if manner == "together":
                rank["program"].append(["await", *(f"opened-{n}" for n in opening)])
        self.story.append(f"  they run {manner}, open as {opening} and leave as {leaving}")

    def add_phase(self, cast, start, phase):
        rng = self.random
        length = rng.randint(800, 1600) if self.budgeted else rng.randint(8, 60)
        busy = [worker for worker in cast if self.budgeted or rng.random() < 0.9] or cast[-1:]
        self.reached = start
        for worker in busy:
            steps, habits = self.steps_of_worker(start, length)
            self.reached = max(self.reached, max(steps) + self.stride)
            meeting = [f"began-{phase}-{one['number']}" for one in busy] if self.budgeted else []
            habits += self.add_program(worker, steps, meeting, busy.index(worker))
            self.story.append(f"  worker {worker['number']}: {', '.join(habits)}")

    def steps_of_worker(self, start, length):
        """Its steps in the order of recording, and words for them."""
        rng, free = self.random, not self.budgeted
        first = rng.randrange(length // 2) if free and rng.random() < 0.2 else 0
        last = rng.randint(length // 2 + 1, length) if rng.random() < 0.25 else length
        steps = [start + n * self.stride for n in range(first, last)]
        habits = [f"steps {steps[0]}..{steps[-1]} by {self.stride}"]
        if free and len(steps) > 3 and rng.random() < 0.25:
            for step in rng.sample(steps[:-1], rng.randint(1, 3)):
                at = steps.index(step)
                del steps[at]
                steps.insert(at := rng.randint(min(at + 1, len(steps)), len(steps)), step)
                habits.append(f"{step} filled in after {steps[at - 1]}")
        if free and rng.random() < 0.2:
            back = rng.choice([start, rng.choice(steps)])
            again = range(back, back + rng.randint(1, length) * self.stride, self.stride)
            steps += again
            habits.append(f"then {again[0]}..{again[-1]}")
        return steps, habits

    def add_program(self, worker, steps, meeting, place):
        rng, program = self.random, worker["program"]
        # Every worker has the first tag, so that all tags are on the run's own axis of steps.
        tags = [tag for tag in self.tags if tag == "a" or rng.random() < 0.8]
        repeats = rng.choice([0, 0, 0.1, 1])
        flushes = rng.choice([0, 0, 1, 3, 10])
        delay = rng.choice([0, 0, 0, 0.05, 0.3, 1.3 if rng.random() < 0.3 else 0.1])
        duration = rng.choice([0, 0, 0.05, 0.2, 0.6])
        extras = defaultdict(list)
        for at in rng.choices(range(len(steps)), k=flushes):
            extras[at].append(["flush"])
        for at in rng.choices(range(len(steps)), k=20):
            extras[at].append(["pause", duration / 20])
        if meeting:
            extras[0] += [["flush"], ["post", meeting[place]], ["await", *meeting]]

        program.append(["pause", delay])
        for at, step in enumerate(steps):
            for tag in tags * (rng.randint(2, 3) if rng.random() < repeats else 1):
                # Few different numbers make ties. Many make files that stay large in gzip.
                number = (
                    rng.randint(-(2**16), 2**18) / 2**12 if meeting else rng.randint(-8, 40) / 4
                )
                number = math.nan if rng.random() < self.nans else number
                weight = rng.choice([1, 1, 2, 7]) if self.tags[tag].get("reduce") == "mean" else 1
                program.append(["record", tag, step, number, weight])
                self.logs[tag].append(
                    Value(len(self.lives), worker["number"], step, number, weight)
                )
            program += extras[at]
        habits = {"repeats": repeats, "flushes": flushes, "delay": delay, "duration": duration}
        return [f"tags {''.join(tags)}", *(f"{name} {n}" for name, n in habits.items() if n)]

    def play(self, index, run, scratch):
        """Runs one life to its end, and returns words for what went wrong, if anything did."""
        scratch.mkdir(parents=True)
        life, file = self.lives[index], scratch / "life.json"
        file.write_text(json.dumps(life | {"run": str(run), "signals": str(scratch)}))
        ranks = life["kind"] == "ranks"
        ends = [one["end"] for one in (life["workers"] if ranks else [life])]
        alive, problem = {}, None
        with (scratch / "output").open("w") as output:
            for rank in range(len(ends)):
                launcher = {"RANK": str(rank), "WORLD_SIZE": str(len(ends))} if ranks else {}
                alive[rank] = subprocess.Popen(
                    [sys.executable, PLAYER, file, *[str(rank)] * ranks],
                    env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | launcher,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
        limit = time.monotonic() + 120  # It only ends a hang.
        while alive and not problem:
            time.sleep(0.01)
            for rank, process in list(alive.items()):
                if process.poll() == (0 if ends[rank] == "close" else -signal.SIGKILL):
                    (scratch / f"left-{rank}").touch()
                    del alive[rank]
                elif process.returncode is not None:
                    problem = f"process {rank} ended with status {process.returncode}"
                elif time.monotonic() > limit:
                    problem = f"process {rank} hangs"
        for process in alive.values():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # With its children.
            process.wait()
        return problem and f"{problem}\n{(scratch / 'output').read_text()[-2000:]}"


def add_resume(cast, step, each):
    """Ranks each make the call when they get there. In a process, one makes it while all wait."""
    for worker in cast:
        if each:
            worker["program"].append(["resume", step])
        elif worker is cast[0]:
            paused = [f"paused-{other['number']}" for other in cast[1:]]
            worker["program"] += [["await", *paused], ["resume", step], ["post", "resumed"]]
        else:
            worker["program"] += [["post", f"paused-{worker['number']}"], ["await", "resumed"]]


def read_curves(root, run=".", **options):
    """From each tag of a run to its (step, number) pairs, in the order of our reader."""
    columns, found = ringscribe.read_scalars(root, runs=run, **options), defaultdict(list)
    for tag, step, number in zip(columns["tag"], columns["step"], columns["value"], strict=True):
        found[str(tag)].append((int(step), float(number)))
    return dict(found)


class Viewer:
    """Shows finished runs to one TensorBoard, which serves `logdir`.

    It gets a copy of each run's own event files, since it holds a descriptor for every file that
    it can see. The copy ends in a point of another tag, which tells that all of it was loaded.
    """

    def __init__(self, board, logdir):
        self.board, self.logdir, self.count = board, logdir, 0

    def submit(self, run):
        self.count += 1
        copy = self.logdir.with_name(f"{self.logdir.name}-{self.count}")
        copy.mkdir()
        for file in Path(run).glob("*tfevents*"):
            shutil.copyfile(file, copy / file.name)
        end = Event(wall_time=time.time(), summary={"value": [{"tag": "END", "simple_value": 1}]})
        with (copy / "~.tfevents").open("wb") as file:
            RecordWriter(file).write(end.SerializeToString())
        return copy.rename(self.logdir / copy.name).name

    def collect(self, name):
        """From each scalar tag to its (step, number) pairs."""
        listed = eventually(
            lambda: self.board.get("scalars/tags").get(name, {}), lambda tags: "END" in tags
        )
        rows = {tag: self.board.get("scalars/scalars", run=name, tag=tag) for tag in listed}
        del rows["END"]
        return {tag: [(step, float(n)) for _, step, n in points] for tag, points in rows.items()}

    def curves(self, run):
        return self.collect(self.submit(run))
