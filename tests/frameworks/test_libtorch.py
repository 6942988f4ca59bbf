"""C++ programs that are built against the libtorch in torch's wheel."""

import subprocess

import pytest
import torch

from decoding import curves, values
from installing import ROOT
from ringscribe import read_scalars


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    build = tmp_path_factory.mktemp("libtorch")
    prefixes = f"-DCMAKE_PREFIX_PATH={build / 'prefix'};{torch.utils.cmake_prefix_path}"
    for command in [
        ["--install", ROOT / "build/test", "--prefix", build / "prefix"],
        ["-S", ROOT / "tests/frameworks/libtorch", "-B", build, prefixes],
        ["--build", build, "--parallel", "2"],
    ]:
        subprocess.run(["cmake", *command], check=True)
    return build


def test_the_example_logs_the_mean_of_its_threads(programs, tmp_path):
    printed = subprocess.check_output([programs / "example/ensemble", tmp_path], text=True)
    found = curves(tmp_path)
    steps, losses = zip(*found["loss"], strict=True)
    assert steps == tuple(range(300))
    assert losses[-1] == pytest.approx(float(printed.split()[-1]), rel=1e-4)
    assert [step for step, _ in found["member-3/layer1-0.weight/std"]] == list(range(0, 300, 50))


def test_every_form_of_tensor_gives_its_values(programs, tmp_path):
    refusals = subprocess.check_output([programs / "tensors", tmp_path], text=True).splitlines()
    forms = read_scalars(tmp_path, tags="forms", raw=True)["value"]
    assert forms.tolist() == [0, 3, 1, 4, 2, 5] * 11
    found, others = curves(tmp_path), values(tmp_path)
    assert [value.histo.sum for _, value in others["ones"]] == [100_000] * 3
    assert found["x"] == list(enumerate([15, 5, 2.5, 0, 3, 4, 5]))
    assert found["layer1-weight/mean"] == [(0, 1), (1, 1)]
    assert found["layer2-bias/value"] == [(0, 7), (1, 7)]
    assert [(step, value.histo.sum) for step, value in others["layer1-weight/grad"]] == [(1, 15)]
    for message, cause in zip(refusals, ["[2, 3]", "undefined", "complex", "meta"], strict=True):
        assert cause in message
