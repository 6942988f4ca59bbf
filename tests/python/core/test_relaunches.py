"""Jobs that are launched again, with ranks that start and stop in awkward orders."""

import os
import subprocess
import sys

import pytest

from ringscribe import read_scalars

RANK = """
import sys
import ringscribe

def reopen():
    writer = ringscribe.Writer(sys.argv[1], ranks="sub_runs", combine=True, merge_wait=3600)
    return writer, writer.scalar_series("x", reduce="sum")

writer, series = reopen()
for line in sys.stdin:
    exec(line)
    writer.flush()
    print(flush=True)
writer.close()
"""


class Rank:
    """A process that does one thing at a time, when it is told to."""

    def __init__(self, run, rank, world_size, checkpoint):
        self.process = subprocess.Popen(
            [sys.executable, "-c", RANK, run],
            env=os.environ | {"RANK": str(rank), "WORLD_SIZE": str(world_size)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.do(f"writer.resume_from({checkpoint})")

    def do(self, statement):
        print(statement, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "\n"
        return self

    def record(self, value, *steps):
        return self.do(f"for step in {steps}: series.record({value}, step)")

    def close(self):
        self.process.communicate()
        assert self.process.returncode == 0

    def kill(self):
        self.process.kill()
        self.process.communicate()


def first_launch(run, world_size):
    """Leaves the sum 1 at the steps 0 to 3."""
    ranks = [Rank(run, rank, world_size, 0) for rank in range(world_size)]
    for rank in reversed(ranks):
        rank.record(1 / world_size, 0, 1, 2, 3).close()


def curve(run):
    columns = read_scalars(run, runs=".", tags="x", apply_restarts=True)
    return columns["value"].tolist()


pytestmark = pytest.mark.filterwarnings("ignore:.*left out")


@pytest.mark.parametrize("world_size_before", [1, 2, 4])
def test_a_rank_may_be_done_before_rank_0_opens(tmp_path, world_size_before):
    first_launch(tmp_path, world_size_before)
    early = Rank(tmp_path, 1, 2, 2).record(200, 2)
    early.do("writer.close(); writer, series = reopen()").record(200, 3).close()
    Rank(tmp_path, 0, 2, 2).record(2, 2, 3).close()
    assert curve(tmp_path) == [1, 1, 202, 202]


def test_a_new_rank_may_wait_while_rank_0_opens(tmp_path):
    first_launch(tmp_path, 1)
    early = Rank(tmp_path, 1, 2, 2).record(200, 2)
    lead = Rank(tmp_path, 0, 2, 2).record(2, 2, 3)
    early.record(200, 3).close()
    lead.close()
    assert curve(tmp_path) == [1, 1, 202, 202]


def test_a_launch_that_recorded_nothing_does_not_hide_the_next(tmp_path):
    first_launch(tmp_path, 2)
    Rank(tmp_path, 0, 2, 2).kill()
    Rank(tmp_path, 1, 2, 2).kill()
    Rank(tmp_path, 1, 2, 2).record(200, 2, 3).close()
    Rank(tmp_path, 0, 2, 2).record(2, 2, 3).close()
    assert curve(tmp_path) == [1, 1, 202, 202]


def test_a_launch_that_lacked_rank_0_is_no_part_of_a_smaller_one(tmp_path):
    first_launch(tmp_path, 2)
    Rank(tmp_path, 1, 2, 2).record(50, 2, 3).kill()
    Rank(tmp_path, 0, 1, 2).record(2, 2, 3).close()
    assert curve(tmp_path) == [1, 1, 2, 2]


def test_a_rank_that_outlives_its_launch_is_no_part_of_a_smaller_one(tmp_path):
    old_lead = Rank(tmp_path, 0, 2, 0).record(1, 0, 1, 2, 3)
    straggler = Rank(tmp_path, 1, 2, 0).record(10, 0, 1)
    old_lead.kill()
    lead = Rank(tmp_path, 0, 1, 2).record(2, 2, 3)
    straggler.record(10, 2).kill()
    lead.close()
    assert curve(tmp_path) == [11, 11, 2, 2]
