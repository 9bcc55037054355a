"""From a chain of stages to a plan with an offset for everything."""

from __future__ import annotations

from collections.abc import Sequence

from ...graph import Tensor
from ...runtime.schema.container import Format, Region
from .cuts import Option
from .dataflow import Buffer, Dataflow
from .offsets import Block, Packer, height
from .plan import Place, Plan, PlannedCall, PlannedStage
from .stage import Ring, Stage


def fixed_bytes(flow: Dataflow) -> int:
    """The arena beside the planned blocks: instance, state and the over-read allowance."""
    return _state_places(flow)[1] + Format.OVERREAD_BYTES


def lay_out(flow: Dataflow, chain: Sequence[Option], fast_ram: int, enough: int = 0) -> Plan:
    """`enough` is a size of the arena below which a better packing is not worth a search."""
    stages = [option.build(flow) for option in chain]
    rings = {buffer: ring for stage in stages for buffer, ring in stage.rings.items()}
    stage_of = [stage for stage in stages for _ in range(stage.start, stage.end)]
    blocks = {item: _block(flow, item, rings.get(item), stage_of) for item in flow.buffers.values()}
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

    every = [block for block in (*blocks.values(), *scratch) if block.size]
    fast = (
        Packer(every, distances).pack_hottest(fast_ram - Format.OVERREAD_BYTES) if fast_ram else {}
    )
    bound = max((option.ram_bytes for option in chain), default=0) - height(fast)
    goal = max(bound, enough - fixed_bytes(flow))
    goal -= goal % flow.target.alignment
    main = Packer((block for block in every if block not in fast), distances).pack(goal)
    places, base = _state_places(flow)

    def place(block: Block, ring: Ring | None = None) -> Place:
        rows = ring.rows if ring else None
        if block in fast:
            return Place(Region.FAST, fast[block], rows)
        return Place(Region.ARENA, base + main.get(block, 0), rows)

    places |= {item.tensor: place(block, rings.get(item)) for item, block in blocks.items()}
    return Plan(
        flow.program,
        tuple(
            _planned(stage, list(map(place, scratch[stage.start : stage.end]))) for stage in stages
        ),
        places,
        _instance_bytes(flow),
        base + height(main) + Format.OVERREAD_BYTES,
        height(fast) + Format.OVERREAD_BYTES if fast else 0,
    )


def _instance_bytes(flow: Dataflow) -> int:
    return flow.aligned(Format.INSTANCE_BYTES + len(flow.calls))


def _state_places(flow: Dataflow) -> tuple[dict[Tensor, Place], int]:
    places = {}
    offset = _instance_bytes(flow)
    for state in flow.program.states:
        places[state.current] = Place(Region.ARENA, offset)
        offset += flow.aligned(state.current.nbytes)
    return places, offset


def _block(flow: Dataflow, buffer: Buffer, ring: Ring | None, stage_of: Sequence[Stage]) -> Block:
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
