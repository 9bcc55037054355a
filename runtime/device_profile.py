"""Times measured on a device, from `bench --save-profile` to `convert --npu-profile`."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

_VERSION = 1


@dataclass(frozen=True)
class PartitionTime:
    operators: tuple[str, ...]
    # Of its inputs and outputs.
    boundary_bytes: int
    # From the start to the end of the wait.
    seconds: float


@dataclass(frozen=True)
class DeviceProfile:
    target: str
    # The NPU, if it ran anything.
    device: str | None
    # By name. Layers of one name are added up.
    cpu_seconds: Mapping[str, float]
    partitions: tuple[PartitionTime, ...]

    def pack(self) -> bytes:
        return json.dumps({"picoinfer_profile": _VERSION} | asdict(self), indent=1).encode()

    @classmethod
    def unpack(cls, data: bytes) -> DeviceProfile:
        """Raises `ValueError` for anything but a profile."""
        try:
            content = json.loads(data)
            if content["picoinfer_profile"] != _VERSION:
                raise ValueError("the profile is of another version")
            return cls(
                str(content["target"]),
                None if content["device"] is None else str(content["device"]),
                {name: _amount(seconds) for name, seconds in content["cpu_seconds"].items()},
                tuple(
                    PartitionTime(
                        tuple(map(str, item["operators"])),
                        int(_amount(item["boundary_bytes"])),
                        _amount(item["seconds"]),
                    )
                    for item in content["partitions"]
                ),
            )
        except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise ValueError("the profile is unreadable") from error


def _amount(value: Any) -> float:
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{value} is no amount")
    return float(value)
