import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[3] / "tools" / "check_layers.py"


@pytest.mark.parametrize(
    ("file", "line", "problem"),
    [
        ("storage/a.cpp", '#include "read/b.hpp"', ""),
        ("read/a.hpp", '#include "storage/b.hpp"', "a.hpp:1: read/ includes storage/"),
        ("os/a.cpp", '#  include "../format/b.hpp"', "os/ includes format/"),
        ("helpers/a.cpp", "", "is in no layer"),
    ],
)
def test_an_include_that_points_up_fails_the_check(tmp_path, file, line, problem):
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text(line + "\n")
    done = subprocess.run(
        [sys.executable, CHECK, tmp_path], capture_output=True, text=True, check=False
    )
    assert done.returncode == bool(problem)
    assert problem in done.stderr
