from pathlib import Path

import pytest
import torch

import ringscribe as rs
from ringscribe.training import LayerStats
from scripts import run_script


def last_values(run):
    table = rs.read_scalars(run, runs=".")
    return dict(zip(table["tag"], table["value"], strict=True))


def truth_of(model):
    truth, squares = {}, 0
    for name, one in model.named_parameters():
        truth[f"weight_norm/{name}"] = one.detach().abs().double().square().sum().sqrt().item()
        if one.grad is not None:
            sizes = one.grad.to_dense().abs().double()
            truth[f"grad_norm/{name}"] = sizes.square().sum().sqrt().item()
            truth[f"grad_max/{name}"] = max(sizes.flatten().tolist(), default=0)
            squares += sizes.square().sum().item()
    return {**truth, "grad_norm": squares**0.5}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
def test_norms_are_true_for_every_kind_of_parameter(tmp_path, dtype):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(300, 300), torch.nn.Linear(300, 300)).to(dtype)
    model[1].weight = model[0].weight
    for one in model.parameters():
        one.grad = (torch.randn(one.shape) * 1000).to(dtype)  # Its norm would overflow a float16.
    with rs.Writer(tmp_path / "alike") as writer:
        assert LayerStats(writer, model).record(0)
    assert last_values(tmp_path / "alike") == pytest.approx(truth_of(model), rel=1e-5)

    model.append(table := torch.nn.Embedding(10, 4, sparse=True))
    table(torch.tensor([1, 1, 5])).sum().backward()
    model.frozen = torch.nn.Parameter(torch.ones(3), requires_grad=False)
    model.waves = torch.nn.Parameter(torch.tensor([3 + 4j]))
    model.nothing = torch.nn.Parameter(torch.ones(0))
    model.waves.grad, model.nothing.grad = torch.tensor([5 + 12j]), torch.ones(0)
    with rs.Writer(tmp_path / "mixed") as writer:
        assert LayerStats(writer, model).record(0)
    assert last_values(tmp_path / "mixed") == pytest.approx(truth_of(model), rel=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_norm_of_a_large_table_is_true(tmp_path, dtype):
    torch.manual_seed(0)
    table = (torch.randn(20_001, 1001) * 0.02).to(dtype)
    gradient = torch.full_like(table, 0.1).t().contiguous().t()
    parameters = {"table": (table, gradient), "bias": (table[0], gradient[0])}
    with rs.Writer(tmp_path) as writer:
        assert LayerStats(writer, parameters).record(0, parameters)
    found = last_values(tmp_path)
    assert found["weight_norm/table"] == pytest.approx(table.double().norm().item(), rel=2e-5)
    assert found["grad_norm/table"] == pytest.approx(gradient.double().norm().item(), rel=2e-5)
    assert found["grad_max/table"] == gradient[0, 0].item()


def test_a_parameter_that_is_replaced_is_followed_and_a_rule_spares_the_work(tmp_path, monkeypatch):
    model = torch.nn.Linear(4, 1, bias=False)
    with rs.Writer(tmp_path) as writer:
        stats = LayerStats(writer, model, record_if=rs.every_n_steps(2))
        model.load_state_dict({"weight": torch.ones(1, 4)}, assign=True)
        assert stats.record(0)
        monkeypatch.delattr(torch, "_foreach_norm")
        assert not stats.record(1)
    assert last_values(tmp_path) == {"weight_norm/weight": 2}


def test_a_share_of_a_parameter_is_refused(tmp_path):
    source = """
        import sys, torch, ringscribe as rs
        import torch.distributed as dist
        from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
        from torch.distributed.device_mesh import init_device_mesh
        from torch.testing._internal.distributed.fake_pg import FakeStore

        dist.init_process_group("fake", rank=0, world_size=2, store=FakeStore())
        writer = rs.Writer("run")

        def refusal(record):
            try:
                record()
            except ValueError as error:
                print(error)

        early = rs.training.LayerStats(writer, model := torch.nn.Linear(4, 4))
        fully_shard(model, mesh=init_device_mesh("cpu", (2,)))
        refusal(lambda: early.record(0))
        for own in (True, False):
            cpu = torch.device("cpu")
            layer = torch.nn.Linear(4, 4)
            old = FullyShardedDataParallel(layer, device_id=cpu, use_orig_params=own)
            refusal(lambda: rs.training.LayerStats(writer, old).record(0))
    """
    lines = run_script(tmp_path, source).stdout.splitlines()
    assert ["only its share" in line for line in lines] == [True] * 3
    assert not last_values(tmp_path / "run")


def test_the_example_learns_and_logs_every_layer(tmp_path):
    example = Path(__file__).parents[3] / "examples/transformer.py"
    run_script(tmp_path, example.read_text(), "run", 120)
    found = last_values(tmp_path / "run")
    squares = [value**2 for tag, value in found.items() if tag.startswith("grad_norm/")]
    assert len(squares) == 28
    assert found["grad_norm"] == pytest.approx(sum(squares) ** 0.5, rel=1e-5)
    assert found["loss"] < 1


def test_a_tensor_is_read_only_if_its_call_records(tmp_path):
    with rs.SummaryWriter(tmp_path, record_if=rs.every_n_steps(2)) as writer:
        for step in range(4):
            writer.add_scalar("x", torch.tensor([step] * (1 + step % 2)), step)
        with pytest.raises(ValueError, match="one number"):
            writer.add_scalar("x", torch.ones(2), 4)
        with pytest.raises(ValueError, match="meta"):
            writer.add_scalar("x", torch.ones(1, device="meta"), 4)
    assert rs.read_scalars(tmp_path)["value"].tolist() == [0, 2]
