"""Provokes each warning that recommends a line, and then runs the same program with that line."""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import BUILD

import ringscribe
from decoding import curves, runs, values
from scripts import run_script

INCLUDE = Path(__file__).parents[3] / "include"


class Interface(NamedTuple):
    """How to write a program. `{to}` stands for the writer or the worker that records."""

    program: str
    open: str
    worker: str
    scalar: str
    histogram: str
    text: str
    flush: str
    compiler: tuple[str, ...] = ()


PYTHON = "import ringscribe\nfrom ringscribe import summary\ndirectory = 'run'\nBODY"
INTERFACES = {
    "Writer": Interface(
        PYTHON,
        "{to} = ringscribe.Writer(directory)",
        "{to} = writer.worker()",
        "{to}.scalar('{tag}', float('{value}'), {step})",
        "{to}.histogram('h', [1, 2], 0)",
        "{to}.text('t', 'words', 0)",
        "writer.flush()",
    ),
    "SummaryWriter": Interface(
        PYTHON,
        "{to} = ringscribe.SummaryWriter(directory)",
        "{to} = writer.worker()",
        "{to}.add_scalar('{tag}', float('{value}'), {step})",
        "{to}.add_histogram('h', [1, 2], 0)",
        "{to}.add_text('t', 'words', 0)",
        "writer.flush()",
    ),
    "summary": Interface(
        PYTHON,
        "{to} = summary.create_file_writer(directory)\n{to}.set_as_default()",
        "writer.writer.worker().set_as_default()",
        "summary.scalar('{tag}', float('{value}'), {step})",
        "summary.histogram('h', [1, 2], 0)",
        "summary.text('t', 'words', 0)",
        "writer.flush()",
    ),
    "C++": Interface(
        "#include <ringscribe/ringscribe.hpp>\n"
        'int main(int, char** given) { const char* directory = "run"; BODY }',
        "ringscribe::Writer {to}(directory);",
        "auto {to} = writer.worker();",
        '{to}.scalar("{tag}", std::stod("{value}"), {step});',
        '{to}.histogram("h", std::vector<double>{{1, 2}}, 0);',
        '{to}.text("t", "words", 0);',
        "writer.flush();",
        ("c++", "-std=c++20", "-xc++"),
    ),
    "C": Interface(
        "#include <ringscribe/ringscribe.h>\n#include <stdlib.h>\n"
        'int main(int count, char** given) { const char* directory = "run"; double two[] = {1, 2};'
        "rs_array both = rs_vector(two, RS_FLOAT64, 2); BODY }",
        "rs_writer* {to} = rs_writer_open(directory, NULL);",
        "rs_writer* {to} = rs_writer_worker(writer, NULL);",
        'rs_scalar({to}, "{tag}", atof("{value}"), {step});',
        'rs_histogram({to}, "h", &both, 0, 0);',
        'rs_text({to}, "t", "words", 0);',
        "rs_writer_flush(writer);",
        ("cc", "-std=c11", "-xc"),
    ),
}


def programs(of, advice):
    """Each case's lines. One that has advice takes it, in place of what it did before."""

    def scalars(to, *points, tag="x"):
        return [of.scalar.format(to=to, tag=tag, value=value, step=step) for step, value in points]

    def shared(case, call):
        pools = "series" in advice.get(case, "")
        first = [advice[case]] if pools else []
        second = worker if pools else advice.get(case, worker)
        return [opening, *first, call.format(to="writer"), second, call.format(to="worker")]

    opening, worker = of.open.format(to="writer"), of.worker.format(to="worker")
    task = "worker" if "tasks" in advice else "writer"
    return {
        "repeat": [opening, advice.get("repeat", ""), *scalars("writer", (0, 1), (0, 3))],
        "tasks": [
            opening,
            *scalars("writer", (0, 1), (1, 1), (2, 1)),
            advice.get("tasks", ""),
            *scalars(task, (0, 3), (1, 3), (2, 3)),
        ],
        "histogram": shared("histogram", of.histogram),
        "text": shared("text", of.text),
        "taken": [
            advice.get("taken", opening),
            *opening.splitlines()[1:],
            *scalars("writer", (0, 1)),
        ],
    }


