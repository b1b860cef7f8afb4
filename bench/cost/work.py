"""How a launch's work was spread over its tasks and blocks, from what really ran."""

import bisect
from typing import NamedTuple

import numpy as np

from cost import card
from cost.plan import Signature
from cost.ptx import Source
from cost.trace import Launch


class Work(NamedTuple):
    # In the runtime's own kernels, a task is a warp.
    tasks: int
    working_tasks: int
    blocks: int
    busy_blocks: int
    # The rows or the edges that it went over, whichever are more. 0 if that is not known.
    size: int
    # In edges. None unless it walks edges by a work list.
    longest_item: int | None


def _working_threads(launch: Launch, lines: list[int]) -> np.ndarray:
    """By [block, thread], whether it reached one of those lines. With none, all have."""
    own = [bisect.bisect_right(launch.basic_blocks, line) - 1 for line in lines]
    masks = np.bitwise_or.reduce(launch.lanes[:, own or [0]], axis=1)
    lanes = (masks[:, None] >> np.arange(card.WARP, dtype=np.uint32) & 1).astype(bool)
    return lanes[launch.path_of_warp].reshape(launch.blocks, -1)[:, : launch.threads]


def round_of(launch: Launch) -> int:
    """Of a walk. One that does all rounds in a launch starts with the first."""
    return max(launch.arguments[-1], 0)


def measure(launch: Launch, source: Source, signature: Signature | None) -> Work:
    private = source.accesses_of(signature.private, signature.tabled > 0) if signature else ()
    own = source.own_accesses(private)
    threads = _working_threads(launch, own).ravel()
    lanes = signature.lanes if signature else card.WARP
    tasks = launch.arguments[-2] if signature else -(-len(threads) // lanes)
    thread = np.flatnonzero(threads[: tasks * lanes])
    size, longest = 0, None
    if signature and launch.work_list:
        counts, edges = launch.work_list
        round_number = round_of(launch)
        size = counts[round_number]
        # A task with no item may read another's, to keep in step with its warp.
        sharing = signature.merge_tasks if round_number else signature.item_tasks
        thread = thread[thread < size * lanes * sharing]
        if round_number == 0:
            size, longest = max(size, int(edges.sum())), int(edges.max(initial=0))
    elif signature:
        size = max((launch.arguments[each] for each in signature.row_counts), default=0)
        # A kernel that only counts its rows touches none of them.
        if size and not own:
            thread = thread[thread < size * lanes]

    def distinct(ascending: np.ndarray) -> int:
        return int(np.count_nonzero(np.diff(ascending, prepend=-1)))

    busy = distinct(thread // launch.threads)
    return Work(tasks, distinct(thread // lanes), launch.blocks, busy, size, longest)
