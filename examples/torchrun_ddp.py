"""Trains a linear model on several ranks, and logs one loss curve for the whole job.

Usage: torchrun --nproc_per_node 3 --master_addr 127.0.0.1 examples/torchrun_ddp.py [DIRECTORY]
"""

import sys

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

import ringscribe

STEPS, FEATURES = 100, 16


def main(directory: str) -> None:
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    torch.manual_seed(0)
    truth = torch.randn(FEATURES, 1)
    model = DistributedDataParallel(torch.nn.Linear(FEATURES, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.03)
    torch.manual_seed(1 + rank)

    # The run shows the job's curves, and `sub_runs` keeps each rank's own beside them.
    with ringscribe.SummaryWriter(directory, ranks="sub_runs") as writer:
        losses = writer.scalar_series("loss", reduce="mean", spread=True)
        for step in range(STEPS):
            size = int(torch.randint(4, 32 * (rank + 1), ()))  # The batches are uneven.
            inputs = torch.randn(size, FEATURES)
            loss = torch.nn.functional.mse_loss(model(inputs), inputs @ truth)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.record(loss, step, weight=size)

            # Only for comparison: the same mean from a collective, which the curve does not need.
            totals = torch.tensor([loss.item() * size, size], dtype=torch.float64)
            dist.all_reduce(totals)
            if rank == 0:
                print(step, (totals[0] / totals[1]).item())
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "runs/torchrun_ddp")
