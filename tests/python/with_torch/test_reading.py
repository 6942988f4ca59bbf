"""Reads what torch's own writer wrote."""

import pytest
import torch
from tbparse import SummaryReader
from torch.utils.tensorboard import SummaryWriter

import ringscribe


@pytest.mark.filterwarnings("ignore:::tbparse")
def test_hparams_are_those_that_tbparse_reads(tmp_path):
    with SummaryWriter(tmp_path / "a") as writer:
        writer.add_scalar("loss", 1, 0)
        writer.add_hparams({"lr": 0.1, "amp": True, "name": "x", "unset": None}, {"final": 2})
    expected = dict(SummaryReader(str(tmp_path)).hparams[["tag", "value"]].values)
    assert ringscribe.read_hparams(tmp_path) == {"a": expected}
    (row,) = ringscribe.compare(tmp_path, "final", group_by="lr")
    assert (row["group"], row["names"], row["mean"]) == ({"lr": 0.1}, ["a"], 2)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_half_from_add_tensor_has_its_value(tmp_path, dtype):
    values = torch.tensor([1.5, -0.3, 0, 6e-8, 60_000, float("inf")], dtype=dtype)
    with SummaryWriter(tmp_path) as writer:
        for step, value in enumerate(values):
            writer.add_tensor("x", value, step)
    found = [value.number for event in ringscribe.Reader(tmp_path) for value in event.values]
    assert found == values.tolist()
