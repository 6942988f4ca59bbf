"""The ringscribe program, held to TensorBoard's own reader and writer and to NumPy."""

import csv
import io
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from harness import PROGRAM, SCENARIOS, eventually, ringscribe, write_scenario
from logs import curve, filler, on_a_terminal, rows, scalar, write_foreign
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

SAMPLES = Path(__file__).parents[3] / "shared/samples"
FIXTURE = Path(__file__).parents[1] / "fixtures/format-1"
PLUGINS = {
    "scalar": "scalars",
    "histogram": "histograms",
    "image": "images",
    "pr_curve": "pr_curves",
}
COMMANDS = [
    "inspect",
    "export",
    "tail",
    "verify",
    "repair",
    "compact",
    "expand",
    "merge",
    "compare",
    "watch",
]
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="other writers' files are absent")


def contents(directory):
    return {
        file.relative_to(directory): file.read_bytes()
        for file in directory.rglob("*")
        if file.is_file()
    }


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    run = tmp_path_factory.mktemp("logs") / "=run"
    write_scenario("hostile_tags", run)
    return run.parent


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_examples_and_says_what_is_wrong_with_a_path(command, tmp_path):
    assert f"Examples:\n  ringscribe {command} " in ringscribe(command, "--help").stdout
    assert "required" in ringscribe(command, status=2).stderr
    output = ["-o", tmp_path / "out"] if command in {"repair", "expand", "merge"} else []
    assert "No such file" in ringscribe(command, tmp_path / "missing", *output, status=1).stderr
    assert "no event files" in ringscribe(command, tmp_path, *output, status=1).stderr
    assert not list(tmp_path.iterdir())


def test_version_and_bad_usage(hostile):
    assert ringscribe("--version").stdout.startswith("ringscribe 0.")
    for arguments in [
        [],
        ["frob"],
        ["export", hostile, "--format=xml"],
        ["export", hostile, "--to-step=x"],
    ]:
        assert "--help" in ringscribe(*arguments, status=2).stderr


@needs_samples
def test_inspect_finds_in_other_writers_files_what_tensorboard_does():
    found = {
        run["name"]: {
            tag["tag"]: {
                "plugin": PLUGINS.get(tag["kind"], tag["kind"]),
                "count": tag["count"],
                "last_step": tag["last_step"],
            }
            | ({"last_value": tag["last_value"]} if tag["kind"] == "scalar" else {})
            for tag in run["tags"]
        }
        for run in json.loads(
            ringscribe("inspect", SAMPLES, "--json", "--no-apply-restarts").stdout
        )["runs"]
    }
    assert found == json.loads((SAMPLES / "expected.json").read_text())


def test_in_csv_a_tag_stays_text(hostile):
    table = list(csv.DictReader(io.StringIO(ringscribe("export", hostile, "--to-step=0").stdout)))
    assert list(table[0]) == ["run", "tag", "step", "wall_time", "value"]
    assert {row["run"] for row in table} == {"'=run"}
    assert [row["tag"] for row in table[:5]] == [
        "'=cmd()",
        "' +1",
        "'@a",
        "'-b",
        'say "hi", twice\n',
    ]
    assert [row["value"] for row in table[-2:]] == ["nan", "-inf"]


def test_export_filters_by_run_tag_and_step(hostile):
    assert curve(hostile, "--tag=a[0]", "--from-step=3", "--to-step=4") == [(3, 3), (4, 4)]
    assert [row["tag"] for row in rows(hostile, "--tag=?a", "--tag", "n*", "--to-step=0")] == [
        "@a",
        "nan",
    ]
    assert curve(hostile, "--run==r*", "--tag=inf") == [(0, "-Infinity")]
    assert rows(hostile, "--run=other") == []


def test_export_applies_restarts_unless_told_not_to(tmp_path):
    restart = Event(step=2, session_log=SessionLog(status=SessionLog.START))
    write_foreign(
        tmp_path, [*(scalar("x", step, 1) for step in range(5)), restart, scalar("x", 3, 2)]
    )
    assert len(curve(tmp_path, "--no-apply-restarts")) == 6
    assert curve(tmp_path, "--apply-restarts") == [(0, 1), (1, 1), (3, 2)]


