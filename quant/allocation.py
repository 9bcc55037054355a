"""Choosing widths with an integer program.

There is a 0/1 variable for each width of each layer's weights, for each node that may be wide, and
for each group that may be. A group is wide only if all nodes that write or read it are, and a wide
layer has 8-bit weights.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..graph import Array, Node
from .calibration import Calibration
from .groups import Group
from .layers import depth_of, find_trained_grid
from .precision import FLOAT, Precision, Widths
from .sensitivity import Sensitivity

_CHANNEL_HEADER_BYTES = 12
_WIDE_BIAS_EXTRA_BYTES = 4
# Wide kernels are slow and double the RAM. Widening all costs as much as this many 8-bit files.
_WIDE_COST = 20.0
_SECONDS = 20


@dataclass(frozen=True)
class Allocation:
    widths: Widths
    noise: float
    weight_bytes: int


def layer_bytes(node: Node, bits: int) -> int:
    """About what a layer takes in a file. The target's padding is left to whoever measures one."""
    trained = find_trained_grid(node)
    bits = min(bits, trained.bits) if trained else bits
    channel = math.ceil(depth_of(node) * bits / 8) + _CHANNEL_HEADER_BYTES + (bits < 8)
    return node.output.shape[3] * channel


class Allocator:
    def __init__(self, calibration: Calibration, sensitivity: Sensitivity) -> None:
        self._sensitivity = sensitivity
        node_bits = Precision(calibration, Widths()).node_bits
        self._needs = {
            group: [
                node for node in (*group.writers, *group.readers) if node_bits.get(node, FLOAT) == 8
            ]
            for group in sensitivity.groups
            if not (calibration.narrow_edges and (group.has_input or group.has_output))
        }
        self._choices = [
            (node, bits) for node, each in sensitivity.weights.items() for bits in each
        ]
        self._nodes = list(dict.fromkeys(node for nodes in self._needs.values() for node in nodes))
        keys = (*self._choices, *self._nodes, *self._needs)
        self._columns: dict[Hashable, int] = {key: column for column, key in enumerate(keys)}
        layers = [node for node in self._nodes if node in sensitivity.weights]
        self._bytes = self._row(
            {choice: layer_bytes(*choice) for choice in self._choices}
            | {node: _WIDE_BIAS_EXTRA_BYTES * node.output.shape[3] for node in layers}
        )
        # Each group's noise counts unless it is wide.
        self._base_noise = sum(sensitivity.groups.values())
        self._noise = self._row(
            {(node, bits): sensitivity.weights[node][bits] for node, bits in self._choices}
            | {group: -sensitivity.groups[group] for group in self._needs}
        )
        self._work = self._row(
            {node: node.op.macs(node) + 8 * node.output.size for node in self._nodes}
        )

    def smallest(self) -> Allocation:
        weights = self._sensitivity.weights
        return self._read(self._row({(node, min(each)): 1 for node, each in weights.items()}))

    def quietest(self, most_bytes: float = math.inf) -> Allocation | None:
        # The smallest noises must stay above the solver's tolerance.
        unit = max(self._sensitivity.predict(Widths(), frozenset()), 1e-12)
        return self._solve(np.minimum(self._noise / unit, 1e7), most_bytes, math.inf)

    def cheapest(self, most_noise: float, most_bytes: float = math.inf) -> Allocation | None:
        """As little wide arithmetic as will do, and then as few bytes."""
        all_bytes = sum(layer_bytes(node, 8) for node in self._sensitivity.weights)
        cost = self._bytes / max(all_bytes, 1) + _WIDE_COST * self._work / max(self._work.sum(), 1)
        return self._solve(1e3 * cost, most_bytes, most_noise)

    def _row(self, values: Mapping[Any, float]) -> Array:
        row = np.zeros(len(self._columns))
        row[[self._columns[key] for key in values]] = list(values.values())
        return row

    def _solve(self, cost: Array, most_bytes: float, most_noise: float) -> Allocation | None:
        from scipy.optimize import Bounds, LinearConstraint, milp

        if not self._columns:
            return self.smallest() if self._base_noise <= most_noise and most_bytes >= 0 else None
        weights = self._sensitivity.weights
        rows = [
            (self._row({(node, bits): 1 for bits in each}), 1, 1) for node, each in weights.items()
        ]
        implied = [(group, node) for group, nodes in self._needs.items() for node in nodes]
        rows += [(self._row({group: 1, node: -1}), -1, 0) for group, node in implied]
        rows += [
            (self._row({node: 1, (node, 8): -1}), -1, 0) for node in self._nodes if node in weights
        ]
        limits = [(self._bytes, -math.inf, most_bytes)]
        if math.isfinite(most_noise):
            scaled = (self._noise / most_noise).clip(-1e9, 1e9)
            limits.append((scaled, -math.inf, 1 - self._base_noise / most_noise))
        result = milp(
            cost,
            constraints=LinearConstraint(*map(np.array, zip(*rows, *limits, strict=True))),
            integrality=np.ones(len(cost)),
            bounds=Bounds(0, 1),
            options={"time_limit": _SECONDS, "mip_rel_gap": 1e-3},
        )
        return None if result.x is None else self._read(np.rint(result.x))

    def _read(self, solution: Array) -> Allocation:
        chosen = {key for key, column in self._columns.items() if solution[column]}
        widened: frozenset[Group] = frozenset(filter(chosen.__contains__, self._needs))
        widths = Widths(
            dict(filter(chosen.__contains__, self._choices)),
            frozenset(node for group in widened for node in self._needs[group]),
        )
        noise = self._sensitivity.predict(widths, widened)
        return Allocation(widths, noise, int(self._bytes @ solution))
