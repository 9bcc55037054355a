"""Collect every node that cannot be converted, to report them all at once."""

from __future__ import annotations

from collections import defaultdict

from ....runtime.errors import ConversionError

_NODES_NAMED = 5
_SIZED_BY_DATA = frozenset({"Unique"})


class Refusals:
    def __init__(self) -> None:
        self._nodes: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)

    def add(self, operator: str, node: str, cause: str) -> None:
        self._nodes[operator, cause][node] = None

    def add_unsupported(self, operator: str, node: str) -> None:
        sized = operator in _SIZED_BY_DATA
        cause = "the data decides its output's size" if sized else "the operator is not supported"
        self.add(operator, node, cause)

    def raise_any(self, file_name: str) -> None:
        if not self._nodes:
            return
        lines = [f"{file_name} has nodes that cannot be converted:"]
        for (operator, cause), nodes in self._nodes.items():
            named = ", ".join(repr(node) for node in list(nodes)[:_NODES_NAMED])
            more = f" and {len(nodes) - _NODES_NAMED} more" if len(nodes) > _NODES_NAMED else ""
            lines.append(f"  {operator} at {named}{more}: {cause}")
        lines.append(
            "Export the model without them, or cut it before them with onnx.utils.extract_model. "
            "docs/operators.md lists what is supported, and docs/custom-operators.md "
            "says how to add an operator."
        )
        raise ConversionError("\n".join(lines))
