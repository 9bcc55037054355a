"""A model as its generated C describes it."""

from __future__ import annotations

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...runtime import EntryInfo, TensorInfo
from ...runtime.library import text
from ...runtime.model_file import ModelFile
from ...runtime.npu import partitions_of
from ...runtime.schema.container import Feature
from ...runtime.tables import Tables
from ..errors import FirmwareError
from ..processors import PROCESSORS, Processor
from .kernels import choose_kernels, kernel_table

ModelSource = str | os.PathLike[str] | bytes | memoryview

# These would clash with the runtime's, the board's or the C library's files or names.
_TAKEN_NAMES = re.compile(
    r"pinf(_.*)?|picoinfer|runtime|board|main|measure|string|std[a-z]+|math|float|limits|time|features"
)


@dataclass(frozen=True)
class ExportedPort:
    info: TensorInfo
    # Of an input that arrives by rows, or else 0.
    row_bytes: int = 0

    @property
    def count(self) -> int:
        return math.prod(self.info.shape)

    @property
    def bytes(self) -> int:
        return self.count * self.info.dtype.itemsize

    @property
    def c_type(self) -> str:
        name = self.info.dtype.name
        return {"float32": "float", "bool": "uint8_t"}.get(name, f"{name}_t")

    @property
    def c_scale(self) -> str:
        return np.format_float_scientific(np.float32(self.info.scale), trim="0") + "f"


class ExportedModel:
    """Its kernels are tuned ones, unless `processor` is not the file's own target."""

    def __init__(
        self, source: ModelSource, name: str | None = None, processor: Processor | None = None
    ) -> None:
        data = Path(source) if isinstance(source, str | os.PathLike) else source
        self.file = file = ModelFile(data, verify=True)
        self.name = _checked_name(name) if name is not None else _name_after(file.path)
        self.tables = Tables(file.data)
        self.header = self.tables.header
        self.target = self.tables.report.target
        self.processor = processor or PROCESSORS.get(self.target)
        # Another target may share a weight layout, but not give the kernels their scratch.
        tuned_for = self.processor if self.processor is PROCESSORS.get(self.target) else None
        self.kernels = choose_kernels(file, tuned_for)
        self.table = kernel_table(self.kernels, tuned_for)
        self.inputs = [
            ExportedPort(info, file.streamed_row_bytes(index))
            for index, info in enumerate(file.inputs)
        ]
        self.outputs = [ExportedPort(info) for info in file.outputs]
        self.partitions = partitions_of(file)

    @property
    def npu(self) -> str:
        """What its partitions were compiled for, if it has any."""
        return text(self.partitions[0].device) if self.partitions else ""

    @property
    def uses_ethos_u(self) -> bool:
        return any(text(partition.backend) == "ethos_u" for partition in self.partitions)

    @property
    def runs_without_npu(self) -> bool:
        return all(partition.fallback_count for partition in self.partitions)

    @property
    def ram_bytes(self) -> int:
        return self.header.ram_bytes + self.header.fast_bytes

    @property
    def entry_macros(self) -> dict[str, EntryInfo]:
        """An entry point goes by its number where its name does not suit C."""
        return {
            "ENTRY_" + (x.name.upper() if re.fullmatch("[a-z][a-z0-9]*", x.name) else str(i)): x
            for i, x in enumerate(self.file.entries)
        }

    @property
    def streams_input(self) -> bool:
        return any(port.row_bytes for port in self.inputs)

    @property
    def streams_weights(self) -> bool:
        return bool(self.header.features & Feature.STREAM_WEIGHTS)

    @property
    def has_custom_operators(self) -> bool:
        return any(kernel.operation == "custom" for kernel in self.kernels)

    @property
    def callbacks(self) -> list[str]:
        """The members of `pinf_config` that the application must provide."""
        needed = {
            "read_rows": self.streams_input,
            "custom": self.has_custom_operators,
            "read_start": self.streams_weights,
            "read_wait": self.streams_weights,
        }
        return [member for member, is_needed in needed.items() if is_needed]

    @property
    def config_members(self) -> list[str]:
        return ["arena", *(["fast_ram"] if self.header.fast_bytes else []), *self.callbacks]

    @property
    def rom_data(self) -> memoryview:
        """What firmware holds of the file."""
        end = self.header.metadata_bytes if self.streams_weights else len(self.file.data)
        return self.file.data[:end]

    @property
    def notes(self) -> list[str]:
        if not self.partitions or self.uses_ethos_u:
            return self._target_notes()
        return [
            *self._target_notes(),
            f"{self.file.name} was converted for {self.npu}, whose back end is not exported. "
            "Set config.npu_backend, or config.npu_mode for the CPU to stand in.",
        ]

    def _target_notes(self) -> list[str]:
        if self.processor is None:
            return [
                f"{self.file.name} was converted for {self.target}, so it gets portable kernels. "
                f"For tuned ones, convert it with --target {'|'.join(PROCESSORS)}."
            ]
        if self.processor.target != self.target:
            return [
                f"{self.file.name} was converted for {self.target}, so it is not tuned for this "
                f"board. Convert it with --target {self.processor.target}."
            ]
        return []


def _name_after(path: Path | None) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", path.stem.lower()).strip("_") if path else ""
    if name[:1].isalpha() and not _TAKEN_NAMES.fullmatch(name):
        return name
    return f"model_{name}".rstrip("_")


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise FirmwareError(
            f"The name {name!r} is no C identifier: use a letter, then letters, digits and _."
        )
    if _TAKEN_NAMES.fullmatch(name.lower()):
        raise FirmwareError(f"The name {name!r} clashes with the firmware's own: choose another.")
    return name
