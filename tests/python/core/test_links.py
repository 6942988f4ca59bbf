import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[3] / "tools" / "check_links.py"
TARGET = """
# It's `record_if`, in C++

## Twice

## Twice

```sh
# A comment
```
"""


@pytest.mark.parametrize(
    ("page", "text", "problem"),
    [
        ("README.md", "[a](docs/a.md#its-record_if-in-c) [b](docs) [c](docs/a.md#twice-1)", ""),
        ("README.md", "[a](https://example.invalid/b.md#c)", ""),
        ("README.md", "`[a](gone.md)`\n\n```cpp\nf[0](gone);\n```", ""),
        ("docs/b.md", "# Here\n\n[a](#here) [b](../README.md)", ""),
        ("README.md", "[a\nb](a.md)", "README.md: a.md names no file"),
        ("CHANGELOG.md", "| A |\n|---|\n| [a](docs/a.md#gone) |", "a.md#gone names no heading"),
        ("docs/b.md", "![a](gone.png)", "b.md: gone.png names no file"),
        ("docs/b.md", "[a](#twice)", "#twice names no heading"),
        ("docs/b.md", "[a](a.md#twice-2)", "names no heading"),
        ("docs/b.md", "[a](a.md#a-comment)", "names no heading"),
        ("docs/b.md", "[a][b]\n\n[b]: gone.md", "gone.md names no file"),
        ("docs/b.md", "It goes to <tag>/min.", "b.md: has an open HTML tag"),
    ],
)
def test_only_a_link_that_leads_nowhere_fails_the_check(tmp_path, page, text, problem):
    (tmp_path / "docs").mkdir()
    for name, content in {
        "README.md": "",
        "CHANGELOG.md": "",
        "docs/a.md": TARGET,
        page: text,
    }.items():
        (tmp_path / name).write_text(content)
    done = subprocess.run(
        [sys.executable, CHECK, tmp_path], capture_output=True, text=True, check=False
    )
    assert done.returncode == bool(problem), done.stderr
    assert problem in done.stderr
