"""Short real runs, once as they are and once after `ringscribe.install()`."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from decoding import curves, event_files, events, only, runs, values
from scripts import run_script

INSTALL = "import ringscribe; ringscribe.install()\n"
OFFLINE = {**os.environ, "HF_HUB_OFFLINE": "1"}


def run_both(tmp_path, source):
    """Gives the log directories of torch's writer and of ours, which must hold the same steps."""
    for name, first in (("theirs", ""), ("ours", INSTALL)):
        (tmp_path / name).mkdir()
        run_script(tmp_path / name, first + textwrap.dedent(source), env=OFFLINE)
    theirs, ours = tmp_path / "theirs/logs", tmp_path / "ours/logs"
    assert runs(ours) == runs(theirs) != []
    for run in runs(ours):
        assert steps(ours / run) == steps(theirs / run)
        assert all(b"ringscribe" in file.read_bytes()[:100] for file in event_files(ours / run))
        assert not any(b"ringscribe" in file.read_bytes() for file in event_files(theirs / run))
    return theirs, ours


def steps(run):
    return {tag: [step for step, _ in points] for tag, points in values(run).items()}


def hyperparameters(run):
    content = only(run, "_hparams_/session_start_info").metadata.plugin_data.content
    settings = HParamsPluginData.FromString(content).session_start_info.hparams
    return {name: value.ListFields()[0][1] for name, value in settings.items()}


def test_lightning(tmp_path):
    theirs, ours = run_both(
        tmp_path,
        """
        import lightning, torch

        class Model(lightning.LightningModule):
            def __init__(self, lr, name):
                super().__init__()
                self.save_hyperparameters()
                self.layer = torch.nn.Linear(4, 1)
                self.example_input_array = torch.ones(1, 4)

            def forward(self, x):
                return self.layer(x)

            def training_step(self, batch, index):
                loss = (self(batch) - batch.sum(1, keepdim=True)).square().mean()
                self.log("loss", loss)
                self.logger.experiment.add_histogram("w", self.layer.weight, self.global_step)
                return loss

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), self.hparams.lr)

        lightning.seed_everything(0)
        logger = lightning.pytorch.loggers.TensorBoardLogger("logs", log_graph=True)
        trainer = lightning.Trainer(
            max_epochs=2, logger=logger, log_every_n_steps=1, enable_checkpointing=False
        )
        data = torch.utils.data.DataLoader(torch.randn(80, 4), 8, num_workers=1)
        trainer.fit(Model(0.125, "tiny"), data)
        """,
    )
    run = "lightning_logs/version_0"
    assert curves(ours / run) == curves(theirs / run)
    assert len(curves(ours / run)["loss"]) == 20
    assert hyperparameters(ours / run) == {"lr": 0.125, "name": "tiny"}
    assert any(event.graph_def for event in events(ours / run))


def test_stable_baselines3_on_cartpole(tmp_path):
    theirs, ours = run_both(
        tmp_path,
        """
        import numpy
        from stable_baselines3 import PPO
        from stable_baselines3.common.callbacks import BaseCallback
        from stable_baselines3.common.logger import HParam, Image

        class Extras(BaseCallback):
            def _on_training_start(self):
                trial = HParam({"gamma": 0.5}, {"rollout/ep_rew_mean": 0})
                self.logger.record("hparams", trial)
                self.logger.record("frame", Image(numpy.zeros((4, 4, 3)), "HWC"))
                self.logger.record("weights", self.model.policy.action_net.weight)
                self.logger.record("note", "hello")

            def _on_step(self):
                return True

        model = PPO("MlpPolicy", "CartPole-v1", n_steps=128, seed=0, tensorboard_log="logs")
        model.learn(640, callback=Extras())
        """,
    )
    for tag in ("rollout/ep_rew_mean", "train/value_loss"):
        assert curves(ours / "PPO_1")[tag] == curves(theirs / "PPO_1")[tag]
    assert {"frame", "weights", "note/text_summary"} <= set(values(ours / "PPO_1"))
    assert hyperparameters(ours / "PPO_1") == {"gamma": 0.5}


def test_the_hugging_face_trainer(tmp_path):
    theirs, ours = run_both(
        tmp_path,
        """
        import os, torch, transformers
        os.environ["TENSORBOARD_LOGGING_DIR"] = "logs"
        transformers.set_seed(0)
        config = transformers.GPT2Config(
            vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1
        )
        data = [{"input_ids": row, "labels": row} for row in torch.randint(16, (32, 8))]
        arguments = transformers.TrainingArguments(
            "out", max_steps=8, logging_steps=1, learning_rate=0.125, save_strategy="no",
            report_to="tensorboard", use_cpu=True,
        )
        trainer = transformers.Trainer(
            transformers.GPT2LMHeadModel(config), arguments, train_dataset=data, eval_dataset=data
        )
        trainer.train()
        trainer.evaluate()  # This comes after the trainer has closed its writer.
        """,
    )
    for tag in ("train/loss", "eval/loss"):
        assert curves(ours)[tag] == curves(theirs)[tag]
    assert len(curves(ours)["train/loss"]) == 8
    assert b'"learning_rate": 0.125' in only(ours, "args/text_summary").tensor.string_val[0]


