"""What Python adds to the provenance that the runtime gathers."""

import os
import platform
import sys
from collections.abc import Mapping

from ringscribe._values.texts import as_items, as_text

_FRAMEWORKS = """
    accelerate ale_py brax datasets deepspeed diffusers flax gym gymnasium jax jaxlib keras
    lightning mujoco numpy optax pandas peft pytorch_lightning ray scipy sklearn stable_baselines3
    tensorboard tensorflow timm torch torchaudio torchrl torchvision transformers triton trl vllm
    xgboost
"""


def arguments() -> list[bytes]:
    """Those of the process, which a library that sets its title would have overwritten."""
    return [os.fsencode(argument) for argument in sys.orig_argv]


def facts(more: Mapping[str, object] | None) -> list[tuple[bytes, bytes]]:
    """It imports nothing, and makes no lazy module load itself."""
    found: dict[str, object] = {"python": platform.python_version()}
    for name in _FRAMEWORKS.split():
        if name in sys.modules and sys.modules[name] is not None:
            version = object.__getattribute__(sys.modules[name], "__dict__").get("__version__")
            found[name] = version if isinstance(version, str) else ""
    return [(as_text(name), as_text(one)) for name, one in [*found.items(), *as_items(more or {})]]
