"""Every way of calling torch's and tensorboardX's writers is a way of calling ours."""

import functools
import inspect
import json

import pytest
import tensorboardX
import torch
import torch.utils.tensorboard

import ringscribe
from decoding import curves, events, only, pixels, runs

METHODS = [
    pytest.param(function, getattr(ringscribe, owner), name, id=f"{module.__name__}.{owner}.{name}")
    for module in (torch.utils.tensorboard, tensorboardX)
    for owner in ("SummaryWriter", "FileWriter")
    for name, function in inspect.getmembers(getattr(module, owner), inspect.isfunction)
    if name == "__init__" or not name.startswith("_")
]


@pytest.mark.parametrize(("theirs", "owner", "name"), METHODS)
def test_a_signature_binds_by_position_and_by_keyword(theirs, owner, name):
    ours = inspect.signature(functools.partial(getattr(owner, name), "self"))
    _, *given = [
        p for p in inspect.signature(theirs).parameters.values() if p.kind != p.VAR_KEYWORD
    ]
    by_name = {p.name: None for p in given if p.kind == p.KEYWORD_ONLY}
    placed = [p for p in given if p.kind != p.KEYWORD_ONLY]
    ours.bind(*placed, **by_name)
    ours.bind(**{p.name: None for p in given if p.default is p.empty})
    bound = ours.bind(**{p.name: None for p in given})
    assert set(bound.arguments) == {p.name for p in given}  # None has gone to `**options`.


@pytest.fixture
def both(tmp_path):
    def use(calls, same_runs=True):
        for module in (tensorboardX, ringscribe):
            with module.SummaryWriter(str(tmp_path / module.__name__)) as writer:
                calls(writer)
        theirs, ours = tmp_path / "tensorboardX", tmp_path / "ringscribe"
        for run in {*runs(ours), *runs(theirs)} if same_runs else []:
            assert curves(ours / run) == curves(theirs / run)
        return theirs, ours

    return use


def test_arguments_in_tensorboardxs_positions_keep_their_meaning(both):
    def calls(writer):
        writer.add_scalar("x", 1, 2, 3.5, "Shown", "About")
        writer.add_hparams({"lr": 0.1}, {"m": 1}, "trial", 7)
        writer.add_image_with_boxes("b", torch.zeros(8, 6, 3), torch.ones(1, 4), 1, 2.5, "HWC")

    _, ours = both(calls)
    about = only(ours, "x").metadata
    assert (about.display_name, about.summary_description) == ("Shown", "About")
    assert curves(ours / "trial") == {"m": [(7, 1)]}
    assert pixels(only(ours, "b").image.encoded_image_string).shape == (8, 6, 3)


def test_use_metadata_gives_calls_a_step_and_a_time(both):
    def calls(writer):
        writer.add_scalar("x", 0, 1, 10)
        with writer.use_metadata(global_step=5, walltime=20):
            writer.add_scalar("x", 1)
            writer.add_scalar("x", 2, 6)
            writer.add_scalar("x", 3, 7, 30)

    for run in both(calls):
        assert [(e.step, e.wall_time) for e in events(run)] == [(1, 10), (5, 20), (6, 20), (7, 30)]


def test_scalars_are_exported_as_tensorboardx_does(both):
    def calls(writer):
        for step in range(3):
            writer.add_scalars("a/b", {"c": step / 2, "d": torch.tensor(2.0)}, step, 100 + step)
        writer.export_scalars_to_json(f"{writer.logdir}/first.json")
        writer.export_scalars_to_json(f"{writer.logdir}/second.json")

    def exported(run, name):
        return json.loads((run / name).read_text().replace(str(run), ""))

    theirs, ours = both(calls, same_runs=False)  # The folders are torch's.
    assert exported(ours, "first.json") == exported(theirs, "first.json") != {}
    assert exported(ours, "second.json") == exported(theirs, "second.json") == {}
