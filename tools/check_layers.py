"""Fails if a folder uses one that comes after it, or if Python modules import each other.

Its arguments are the folders of the runtime and of the Python package.
"""

import ast
import graphlib
import re
import sys
from collections.abc import Iterable, Iterator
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
    "machine",
    "compaction",
    "job",
    "query",
    "sweep",
    "view",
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
PYTHON_LAYERS = (
    "_native",
    "_base",
    "_values",
    "_devices",
    "_buckets",
    "_reading",
    "_board",
    "_runs",
    "_handles",
    "_drop_in",
    "_integrations",
    "summary",
    "training",
    "_pickles",
    "__init__",
    "__main__",
)
INCLUDE = re.compile(r'\s*#\s*include\s*["<](?:\.\./)*(\w+)/')


def layer_problems(
    path: Path, layer: str, uses: Iterable[tuple[int, str]], order: tuple[str, ...]
) -> Iterator[str]:
    """`uses` has the number of each line that uses a layer, and that layer."""
    if layer not in order:
        yield f"{path}: is in no layer; add its folder to tools/check_layers.py"
        return
    for number, used in uses:
        if used in order[order.index(layer) + 1 :]:
            yield f"{path}:{number}: {layer} uses {used}, which comes after it"


def cpp_problems(runtime: Path) -> Iterator[str]:
    for path in sorted(runtime.rglob("*.[ch]pp")):
        lines = enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        uses = ((number, found[1]) for number, line in lines if (found := INCLUDE.match(line)))
        yield from layer_problems(path, path.relative_to(runtime).parts[0], uses, LAYERS)


def imports(path: Path, package: Path) -> Iterator[tuple[int, Path]]:
    """The package's modules that a file imports, even in a function or only for their types."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            wanted = [package.parent.joinpath(*one.name.split(".")) for one in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = path.parents[node.level - 1] if node.level else package.parent
            source = start.joinpath(*(node.module or "").split("."))
            wanted = [source / one.name for one in node.names]
        else:
            continue
        for name in wanted:
            files = (
                file
                for module in (name, name.parent)
                for file in (module / "__init__.py", Path(f"{module}.py"), Path(f"{module}.pyi"))
            )
            if name.is_relative_to(package) and (found := next(filter(Path.exists, files), None)):
                yield node.lineno, found


def python_problems(package: Path) -> Iterator[str]:
    def layer_of(path: Path) -> str:
        return path.relative_to(package).with_suffix("").parts[0]

    graph: graphlib.TopologicalSorter[Path] = graphlib.TopologicalSorter()
    for path in sorted(package.rglob("*.py")):
        imported = list(imports(path, package))
        uses = ((number, layer_of(module)) for number, module in imported)
        yield from layer_problems(path, layer_of(path), uses, PYTHON_LAYERS)
        graph.add(path, *(module for _, module in imported))
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        yield "a cycle of imports: " + " -> ".join(map(str, reversed(error.args[1])))


if __name__ == "__main__":
    runtime, package = (Path(one).resolve(strict=True) for one in sys.argv[1:])
    sys.exit("\n".join([*cpp_problems(runtime), *python_problems(package)]) or None)
