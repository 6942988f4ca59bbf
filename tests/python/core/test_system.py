"""`monitor_system`, held to psutil, to loads of known size and to a stand-in for NVML."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from harness import eventually, tensorboard
from harness import ringscribe as program

import ringscribe
from scripts import run_script

# `until(tag)` waits for a point of that tag in the run `run`.
PRELUDE = """
import os, sys, time, warnings, psutil, ringscribe
def until(tag, step=0):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while not any(ringscribe.read_scalars("run", tags=tag)["step"] >= step):
            time.sleep(0.05)
"""


def system_of(run, **options):
    columns, curves = ringscribe.read_scalars(run, runs=".", tags="system/*", **options), {}
    for tag, step, value in zip(columns["tag"], columns["step"], columns["value"], strict=True):
        curves.setdefault(tag.removeprefix("system/"), {})[step] = value
    return curves


def test_the_totals_of_a_known_load_are_those_of_psutil(tmp_path):
    source = """
import json, mmap, shutil, socket, subprocess
me = psutil.Process()
def totals():
    times = me.cpu_times()
    return [sum(times[:4]), me.io_counters().write_bytes, psutil.net_io_counters(True)["lo"][1]]
opened = time.time()
with ringscribe.Writer("run") as writer:
    first = totals()
    writer.monitor_system()
    until("system/cpu_percent")
    before = totals()
    writer.scalar("loss", 1, 7)
    busy = "import time\\nwhile time.process_time() < 0.8: pass"
    subprocess.run([sys.executable, "-c", busy])
    held = mmap.mmap(-1, 200 << 20)
    held.madvise(mmap.MADV_NOHUGEPAGE)
    for page in range(0, len(held), 4096):
        held[page] = 1
    with open("file", "wb") as file:
        file.write(held[: 30 << 20])
    with socket.socket(type=socket.SOCK_DGRAM) as both:
        both.bind(("127.0.0.1", 0))
        for _ in range(500):
            both.sendto(bytes(60_000), both.getsockname())
    after = totals()
    until("system/cpu_percent", time.time() - opened + 2)
    state = [me.memory_info().rss, shutil.disk_usage(".").free]
print(json.dumps([first, before, after, totals(), state]))
"""
    done = run_script(tmp_path, PRELUDE + source)
    assert done.stderr == ""
    first, before, after, final, (resident, free) = map(np.array, json.loads(done.stdout))
    curves = system_of(tmp_path / "run")
    last = {name: curve[max(curve)] for name, curve in curves.items()}

    def total(name):
        rates = ringscribe.read_scalars(tmp_path / "run", tags=f"system/{name}")
        return np.sum(rates["value"][1:] * np.diff(rates["wall_time"]))

    names = "cpu_percent", "write_bytes_per_second", "machine/loopback_bytes_per_second"
    ours = np.array([total(name) for name in names]) / [100, 1, 1]
    assert after[0] - before[0] > 0.8
    assert all(0.8 * (after - before) <= ours)
    assert all(ours <= 1.2 * (final - first))
    assert total("minor_faults_per_second") > 0.8 * (200 << 20) / 4096
    assert last["rss_bytes"] == pytest.approx(resident, rel=0.05)
    assert last["machine/free_disk_bytes"] == pytest.approx(free, abs=5e9)
    assert (last["step"], last["processes"]) == (7, 1)
    assert last["seconds_per_step"] > 0.9


@pytest.fixture(scope="module")
def with_gpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvml")
    source = Path(__file__).with_name("stand_in_nvml.c")
    for name in ("libnvidia-ml.so.1", "libcuda.so.1"):
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{name}"]
        subprocess.run(["cc", *flags, source, "-o", folder / name], check=True)
    return os.environ | {"LD_LIBRARY_PATH": str(folder)}


def test_only_the_gpus_that_it_uses_are_read(tmp_path, with_gpus):
    source = """
import ctypes
ctypes.CDLL("libcuda.so.1")
with ringscribe.SummaryWriter("run", monitor_system=0.05, provenance=True):
    until("system/gpu1/load_percent")
"""
    assert run_script(tmp_path, PRELUDE + source, env=with_gpus).stderr == ""
    found = {name: min(curve.values()) for name, curve in system_of(tmp_path / "run").items()}
    assert {name[5:]: one for name, one in found.items() if name.startswith("gpu0/")} == {
        "load_percent": 42,
        "memory_bytes": 2**32,
        "memory_limit_bytes": 2**35,
        "power_watts": 250.5,
        "clock_mhz": 1000,
        "memory_clock_mhz": 2000,
        "throttled_by_heat": 1,
        "throttled_by_power": 0,
        "throttled_by_hardware": 0,
    }
    assert found["gpu1/load_percent"] == 41
    assert "gpu2/load_percent" not in found
    assert ringscribe.read_provenance(tmp_path / "run")[0]["gpus"] == "3 x Stand-in"


def test_a_source_that_hangs_delays_nothing(tmp_path, with_gpus):
    source = """
