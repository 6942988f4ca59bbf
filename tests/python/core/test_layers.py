import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[3] / "tools" / "check_layers.py"
SOUND = {
    "runtime/storage/a.cpp": '#include "read/b.hpp"',
    "ringscribe/__init__.py": "from ringscribe._handles.a import Writer",
    "ringscribe/_native.pyi": "",
    "ringscribe/_values/a.py": "import os\nfrom ringscribe import _native",
    "ringscribe/_handles/a.py": "from ringscribe._values import a\nfrom . import b",
    "ringscribe/_handles/b.py": "",
}


@pytest.mark.parametrize(
    ("file", "text", "problem"),
    [
        ("runtime/storage/b.cpp", '#include "storage/b.hpp"', ""),
        ("runtime/read/a.hpp", '#include "storage/b.hpp"', "a.hpp:1: read uses storage"),
        ("runtime/os/a.cpp", '#  include "../format/b.hpp"', "os uses format"),
        ("runtime/helpers/a.cpp", "", "is in no layer"),
        ("ringscribe/_helpers.py", "", "is in no layer"),
        (
            "ringscribe/_values/b.py",
            "import ringscribe._handles.b",
            "b.py:1: _values uses _handles",
        ),
        (
            "ringscribe/_values/b.py",
            "def f():\n from .._handles.b import x",
            "b.py:2: _values uses",
        ),
        ("ringscribe/_values/b.py", "from ringscribe import Writer", "_values uses __init__"),
        ("ringscribe/_handles/b.py", "if TYPE_CHECKING:\n from .a import Writer", "a cycle"),
    ],
)
def test_a_use_that_points_up_or_in_a_circle_fails_the_check(tmp_path, file, text, problem):
    for name, content in {**SOUND, file: text}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    command = [sys.executable, CHECK, "runtime", "ringscribe"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == bool(problem)
    assert problem in done.stderr