def test_media_stay_in_their_folder_and_overwrite_nothing(hostile, tmp_path):
    ringscribe("export", hostile, "--media", tmp_path / "a/b/media")
    saved = contents(tmp_path)
    assert sorted(str(file.relative_to("a/b/media/%3Drun")) for file in saved) == [
        "%2E.%2F..%2Fescaped/1.md",
        "%2Fetc%2Fpicture/2-2.png",
        "%2Fetc%2Fpicture/2.png",
    ]
    ringscribe("export", hostile, "--media", tmp_path / "a/b/media", status=2)
    assert contents(tmp_path) == saved


@pytest.mark.parametrize(
    "arguments", [["inspect"], ["inspect", "--json"], ["export"], ["export", "--format=jsonl"]]
)
def test_on_a_terminal_control_characters_are_escaped(hostile, arguments):
    shown = on_a_terminal(*arguments, hostile)
    assert "[31mred" in shown
    assert "\x1b[31m" not in shown
    assert "\x9b" not in shown


def test_only_a_terminal_gets_sparklines_and_progress(hostile):
    shown = on_a_terminal("inspect", hostile)
    assert "▁▂▂▃▃▄▅▅▆▆▇██" in shown
    assert "reading: " in shown
    piped = ringscribe("inspect", hostile)
    assert ("▁" in piped.stdout, piped.stderr) == (False, "")


@pytest.mark.parametrize("command", ["export", "inspect", "tail"])
def test_a_closed_pipe_ends_it_quietly(hostile, command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [PROGRAM, command, hostile], stdout=writer, stderr=subprocess.PIPE, timeout=120
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_full_disk_under_its_output_is_an_error(hostile):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [PROGRAM, "export", hostile], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, "No space left" in done.stderr) == (1, True)


def test_damage_is_placed_and_repair_salvages_all_else(tmp_path):
    file = write_foreign(tmp_path / "run", [scalar("x", step, 1) for step in range(1, 11)])
    sound = file.read_bytes()
    file.write_bytes(sound[:-3])
    assert "no damage" in ringscribe("verify", file).stdout  # A torn tail is normal.
    third = len(sound) - 8 * 39
    file.write_bytes(b"?" + sound[1 : third + 20] + b"?" + sound[third + 21 :])
    before = contents(tmp_path / "run")

    assert f'{file}" at offset {third}: ' in ringscribe("verify", tmp_path, status=1).stdout
    assert len(ringscribe("export", tmp_path, status=1).stdout.splitlines()) == 1 + 9
    ringscribe("repair", tmp_path / "run", "-o", tmp_path / "run", status=2)
    assert (
        "salvaged 9 records"
        in ringscribe("repair", tmp_path / "run", "-o", tmp_path / "out").stdout
    )
    repaired = EventAccumulator(str(tmp_path / "out")).Reload()
    assert [point.step for point in repaired.Scalars("x")] == [1, 2, *range(4, 11)]
    assert repaired.file_version == 2
    assert contents(tmp_path / "run") == before
    assert "try ringscribe repair" in ringscribe("compact", tmp_path / "run", status=1).stderr


def check_round_trip(logs, out):
    original = {name: data for name, data in contents(logs).items() if "tfevents" in name.name}
    exported = ringscribe("export", logs).stdout
    assert ringscribe("compact", logs).stderr == ""
    assert len(list(logs.rglob("*.tfrecord.gz"))) == len(original)
    assert ringscribe("export", logs).stdout == exported
    compacted = contents(logs)
    ringscribe("compact", logs)
    assert contents(logs) == compacted
    ringscribe("expand", logs, "-o", out)
    assert contents(out) == original


