"""What the points of a tag are, given its values and restarts. It knows no clock and no file.

A log is a list of `Value` and `Resume`. It keeps the order of lives and resumes, and each worker's
own order. How the values of different workers are interleaved makes no difference.
"""

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple


class Value(NamedTuple):
    life: int
    worker: int  # What `/argmax` calls it.
    step: int
    number: float
    weight: float = 1


class Resume(NamedTuple):
    step: int


class Trail:
    """The values that one worker of one life still has, by step."""

    def __init__(self):
        self.older = {}  # From before it last went back.
        self.newer = {}
        self.turned_at = None
        self.position = -math.inf

    def add(self, value, may_start_over):
        if value.step < self.position:
            for step, values in self.newer.items():
                self.older.setdefault(step, []).extend(values)
            self.newer, self.turned_at = {}, value.step
        self.position = value.step
        if may_start_over and value.step in self.older:
            self.older = below(self.older, self.turned_at)
        self.newer.setdefault(value.step, []).append(value)

    def abandon_from(self, step):
        self.older, self.newer = below(self.older, step), below(self.newer, step)

    def by_step(self):
        for step in self.older.keys() | self.newer.keys():
            yield step, self.older.get(step, []) + self.newer.get(step, [])


def below(by_step, limit):
    return {step: values for step, values in by_step.items() if step < limit}


def survivors(log, reduce=None, window=None):
    """From each step, in order, to the values that count in its point."""
    trails, lowest = defaultdict(Trail), {}
    for item in log:
        if isinstance(item, Resume):
            for trail in trails.values():
                trail.abandon_from(item.step)
            continue
        if item.step < lowest.get(item.life, math.inf):
            lowest[item.life] = item.step
            for (life, _), trail in trails.items():
                if life != item.life:
                    trail.abandon_from(item.step)
        trails[item.life, item.worker].add(item, may_start_over=not (reduce or window))
    steps = defaultdict(list)
    for trail in trails.values():
        for step, values in trail.by_step():
            steps[step] += values[-1:] if reduce == "last" else values
    return dict(sorted(steps.items()))


def reduced(values, reduce):
    numbers = [value.number for value in values]
    if any(map(math.isnan, numbers)):
        return math.nan
    if reduce in (None, "mean", "last"):
        total = math.fsum(value.number * value.weight for value in values)
        return total / math.fsum(value.weight for value in values)
    return {"sum": math.fsum, "min": min, "max": max}[reduce](numbers)


def greatest(values):
    """The worker with the greatest value. A NaN is above all, and the lower worker wins a tie."""
    broken = [value.worker for value in values if math.isnan(value.number)]
    most = max(value.number for value in values)
    return min(broken or [value.worker for value in values if value.number == most])


def summary_of_window(numbers):
    """A NaN shows in the mean. The extremes are those of the other numbers, if there are any."""
    proper = [number for number in numbers if not math.isnan(number)]
    return {
        "": math.fsum(numbers) / len(numbers),
        "/min": min(proper, default=math.nan),
        "/max": max(proper, default=math.nan),
        "/count": len(numbers),
        "/non_finite": sum(not math.isfinite(number) for number in numbers),
    }


def curves(tag, log, reduce=None, spread=False, window=None):
    """From the tag, and each that its options add, to [(step, number)]. `window` is in steps."""
    steps = survivors(log, reduce, window)
    if window:
        firsts, members, peaks = {}, defaultdict(list), defaultdict(list)
        for step, values in steps.items():
            numbers = [reduced(values, reduce)] if reduce else [value.number for value in values]
            members[firsts.setdefault(step // window, step)] += numbers
            peaks[firsts[step // window]] += [
                (-one, step) for one in numbers if not math.isnan(one)
            ]
        rows = {step: summary_of_window(numbers) for step, numbers in members.items()}
        suffixes = ["", "/min", "/max", "/count"]
    else:
        rows = {
            step: {
                "": reduced(values, reduce),
                "/min": reduced(values, "min"),
                "/max": reduced(values, "max"),
                "/argmax": greatest(values),
            }
            for step, values in steps.items()
        }
        suffixes = ["", "/min", "/max", "/argmax"] if spread else [""]
    found = {tag + end: [(step, row[end]) for step, row in rows.items()] for end in suffixes}
    if window:
        counts = [(step, row["/non_finite"]) for step, row in rows.items()]
        found[tag + "/non_finite"] = [point for point in counts if point[1] != 0]
        found[tag + "/max_step"] = [(step, min(all)[1]) for step, all in peaks.items() if all]
    return found


def agree(number, truth):
    """Whether a number that was stored as float32 is the true one."""
    if math.isnan(truth):
        return math.isnan(number)
    return math.isclose(number, truth, rel_tol=1e-6, abs_tol=1e-6)


def difference(found, truth, thinned=False):
    """Words for the first point in which two curves differ, or None."""
    sizes = f"({len(found)} points, and the model has {len(truth)})"
    steps = [step for step, _ in found]
    for before, step in pairwise(steps):
        if step <= before:
            return f"step {step} comes after step {before} {sizes}"
    if truth and not found:
        return f"there are no points {sizes}"
    have, want = dict(found), dict(truth)
    for step in sorted(have if thinned else have.keys() | want.keys()):
        if step not in have or step not in want or not agree(have[step], want[step]):
            number, true = have.get(step, "no point"), want.get(step, "no point")
            return f"step {step} has {number}, and the model has {true} {sizes}"
    return None