with ringscribe.Writer("run") as writer:
    writer.monitor_system(0.05)
    until("system/cpu_percent", 1)
    writer.scalar("loss", 1, 0)
"""
    run_script(tmp_path, PRELUDE + source, env=with_gpus | {"HANG": "1"})
    assert ringscribe.read_scalars(tmp_path / "run", tags="loss")["value"].tolist() == [1]


def test_a_job_names_its_fullest_rank_and_counts_its_machine_once(tmp_path):
    source = """
rank = int(os.environ["RANK"])
held = b"x" * (rank == 1) * (150 << 20)
with ringscribe.Writer("run") as writer:
    writer.set_step(100 - rank)
    writer.monitor_system()
    print(flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path}
    ranks = []
    for rank in range(3):
        environment = os.environ | {"RANK": str(rank), "WORLD_SIZE": "3"}
        command = [sys.executable, "-c", PRELUDE + source]
        ranks.append(subprocess.Popen(command, env=environment, **pipes))
        ranks[-1].stdout.readline()
    step = int(time.time() - (tmp_path / "run").stat().st_ctime) + 1

    def second_of_all():
        raw = ringscribe.read_scalars(tmp_path / "run", runs=".", raw=True)
        full = [
            at for at in set(raw["step"][raw["step"] >= step]) if count(raw, "rss_bytes", at) == 3
        ]
        full = [at for at in full if count(raw, "step", at) == 3]
        return [(at, raw) for at in full if count(raw, "machine/available_bytes", at)]

    def count(raw, name, at):
        return sum((raw["tag"] == f"system/{name}") & (raw["step"] == at))

    at, raw = eventually(second_of_all)[0]
    for rank in ranks:
        rank.communicate()
    curves = system_of(tmp_path / "run")
    assert count(raw, "machine/available_bytes", at) == 1
    assert curves["rss_bytes/argmax"][at] == 1
    assert (curves["step/min"][at], curves["step/max"][at]) == (98, 100)


@pytest.mark.filterwarnings("ignore:ringscribe")
def test_a_restart_spares_them_and_a_later_life_goes_on(tmp_path):
    def resident():
        return system_of(tmp_path).get("rss_bytes", {})

    lives = []
    for first, until in ((5, 2), (0, 3)):
        with ringscribe.SummaryWriter(tmp_path, purge_step=first, monitor_system=0.1) as writer:
            writer.add_scalar("loss", first, first)
            eventually(resident, lambda now, until=until: max(now, default=0) >= until)
        lives.append(resident())
    assert lives[0].items() <= lives[1].items()
    assert ringscribe.read_scalars(tmp_path, tags="loss")["step"].tolist() == [0]
    with tensorboard(tmp_path, "rust") as board:
        assert dict(board.curve("system/rss_bytes", len(lives[1]), ".")).keys() == lives[1].keys()


@pytest.mark.parametrize("sets_step", [False, True])
def test_slow_steps_get_their_own_time_and_no_count_of_tokens(tmp_path, sets_step):
    times = []
    with ringscribe.Writer(tmp_path) as writer:
        writer.monitor_system()
        for step in range(8):
            times.append(time.time())
            if sets_step:
                writer.set_step(step)
            writer.scalar("by_tokens", 1, step * 4096)
            writer.scalar("loss", 1, step)
            time.sleep(0.7)
    curves = system_of(tmp_path)
    assert max(curves["step"].values()) <= 7
    # Whole intervals would give 0.5 and 1 by turns.
    longest = np.diff(times).max()
    assert 0.65 < np.median([*curves["seconds_per_step"].values()]) < longest + 0.05


def test_the_machine_is_no_sign_of_work_and_no_result(tmp_path):
    with ringscribe.Writer(tmp_path) as writer:
        writer.scalar("loss", 1, 0)
        writer.monitor_system(0.02)
        check = "watch", tmp_path, "--stalled-after", "2.5"
        eventually(lambda: program(*check).stdout, lambda screen: "stalled" in screen)
    assert [row["tag"] for row in ringscribe.compare(tmp_path)] == ["loss"]


def test_install_gives_the_keywords_to_writers_that_a_framework_makes(tmp_path):
    source = """
ringscribe.install(monitor_system=True, provenance=True)
with ringscribe.SummaryWriter("run"), ringscribe.SummaryWriter("plain", monitor_system=False):
    until("system/rss_bytes")
"""
    run_script(tmp_path, PRELUDE + source)
    assert len(ringscribe.read_provenance(tmp_path / "run")) == 1
    assert ringscribe.read_scalars(tmp_path / "plain")["tag"].size == 0
