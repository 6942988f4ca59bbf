"""Reads torch's tensors, on any device and of any subclass, without importing torch."""

import functools
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SMALL = 1 << 24


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_bfloat16(value: Any) -> bool:
    return is_tensor(value) and value.dtype is sys.modules["torch"].bfloat16


def whole(tensor: Any) -> Any:
    """The tensor, or the one inside it that has all of its values. This starts no collective."""
    if type(tensor) is not sys.modules["torch"].Tensor:
        if isinstance(tensor, _loaded("distributed.tensor", "DTensor")):
            tensor = _replica(tensor)
        if isinstance(
            tensor, _loaded("distributed._functional_collectives", "AsyncCollectiveTensor")
        ):
            tensor = tensor.wait()
        if isinstance(
            tensor, _loaded("distributed._shard.sharded_tensor.api", "ShardedTensorBase")
        ):
            raise ValueError(
                "ringscribe: this rank has only a part of a ShardedTensor: record what its "
                "gather() gives, or use a DTensor and its full_tensor()"
            )
        if isinstance(tensor, _loaded("_subclasses.fake_tensor", "FakeTensor")):
            raise ValueError("ringscribe: a fake tensor has no values to record")
    if tensor.is_meta:
        raise ValueError("ringscribe: a tensor on the meta device has no values to record")
    return tensor


def is_plain(tensor: Any) -> bool:
    """Whether it has memory of its own, unlike a subclass that only wraps other tensors."""
    base = sys.modules["torch"].Tensor
    return bool(type(tensor).__torch_dispatch__ is base.__torch_dispatch__)


def on_host(tensor: Any) -> Any:
    """A dense tensor on the CPU."""
    tensor = whole(tensor).detach()
    if not tensor.is_cpu:
        tensor = tensor.cpu()
    if tensor.is_nested or not is_plain(tensor):
        raise TypeError(
            f"ringscribe: cannot read the elements of a {type(tensor).__qualname__} that is nested "
            "or wraps others: convert it to a plain tensor"
        )
    if tensor.is_quantized:
        return tensor.dequantize()
    if tensor.layout is not sys.modules["torch"].strided:
        tensor = tensor.to_dense()
    return tensor.resolve_conj().resolve_neg()


def viewed(tensor: Any) -> Any:
    """A NumPy view of a small and ordinary tensor on the CPU, which needs no more care, or None."""
    torch = sys.modules["torch"]
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or not tensor.is_cpu:
        return None
    try:
        array = (tensor.detach() if tensor.requires_grad else tensor).numpy()
    except (TypeError, RuntimeError):
        return None
    return array if array.size <= _SMALL else None


def to_numpy(tensor: Any) -> NDArray[Any]:
    """For what `on_host` returns."""
    try:
        array: NDArray[Any] = tensor.numpy()
    except TypeError:  # NumPy has no bfloat16, float8 or complex32.
        array = (tensor.cfloat() if tensor.is_complex() else tensor.float()).numpy()
    return array


@functools.cache
def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """What `to_numpy` makes of a dtype."""
    try:
        return np.dtype(str(dtype).removeprefix("torch.").replace("bfloat16", "float32"))
    except TypeError:
        return np.dtype(np.complex64 if dtype.is_complex else np.float32)


def _loaded(module: str, name: str) -> Any:
    return getattr(sys.modules.get(f"torch.{module}"), name, ())


def _replica(tensor: Any) -> Any:
    mesh = tensor.device_mesh
    placed = enumerate(tensor.placements)
    if mesh.get_coordinate() is None or any(
        not placement.is_replicate() and mesh.size(axis) > 1 for axis, placement in placed
    ):
        raise ValueError(
            f"ringscribe: this rank has only its share of a DTensor that is placed as "
            f"{tensor.placements}: call its full_tensor() on every rank, and record the result"
        )
    return tensor.detach().to_local()