def run_all(directory, of, advice):
    """What each case prints, after it has run in a directory of its name."""
    directory.mkdir()
    cases = {name: "\n".join([*lines, of.flush]) for name, lines in programs(of, advice).items()}
    if of.compiler:
        body = "".join(
            f"if (given[1][0] == 'a' + {i}) {{ {one} }}" for i, one in enumerate(cases.values())
        )
        libraries = re.search(r"-lringscribe (.*)", (BUILD / "ringscribe.pc").read_text())[
            1
        ].split()
        linking = [f"-L{BUILD}/runtime", f"-Wl,-rpath,{BUILD}/runtime", "-lringscribe", *libraries]
        command = [
            *of.compiler,
            "-",
            "-xnone",
            f"-I{INCLUDE}",
            *linking,
            "-o",
            directory / "program",
        ]
        subprocess.run(command, input=of.program.replace("BODY", body), text=True, check=True)
    printed = {}
    for number, (name, body) in enumerate(cases.items()):
        (place := directory / name).mkdir()
        in_python = [sys.executable, "-c", of.program.replace("BODY", body)]
        command = [directory / "program", chr(ord("a") + number)] if of.compiler else in_python
        with ringscribe.Writer(place / ("run" if name == "taken" else "unrelated")):
            # A shell in between keeps the program from being this writer's child.
            apart = ["sh", "-c", '"$@"; exit $?', "sh", *command]
            done = subprocess.run(apart, cwd=place, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        printed[name] = done.stderr
    return printed


def line_in(message):
    (only,) = message.splitlines()
    return only.rpartition(": ")[2]


@pytest.mark.parametrize("name", INTERFACES)
def test_the_line_of_each_warning_ends_it(tmp_path, name):
    interface = INTERFACES[name]
    warnings = run_all(tmp_path / "before", interface, {})
    advice = {case: line_in(warning) for case, warning in warnings.items()}
    after = tmp_path / "after"
    assert run_all(after, interface, advice) == dict.fromkeys(advice, "")

    assert curves(after / "repeat/run")["x"][-1] == (0, 2)
    assert dict(curves(after / "tasks/run")["x"]) == {0: 2, 1: 2, 2: 2}
    assert set(values(after / "histogram/run")) in ({"h"}, {"h", "actor-1/h"})
    assert {tag.split("/")[0] for tag in values(after / "text/run")} == {"t", "actor-1"}
    assert runs(after / "taken/run") == [".", "eval"]
    assert curves(after / "taken/run/eval") == {"x": [(0, 1)]}


@pytest.mark.parametrize("name", ["Writer", "SummaryWriter", "summary"])
def test_the_line_that_counts_values_which_are_not_finite(tmp_path, name):
    of = INTERFACES[name]
    lines = [
        of.open.format(to="writer"),
        of.scalar.format(to="writer", tag="h/non_finite", value=0, step=0),
        of.histogram.format(to="writer").replace("2]", "float('nan')]"),
        of.flush,
    ]
    source = PYTHON.replace("BODY", "\n".join(lines))
    line = line_in(run_script(tmp_path, source).stderr)
    counts = "print({one.tag: one.non_finite for one in tags}['h'])"
    assert run_script(tmp_path, f"{source}\n{line}\n{counts}").stdout == "1\n"


def test_a_key_of_add_scalars_is_not_told_of_a_series_that_it_cannot_have(tmp_path):
    warnings = []
    with ringscribe.SummaryWriter(tmp_path, on_warning=warnings.append) as writer:
        for value in (1, 3):
            writer.add_scalars("pair", {"a": value}, 0)
    (warning,) = warnings
    assert warning.endswith("record one value for each step")


@pytest.mark.parametrize("make", [ringscribe.Writer, ringscribe.SummaryWriter])
def test_the_line_of_a_missing_step_gives_one(tmp_path, make):
    with make(tmp_path) as writer:
        series = writer.scalar_series("x")
        with pytest.raises(ValueError, match="no step") as raised:
            series.record(1)
        try:
            exec(str(raised.value).rpartition("call ")[2], {"ringscribe": ringscribe, "step": 5})
            series.record(1)
        finally:
            ringscribe.set_step(None)
    assert curves(tmp_path) == {"x": [(5, 1)]}
