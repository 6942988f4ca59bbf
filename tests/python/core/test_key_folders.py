"""Each curve of `add_scalars` has a folder of its own, and finds it again."""

import multiprocessing
import os

import pytest

import ringscribe
from decoding import curves, runs
from scripts import run_script

LONG = "k" * 300
COLLIDING = [
    [("a/b", "c"), ("a_b", "c"), ("a", "b_c")],
    [("m", key) for key in ("x", "x/", "x//", "x/.", "x/./")],
    [("m", key) for key in ("x/y", "x//y", "x/./y", "x_y")],
    [("m", key) for key in ("x/..", "x/%2E%2E", "x/../y", "x/%2E%2E/y")],
    [("m", key) for key in ("\0", "%00", "é", "\udcc3\udca9", "\ud800", "\ud801")],
    [("m", key) for key in (LONG, LONG + "1", LONG + "2", "é" * 200, "k/" * 3000 + "k")],
    [(LONG, "a"), (LONG, "b"), (LONG + "1", "a")],
    [("m", key) for key in (1, "1", "a", "A", "", " ")],
    [("m", "tfevents"), ("m", "x/events.out.tfevents.1"), (".ringscribe", "x")],
]


def by_folder(run):
    """For each folder with values, its only tag and that tag's points."""
    found = {name: curves(run / name) for name in runs(run)}
    assert all(len(tags) <= 1 for tags in found.values()), found
    return {name: next(iter(tags.items())) for name, tags in found.items() if tags}


@pytest.mark.parametrize("named", COLLIDING)
def test_curves_stay_apart_and_go_on_when_resumed_in_another_order(tmp_path, named):
    numbered = list(enumerate(named))
    for step, order in enumerate((numbered, numbered[::-1])):
        with ringscribe.SummaryWriter(tmp_path, purge_step=step or None) as writer:
            for number, (main_tag, key) in order:
                writer.add_scalars(main_tag, {key: number}, step)
    expected = [(tag, [(0, number), (1, number)]) for number, (tag, _) in numbered]
    assert sorted(by_folder(tmp_path).values()) == sorted(expected)
    assert sorted(ringscribe.read_scalars(tmp_path)["value"]) == sorted([*range(len(named))] * 2)


def test_keys_that_collide_with_none_have_torchs_folders(tmp_path):
    keys = ["train", "top/1", "a b%é", "", "/abs", "k" * 251, "..", 7]
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.add_scalars("a/b", dict.fromkeys(keys, 1), 0)
    assert set(by_folder(tmp_path)) == {f"a_b_{key}" for key in keys}


def test_a_later_life_does_not_take_the_folder_of_an_earlier_curve(tmp_path):
    for step, (main_tag, key) in enumerate([("a", "b_c"), ("a_b", "c"), ("a", "b_c")]):
        with ringscribe.SummaryWriter(tmp_path) as writer:
            writer.add_scalars(main_tag, {key: 1}, step)
    found = by_folder(tmp_path)
    assert found.pop("a_b_c") == ("a", [(0, 1), (2, 1)])
    assert list(found.values()) == [("a_b", [(1, 1)])]


def test_a_key_cannot_spell_the_folder_that_another_was_given(tmp_path):
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.add_scalars("m", {"x/": 1}, 0)
    (folder,) = by_folder(tmp_path)
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.add_scalars("m", {folder.removeprefix("m_"): 2}, 1)
    assert sorted(by_folder(tmp_path).values()) == [("m", [(0, 1)]), ("m", [(1, 2)])]


def test_keys_stay_apart_where_the_file_system_ignores_case(tmp_path, monkeypatch):
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: set(listdir(path)) - {"m_A"})
    (tmp_path / "m_A").symlink_to("m_a")
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.add_scalars("m", {"a": 1, "A": 2}, 0)
    assert sorted(by_folder(tmp_path).values()) == [("m", [(0, 1)]), ("m", [(0, 2)])]


def test_workers_and_other_handles_agree(tmp_path):
    with ringscribe.SummaryWriter(tmp_path) as one, ringscribe.SummaryWriter(tmp_path) as other:
        one.worker(prefix="w").add_scalars("a", {"b_c": 1}, 0)
        other.add_scalars("a_b", {"c": 2}, 0)
        one.add_scalars("a_b", {"c": 3}, 1)
    assert sorted(by_folder(tmp_path).values()) == [("a_b", [(0, 2), (1, 3)]), ("w/a", [(0, 1)])]


def record_both(writer, value, order):
    for main_tag, key in [("a", "b_c"), ("a_b", "c")][::order]:
        writer.add_scalars(main_tag, {key: value}, 0)
    writer.flush()


def means(run):
    columns = ringscribe.read_scalars(run, runs="a_b*", tags="a*")
    return sorted(zip(columns["tag"], columns["value"], strict=True))


@pytest.mark.parametrize("parent_first", [False, True])
def test_a_child_that_calls_in_another_order_joins_the_same_curves(tmp_path, parent_first):
    with ringscribe.SummaryWriter(tmp_path) as writer:
        if parent_first:
            record_both(writer, 1, 1)
        child = multiprocessing.get_context("spawn").Process(
            target=record_both, args=(writer, 3, -1)
        )
        child.start()
        child.join()
        if not parent_first:
            record_both(writer, 1, 1)
    assert means(tmp_path) == [("a", 2), ("a_b", 2)]


def test_a_run_in_a_bucket_goes_on_in_the_same_folders_from_a_new_spool(tmp_path):
    url = f"memory://{tmp_path.name}/run"
    for step, order in enumerate((1, -1)):
        with ringscribe.SummaryWriter(url, spool=tmp_path / str(step)) as writer:
            for main_tag, key in [("a", "b_c"), ("a_b", "c")][::order]:
                writer.add_scalars(main_tag, {key: 1}, step)
    columns = ringscribe.read_scalars(url)
    assert len(columns["run"]) == 4
    assert len(set(zip(columns["run"], columns["tag"], strict=True))) == 2


def test_ranks_that_call_in_different_orders_join_the_same_curves(tmp_path):
    run_script(
        tmp_path,
        """
        import multiprocessing, os, ringscribe

        def rank(number, barrier):
            os.environ.update(RANK=str(number), WORLD_SIZE="2")
            with ringscribe.SummaryWriter("run") as writer:
                barrier.wait()
                for main_tag, key in [("a", "b_c"), ("a_b", "c")][:: 1 - 2 * number]:
                    writer.add_scalars(main_tag, {key: 1 + 2 * number}, 0)
                barrier.wait()

        context = multiprocessing.get_context("fork")
        barrier = context.Barrier(2)
        for number in range(2):
            context.Process(target=rank, args=(number, barrier)).start()
        """,
    )
    assert means(tmp_path / "run") == [("a", 2), ("a_b", 2)]
