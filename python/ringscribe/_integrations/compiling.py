"""Keeps `torch.compile` out of this package, as it keeps out of torch's own writer.

A call from compiled code then ends the graph there, and runs as it would anywhere else.
"""

from typing import Any

from ringscribe._base.imports import after_import


def watch() -> None:
    after_import("torch._dynamo", _exempt)


def _exempt(dynamo: Any) -> None:
    # Unlike `torch.compiler.disable`, this adds nothing to a call.
    dynamo.trace_rules.add("ringscribe")
