"""From a file to a graph: bind the inputs, translate, and report all that is wrong at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ....graph import Graph, GraphError, Node, State, Tensor
from ....graph.ops.reshape import Reshape
from ....runtime.errors import ConversionError
from ...tflite_file import FileTensor, TFLiteFile, read_tflite
from ..options import ImportOptions
from .call import Draft
from .translation import Problem, Translation, require_supported_type

_COMPILERS = {"ethos-u": "Vela", "edgetpu-custom-op": "the Edge TPU compiler"}
_NODES_NAMED = 5


def import_tflite(path: Path, options: ImportOptions | None = None) -> Graph:
    return translate_file(read_tflite(path), options, path.name)


def translate_file(
    file: TFLiteFile, options: ImportOptions | None = None, name: str = "The model"
) -> Graph:
    options = options or ImportOptions()
    main = file.subgraphs[0]
    _require_source_model(file, name)
    options.require_known_inputs([tensor.name for tensor in main.inputs])
    inputs = [_bind(tensor, options) for tensor in main.inputs]
    notes = _notes(file, options)
    translation = Translation(file, options)
    try:
        outputs = translation.inline(0, inputs)
    except GraphError as error:
        raise ConversionError(f"{name} is damaged: {error}. Export it again.") from None
    if translation.problems:
        is_bound = bool(options.shapes) or any(map(_symbolic_axes, main.inputs))
        raise ConversionError(_report(name, translation.problems.values(), is_bound))
    graph = _finish(translation.draft, inputs, outputs, [tensor.name for tensor in main.outputs])
    read = {tensor for node in graph.nodes for tensor in node.inputs}
    if not read.isdisjoint(translation.draft.variables.handles):
        raise ConversionError(f"{name} is damaged: it computes with a variable's handle.")
    return replace(graph, notes=tuple(notes))


def _require_source_model(file: TFLiteFile, name: str) -> None:
    main = file.subgraphs[0]
    for operator in main.operators:
        if compiler := _COMPILERS.get(operator.kind):
            raise ConversionError(
                f"{name} is an output of {compiler}, which holds NPU commands in place of its "
                f"layers. Convert the .tflite that was given to {compiler}."
            )
    if not main.outputs:
        raise ConversionError(f"{name} has no outputs. Export it again.")
    for tensor in (*main.inputs, *main.outputs):
        try:
            require_supported_type(tensor)
        except GraphError as error:
            raise ConversionError(
                f"{name} works {error}, such as {tensor.name!r}. Export it with float32, "
                "integer or bool inputs and outputs."
            ) from None


def _symbolic_axes(tensor: Tensor) -> list[int]:
    signature = tensor.signature if isinstance(tensor, FileTensor) else None
    return [axis for axis, length in enumerate(signature or ()) if length < 0]


def _bind(tensor: Tensor, options: ImportOptions) -> Tensor:
    shape = tuple(options.shapes.get(tensor.name, tensor.shape))
    if tensor.shape and len(shape) != len(tensor.shape):
        raise ConversionError(
            f"--shape gives {tensor.name!r} {len(shape)} axes, but it has {len(tensor.shape)}: "
            f"the model has it as {_spelled(tensor)}."
        )
    return Tensor(tensor.name, shape, tensor.dtype, tensor.quantization)


def _spelled(tensor: Tensor) -> str:
    return ",".join(map(str, tensor.shape))


def _notes(file: TFLiteFile, options: ImportOptions) -> list[str]:
    notes = []
    for tensor in file.subgraphs[0].inputs:
        axes = _symbolic_axes(tensor)
        if axes and tensor.name not in options.shapes:
            what = "batch" if axes == [0] else "shape"
            bound = tensor.shape[0] if axes == [0] else _spelled(tensor)
            notes.append(
                f"The symbolic {what} of {tensor.name!r} is bound to {bound}. --shape sets another."
            )
    if others := [repr(entry.key) for entry in file.signatures if entry.subgraph != 0]:
        notes.append(f"Only the first signature is converted, not {', '.join(others)}.")
    return notes


def _finish(
    draft: Draft, inputs: Sequence[Tensor], outputs: Sequence[Tensor], names: Sequence[str]
) -> Graph:
    """Give every result a tensor of its own, which a node writes."""
    taken: set[Tensor] = set()

    def own(tensor: Tensor, name: str) -> Tensor:
        if tensor in taken or tensor not in draft.producers or tensor.name != name:
            copy = Tensor(name, tensor.shape, tensor.dtype, tensor.quantization)
            draft.nodes.append(Node(Reshape(tensor.shape), (tensor,), (copy,), name))
            return copy
        taken.add(tensor)
        return tensor

    named = [own(tensor, name) for tensor, name in zip(outputs, names, strict=True)]
    states = []
    for state in draft.variables.states():
        following = draft.relabel(state.following, state.current.quantization, state.current.name)
        states.append(State(state.current, own(following, following.name), state.initial))
    return Graph(tuple(draft.nodes), tuple(inputs), tuple(named), tuple(states)).pruned()


def _report(name: str, problems: Collection[Problem], is_bound: bool) -> str:
    groups: dict[Problem, list[str]] = defaultdict(list)
    for problem in problems:
        groups[replace(problem, node="")].append(repr(problem.node))
    lines = [f"{name} has operators that cannot be converted:"]
    for problem, nodes in groups.items():
        listed = ", ".join(nodes[:_NODES_NAMED])
        if len(nodes) > _NODES_NAMED:
            listed += f" and {len(nodes) - _NODES_NAMED} more"
        kind = problem.kind if problem.kind.isprintable() else repr(problem.kind)
        if problem.is_invalid:
            lines.append(f"  {kind}, at {listed}: {problem.detail}")
        else:
            lines.append(f"  {f'{kind} {problem.detail}'.strip()} is not supported, at {listed}")
    if any(not problem.is_invalid for problem in problems):
        lines.append(
            "Export the model without them (docs/operators.md lists what converts), or supply "
            "them as custom operators (docs/custom-operators.md)."
        )
    elif is_bound:
        lines.append("Give the inputs the shapes that the model expects, with --shape NAME=1,2,3.")
    else:
        lines.append("The file may be damaged. Copy, download or export it again.")
    return "\n".join(lines)
