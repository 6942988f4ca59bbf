"""Describes a traced torch module or an ONNX model as a serialized `GraphDef`."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from ringscribe import _native
from ringscribe._values.texts import as_text

_ROOT = "__module"  # The tracer's name for the outermost module.

# The value of a node's attribute: text, the number of an element type, a shape, or several shapes.
Attribute: TypeAlias = bytes | int | tuple[int, ...] | list[tuple[int, ...]]


class Node(NamedTuple):
    """One operation of a graph. `inputs` are the names of other nodes."""

    name: str
    operation: str
    inputs: list[str]
    attributes: dict[str, Attribute]


def of_module(model: Any, inputs: Any, verbose: bool, strict: bool) -> bytes:
    """Runs the model once, in evaluation mode. Nodes are grouped by the module that ran them."""
    import torch

    jit: Any = torch.jit
    with _evaluating(model):
        traced = jit.trace(model, inputs, strict=strict)
    graph = traced.inlined_graph
    if verbose:
        print(graph)
    titles = _module_titles(traced)
    names: dict[str, str] = {}  # From the name of a value to that of its node.
    owners: dict[str, str] = {}  # From the name of a value that is a module to its path.
    nodes = []

    def sources(values: Iterable[Any]) -> list[str]:
        return [names[value.debugName()] for value in values if value.debugName() in names]

    for value in graph.inputs():
        if _is_module(value):
            owners[value.debugName()] = _ROOT
        elif value.uses():
            names[value.debugName()] = f"input/{value.debugName()}"
            nodes.append(_traced_node(names[value.debugName()], "IO Node", [], value))
    for node in graph.nodes():
        results = list(node.outputs())
        paths = node.scopeName().split("/")
        if node.kind() == "prim::GetAttr":
            path = f"{owners.get(node.input().debugName(), _ROOT)}.{node.s('name')}"
            if _is_module(results[0]):
                owners[results[0].debugName()] = path
                continue
            paths = [path.rsplit(".", up)[0] for up in reversed(range(path.count(".")))]
        scope = [titles.get(path, path.rpartition(".")[2]) for path in [_ROOT, *paths] if path]
        for result in results:
            name = names[result.debugName()] = "/".join([*scope, result.debugName()])
            used = sources(node.inputs())
            nodes.append(_traced_node(name, node.kind(), used, result, _settings(node)))
    for number, value in enumerate(graph.outputs(), 1):
        nodes.append(_traced_node(f"output/output.{number}", "IO Node", sources([value]), value))
    return _native.graph_def(nodes)


def of_openvino_file(path: Any) -> bytes:
    """From the XML of OpenVINO's format. Each layer is a node."""
    from xml.etree import ElementTree

    root = ElementTree.parse(path).getroot()
    nodes = {
        layer.attrib["id"]: Node(layer.attrib["name"], layer.get("type", "op"), [], {})
        for layer in root.iterfind("layers/layer")
    }
    for edge in root.iterfind("edges/edge"):
        nodes[edge.attrib["to-layer"]].inputs.append(nodes[edge.attrib["from-layer"]].name)
    return _native.graph_def(list(nodes.values()))


def of_onnx_file(path: Any) -> bytes:
    import onnx

    source = os.fspath(path) if isinstance(path, os.PathLike) else path
    graph = onnx.load(source, load_external_data=False).graph
    # A node is named after its first result, and other nodes may use any of them.
    names = {result: node.output[0] for node in graph.node for result in node.output}
    nodes = []
    for value in graph.input:
        tensor = value.type.tensor_type
        shape = tuple(axis.dim_value for axis in tensor.shape.dim)
        nodes.append(Node(value.name, "Variable", [], {"dtype": tensor.elem_type, "shape": shape}))
    inputs = {value.name for value in graph.input}
    for weight in graph.initializer:
        if weight.name not in inputs:
            nodes.append(Node(weight.name, "Const", [], {"shape": tuple(weight.dims)}))
    for node in graph.node:
        settings = ", ".join(map(onnx.helper.printable_attribute, node.attribute))
        used = [names.get(name, name) for name in node.input if name]
        nodes.append(Node(node.output[0], node.op_type, used, {"parameters": as_text(settings)}))
    return _native.graph_def(nodes)


@contextlib.contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    modules = list(model.modules()) if hasattr(model, "modules") else []
    training = [module for module in modules if getattr(module, "training", False)]
    if training:
        model.eval()
    try:
        yield
    finally:
        for module in training:  # `train` also sets submodules, which the next loop corrects.
            module.train()
        for module in set(modules).difference(training) if training else ():
            module.training = False


def _module_titles(traced: Any) -> dict[str, str]:
    """From a path such as `__module.body.0` to a title such as `Linear[0]`."""
    titles = {_ROOT: getattr(traced, "name", "Module")}
    for path, module in getattr(traced, "named_modules", lambda prefix: [])(prefix=_ROOT):
        kind = getattr(module, "original_name", "Module")
        titles[path] = kind if path == _ROOT else f"{kind}[{path.rpartition('.')[2]}]"
    return titles


def _is_module(value: Any) -> bool:
    return bool(value.type().kind() == "ClassType")


def _settings(node: Any) -> str:
    read = ((name, getattr(node, node.kindOf(name))(name)) for name in node.attributeNames())
    return "{" + ", ".join(f"{name}: {value}" for name, value in read) + "}"


def _traced_node(
    name: str, operation: str, inputs: list[str], result: Any, settings: str = ""
) -> Node:
    attributes: dict[str, Attribute] = {"attr": as_text(settings)}
    if result.isCompleteTensor():
        attributes["_output_shapes"] = [tuple(result.type().sizes())]
    return Node(name, operation, inputs, attributes)
