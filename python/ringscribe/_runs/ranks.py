"""Tells the runtime what only Python knows of this process's place in a job."""

import multiprocessing
import sys

from ringscribe import _native


def refresh() -> None:
    """Call it before anything that depends on the rank. It initializes no framework."""
    parent = multiprocessing.parent_process()
    _native.set_process_facts(_of_torch() or _of_jax(), (parent and parent.pid) or 0)


def present_rank() -> tuple[int, int] | None:
    refresh()
    return _native.launcher_rank()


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
