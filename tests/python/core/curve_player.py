"""Plays one life of a schedule, or one rank of it: `python curve_player.py LIFE.json [RANK]`.

A worker's program is a list of actions, each a name and its arguments. Workers wait for each other
through signals, which are empty files beside the life's own.
"""

import asyncio
import json
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

import ringscribe


def waiting_for(life, names):
    for name in names:
        while not Path(life["signals"], name).exists():
            yield 0.005


def post(life, name):
    Path(life["signals"], name).touch()


def perform(life, program, writer):
    """Yields the seconds of each pause, so that a thread and a task can both run it."""
    series = {}
    for tag, options in life["tags"].items():
        if options:
            window = {"window": ringscribe.Window(steps=n)} if (n := options.get("window")) else {}
            series[tag] = writer.scalar_series(tag, **options | window)
    for action, *arguments in program:
        if action == "record":
            tag, step, number, weight = arguments
            if weight != 1:
                series[tag].record(number, step, weight=weight)
            elif tag in series:
                series[tag].record(number, step)
            else:
                writer.scalar(tag, number, step)
        elif action == "pause":
            yield arguments[0]
        elif action == "flush":
            writer.flush()
        elif action == "resume":
            writer.resume_from(arguments[0])
        elif action == "post":
            post(life, arguments[0])
        elif action == "await":
            yield from waiting_for(life, arguments)
        else:
            raise ValueError(action)


def sleep_through(pauses):
    for seconds in pauses:
        time.sleep(seconds)


def die_if_told(life, end, writer):
    if end == "close":
        return
    if end == "flush, kill":
        writer.flush()
    else:
        time.sleep(1.5 if any("window" in options for options in life["tags"].values()) else 0.2)
    os.kill(os.getpid(), signal.SIGKILL)


def name_of(life, worker):
    return f"actor-{worker['number']}" if life["named"] else None


def play_threads(life, writer):
    def act(worker):
        try:
            if name := name_of(life, worker):
                ringscribe.set_thread_name(name)
            sleep_through(perform(life, worker["program"], writer))
        except Exception:
            traceback.print_exc()
            os._exit(1)

    threads = [threading.Thread(target=act, args=(worker,)) for worker in life["workers"]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def play_tasks(life, writer):
    async def act(worker):
        for seconds in perform(life, worker["program"], writer.worker(name_of(life, worker))):
            await asyncio.sleep(seconds)

    async def together():
        await asyncio.gather(*map(act, life["workers"]))

    asyncio.run(together())


def be_child(life, worker, writer):
    sleep_through(perform(life, worker["program"], writer))
    die_if_told(life, worker["end"], writer)


def play_children(life, writer):
    """The first worker is the parent. Each phase has new children, and a resume before them."""
    context = multiprocessing.get_context(life["kind"])
    parent, *others = life["workers"]

    def writer_of(worker):
        return writer.worker(name) if (name := name_of(life, worker)) else writer

    own, brief = writer_of(parent), life | {"workers": None}
    for phase, program in enumerate(parent["phases"]):
        if phase:
            writer.resume_from(life["resumes"][phase])
        cast = [worker for worker in others if worker["phase"] == phase]
        children = [context.Process(target=be_child, args=(brief, w, writer_of(w))) for w in cast]
        for child in children:
            child.start()
        sleep_through(perform(life, program, own))
        for child, worker in zip(children, cast, strict=True):
            child.join()
            assert child.exitcode == (0 if worker["end"] == "close" else -signal.SIGKILL)


def open_writer(life):
    writer = ringscribe.Writer(life["run"], **life["options"])
    if life["resumes"][0] is not None:
        writer.resume_from(life["resumes"][0])
    return writer


def play_rank(life, rank):
    worker = life["workers"][rank]
    sleep_through(waiting_for(life, worker["opens after"]))
    writer = open_writer(life)
    post(life, f"opened-{rank}")
    sleep_through(perform(life, worker["program"], writer))
    sleep_through(waiting_for(life, worker["leaves after"]))
    die_if_told(life, worker["end"], writer)
    writer.close()


def main(file, rank=None):
    life = json.loads(Path(file).read_text())
    if rank is not None:
        return play_rank(life, int(rank))
    writer = open_writer(life)
    {"threads": play_threads, "tasks": play_tasks}.get(life["kind"], play_children)(life, writer)
    die_if_told(life, life["end"], writer)
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
