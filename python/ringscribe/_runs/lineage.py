"""The `worker` calls that lead from a run to one of its workers, kept so they can be made again."""

from typing import NamedTuple, TypeAlias

from ringscribe import _native
from ringscribe._runs.rules import Condition, HeldRule


class WorkerCall(NamedTuple):
    name: str
    prefix: str
    """Empty, or with a slash at its end."""
    rule: HeldRule

    @classmethod
    def of(cls, name: str | None, prefix: str | None, record_if: Condition | None) -> "WorkerCall":
        for what, text in (("name", name), ("prefix", prefix)):
            if not isinstance(text, str | None):
                raise TypeError(f"ringscribe: a worker's {what} must be a str, not {text!r}")
        rule = HeldRule(True if record_if is None else record_if)
        return cls(name or "", _native.as_prefix(prefix or ""), rule)

    def make(self, writer: _native.Writer) -> _native.Writer:
        return writer.worker(self.name, self.prefix, self.rule.rule)


Lineage: TypeAlias = tuple[WorkerCall, ...]

PLAIN_WORKER: Lineage = (WorkerCall.of(None, None, None),)


def follow(lineage: Lineage, writer: _native.Writer) -> _native.Writer:
    for call in lineage:
        writer = call.make(writer)
    return writer


def name_of(lineage: Lineage) -> str:
    return lineage[-1].name if lineage else ""


def prefix_of(lineage: Lineage) -> str:
    return "".join(call.prefix for call in lineage)
