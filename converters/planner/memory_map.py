"""From a chain of stages to a plan with an offset for everything."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ...runtime.schema.container import Format, Region
from ...runtime.schema.operations.npu import session_bytes
from ...runtime.schema.record import round_up
from ..lowering.npu import count_partitions
from .cuts import Option
from .dataflow import Buffer, Dataflow
from .offsets import Block, Distances, Offsets, Packer, height
from .plan import Place, Plan, PlannedCall, PlannedStage
from .stage import Ring, Stage
from .streaming import Pin, Streaming, schedule_reads

# What earns a block its place in fast RAM: its traffic, or else the room that it frees.
_FAST_MERITS: tuple[Callable[[Block], float], ...] = (
    lambda block: block.traffic / block.size,
    lambda block: block.size,
    lambda block: block.size * (block.last - block.first + 1),
)


class MemoryMap:
    """The arena holds, in order: the instance, the state, the two buffers of streamed weights,
    the planned blocks, resident weights and the over-read allowance."""

    def __init__(
        self, flow: Dataflow, fast_ram: int, streaming: Streaming | None, operators: int = 0
    ) -> None:
        """`operators` counts the file's, where it has other programs too."""
        self._flow = flow
        self._fast_ram = fast_ram
        self._streaming = streaming
        sessions = session_bytes(count_partitions(flow.calls))
        self._state_offset = end = flow.aligned(
            Format.INSTANCE_BYTES + (operators or len(flow.calls)) + sessions
        )
        self._states = {}
        for state in sorted(flow.program.states, key=lambda state: state.is_cache):
            self._states[state.current] = Place(Region.ARENA, end)
            end += flow.aligned(state.current.nbytes)
        self._buffers = round_up(end, streaming.granule) if streaming else end
        self._base = self._buffers + (2 * streaming.buffer_bytes if streaming else 0)
        self.fixed_bytes = self._base + Format.OVERREAD_BYTES

    def lay_out(
        self, chain: Sequence[Option], budget: int | None = None, *, tight: bool = True
    ) -> Plan:
        """A `tight` search aims for the chain's own peak; any other stops at the budget."""
        flow = self._flow
        stages = [option.build(flow) for option in chain]
        rings = {buffer: ring for stage in stages for buffer, ring in stage.rings.items()}
        stage_of = [stage for stage in stages for _ in range(stage.start, stage.end)]
        blocks = {item: _block(item, rings.get(item), stage_of) for item in flow.buffers.values()}
        scratch = [
            Block(flow.aligned(call.scratch_bytes), index, index, flow.cycles[index])
            for index, call in enumerate(flow.calls)
        ]
        overlaps = (
            stage.overlap() for stage, option in zip(stages, chain, strict=True) if option.overlaps
        )
        distances = {
            (blocks[item.output], blocks[item.source]): item.distance for item in overlaps if item
        }
        peak = max((option.ram_bytes for option in chain), default=0)
        room = 0 if tight or budget is None else budget - self.fixed_bytes
        pins = self._pin_blocks(chain, max(peak, room))
        packings = []
        for packing in self._packings(
            [*blocks.values(), *scratch], list(filter(None, pins)), distances, peak, room
        ):
            packings.append(packing)
            if budget is None or self.fixed_bytes + height(packing[0]) <= budget:
                break
        main, fast = min(packings, key=lambda packing: height(packing[0]))

        def place(block: Block, ring: Ring | None = None) -> Place:
            rows = ring.rows if ring else None
            if block in fast:
                return Place(Region.FAST, fast[block], rows)
            return Place(Region.ARENA, self._base + main.get(block, 0), rows)

        plan = Plan(
            flow.program,
            tuple(
                _planned(stage, list(map(place, scratch[stage.start : stage.end])))
                for stage in stages
            ),
            self._states
            | {item.tensor: place(block, rings.get(item)) for item, block in blocks.items()},
            self._state_offset,
            self.fixed_bytes + height(main),
            height(fast) + Format.OVERREAD_BYTES if fast else 0,
        )
        if self._streaming is None:
            return plan
        placed = [Pin(place(block).offset, block.first) if block else None for block in pins]
        return schedule_reads(
            plan, flow, chain, self._streaming, self._buffers, placed, budget or 0
        )

    def _packings(
        self, blocks: list[Block], pins: list[Block], distances: Distances, peak: int, room: int
    ) -> Iterator[tuple[Offsets, Offsets]]:
        """Of the arena and of fast RAM, which goes first to the busiest blocks."""
        blocks = [block for block in blocks if block.size]
        capacity = self._fast_ram - Format.OVERREAD_BYTES
        for merit in _FAST_MERITS if capacity > 0 else _FAST_MERITS[:1]:
            fast = Packer(blocks, distances).pack_best(capacity, merit) if capacity > 0 else {}
            goal = max(peak - height(fast), room)
            rest = [block for block in blocks if block not in fast] + pins
            yield Packer(rest, distances).pack(goal - goal % self._flow.target.alignment), fast

    def _pin_blocks(self, chain: Sequence[Option], room: int) -> list[Block | None]:
        """Where there is room, a block lives from the read before on, so that it fills early."""
        pins: list[Block | None] = []
        since: list[Option] = []
        for option in chain:
            size = self._streaming.pinned_bytes(self._flow, option) if self._streaming else 0
            early = since and all(other.ram_bytes + size <= room for other in since)
            first = since[0].start if early else option.start
            pins.append(Block(size, first, option.end - 1) if size else None)
            if self._flow.weight_bytes(option.start, option.end):
                since.clear()
            since.append(option)
        return pins


def _block(buffer: Buffer, ring: Ring | None, stage_of: Sequence[Stage]) -> Block:
    """A stage is a loop, so what lasts from step to step lives through all of it."""
    first, last = buffer.born, max(buffer.dies, 0)
    if not (ring and ring.transient):
        first = stage_of[first].start if first >= 0 else first
        last = stage_of[last].end - 1 if last < len(stage_of) else last
    passes = sum(
        item.reach.size / item.reach.stride if item.reach else 1 for _, item in buffer.readers
    )
    return Block(ring.size if ring else buffer.size, first, last, buffer.size * (1 + passes))


def _planned(stage: Stage, scratch: Sequence[Place]) -> PlannedStage:
    steps = stage.steps()
    calls = stage.flow.calls[stage.start : stage.end]
    parts = zip(calls, stage.timings, scratch, stage.cycles, strict=True)
    planned = (
        PlannedCall(call, timing.rebased(steps.start), at, cycles)
        for call, timing, at, cycles in parts
    )
    return PlannedStage(tuple(planned), len(steps))
