"""torch's tensors in every state, and its DataLoader workers."""

import numpy as np
import pytest
import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, init_device_mesh
from torch.distributed.tensor.debug import CommDebugMode
from torch.testing._internal.distributed.fake_pg import FakeStore

import ringscribe
from decoding import curves, only, runs, tensor
from scripts import run_script

BASE = torch.arange(12.0).reshape(3, 4)


class Elsewhere(torch.Tensor):
    """Stands for a tensor on an accelerator: the host can read only a copy of it."""

    is_cpu = False

    def numpy(self):
        raise TypeError("copy it to the host first")

    def __dlpack__(self, **options):
        raise BufferError("the host cannot read this memory")

    def cpu(self):
        return self.as_subclass(torch.Tensor).clone()


TENSORS = {
    "needs_grad": lambda: BASE.clone().requires_grad_() * 1,
    "parameter": lambda: torch.nn.Parameter(BASE.clone()),
    "bfloat16": lambda: BASE.bfloat16().requires_grad_(),
    "bfloat16_view": lambda: BASE.T.bfloat16().contiguous().T,
    "float16": BASE.half,
    "float8": lambda: BASE.to(torch.float8_e4m3fn),
    "view": lambda: BASE.repeat_interleave(2, dim=1)[:, ::2],
    "negated": lambda: torch.complex(BASE, -BASE).conj().imag,
    "sparse": BASE.to_sparse,
    "elsewhere": lambda: BASE.as_subclass(Elsewhere),
    "elsewhere_bfloat16": lambda: BASE.bfloat16().as_subclass(Elsewhere),
    "list": lambda: list(BASE.clone().requires_grad_()),
    "list_of_bfloat16": lambda: [list(row) for row in BASE.bfloat16()],
}


@pytest.mark.parametrize("name", TENSORS)
def test_a_tensor_arrives_whatever_its_state(tmp_path, name):
    given = TENSORS[name]()
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.add_tensor("tensor", given)
        writer.add_histogram("histogram", given, bins="auto")
        writer.writer.write("written", given, 0)
        writer.add_scalar("scalar", given[1][1], given[0][3])
    np.testing.assert_array_equal(tensor(only(tmp_path, "tensor")), BASE)
    np.testing.assert_array_equal(tensor(only(tmp_path, "written")), BASE)
    assert only(tmp_path, "histogram").histo.sum == 66
    assert curves(tmp_path) == {"scalar": [(3, 5)]}


def test_bfloat16_keeps_its_range_and_is_copied_at_the_call(tmp_path):
    weights = torch.full((200_000,), 2.0**100, dtype=torch.bfloat16)
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.add_histogram("x", weights)
        weights.zero_()
    assert only(tmp_path, "x").histo.min == 2.0**100


def test_a_meta_tensor_is_refused(tmp_path):
    with ringscribe.SummaryWriter(tmp_path) as writer, pytest.raises(ValueError, match="meta"):
        writer.add_scalar("x", torch.ones((), device="meta"))


def test_model_statistics_take_a_module_with_its_gradients(tmp_path):
    model = torch.nn.Linear(3, 1)
    model(torch.ones(3)).backward()
    with ringscribe.Writer(tmp_path) as writer:
        ringscribe.training.log_model_statistics(writer, model, 1)
    assert only(tmp_path, "layer1-weight/grad").histo.sum == 3
    assert curves(tmp_path)["layer2-bias/value"] == [(1, model.bias.item())]


class Logging(torch.utils.data.Dataset):
    def __init__(self, writer):
        self.writer = writer

    def __len__(self):
        return 40

    def __getitem__(self, index):
        self.writer.add_scalar("loaded", index, index)
        return index


@pytest.mark.parametrize("persistent", [False, True])
def test_dataloader_workers_neither_lose_nor_repeat(tmp_path, persistent):
    with ringscribe.SummaryWriter(tmp_path, flush_interval=600) as writer:
        options = {"persistent_workers": persistent, "multiprocessing_context": "fork"}
        loader = torch.utils.data.DataLoader(Logging(writer), 4, num_workers=2, **options)
        for epoch in range(2):
            writer.add_scalar("epoch", epoch, epoch)
            assert len(list(loader)) == 10
        del loader
    found = [curves(tmp_path / run) for run in runs(tmp_path)]
    assert found[0]["epoch"] == [(0, 0), (1, 1)]
    assert dict(found[0]["loaded"]) == {index: index for index in range(40)}
    assert all(list(worker) == ["loaded"] for worker in found[1:])
    stored = ringscribe.read_scalars(tmp_path, tags="loaded", raw=True, apply_restarts=False)
    of_workers = stored["value"][stored["run"] != "."]
    assert sorted(of_workers) == sorted([*range(40)] * 2)


def test_an_exit_saves_the_data_of_dataloader_workers_that_still_run(tmp_path):
    run_script(
        tmp_path,
        """
        import ringscribe, torch
        writer = ringscribe.SummaryWriter("run", flush_interval=600)

        def collate(indexes):
            writer.add_scalar("loaded", 1, indexes[0])

        loader = torch.utils.data.DataLoader(
            range(9), num_workers=1, collate_fn=collate, persistent_workers=True,
            multiprocessing_context="fork",
        )
        list(loader)
        """,
    )
    (worker,) = (tmp_path / "run").glob("fork-*")
    assert curves(worker) == {"loaded": [(step, 1) for step in range(9)]}


@pytest.fixture
def mesh():
    """Rank 0 of two. Its collectives exchange nothing."""
    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
    yield init_device_mesh("cpu", (2,))
    torch.distributed.destroy_process_group()


USES = {
    "number": lambda writer, given: writer.add_scalar("x", given.sum(), 0),
    "step": lambda writer, given: writer.add_scalar("x", 1, given.sum()),
    "histogram": lambda writer, given: writer.add_histogram("x", given, 0),
    "list": lambda writer, given: writer.add_histogram("x", [given, given], 0),
    "list_of_numbers": lambda writer, given: writer.add_tensor("x", [given.sum()], 0),
    "image": lambda writer, given: writer.add_image("x", given, 0, dataformats="HW"),
    "hparams": lambda writer, given: writer.add_hparams({"a": given.sum()}, {}, run_name="."),
    "many": lambda writer, given: writer.scalar_series("x").record_many(given, step=0),
    "distribution": lambda writer, given: writer.writer.distribution("x").add(given),
    "monitor": lambda writer, given: ringscribe.training.LossMonitor(writer.writer).step(
        given.sum()
    ),
}


@pytest.mark.parametrize("use", USES)
def test_a_ranks_share_of_a_dtensor_is_refused_and_a_replica_is_not(tmp_path, mesh, use):
    with ringscribe.SummaryWriter(tmp_path) as writer, CommDebugMode() as collectives:
        for placement in (Shard(0), Partial()):
            with pytest.raises(ValueError, match=r"full_tensor\(\)"):
                USES[use](writer, DTensor.from_local(BASE, mesh, [placement]))
        assert writer.writer.stats().accepted == 0
        USES[use](writer, DTensor.from_local(BASE, mesh, [Replicate()]))
    assert collectives.get_total_counts() == 0
    if use == "number":
        assert curves(tmp_path) == {"x": [(0, 66)]}
