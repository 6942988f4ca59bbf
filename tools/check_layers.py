"""Fails if a folder of the runtime includes a folder that comes after it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = (
    "base",
    "os",
    "media",
    "format",
    "curve",
    "enqueue",
    "layout",
    "read",
    "storage",
    "compaction",
    "job",
    "query",
    "sweep",
    "upload",
    "threads",
    "report",
    "executor",
    "output",
    "route",
    "pipeline",
    "summaries",
    "handles",
    "training",
    "c",
)
INCLUDE = re.compile(r'\s*#\s*include\s*["<](?:\.\./)*(\w+)/')


def problems(runtime: Path) -> Iterator[str]:
    for path in sorted(runtime.rglob("*.[ch]pp")):
        layer = path.relative_to(runtime).parts[0]
        if layer not in LAYERS:
            yield f"{path}: is in no layer; add its folder to tools/check_layers.py"
            continue
        later = LAYERS[LAYERS.index(layer) + 1 :]
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            found = INCLUDE.match(line)
            if found and found[1] in later:
                yield f"{path}:{number}: {layer}/ includes {found[1]}/, which comes after it"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]))) or None)
