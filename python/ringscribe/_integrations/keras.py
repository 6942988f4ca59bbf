"""Has Keras's TensorBoard callback write through ringscribe, on every backend but TensorFlow.

The callback has one way of writing for TensorFlow, and one for tensorboardX's `SummaryWriter`. This
gives it the second, whichever of the two is installed.
"""

import types
import warnings
from typing import Any

from ringscribe._drop_in.summary_writer import SummaryWriter

MODULE = "keras.src.callbacks.tensorboard"


def adapt(module: Any) -> None:
    if not hasattr(module.TensorBoard, "_create_writer") or module.config.backend() == "tensorflow":
        return
    module.tensorflow = types.SimpleNamespace(available=False)
    module.TensorBoard._create_writer = staticmethod(SummaryWriter)
    module.keras_model_summary = _record_model


def _record_model(writer: SummaryWriter, name: str, model: Any, step: int) -> bool:
    try:
        described = model.to_json()
    except Exception as error:  # A model with custom layers still trains.
        warnings.warn(f"ringscribe: the model's graph is left out: {error}", stacklevel=2)
        return False
    return writer.writer.keras_model(described, name)