def test_torchrun_and_then_merge(tmp_path):
    (tmp_path / "train.py").write_text(
        textwrap.dedent(
            """
            import numpy, ringscribe, torch
            torch.distributed.init_process_group("gloo")
            rank = torch.distributed.get_rank()
            torch.manual_seed(rank)
            model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
            optimizer = torch.optim.SGD(model.parameters(), 0.1)
            writer, losses = ringscribe.SummaryWriter("logs", ranks="sub_runs"), []
            for step in range(20):
                loss = model(torch.randn(8, 4)).square().mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                writer.add_scalar("loss", loss, step)
                losses.append(loss.item())
            numpy.save(f"losses-{rank}", losses)
            torch.distributed.destroy_process_group()
            """
        )
    )
    programs = Path(sys.executable).parent
    launch = [programs / "torchrun", "--nproc-per-node", "2", "--rdzv-backend", "c10d"]
    launch += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1", "train.py"]
    loopback = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(launch, cwd=tmp_path, env=loopback, check=True, timeout=300)
    assert runs(tmp_path / "logs") == [".", "rank-0", "rank-1"]
    subprocess.run(
        [programs / "ringscribe", "merge", "logs", "-o", "merged"], cwd=tmp_path, check=True
    )
    steps, merged = zip(*curves(tmp_path / "merged")["loss"], strict=True)
    expected = np.mean([np.load(tmp_path / f"losses-{rank}.npy") for rank in range(2)], axis=0)
    assert steps == tuple(range(20))
    assert merged == pytest.approx(expected)


def test_a_compiled_lightning_module(tmp_path):
    theirs, ours = run_both(
        tmp_path,
        """
        import lightning, torch

        class Model(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.layer = torch.nn.Linear(4, 1)

            def training_step(self, batch, index):
                loss = self.layer(batch).square().mean()
                self.logger.experiment.add_scalar("loss", loss, index)
                self.logger.experiment.add_histogram("w", self.layer.weight, index)
                return loss

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), 0.1)

        lightning.seed_everything(0)
        logger = lightning.pytorch.loggers.TensorBoardLogger("logs")
        trainer = lightning.Trainer(max_epochs=1, logger=logger, enable_checkpointing=False)
        trainer.fit(torch.compile(Model()), torch.utils.data.DataLoader(torch.randn(40, 4), 8))
        """,
    )
    run = "lightning_logs/version_0"
    assert curves(ours / run) == curves(theirs / run)
    assert len(curves(ours / run)["loss"]) == 5


def test_fsdp2_on_two_ranks(tmp_path):
    run_script(
        tmp_path,
        """
        import os, pytest, ringscribe, torch
        from torch.distributed.fsdp import fully_shard

        def train(rank):
            store = torch.distributed.FileStore("store", 2)
            torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
            torch.manual_seed(0)
            model, batch = torch.nn.Linear(4, 6), torch.randn(8, 4)
            model(batch).square().mean().backward()
            truth = model.weight.grad.norm()
            model.zero_grad()
            fully_shard(model)(batch).square().mean().backward()
            norm = model.weight.grad.norm()
            whole = norm.full_tensor()
            if rank == 0:  # Alone, so a collective would hang.
                with ringscribe.SummaryWriter("run") as writer:
                    for call in (
                        lambda: writer.add_scalar("share", norm, 0),
                        lambda: writer.add_histogram("share", model.weight, 0),
                        lambda: ringscribe.training.log_model_statistics(writer.writer, model, 0),
                    ):
                        with pytest.raises(ValueError, match="full_tensor"):
                            call()
                    writer.add_scalar("whole", whole, 0)
                    writer.add_scalar("truth", truth, 0)
            torch.distributed.barrier()
            torch.distributed.destroy_process_group()

        if __name__ == "__main__":
            os.environ["GLOO_SOCKET_IFNAME"] = "lo"
            torch.multiprocessing.spawn(train, nprocs=2)
        """,
    )
    found = curves(tmp_path / "run")
    assert set(values(tmp_path / "run")) == {"whole", "truth"}
    assert found["whole"][0][1] == pytest.approx(found["truth"][0][1])
