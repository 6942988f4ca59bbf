"""Tools that look for TensorBoard's writer themselves, after `ringscribe.install()`."""

import json
import os

import pytest
from wandb.proto.wandb_internal_pb2 import Record

from decoding import curves, event_files, runs, values
from scripts import run_script


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_the_callback_of_keras(tmp_path, backend):
    result = run_script(
        tmp_path,
        """
        import ringscribe; ringscribe.install()
        import json, keras, numpy
        model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        x = numpy.random.default_rng(0).normal(size=(32, 4))
        callback = keras.callbacks.TensorBoard("logs", histogram_freq=1, write_images=True)
        fit = model.fit(x, x.sum(1), epochs=3, validation_split=0.25, callbacks=callback, verbose=0)
        print(json.dumps(fit.history))
        """,
        env={**os.environ, "KERAS_BACKEND": backend, "KERAS_HOME": str(tmp_path)},
    )
    history, logs = json.loads(result.stdout.splitlines()[-1]), tmp_path / "logs"
    assert runs(logs) == ["train", "validation"]
    for run, name in (("train", "loss"), ("validation", "val_loss")):
        steps, losses = zip(*curves(logs / run)["epoch_loss"], strict=True)
        assert steps == (0, 1, 2)
        assert losses == pytest.approx(history[name])
        assert all(b"ringscribe" in file.read_bytes()[:100] for file in event_files(logs / run))
    train = values(logs / "train")
    assert "keras" in train
    assert sorted(points[0][1].histo.num for tag, points in train.items() if "histo" in tag) == [
        1,
        4,
    ]


def wandb_records(file):
    """Its log has blocks of 32 KiB, in which each piece of a record has a header of 7 bytes."""
    data, at, pieces = file.read_bytes(), 7, b""
    while at + 7 <= len(data):
        size, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        pieces, at = pieces + data[at + 7 : at + 7 + size], at + 7 + size
        if kind in (1, 4):  # A whole record, or the last piece of one.
            yield Record.FromString(pieces)
            pieces = b""
        at += -at % 32768 if -at % 32768 < 7 else 0


@pytest.mark.parametrize("module", ["torch.utils.tensorboard", "ringscribe"])
def test_wandb_syncs_the_run(tmp_path, module):
    folders = {f"WANDB_{name}DIR": str(tmp_path) for name in ("", "CONFIG_", "CACHE_", "DATA_")}
    run_script(
        tmp_path,
        f"""
        import ringscribe, wandb
        ringscribe.install()
        from {module} import SummaryWriter
        wandb.init(mode="offline", sync_tensorboard=True)
        writer = SummaryWriter("logs")
        for step in range(6):
            writer.add_scalar("loss", step / 2, step)
            if step == 2:
                writer.close()
        writer.add_hparams({{"lr": 1}}, {{"best": 9}}, run_name="trial")
        writer.close()
        with ringscribe.Writer("own") as own:
            own.scalar("reward", 7, 0)
        wandb.finish()
        """,
        env={**os.environ, **folders, "WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"},
    )
    (file,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    rows = [
        {"/".join(item.nested_key) or item.key: item.value_json for item in record.history.item}
        for record in wandb_records(file)
    ]
    # With several directories, wandb puts the name of each before its tags.
    rows = [{key.rpartition("/")[2]: value for key, value in row.items()} for row in rows]
    synced = [(int(row["global_step"]), float(row["loss"])) for row in rows if "loss" in row]
    assert synced == [(step, step / 2) for step in range(6)]
    assert [float(row["reward"]) for row in rows if "reward" in row] == [7]
    assert [float(row["best"]) for row in rows if "best" in row] == [9]
    assert all(b"ringscribe" in file.read_bytes() for file in event_files(tmp_path / "logs"))
