"""MLflow and ClearML get from ringscribe what they get from torch. Both stay on local files."""

import json
import os
import zipfile

import pytest

from decoding import curves, event_files, runs
from scripts import run_script

INSTALL = "import ringscribe; ringscribe.install(tensorboardx=True)"
OFFLINE = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise OSError("this test uses no network")
sys.addaudithook(refuse)
"""
OPEN = "from {module} import SummaryWriter; writer = SummaryWriter('logs')"
RECORD = """
import numpy
for step in range(3):
    writer.add_scalar("loss", step / 2, step)
    writer.add_scalars("accuracy", {"train": step, "test": -step}, step)
writer.add_histogram("weights", numpy.arange(10.0), 0)
writer.add_image("sample", numpy.zeros((3, 4, 4)), 1)
writer.add_text("note", "words", 2)
writer.add_hparams({"lr": 0.5, "optimizer": "adam", "warm": True}, {"best": 7}, name="trial")
writer.close()
"""
ORDERS = [("install", "track", "open"), ("track", "install", "open"), ("install", "open", "track")]


def run(folder, order, track, finish, module="torch.utils.tensorboard"):
    """Without `install` in `order`, the library's own writer runs."""
    folder.mkdir()
    steps = {"install": INSTALL, "track": track, "open": OPEN.format(module=module)}
    record = RECORD if module == "tensorboardX" else RECORD.replace("name=", "run_name=")
    private = {
        "HOME": str(folder),
        "DO_NOT_TRACK": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_TRACKING_URI": (folder / "mlruns").as_uri(),
        "CLEARML_OFFLINE_MODE": "1",
        "CLEARML_CACHE_DIR": str(folder / "clearml"),
    }
    source = "\n".join([OFFLINE, *(steps[name] for name in order), record, finish])
    result = run_script(folder, source, env={**os.environ, **private})
    if "install" in order:
        logs = folder / "logs"
        assert runs(logs) == [".", "accuracy_test", "accuracy_train", "trial"]
        assert curves(logs) == {"loss": [(0, 0), (1, 0.5), (2, 1)]}
        for name in runs(logs):
            (file,) = event_files(logs / name)
            assert b"ringscribe" in file.read_bytes()[:100]
    return result


def in_mlflow(folder, order):
    track = """
import mlflow.pytorch
mlflow.pytorch.autolog(log_every_n_step=1)
run_id = mlflow.start_run().info.run_id
"""
    finish = """
import json
from mlflow.utils.autologging_utils.metrics_queue import flush_metrics_queue
flush_metrics_queue()
client = mlflow.MlflowClient()
data = client.get_run(run_id).data
history = {key: client.get_metric_history(run_id, key) for key in data.metrics}
points = {key: sorted([one.step, one.value] for one in found) for key, found in history.items()}
print(json.dumps({"params": data.params, "metrics": points}))
"""
    return json.loads(run(folder, order, track, finish).stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def mlflow_with_torch(tmp_path_factory):
    return in_mlflow(tmp_path_factory.mktemp("mlflow") / "torch", ("track", "open"))


@pytest.mark.parametrize("order", ORDERS, ids="-".join)
def test_mlflows_autolog(tmp_path, mlflow_with_torch, order):
    got = in_mlflow(tmp_path / "ours", order)
    assert got["metrics"]["loss"] == [[0, 0], [1, 0.5], [2, 1]]
    assert got["params"] == {"lr": "0.5", "optimizer": "adam", "warm": "True"}
    assert got == mlflow_with_torch


def in_clearml(folder, order, module):
    track = """
import clearml, tensorboardX, torch
from clearml.utilities.check_updates import CheckPackageUpdates
CheckPackageUpdates._package_version_checked = True  # It has no setting, and asks even offline.
task = clearml.Task.init("project", "task", auto_resource_monitoring=False)
"""
    run(folder, order, track, "task.close()", module)
    (session,) = (folder / "clearml").rglob("offline-*.zip")
    with zipfile.ZipFile(session) as files:
        batches = [json.loads(line) for line in files.read("metrics.jsonl").splitlines()]
        settings = json.loads(files.read("task.json"))["hyperparams"]
    fields = ("type", "metric", "variant", "iter", "value")
    reports = [tuple(one.get(field) for field in fields) for batch in batches for one in batch]
    return sorted(reports, key=str), settings


@pytest.mark.parametrize(
    ("order", "module"),
    [*((order, "torch.utils.tensorboard") for order in ORDERS), (ORDERS[0], "tensorboardX")],
    ids=str,
)
def test_clearml(tmp_path, order, module):
    reports, settings = in_clearml(tmp_path / "ours", order, module)
    assert [report[3:] for report in reports if report[1] == "loss"] == [(0, 0), (1, 0.5), (2, 1)]
    assert {"training_debug_image", "plot"} <= {report[0] for report in reports}
    assert "adam" in str(settings)
    # ClearML's settings depend on the order: they have the flags of a TensorFlow that came first.
    without_install = tuple(step for step in order if step != "install")
    of_torch = in_clearml(tmp_path / "torch", without_install, "torch.utils.tensorboard")
    assert (reports, settings) == of_torch
