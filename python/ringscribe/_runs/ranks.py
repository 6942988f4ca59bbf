"""Tells the runtime what only Python knows of this process's place in a job."""

import multiprocessing
import sys
from typing import NamedTuple

from ringscribe import _native


class Rank(NamedTuple):
    rank: int
    world_size: int


def refresh() -> None:
    """Call it before anything that depends on the rank. It initializes no framework."""
    parent = multiprocessing.parent_process()
    _native.set_process_facts(_of_torch() or _of_jax(), (parent and parent.pid) or 0)


def launcher_rank() -> Rank | None:
    """This process's place in `torch.distributed` or JAX, or else under its launcher, or None."""
    refresh()
    place = _native.launcher_rank()
    return None if place is None else Rank(*place)


def has_fellow_ranks() -> bool:
    """False too if the launcher's variables make no sense."""
    refresh()
    return _native.has_fellow_ranks()


def _of_torch() -> tuple[int, int] | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not getattr(distributed, "is_initialized", bool)():
        return None
    return distributed.get_rank(), distributed.get_world_size()


def _of_jax() -> tuple[int, int] | None:
    state = getattr(sys.modules.get("jax._src.distributed"), "global_state", None)
    if state is not None and state.client is not None:
        return state.process_id, state.num_processes
    # The runtime of a TPU pod numbers its processes without `jax.distributed.initialize`.
    bridge = sys.modules.get("jax._src.xla_bridge")
    if bridge is None or not getattr(bridge, "backends_are_initialized", bool)():
        return None
    return (bridge.process_index(), count) if (count := bridge.process_count()) > 1 else None
