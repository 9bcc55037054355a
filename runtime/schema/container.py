"""The tables of a `.pinf` file."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum, IntFlag

from .record import Record, member


class Format(IntEnum):
    """Fixed numbers of the format."""

    MAGIC = 0x464E4950
    VERSION = 1
    CHECKED_FROM = 12
    ALIGNMENT = 8
    INSTANCE_BYTES = 64
    OVERREAD_BYTES = 32
    MAX_OPERANDS = 10
    MAX_RANK = 8
    CHECKSUM_BLOCK = 1 << 20
    SUM_LANES = 8


class Feature(IntFlag):
    """What a runtime must support to run a file."""

    STREAM_INPUT = 1
    FAST_RAM = 2
    STREAM_WEIGHTS = 4
    NPU = 8
    ENTRIES = 16


class Region(IntEnum):
    """The memory that a view lies in."""

    CONSTANTS = 0
    ARENA = 1
    FAST = 2
    CALLBACK = 3


class ElementType(IntEnum):
    """The element type of an input or output. Names are NumPy's."""

    FLOAT32 = 1
    INT8 = 2
    UINT8 = 3
    INT16 = 4
    INT32 = 5
    INT64 = 6
    BOOL = 7
    UINT16 = 8
    UINT32 = 9
    UINT64 = 10


class Split(IntFlag):
    """The axes along which threads may share an operator."""

    NONE = 0
    ROWS = 1
    COLUMNS = 2
    CHANNELS = 4
    CHANNELS_FIRST = 8


@dataclass(frozen=True)
class Section(Record):
    """Where a table lies. A later version may lengthen records; readers step by `stride`."""

    offset: int = member("uint32_t", "from the start of the file")
    count: int = member("uint32_t", "records")
    stride: int = member("uint32_t", "bytes from one record to the next; 1 for plain bytes")


@dataclass(frozen=True)
class Header(Record):
    """The start of a file. Every version keeps the members up to `needs` as they are."""

    magic: int = member("uint32_t", '"PINF"')
    version: int = member("uint16_t", "the format version")
    header_bytes: int = member("uint16_t", "the length of this record")
    checksum: int = member("uint32_t", "XXH32 of the metadata that follows this member")
    features: int = member("uint32_t", "required `Feature` bits")
    metadata_bytes: int = member("uint32_t", "everything before the weights")
    needs: int = member("uint32_t", "0, or where a string names what format 1 lacks for this file")
    weights_checksum: int = member(
        "uint32_t", "the XXH32 of each block of weights, h = 31 h + XXH32"
    )
    ram_bytes: int = member("uint32_t", "the whole arena, for one thread")
    weights_bytes: int = member("uint64_t", "the rest of the file")
    fast_bytes: int = member("uint32_t", "the fast RAM region")
    scratch_bytes: int = member("uint32_t", "what each further thread adds to the arena")
    state_offset: int = member("uint32_t", "where the state lies in the arena")
    read_alignment: int = member(
        "uint32_t", "streamed weights: of offsets, lengths and destinations"
    )
    resident_reads: int = member("uint32_t", "streamed weights: the first reads, made only once")
    context: int = member("uint32_t", "entry points: the greatest position; 0 if it stays 0")
    cache_bytes: int = member("uint32_t", "state that nothing clears, after the rest; for tools")
    partitions: int = member("uint32_t", "`NpuStart` operators, with the feature `NPU`")
    inputs: Section = member(Section, "`Port` records")
    outputs: Section = member(Section, "`Port` records")
    stages: Section = member(Section, "`Stage` records, in running order")
    operators: Section = member(Section, "`Operator` records, in running order")
    views: Section = member(Section, "`View` records")
    reads: Section = member(Section, "`Read` records, in reading order")
    parameters: Section = member(Section, "the operators' parameter records")
    names: Section = member(Section, "UTF-8 strings, each ended by a zero")
    state: Section = member(Section, "the state after a reset")
    report: Section = member(Section, "zlib-compressed JSON for tools; the core ignores it")
    constants: Section = member(Section, "the `CONSTANTS` region")
    entries: Section = member(Section, "`Entry` records, with the feature `ENTRIES`")
    attachments: Section = member(Section, "`Attached` records, with the feature `ENTRIES`")


@dataclass(frozen=True)
class View(Record):
    """A tensor as rows of bytes. Row y starts at offset + (y mod ring_rows) * row_bytes."""

    offset: int = member("uint32_t", "in the region")
    row_bytes: int = member("uint32_t", "the length of a row")
    rows: int = member("uint32_t", "the rows of the tensor")
    ring_rows: int = member("uint32_t", "the rows held at once")
    region: int = member("uint8_t", "a `Region`")


@dataclass(frozen=True)
class Port(Record):
    """An input or output of the model."""

    view: View = member(View, "its memory; `CALLBACK` for an input that arrives row by row")
    name: int = member("uint32_t", "an offset in the names")
    scale: float = member("float", "0 where it is not quantized")
    zero_point: int = member("int32_t", "the stored value of 0")
    shape: tuple[int, ...] = member("uint32_t", "the first `rank` count", Format.MAX_RANK)
    rank: int = member("uint8_t", "the number of axes")
    type: int = member("uint8_t", "an `ElementType`")
    per_token: int = member("uint8_t", "1 if it has a part for each of an entry point's tokens")


