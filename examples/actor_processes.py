"""Plays episodes in four spawned processes, and logs one set of curves for all of them.

Usage: python examples/actor_processes.py [DIRECTORY]
"""

import multiprocessing
import sys
import time

import numpy as np

import ringscribe
from ringscribe.training import EpisodeLogger, RateMeter

ACTORS, EPISODES = 4, 50


def act(seed: int, episodes: EpisodeLogger, frames: RateMeter) -> None:
    random = np.random.default_rng(seed)
    for played in range(EPISODES):
        rewards = random.normal(played / EPISODES, size=random.integers(50, 150))
        time.sleep(len(rewards) / 10_000)  # Stands in for a simulator.
        episode = episodes.log({"return": rewards.sum(), "length": len(rewards)})
        frames.add(len(rewards), episode)


def main(directory: str) -> None:
    # Each actor writes to a sub-run of its own, and this process combines them into the run.
    with ringscribe.Writer(directory) as writer:
        episodes = EpisodeLogger(writer)  # Its copies share one count, so no number is used twice.
        frames = RateMeter(writer.scalar_series("frames_per_second"), interval=0.1)
        context = multiprocessing.get_context("spawn")
        actors = [
            context.Process(target=act, args=(seed, episodes, frames)) for seed in range(ACTORS)
        ]
        for actor in actors:
            actor.start()
        for actor in actors:
            actor.join()
        print(f"{episodes.episode} episodes are in {writer.directory}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "runs/actor_processes")
