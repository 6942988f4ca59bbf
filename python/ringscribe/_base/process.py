"""What each process has of its own. A forked child gets new ones, so read them from this module."""

import os
import threading

identity = os.urandom(16)
"""Tells this process from all others, on any machine."""

opening = threading.RLock()
"""Held while a run that handles share is looked up and opened.

It is reentrant, because a signal handler may log, or a finalizer run, while its own thread holds
it. So a run is always put in its table first and opened afterwards, by whoever finds it there.
"""


def _start_afresh() -> None:
    global identity, opening
    identity, opening = os.urandom(16), threading.RLock()


os.register_at_fork(after_in_child=_start_afresh)
