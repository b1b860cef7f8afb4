"""What one pass through each SASS block costs a warp, and what it takes from its SM."""

import numpy as np

from cost import card
from cost.sass import NO_SCOREBOARD, Instruction, Kernel
from cost.trace import Traffic

PIPE_OF = {
    name: (number, cycles)
    for number, (cycles, names) in enumerate(card.PIPES.values(), start=1)
    for name in names.split()
}
# The cycles until each scoreboard is free.
Scoreboards = tuple[float, ...]
FREE: Scoreboards = (0,) * (NO_SCOREBOARD + 1)


def _latency(instruction: Instruction, traffic: dict[int, Traffic]) -> float:
    """For a load, the mean over the accesses that its PTX line made."""
    seen = traffic.get(instruction.line)
    if not instruction.loads_global:
        return card.SHORT_LATENCY
    if not seen:
        return card.L1_LATENCY
    beyond = seen.from_l2 * (card.L2_LATENCY - card.L1_LATENCY)
    beyond += seen.from_memory * (card.MEMORY_LATENCY - card.L1_LATENCY)
    return card.L1_LATENCY - 1 + (beyond + seen.wavefronts) / seen.accesses


def _run(
    block: list[Instruction], before: Scoreboards, traffic: dict[int, Traffic]
) -> tuple[float, Scoreboards]:
    free, now = list(before), 0.0
    for each in block:
        for board in each.waits:
            now = max(now, free[board])
        if each.writes != NO_SCOREBOARD:
            free[each.writes] = max(free[each.writes], now + _latency(each, traffic))
        if each.reads != NO_SCOREBOARD:
            free[each.reads] = max(free[each.reads], now + card.OPERAND_LATENCY)
        now += max(each.stall, 1) + (card.BARRIER_CYCLES if each.name == "BAR" else 0)
    if block[-1].name == "BRA" and ".DIV" not in block[-1].opcode:
        now += card.JUMP_CYCLES
    return now, tuple(max(cycle - now, 0) for cycle in free)


def alone(kernel: Kernel, totals: np.ndarray, traffic: dict[int, Traffic]) -> np.ndarray:
    """The cycles of each block, for a warp that has its SM to itself.

    A load may be awaited in a later block, so each block starts from what its most frequent
    predecessor left in flight. `totals` says how often each block ran.
    """
    flow = kernel.flow
    cycles = np.zeros(len(kernel.blocks))
    after: dict[int, Scoreboards] = {}

    def left_by(blocks: list[int]) -> Scoreboards:
        # The latest wins a tie, since it is the one that a branch around it would skip.
        ran = [block for block in blocks if block in after]
        return after[max(ran, key=lambda b: (totals[b], flow.rank[b]))] if ran else FREE

    # The second sweep sees what one pass through a loop leaves for the next.
    for _ in range(2):
        for block in flow.order:
            if not totals[block]:
                continue
            code, earlier = kernel.blocks[block], flow.earlier(block)
            cycles[block], entered = _run(code, left_by(earlier), traffic)
            if block in after and flow.latches(block):
                again, repeated = _run(code, left_by(flow.latches(block)), traffic)
                first = min(max((totals[each] for each in earlier), default=1) / totals[block], 1)
                cycles[block] = first * cycles[block] + (1 - first) * again
                entered = entered if first > 0.5 else repeated
            after[block] = entered
    return cycles


def issue(kernel: Kernel) -> np.ndarray:
    """By [block, pipe], the cycles taken from a scheduler. The first pipe is issuing itself."""
    cycles = np.zeros((len(kernel.blocks), 1 + len(card.PIPES)))
    for number, block in enumerate(kernel.blocks):
        cycles[number, 0] = len(block)
        for each in (each for each in block if each.name in PIPE_OF):
            pipe, taken = PIPE_OF[each.name]
            cycles[number, pipe] += taken * (card.TF32_SLOWDOWN if ".TF32" in each.opcode else 1)
    return cycles


def unseen_wavefronts(kernel: Kernel) -> np.ndarray:
    """What each block takes from the L1's data path besides PTX loads and stores."""
    return np.array(
        [sum(each.name in ("SHFL", "LDL", "STL") for each in block) for block in kernel.blocks]
    )
