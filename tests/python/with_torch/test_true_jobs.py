"""Jobs that were written for torch's writer show the truth that they keep for themselves."""

import json
import os
import socket
import subprocess
import sys
from collections import defaultdict
from statistics import fmean

import pytest
from harness import eventually, tensorboard

from decoding import runs
from ringscribe import read_scalars

# Each job appends [tag, step, number] for each of its values to files of its own in `truth`.
HEAD = """
import json, multiprocessing, os, sys, time
from torch.utils.tensorboard import SummaryWriter

def log(writer, tag, number, step):
    writer.add_scalar(tag, number, step)
    with open(f"truth/{os.getpid()}", "a") as file:
        print(json.dumps([tag, step, float(number)]), file=file)
"""

DATA_PARALLEL = """
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank = dist.get_rank()
torch.manual_seed(rank)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
writer = SummaryWriter("logs/run")
for step in range(30):
    for _ in range(4):
        inputs = torch.randn(8, 4)
        loss = (model(inputs) - inputs.sum(1, keepdim=True) - rank).square().mean()
        (loss / 4).backward()
        log(writer, "loss", loss.detach(), step)
    optimizer.step()
    optimizer.zero_grad()
    if rank == 0:
        log(writer, "lr", 0.05, step)
    if rank == 1:
        time.sleep(0.02)

# No collective holds the ranks together here, so the slow one falls seconds behind.
for shard in range(30):
    time.sleep(0.1 * (rank == 1))
    log(writer, "evaluation", model.module(torch.randn(4)).item(), shard)
writer.close()
dist.destroy_process_group()
"""

ACTORS_AND_LEARNER = """
import random

def act(number, results):
    rng = random.Random(number)
    for episode in range(40):
        time.sleep([0, 0.01, 0.07][number])
        reward = 30 * number + rng.random()
        log(writer, "reward", reward, episode)
        results.put(reward)
    writer.flush()

writer = SummaryWriter("logs/run")
context = multiprocessing.get_context("fork")
results = context.Queue()
actors = [context.Process(target=act, args=(number, results)) for number in range(3)]
for actor in actors:
    actor.start()
for update in range(30):
    log(writer, "loss", sum(results.get(timeout=120) for _ in range(4)), update)
for actor in actors:
    actor.join()
    assert actor.exitcode == 0
writer.close()
"""

SPAWNED = """
import torch.distributed as dist
import torch.multiprocessing

def train(rank):
    store = "file://" + os.path.abspath("store")
    dist.init_process_group("gloo", init_method=store, rank=rank, world_size=2)
    if rank == 0:
        dist.barrier()  # So that rank 1 opens first.
    writer = SummaryWriter("logs/run", **OPTIONS)
    if rank == 1:
        dist.barrier()
    for step in range(20):
        log(writer, "loss", step + 10 * rank, step)
    dist.barrier()
    writer.close()
    dist.destroy_process_group()

if __name__ == "__main__":
    torch.multiprocessing.spawn(train, nprocs=2)
"""


def run_job(directory, source, launcher=(), **variables):
    """Runs it with nothing changed but the import, and returns the mean of each tag's steps."""
    (directory / "truth").mkdir()
    script = directory / "job.py"
    script.write_text((HEAD + source).replace("from torch.utils.tensorboard", "from ringscribe"))
    done = subprocess.run(
        [sys.executable, *launcher, script],
        cwd=directory,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"} | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    truth = defaultdict(lambda: defaultdict(list))
    for file in (directory / "truth").iterdir():
        for tag, step, number in map(json.loads, file.read_text().splitlines()):
            truth[tag][step].append(number)
    return {tag: [(s, fmean(steps[s])) for s in sorted(steps)] for tag, steps in truth.items()}


def close_to(curve):
    return [(step, pytest.approx(number, rel=1e-5, abs=1e-6)) for step, number in curve]


def read(directory, tag):
    columns = read_scalars(directory / "logs/run", runs=".", tags=tag)
    return list(zip(columns["step"].tolist(), columns["value"].tolist(), strict=True))


def assert_shown(directory, truth):
    for tag, curve in truth.items():
        assert read(directory, tag) == close_to(curve), tag
    with tensorboard(directory / "logs", "rust") as board:
        tags = eventually(lambda: board.get("scalars/tags").get("run"))
        assert {tag for tag in tags if not tag.startswith("ringscribe/")} == set(truth)
        for tag, curve in truth.items():
            assert board.curve(tag, len(curve)) == close_to(curve), tag


def test_three_ranks_that_accumulate_gradients_show_the_mean_of_all_micro_batches(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc_per_node", "3"]
    address = ["--master_addr", "127.0.0.1", "--master_port", str(port)]
    truth = run_job(tmp_path, DATA_PARALLEL, torchrun + address)
    assert set(truth) == {"loss", "lr", "evaluation"}
    assert_shown(tmp_path, truth)


def test_actors_that_run_freely_show_their_mean_beside_the_learner(tmp_path):
    truth = run_job(tmp_path, ACTORS_AND_LEARNER)
    assert set(truth) == {"loss", "reward"}
    assert_shown(tmp_path, truth)


# A pod has one rank in its environment, which all its processes inherit.
@pytest.mark.parametrize("variables", [{}, {"RANK": "0", "WORLD_SIZE": "1"}], ids=["bare", "pod"])
def test_spawned_processes_take_their_ranks_from_torch_distributed(tmp_path, variables):
    truth = run_job(tmp_path, SPAWNED.replace("OPTIONS", "{}"), **variables)
    assert truth == {"loss": [(step, step + 5) for step in range(20)]}
    assert_shown(tmp_path, truth)


def test_first_only_obeys_the_rank_of_torch_distributed(tmp_path):
    run_job(tmp_path, SPAWNED.replace("OPTIONS", "{'ranks': 'first_only'}"))
    assert runs(tmp_path / "logs/run") == ["."]
    assert read(tmp_path, "loss") == [(step, step) for step in range(20)]