@needs_samples
def test_other_writers_runs_are_compacted_and_expanded_to_their_bytes(tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "logs", copy_function=shutil.copyfile)
    for directory in [tmp_path / "logs", *filter(Path.is_dir, (tmp_path / "logs").rglob("*"))]:
        directory.chmod(0o755)
    before = contents(tmp_path / "logs")
    assert "left" in ringscribe("compact", tmp_path / "logs").stdout
    assert sum(map(len, contents(tmp_path / "logs").values())) <= sum(map(len, before.values()))
    for file in (tmp_path / "logs").rglob("*tfevents*"):
        file.chmod(0o644)
        with file.open("ab") as stream:
            for event in filler():
                RecordWriter(stream).write(event.SerializeToString())
        os.utime(file, (1e9, 1e9))
    check_round_trip(tmp_path / "logs", tmp_path / "out")
    for run in ["torch", "tensorflow"]:
        tags = [
            EventAccumulator(str(root / run)).Reload().Tags()
            for root in [SAMPLES, tmp_path / "logs"]
        ]
        tags[1]["tensors"].remove("filler")
        assert tags[0] == tags[1]


def test_an_old_run_of_many_files_is_joined_whatever_their_names_and_tails(tmp_path):
    run = tmp_path / "logs/run"
    for number in range(5):
        events = [scalar("x", step, step % 10) for step in range(number * 600, (number + 1) * 600)]
        file = write_foreign(run, events, f"train%.tfevents.{number}")
        file.write_bytes(file.read_bytes() + b"torn")
        os.utime(file, (1e9, 1e9))
    check_round_trip(tmp_path / "logs", tmp_path / "out")
    # A viewer may be on the joined files, so they stay as empty ones for a while.
    assert [file.stat().st_size == 0 for file in sorted(run.glob("*tfevents*"))] == [0, 1, 1, 1, 0]
    for file in run.iterdir():
        os.utime(file, (1e9, 1e9))
    ringscribe("compact", run)
    assert len(list(run.glob("*tfevents*"))) == 2
    assert 400 < len(EventAccumulator(str(run)).Reload().Scalars("x")) <= 1000

    next(run.glob("*.2.tfrecord.gz")).unlink()
    assert "is missing" in ringscribe("export", run).stderr
    assert not json.loads(ringscribe("inspect", run, "--json").stdout)["runs"][0]["complete"]
    ringscribe("expand", run, "-o", tmp_path / "less", status=1)
    assert curve(tmp_path / "less") == curve(run)


def test_what_a_writer_appends_after_all_is_neither_hidden_nor_destroyed(tmp_path):
    files = [
        write_foreign(
            tmp_path / "run", [scalar("x", n, n), *filler()[30 * n :][:30]], f"tfevents.{n}"
        )
        for n in range(3)
    ]
    for file in files:
        os.utime(file, (1e9, 1e9))
        file.chmod(0o600)
    ringscribe("compact", tmp_path / "run")
    assert {
        file.stat().st_mode & 0o777 for file in tmp_path.glob("run/*") if file.stat().st_size
    } == {0o600}
    for number, file in enumerate(files):
        with file.open("ab") as stream:
            RecordWriter(stream).write(scalar("x", number, -1).SerializeToString())
    expected = [(0, 0), (0, -1), (1, 1), (1, -1), (2, 2), (2, -1)]
    assert (
        ringscribe("compact", tmp_path / "run", status=1).stderr.count("was written to after") == 3
    )
    assert curve(tmp_path / "run") == expected
    ringscribe("expand", tmp_path / "run", "-o", tmp_path / "out")
    assert curve(tmp_path / "out") == expected


def test_compact_leaves_live_runs_alone(tmp_path):
    now = int(time.time())
    write_foreign(
        tmp_path / "process",
        filler(),
        f"events.out.tfevents.{now}.{os.uname().nodename}.{os.getpid()}.0",
    )
    write_foreign(tmp_path / "remote", [*filler(), scalar("x", 0, 0, wall_time=now)])
    command = [SCENARIOS, "tail", tmp_path / "ours"]
    with (
        write_foreign(tmp_path / "open", []).open("ab"),
        subprocess.Popen(command, stdin=subprocess.PIPE),
    ):
        eventually(lambda: any(file.stat().st_size for file in tmp_path.glob("ours/*tfevents*")))
        assert ringscribe("compact", tmp_path).stderr.count("left the live run") == 4
        assert not list(tmp_path.rglob("*.gz"))
        assert ringscribe("compact", tmp_path, "--finished").stderr.count("left the live run") == 2
        assert {file.parent.name for file in tmp_path.rglob("*.gz")} == {"process", "remote"}


