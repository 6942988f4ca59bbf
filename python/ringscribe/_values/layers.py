"""Finds the parameters of a model, and reduces them where they are, without importing a library."""

import functools
import math
import operator
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ringscribe._native import MOST_NAMES
from ringscribe._values import tensors
from ringscribe._values.arrays import as_array
from ringscribe._values.limits import limited

_MOST_DEPTH = 64

_LONGEST_SUM = 1 << 18
"""On the CPU torch adds squares one after another, and is 1% short after 100 million of them."""
_PIECE = 1 << 12

_MARKS_OF_SHARDS = {
    "_fsdp_flattened": "FullyShardedDataParallel",
    "_is_flat_param": "FullyShardedDataParallel",
    "ds_tensor": "DeepSpeed's ZeRO 3",
    "tensor_model_parallel": "tensor parallelism",
    "is_model_parallel": "tensor parallelism",
}
"""These libraries keep one rank's share in an ordinary parameter, and mark it so."""

_gradient_of = operator.attrgetter("grad")
_form_of = operator.attrgetter("dtype", "device", "layout")


class ModuleParameters:
    """Those of a torch module. Each is looked up anew, since sharding or loading replaces it."""

    def __init__(self, module: Any) -> None:
        self.names = [
            name for name, _ in limited(module.named_parameters(), MOST_NAMES // 4, "parameters")
        ]
        owners = dict(module.named_modules())
        parts = [name.rpartition(".") for name in self.names]
        # A wrapper may take its own name out of its parameters', and forward the attributes.
        self._tables = [
            (owners[path] if path in owners else module.get_submodule(path))._parameters
            for path, _, _ in parts
        ]
        self._keys = [key for _, _, key in parts]
        self.read()

    def read(self) -> tuple[list[Any], list[Any]]:
        try:
            weights = list(map(operator.getitem, self._tables, self._keys))
        except KeyError as error:
            raise ValueError(
                f"ringscribe: the model no longer has its parameter {error}: if it is wrapped or "
                "sharded, make the LayerStats after that"
            ) from None
        for name, weight in zip(self.names, weights, strict=True):
            if vars(weight):
                _refuse_shard(name, weight)
        return weights, list(map(_gradient_of, weights))


def leaves_of(tree: Any) -> dict[str, Any]:
    """The arrays of nested mappings and lists, by their paths."""
    leaves: dict[str, Any] = {}
    for name, leaf in limited(_walk(tree, "", 0), MOST_NAMES // 4, "parameters"):
        if name in leaves:
            raise ValueError(f"ringscribe: two parameters would have the name {name!r}")
        leaves[name] = leaf
    return leaves


def read_tree(names: Sequence[str], tree: Any, gradients: Any) -> tuple[list[Any], list[Any]]:
    """The weights and the gradients, in the order of `names`."""
    leaves, given = leaves_of(tree), {} if gradients is None else leaves_of(gradients)
    if odd := (leaves.keys() ^ set(names)) | (given.keys() - leaves.keys()):
        raise ValueError(
            f"ringscribe: LayerStats was made for other parameters: they differ in {min(odd)!r}"
        )
    pairs = [_pair_of(name, leaves[name], given.get(name)) for name in names]
    return [weight for weight, _ in pairs], [gradient for _, gradient in pairs]


def statistics_of(weights: list[Any], gradients: list[Any]) -> Any:
    """One array on the device, which has no gradients' entries if there are none.

    It has the weights' norms, the gradients' norms, their greatest magnitudes and their joint norm.
    """
    kinds = set(map(type, weights)) | set(map(type, gradients))
    if all(issubclass(one, getattr(sys.modules.get("torch"), "Tensor", ())) for one in kinds):
        return _reduce_in_torch(weights, gradients, kinds)
    jax: Any = sys.modules.get("jax")
    if jax is not None and any(isinstance(one, jax.Array) for one in (*weights, *gradients)):
        for array in (*weights, *gradients):
            _refuse_share_in_jax(array)
        return _compiled_for_jax()(weights, gradients)
    return _reduce(np, *([as_array(one) for one in part] for part in (weights, gradients)))


def spread(statistics: Any, has_gradient: list[bool]) -> tuple[Any, Any]:
    """The same with an entry for every tag, still on the device, and a mask of those that count."""
    mask = np.array([True] * len(has_gradient) + has_gradient * 2 + [any(has_gradient)])
    indexes = np.cumsum(mask) - 1
    if tensors.is_tensor(statistics):
        indexes = sys.modules["torch"].from_numpy(indexes).to(statistics.device, non_blocking=True)
    return statistics[indexes], mask


def _walk(tree: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    if depth > _MOST_DEPTH:
        raise ValueError(f"ringscribe: parameters may be nested {_MOST_DEPTH} deep, and no deeper")
    if hasattr(tree, "shape") or isinstance(tree, tuple | int | float):
        yield path, tree
    elif isinstance(tree, Mapping | list):
        for key, part in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            yield from _walk(part, f"{path}/{key}" if path else f"{key}", depth + 1)
    elif tree is not None:
        raise TypeError(
            "ringscribe: expected a torch module, or arrays in nested dictionaries and lists, "
            f"got {type(tree).__qualname__}" + (f" at {path!r}" if path else "")
        )


def _pair_of(name: str, leaf: Any, gradient: Any) -> tuple[Any, Any]:
    if isinstance(leaf, tuple):
        if len(leaf) != 2 or gradient is not None:
            raise ValueError(
                f"ringscribe: the tuple at {name!r} must hold an array and its gradient: put "
                "several parameters in a list"
            )
        leaf, gradient = leaf
    if tensors.is_tensor(leaf):
        _refuse_shard(name, leaf)
        gradient = leaf.grad if gradient is None and leaf.is_leaf else gradient
    if gradient is not None and np.shape(gradient) != np.shape(leaf):
        raise ValueError(
            f"ringscribe: {name!r} has the shape {tuple(np.shape(leaf))}, and its gradient has "
            f"{tuple(np.shape(gradient))}"
        )
    return leaf, gradient


def _refuse_shard(name: str, weight: Any) -> None:
    for mark, library in _MARKS_OF_SHARDS.items():
        if (value := vars(weight).get(mark)) is not None and value is not False:
            raise ValueError(
                f"ringscribe: under {library}, this rank has only its share of {name!r}, whose "
                "norm is not that of the parameter: record norms that all ranks have computed "
                "together"
            )


def _refuse_share_in_jax(array: Any) -> None:
    jax = sys.modules["jax"]
    if isinstance(array, jax.core.Tracer):
        raise ValueError("ringscribe: record LayerStats outside the function that JAX compiles")
    if isinstance(array, jax.Array) and not (
        array.is_fully_addressable or array.is_fully_replicated
    ):
        raise ValueError(
            "ringscribe: this process has only its share of a sharded array: compute the norms in "
            "the training step, and record them as a row"
        )


def _reduce(arrays: Any, weights: list[Any], gradients: list[Any]) -> Any:
    """`arrays` is NumPy, or JAX's version of it."""
    wide = arrays.asarray(0.0).dtype

    def widened(array: Any) -> Any:
        return arrays.ravel(abs(array) if arrays.iscomplexobj(array) else array).astype(wide)

    def squares_of(array: Any) -> Any:
        return arrays.sum(arrays.square(widened(array)))

    with np.errstate(over="ignore", invalid="ignore"):
        squares = arrays.stack([squares_of(one) for one in (*weights, *gradients)])
        if not gradients:
            return arrays.sqrt(squares)
        greatest = arrays.stack([arrays.max(abs(widened(one)), initial=0) for one in gradients])
        total = arrays.sum(squares[len(weights) :], keepdims=True)
        return arrays.concatenate([arrays.sqrt(squares), greatest, arrays.sqrt(total)])


@functools.cache
def _compiled_for_jax() -> Any:
    jax = sys.modules["jax"]
    return jax.jit(functools.partial(_reduce, jax.numpy))


def _reduce_in_torch(weights: list[Any], gradients: list[Any], kinds: set[type]) -> Any:
    torch = sys.modules["torch"]
    both = weights + gradients
    with torch.no_grad():
        if not kinds <= {torch.Tensor, torch.nn.Parameter}:
            both = [tensors.whole(one) for one in both]
        forms = set(map(_form_of, both))
        sizes = set(map(torch.Tensor.numel, both))
        if not all(_is_usual(*form) for form in forms) or 0 in sizes:
            both = [_made_usual(one) for one in both]
            forms = set(map(_form_of, both))
        if max(sizes) > _LONGEST_SUM and any(device.type == "cpu" for _, device, _ in forms):
            short = list(map(_shortened, both))
            norms = _norms_in_torch(short, 2, len(set(map(_form_of, short))) == 1)
        else:
            norms = _norms_in_torch(both, 2, len(forms) == 1)
        if not gradients:
            return norms
        greatest = _norms_in_torch(both[len(weights) :], math.inf, len(forms) == 1)
        total = torch.linalg.vector_norm(norms[len(weights) :], keepdim=True)
        return torch.cat([norms, greatest.to(norms), total])


def _is_usual(dtype: Any, _device: Any, layout: Any) -> bool:
    strided = layout is sys.modules["torch"].strided
    return bool(strided and dtype.is_floating_point and dtype.itemsize > 1)


def _made_usual(tensor: Any) -> Any:
    """A dense tensor of real floats, which has some, and the same norms."""
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.layout is not sys.modules["torch"].strided:
        tensor = (tensor.coalesce() if tensor.is_sparse else tensor).values()
    if tensor.is_complex():
        tensor = tensor.abs()
    if not _is_usual(*_form_of(tensor)):
        tensor = tensor.float()
    return tensor if tensor.numel() else tensor.new_zeros(1)


def _shortened(tensor: Any) -> Any:
    """A long tensor on the CPU gives way to the norms of its pieces, which have the same norm."""
    if tensor.numel() <= _LONGEST_SUM or not tensor.is_cpu:
        return tensor
    torch = sys.modules["torch"]
    flat = tensor.reshape(-1)
    whole = len(flat) - len(flat) % _PIECE
    wide = torch.float32 if flat.dtype.itemsize < 4 else None
    norms = torch.linalg.vector_norm(flat[:whole].view(-1, _PIECE), dim=1, dtype=wide)
    return torch.cat([norms, flat[whole:]])


def _norms_in_torch(given: list[Any], order: float, alike: bool) -> Any:
    """One batch for each dtype and device. Sums of narrow floats are taken as float32."""
    torch = sys.modules["torch"]
    if alike:
        dtype = given[0].dtype
        wide = torch.float32 if dtype.itemsize < 4 else None
        return torch.stack(torch._foreach_norm(given, order, dtype=wide))
    batches: dict[Any, list[int]] = {}
    for index, tensor in enumerate(given):
        batches.setdefault(_form_of(tensor), []).append(index)
    norms: list[Any] = [None] * len(given)
    for indexes in batches.values():
        found = _norms_in_torch([given[index] for index in indexes], order, alike=True)
        for index, norm in zip(indexes, found.to(given[0].device, torch.float32), strict=True):
            norms[index] = norm
    return torch.stack(norms)
