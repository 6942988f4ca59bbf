"""What a task has set for its own calls. A new thread inherits none of it.

A task is whatever has a `contextvars` context: a thread, or an asyncio task. Its open scopes are an
immutable value in one context variable. Before a call, native/scopes.hpp gives them to the calling
thread, unless that thread has them already.
"""

import contextlib
import itertools
import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Literal, TypeAlias

import numpy as np

from ringscribe import _native
from ringscribe._base.callbacks import Callback
from ringscribe._runs.rules import Condition, HeldRule
from ringscribe._values.numbers import as_step

_Kind: TypeAlias = Literal["rule", "name", "step", "destination"]


class _Scope:
    """One setting. `set_step` and `set_as_default` replace a scope, and end when it would have."""

    __slots__ = ("ended", "kind", "replaces", "value")

    def __init__(self, kind: _Kind, value: Any, replaces: "_Scope | None" = None) -> None:
        self.kind, self.value, self.replaces = kind, value, replaces
        self.ended = False


_Chain: TypeAlias = tuple[int, tuple[_Scope, ...]]
"""A serial number, which no other chain has, and the scopes from the outermost to the innermost."""

_Settings: TypeAlias = tuple[int, _native.Rule | None, str, int | None, int | None]
"""A chain's serial number, its rule, its prefix, and its step as a number or a callback's key."""


_Step: TypeAlias = tuple[Any, int | None, Callback | None]
"""A step as it was given, and then as a number or as the callback that reads it."""

_NUMBERS = int, float, np.number
_NO_SCOPES: _Chain = (0, ())
_chain: ContextVar[_Chain] = ContextVar("ringscribe_scopes", default=_NO_SCOPES)
_serials = itertools.count(1)
_followed = False
_threads_inherit = bool(getattr(sys.flags, "thread_inherit_context", False))
_thread = threading.local()


def set_step(step: Any) -> None:
    """Sets the step of this task's calls that give none. None clears it.

    A callable, a tensor or a variable is read at each call that records.
    """
    _replace("step", _held_step(step))


def get_step() -> Any:
    """What `set_step` or `as_default` set in this task, or None."""
    step = _innermost("step")
    return None if step is None else step[0]


@contextlib.contextmanager
def record_if(condition: Condition) -> Iterator[None]:
    """Applies a condition to this task's calls, on any writer. It replaces an outer one.

    A callable runs once for each call, on the calling thread. It is given the step if it needs an
    argument.
    """
    with _Block(_Scope("rule", HeldRule(condition))):
        yield


@contextlib.contextmanager
def name_scope(name: str) -> Iterator[None]:
    """Puts `name/` before the tags of this task's calls. Scopes nest."""
    with _Block(_Scope("name", _native.as_prefix(name))):
        yield


def set_thread_name(name: str) -> None:
    """Names this thread in side series, in place of `thread-<N>`. Call it before recording."""
    _native.set_thread_name(name)


def name_prefix() -> str:
    """What this task's name scopes put before a tag."""
    return _settings()[2]


def current_destination() -> Any:
    """What `set_destination` or `destination_block` was given, or None."""
    return _innermost("destination")


def set_destination(destination: object) -> None:
    _replace("destination", destination)


def destination_block(destination: object, step: Any) -> contextlib.AbstractContextManager[None]:
    steps = () if step is None else (_Scope("step", _held_step(step)),)
    return _Block(_Scope("destination", destination), *steps)


class _Block:
    """Holds scopes open. It may be left in any order, in any task and on any thread."""

    def __init__(self, *scopes: _Scope) -> None:
        self._scopes = scopes

    def __enter__(self) -> None:
        self._entered = _new_chain((*_open_scopes(), *self._scopes))
        self._token = _chain.set(self._entered)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # The garbage collector closes generators at any moment, even while the context is being
        # changed, so those leave the context alone.
        if kind is GeneratorExit or not self._leave_this_task():
            for scope in self._scopes:
                scope.ended = True
                scope.value = None
            _native.refresh_scopes()

    def _leave_this_task(self) -> bool:
        """False if another task entered the block. Tasks started inside it keep its scopes."""
        chain = _chain.get()
        try:
            _chain.reset(self._token)
        except ValueError:
            return False
        if chain is not self._entered:
            others = (one for one in chain[1] if (one.replaces or one) not in self._scopes)
            _chain.set(_new_chain(tuple(others)))
        return True


def _held_step(step: Any) -> _Step | None:
    if step is None:
        return None
    if isinstance(step, _NUMBERS):
        return step, as_step(step), None
    return step, None, Callback(step if callable(step) else lambda: step)


def _new_chain(scopes: tuple[_Scope, ...]) -> _Chain:
    global _followed
    if not _followed:  # Until now, calls have not had to look at the context.
        _native.refresh_scopes()
        _followed = True
    return next(_serials), scopes


def _current_chain() -> _Chain:
    if _threads_inherit:
        _drop_inherited()
    return _chain.get()


def _open_scopes() -> list[_Scope]:
    return [one for one in _current_chain()[1] if not (one.replaces or one).ended]


def _innermost(kind: _Kind) -> Any:
    for scope in reversed(_current_chain()[1]):
        # The value is read first, because another thread may be ending the scope.
        value = scope.value
        if scope.kind == kind and not (scope.replaces or scope).ended:
            return value
    return None


def _replace(kind: _Kind, value: Any) -> None:
    scopes = list(_current_chain()[1])
    for old in reversed(scopes):
        if old.kind == kind and not (first := old.replaces or old).ended:
            scopes[scopes.index(old)] = _Scope(kind, value, first)
            break
    else:
        scopes.insert(0, _Scope(kind, value, _Scope(kind, None)))  # One that never ends.
    _chain.set(_new_chain(tuple(scopes)))


def _settings() -> _Settings:
    serial, scopes = _current_chain()
    rule, prefix, step = None, "", None
    for scope in scopes:
        kind, value = scope.kind, scope.value
        if (scope.replaces or scope).ended:
            continue
        if kind == "name":
            prefix += value
        elif kind == "rule":
            rule = value.rule
        elif kind == "step":
            step = value
    if step is None:
        return serial, rule, prefix, None, None
    return serial, rule, prefix, step[1], step[2] and step[2].key


def _drop_inherited() -> None:
    """Some builds of Python start a thread in a copy of its creator's context.

    This clears the scopes in that copy, and in the asyncio tasks that come from it. A context that
    was brought to the thread on purpose, as `asyncio.to_thread` does, keeps its scopes.
    """
    first = getattr(threading.current_thread(), "_context", None)
    if first is None:
        return
    inherited = vars(_thread).setdefault("inherited", first.get(_chain, _NO_SCOPES))
    if inherited[1] and _chain.get() is inherited:
        _chain.set(cleared := _new_chain(()))
        asyncio = sys.modules.get("asyncio")
        if first.get(_chain) is not cleared and not (asyncio and asyncio._get_running_loop()):
            _chain.set(_new_chain(inherited[1]))


_native.follow_scopes(_chain, _settings)