def test_tail_follows_a_live_run_through_rotation_and_compression(tmp_path):
    command = [PROGRAM, "tail", tmp_path / "run", "--wait", "--from-start", "--tag=thread/1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tail:
        with subprocess.Popen(
            [SCENARIOS, "tail", tmp_path / "run"], stdin=subprocess.PIPE, bufsize=0
        ) as writer:
            writer.stdin.write(b"\n")
            lines = [tail.stdout.readline() for _ in range(100)]
            writer.stdin.write(b"\n\n")
        lines += [tail.stdout.readline() for _ in range(200)]
    assert lines == [f".  thread/1  {step}  {step * 0.5 + 1:g}\n" for step in range(300)]
    with subprocess.Popen(
        [*command[:3], "--tag=thread/0"], stdout=subprocess.PIPE, text=True
    ) as tail:
        assert tail.stdout.readline() == ".  thread/0  299  149.5\n"


@pytest.mark.parametrize("reduction", ["mean", "sum", "min", "max", "std"])
def test_merge_agrees_with_numpy(tmp_path, reduction):
    values = np.random.default_rng(0).normal(size=(3, 300)).astype(np.float32)
    for seed, own in enumerate(values):
        abandoned = [scalar("x", step, 99) for step in range(50)]
        write_foreign(
            tmp_path / f"seeds/{seed}",
            abandoned + [scalar("x", step, value) for step, value in enumerate(own)],
        )
    ringscribe(
        "merge",
        tmp_path / "seeds",
        tmp_path / "seeds/0",
        "-o",
        tmp_path / "out",
        "--reduce",
        reduction,
    )
    expected = getattr(np, reduction)(
        values.astype(float), axis=0, **({"ddof": 1} if reduction == "std" else {})
    )
    merged = EventAccumulator(str(tmp_path / "out")).Reload().Scalars("x")
    assert [point.step for point in merged] == list(range(300))
    np.testing.assert_allclose([point.value for point in merged], expected, rtol=1e-6)


def test_combine_writes_a_jobs_curves_once_and_says_what_it_cannot_take(tmp_path):
    job = shutil.copytree(FIXTURE.parent / "format-2/run", tmp_path / "job")
    whole = ringscribe("export", job, "--run", ".", "--tag", "loss", "--apply-restarts").stdout
    for file in job.glob("*tfevents*"):
        file.unlink()
    assert ringscribe("combine", job).stdout.startswith("2 sub-runs: added")
    assert ringscribe("export", job, "--run", ".", "--tag", "loss").stdout == whole
    assert ringscribe("combine", job).stdout == "2 sub-runs: nothing to add\n"
    assert "No such file" in ringscribe("combine", tmp_path / "missing", status=1).stderr
    assert "directory" in ringscribe("combine", next(job.glob("*tfevents*")), status=2).stderr
    shutil.copytree(FIXTURE / "run", tmp_path / "old/rank-0")
    assert "try ringscribe merge" in ringscribe("combine", tmp_path / "old", status=1).stderr


def test_merge_takes_each_step_from_the_runs_that_have_it(tmp_path):
    write_foreign(tmp_path / "a", [scalar("x", 0, 1), scalar("x", 2, 1), scalar("only", 5, 7)])
    write_foreign(tmp_path / "b", [scalar("x", 1, 3), scalar("x", 2, 3), scalar("x", 3, 3)])
    merging = "merge", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "out", "--bin", "1"
    assert "4 points came from only" in ringscribe(*merging).stderr
    assert curve(tmp_path / "out", "--tag=x") == [(0, 1), (1, 3), (2, 2), (3, 3)]
    assert curve(tmp_path / "out", "--tag=only") == [(5, 7)]
    ringscribe("merge", tmp_path / "a", "-o", tmp_path / "b", status=2)


def test_verify_tells_of_a_trees_runs_in_order(tmp_path):
    for run, count in enumerate([5000, 1, 2000, 1, 1]):
        file = write_foreign(tmp_path / str(run), [scalar("x", 1, 1)] * count)
        file.write_bytes(file.read_bytes().replace(b"\x01x", b"\x01y", 1) + b"torn")
    *found, verdict = ringscribe("verify", tmp_path, status=1).stdout.splitlines()
    alone = [ringscribe("verify", tmp_path / str(run), status=1).stdout for run in range(5)]
    assert found == [line for output in alone for line in output.splitlines()[:-1]]
    assert verdict.startswith("7003 records in 5 files")
    assert verdict.endswith("damage in 5 places")


def test_raw_values_are_exported_if_asked_for_and_never_lost_in_silence(tmp_path):
    # TensorBoard's message keeps the fields that it does not know: 1006 and 1007.
    raw, mean = Event(wall_time=1000, step=3), scalar("x", 3, 1.5)
    raw.MergeFromString(b"\xf2\x3e\x0d\x0a\x01x\x1a\x08" + np.float32([1, 2]).tobytes())
    mean.MergeFromString(b"\xf8\x3e\x01")
    write_foreign(tmp_path / "run", [raw, mean, *filler()])
    assert curve(tmp_path / "run") == [(3, 1.5)]
    ringscribe("repair", tmp_path / "run", "-o", tmp_path / "repaired")
    ringscribe("compact", tmp_path / "run", "--finished")
    ringscribe("expand", tmp_path / "run", "-o", tmp_path / "expanded")
    for run in ("run", "repaired", "expanded"):
        assert curve(tmp_path / run, "--raw") == [(3, 1), (3, 2)]
    ringscribe("merge", tmp_path / "run", "-o", tmp_path / "merged")
    assert curve(tmp_path / "merged", "--raw") == [(3, 1.5)]


def test_merge_fails_rather_than_leave_out_runs_that_it_cannot_open(tmp_path):
    for rank in range(40):
        write_foreign(tmp_path / f"ranks/{rank}", [scalar("x", step, 1) for step in range(600)])
    merge = [PROGRAM, "merge", tmp_path / "ranks", "--reduce=sum", "-o"]
    subprocess.run(["prlimit", "--nofile=32:1024", *merge, tmp_path / "out"], check=True)
    assert curve(tmp_path / "out", "--to-step=0") == [(0, 40)]
    done = subprocess.run(
        ["prlimit", "--nofile=32", *merge, tmp_path / "less"], capture_output=True, text=True
    )
    assert (done.returncode, "Too many open files" in done.stderr) == (1, True)


def test_the_manuals_commands_run(tmp_path):
    for seed in range(2):
        write_foreign(
            tmp_path / f"runs/seed-{seed}",
            [scalar("train/loss", step, seed) for step in range(200)],
        )
    page = (Path(__file__).parents[2] / "docs/program.md").read_text()
    commands = page.split("```sh\n")[1].split("```")[0]
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env={"PATH": path}, check=True)
    assert len((tmp_path / "train.csv").read_text().splitlines()) == 1 + 200
    assert curve(tmp_path / "runs/mean", "--to-step=0") == [(0, 0.5)]


def test_a_run_in_format_1_still_opens_whole(tmp_path):
    run = shutil.copytree(FIXTURE / "run", tmp_path / "run")
    for _ in range(2):
        done = ringscribe("export", run, "--tag=loss", "--format=jsonl")
        points = [json.loads(line) for line in done.stdout.splitlines()]
        assert [(point["step"], point["value"]) for point in points] == [
            (step, step / 4) for step in range(240)
        ]
        assert (done.stderr.count("is missing"), done.stderr.count("lost its media")) == (1, 1)
        (facts,) = json.loads(ringscribe("inspect", run, "--json").stdout)["runs"]
        counts = {tag["tag"]: tag["count"] for tag in facts["tags"]}
        assert counts == {"_hparams_/session_start_info": 1, "loss": 240, "picture": 4}
        assert "no damage" in ringscribe("verify", run).stdout
        ringscribe("compact", run, "--finished")