@dataclass(frozen=True)
class Stage(Record):
    """One counted loop over the next `operator_count` operators."""

    operator_count: int = member("uint32_t", "operators in the loop")
    steps: int = member("uint32_t", "turns of the loop")
    read_count: int = member("uint32_t", "streamed weights: the reads that it waits for first")


@dataclass(frozen=True)
class Schedule(Record):
    """An operator fires at the steps phase + k * period, for k = 0, 1, and so on.

    Firing k computes those of the `span` rows before lead + k * advance that exist.
    """

    lead: int = member("int32_t", "where the first firing ends; may be negative")
    advance: int = member("uint32_t", "new rows in a firing")
    span: int = member("uint32_t", "rows in a firing; more than `advance` to recompute")
    period: int = member("uint16_t", "steps between firings")
    phase: int = member("uint16_t", "the step of the first firing")


@dataclass(frozen=True)
class Operator(Record):
    """One kernel call over rows x columns x channels. Weights are panels of output channels."""

    weights_offset: int = member("uint64_t", "in the weights; if they are streamed, in the arena")
    panel_bytes: int = member("uint32_t", "the length of a panel; 0 without weights")
    rows: int = member("uint32_t", "rows to compute")
    columns: int = member("uint32_t", "columns to compute")
    channels: int = member("uint32_t", "channels to compute")
    schedule: Schedule = member(Schedule, "when it runs in its stage")
    row_cycles: int = member("uint32_t", "a row's estimated cost, to size threads' shares")
    scratch_offset: int = member("uint32_t", "the first thread's scratch, in `scratch_region`")
    scratch_bytes: int = member("uint32_t", "scratch for each thread")
    first_view: int = member("uint32_t", "its inputs' views, then its outputs'")
    parameters_offset: int = member("uint32_t", "in the parameters")
    panel_channels: int = member("uint32_t", "layout: output channels in a panel")
    read_count: int = member(
        "uint32_t", "streamed weights: the reads that bring its panels in turn"
    )
    parameters_bytes: int = member("uint16_t", "the length of its parameter record")
    opcode: int = member("uint16_t", "which operation")
    depth_group: int = member("uint8_t", "layout: one channel's weights that lie together")
    weight_bits: int = member("uint8_t", "layout: bits in a weight; 0 for a plain table")
    input_count: int = member("uint8_t", "views read")
    output_count: int = member("uint8_t", "views written")
    split: int = member("uint8_t", "`Split` bits")
    scratch_region: int = member("uint8_t", "a `Region`")
    token_rows: int = member("uint8_t", "rows for each token of a run; 0 to compute all rows")
    looks_up: int = member(
        "uint8_t",
        "streamed weights: 1 if each row's first int32 picks one of the reads from number "
        "`weights_offset` on",
    )


@dataclass(frozen=True)
class Read(Record):
    """Streamed weights: one read from storage into the arena."""

    offset: int = member("uint64_t", "from the start of the weights")
    bytes: int = member("uint32_t", "its length")
    destination: int = member("uint32_t", "in the arena")
    checksum: int = member("uint32_t", "XXH32 of what is read")
    channels: int = member("uint32_t", "the output channels that it brings to an operator")
    early: int = member("uint8_t", "1 to start as soon as the read before it has arrived")
    summed: int = member("uint8_t", "1 if `checksum` is of its Fletcher sums")
    skip: int = member("uint16_t", "the bytes that it brings before those channels' panels")


@dataclass(frozen=True)
class Entry(Record):
    """An entry point: its own ports, stages and reads, on the state and weights of all."""

    name: int = member("uint32_t", "an offset in the names")
    max_length: int = member("uint32_t", "the most tokens in a run")
    inputs: Section = member(Section, "`Port` records; the first entry point's are the header's")
    outputs: Section = member(Section, "`Port` records")
    first_stage: int = member("uint32_t", "where the stages of the entry point before it end")
    stage_count: int = member("uint32_t", "its stages")
    first_operator: int = member("uint32_t", "the first operator of its first stage")
    first_read: int = member("uint32_t", "streamed weights: the first read of a run")
    read_count: int = member("uint32_t", "streamed weights: the reads of a run, lookups aside")


@dataclass(frozen=True)
class TokenSpan(Record):
    """With entry points, the start of the state. Kernels take it as an operand."""

    position: int = member("uint32_t", "the tokens before this run")
    length: int = member("uint32_t", "the tokens in this run")


@dataclass(frozen=True)
class Attached(Record):
    """Named bytes in the metadata, such as a tokenizer. The core only finds them."""

    name: int = member("uint32_t", "an offset in the names")
    offset: int = member("uint32_t", "from the start of the file")
    bytes: int = member("uint32_t", "its length")
