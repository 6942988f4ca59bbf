"""`VectorEpisodes` on Gymnasium's environments. These tests hold for its releases from 0.29 on."""

import pickle
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv

import ringscribe as rs
from ringscribe.training import VectorEpisodes

MODES = list(getattr(gymnasium.vector, "AutoresetMode", [None]))
VECTORS = [gymnasium.vector.SyncVectorEnv, gymnasium.vector.AsyncVectorEnv]


def record(writer, envs, steps, resets=False):
    """Yields what each step returns, once `VectorEpisodes` has had it."""
    episodes = pickle.loads(pickle.dumps(VectorEpisodes(writer, envs)))
    envs.reset(seed=1)
    envs.action_space.seed(1)
    for step in range(steps):
        _, rewards, terminated, truncated, _ = envs.step(envs.action_space.sample())
        dones = terminated | truncated
        assert episodes.step(rewards, dones, step) == dones.sum()
        yield step, rewards, dones
        if resets and dones.any():
            envs.reset(options={"reset_mask": dones})
            episodes.reset(dones)


def recorded(run):
    returns, lengths = (
        rs.read_scalars(run, tags=f"episode/{name}", raw=True) for name in ("return", "length")
    )
    return list(zip(returns["step"], returns["value"], lengths["value"], strict=True))


def make():
    """It keeps Gymnasium's own account of its episodes, which knows nothing of vectors."""
    single = gymnasium.make("CartPole-v1", max_episode_steps=25)
    return gymnasium.wrappers.RecordEpisodeStatistics(single)


def vector_of(kind, mode):
    return kind([make] * 3, **({} if mode is None else {"autoreset_mode": mode}))


@pytest.mark.filterwarnings("ignore:.*autoreset")
@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("kind", VECTORS)
@pytest.mark.parametrize("mode", MODES)
def test_the_episodes_are_those_that_gymnasium_counts(tmp_path, mode, kind, wrapped):
    inner = envs = vector_of(kind, mode)
    # In some releases a later vector of the same class overwrites the mode in the metadata.
    vector_of(VECTORS[0], MODES[MODES.index(mode) - 1]).close()
    if wrapped:
        wrapper = getattr(gymnasium.vector, "VectorWrapper", None)
        envs = (wrapper or gymnasium.vector.VectorEnvWrapper)(inner)
        envs.autoreset_mode = inner.metadata.get("autoreset_mode")
    truth = []
    with rs.Writer(tmp_path) as writer:
        resets = getattr(mode, "name", "") == "DISABLED"
        for step, _, dones in record(writer, envs, 200, resets):
            for index in np.flatnonzero(dones):
                returns, lengths = inner.get_attr("return_queue"), inner.get_attr("length_queue")
                truth.append((step, *np.ravel([returns[index][-1], lengths[index][-1]])))
    envs.close()
    assert len(truth) > 20
    assert recorded(tmp_path) == truth


def test_a_natively_vectorized_environment_says_its_mode(tmp_path):
    envs = CartPoleVectorEnv(8, max_episode_steps=25)
    truth = []
    with rs.Writer(tmp_path) as writer:
        taken = np.zeros(8)
        for step, rewards, dones in record(writer, envs, 200):
            taken += rewards  # Each step of an episode earns 1, and one that only resets earns 0.
            truth += [(step, count, count) for count in taken[dones]]
            taken[dones] = 0
    assert len(truth) > 50
    assert max(length for _, _, length in truth) == 25
    assert recorded(tmp_path) == truth


def test_no_mode_is_guessed(tmp_path):
    sync = vector_of(VECTORS[0], MODES[0])

    class Single(gymnasium.Env):
        metadata = {"autoreset_mode": "NextStep"}  # noqa: RUF012

    with rs.Writer(tmp_path) as writer:
        for silent in (
            4,
            SimpleNamespace(num_envs=4),
            SimpleNamespace(num_envs=4, metadata=Single.metadata),
        ):
            with pytest.raises(TypeError, match="autoreset"):
                VectorEpisodes(writer, silent)
            assert (
                VectorEpisodes(writer, silent, autoreset="same_step").step([1] * 4, [1] * 4, 0) == 4
            )
        with pytest.raises(ValueError, match="autoreset"):
            VectorEpisodes(writer, sync, autoreset="disabled")
