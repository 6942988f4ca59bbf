"""Times `add_scalar` on a JAX array that is still being computed, with and without `defer`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import jax
import jax.numpy as jnp

import ringscribe

CALLS = 30
TARGET = 0.02


@jax.jit
def train_step(weights: jax.Array) -> jax.Array:
    loss: jax.Array = jax.lax.fori_loop(0, 40, lambda _, m: jnp.tanh(m @ m), weights).sum()
    return loss


def median_call(defer: bool, scratch: Path | None) -> float:
    weights, costs, losses = jnp.eye(512) * 2, [], []
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        with ringscribe.SummaryWriter(directory, defer=defer) as writer:
            for step in range(CALLS):
                loss = train_step(weights)
                start = time.perf_counter()
                writer.add_scalar("loss", loss, step)
                costs.append(time.perf_counter() - start)
                losses.append(float(loss))
        if ringscribe.read_scalars(directory)["value"].tolist() != losses:
            sys.exit("the file lacks deferred values")
    return statistics.median(costs)


def report(scratch: Path | None) -> bool:
    """Returns whether the target is met."""
    waiting, deferred = median_call(False, scratch), median_call(True, scratch)
    met = deferred < TARGET * waiting
    print(f"add_scalar on a JAX array: {waiting * 1e3:.1f} ms, deferred {deferred * 1e3:.3f} ms.")
    print(f"{deferred / waiting:.2%}, target {TARGET:.0%}: {'met' if met else 'MISSED'}\n")
    return met
