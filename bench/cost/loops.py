"""Finds a kernel's edge loops in its SASS, and how well each keeps loads in flight."""

from typing import NamedTuple

from cost.flow import Loop
from cost.plan import Signature
from cost.sass import NO_SCOREBOARD, Instruction, Kernel


class EdgeLoop(NamedTuple):
    # The SASS block that it starts at, and the PTX line of its first load of a row.
    header: int
    line: int
    # The numbers in the rows of each buffer that it reads.
    widths: list[int]
    # How many times in a row one pass waits for global memory, on its worst path.
    rounds: int
    # The 16-byte loads of rows that it has issued when it first waits for one.
    in_flight: int


class _Load(NamedTuple):
    board: int
    # It arrives at the end of this round.
    round: int
    is_wide_row: bool


class _State(NamedTuple):
    round: int = 0
    # None until a 16-byte load is awaited.
    in_flight: int | None = None
    pending: tuple[_Load, ...] = ()


def _run(block: list[Instruction], state: _State, rows: set[int], counts_loads: bool) -> _State:
    now, in_flight, pending = state
    for each in block:
        arrived = [load for load in pending if load.board in each.waits]
        if arrived:
            if in_flight is None and any(load.is_wide_row for load in arrived):
                in_flight = sum(load.is_wide_row for load in pending)
            now = max(now, *(load.round for load in arrived))
            pending = tuple(load for load in pending if load.board not in each.waits)
        if each.loads_global and counts_loads:
            # Loads arrive in order, so one with no scoreboard relies on that of the next.
            pending = tuple(
                load._replace(board=each.writes) if load.board == NO_SCOREBOARD else load
                for load in pending
            )
            pending += (_Load(each.writes, now + 1, each.moves_16_bytes and each.line in rows),)
    return _State(now, in_flight, pending)


def _one_pass(kernel: Kernel, loop: Loop, start: _State, rows: set[int]) -> _State:
    """Follows the path with the most rounds, and of those the one that loads the most.

    The loads of an inner loop are left to that loop.
    """
    flow = kernel.flow
    after: dict[int, _State] = {}

    def worst(blocks: list[int]) -> _State:
        states = (after[block] for block in blocks if block in after)
        return max(states, key=lambda s: (s.round, len(s.pending), s.in_flight or 0), default=start)

    for block in sorted(loop.blocks, key=flow.rank.__getitem__):
        before = start if block == loop.header else worst(flow.earlier(block))
        after[block] = _run(kernel.blocks[block], before, rows, flow.innermost[block] is loop)
    return worst(flow.latches(loop.header))


def edge_loops(kernel: Kernel, signature: Signature) -> list[EdgeLoop]:
    """The loops over edges that read rows of nodes, edges or pairs.

    In a walk they lie inside the loop over a task's items. Those that merge pieces, that count
    the pieces done to go on to a later round, or that read only weights, are not among them.
    """
    if not signature.has_edge_loops:
        return []
    flow = kernel.flow
    width_at: dict[int, int] = {}
    for width in sorted(set(signature.widths.values())):
        buffers = [buffer for buffer, each in signature.widths.items() if each == width]
        width_at |= dict.fromkeys(kernel.source.accesses_of(buffers, signature.tabled > 0), width)
    found = []
    for loop in flow.loops:
        blocks = (block for block in loop.blocks if flow.innermost[block] is loop)
        own = [each for block in blocks for each in kernel.blocks[block]]
        lines = [each.line for each in own if each.loads_global and each.line in width_at]
        is_over_rounds = any(each.name.startswith("ATOM") for each in own)
        if not lines or (signature.walks and (flow.depth(loop) == 1 or is_over_rounds)):
            continue
        # The second pass finds what the first has loaded ahead for it.
        first = _one_pass(kernel, loop, _State(), set(width_at))
        second = _one_pass(kernel, loop, first._replace(in_flight=None), set(width_at))
        widths = sorted({width_at[line] for line in lines})
        rounds = second.round - first.round
        found.append(EdgeLoop(loop.header, min(lines), widths, rounds, second.in_flight or 0))
    return found
