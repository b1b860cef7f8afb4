"""What the tests demand of launches and edge loops. Each check gives its faults, in words."""

from cost import card
from cost.estimate import Epoch, Estimate
from cost.loops import EdgeLoop

MOST_EDGES_IN_AN_ITEM = 64
LEAST_SHARE_WITH_WORK = 0.5
# A launch over this many rows or edges must keep every SM busy.
LARGE_LAUNCH = 20_000
BUILDS_BATCHES = "gnncRunCommands"

# Edge loops are held to these if they read rows of a multiple of this many numbers.
WIDE_ROW = 128
LEAST_LOADS_IN_FLIGHT = 4
MOST_ROUNDS = 2


def launch_faults(launch: Estimate) -> list[str]:
    """Only generated kernels have tasks and items."""
    if not launch.detail or not launch.detail.generated:
        return []
    work, faults = launch.detail.work, []
    if launch.detail.walks and not launch.detail.listed:
        faults.append("it walks edges with no work list, so nothing bounds an item")
    if (work.longest_item or 0) > MOST_EDGES_IN_AN_ITEM:
        faults.append(f"an item has {work.longest_item} edges")
    if work.working_tasks < LEAST_SHARE_WITH_WORK * work.tasks:
        faults.append(f"only {work.working_tasks} of {work.tasks} tasks have work")
    if work.size >= LARGE_LAUNCH and work.busy_blocks < card.SMS:
        faults.append(f"only {work.busy_blocks} blocks are busy with {work.size} rows or edges")
    return [f"{launch.title}: {fault}" for fault in faults]


def step_faults(launches: list[Estimate]) -> list[str]:
    """Where the card builds the batches, the host cannot know if one has a row long enough to need
    merging. So the merges are launched for every batch, and may find nothing to do."""
    unseen = any(each.name == BUILDS_BATCHES for each in launches)

    def is_spare(launch: Estimate) -> bool:
        if not (unseen and launch.detail and launch.detail.round):
            return False
        return launch.detail.work.working_tasks == 0 and launch.bound == "launch"

    return [fault for each in launches if not is_spare(each) for fault in launch_faults(each)]


def is_wide(loop: EdgeLoop) -> bool:
    return any(width % WIDE_ROW == 0 for width in loop.widths)


def loop_faults(kernel: str, edge_loops: list[EdgeLoop], spilt_bytes: int) -> list[str]:
    wide, faults = list(filter(is_wide, edge_loops)), []
    if wide and spilt_bytes:
        faults.append(f"it spills {spilt_bytes} bytes")
    for loop in wide:
        where = f"the edge loop at PTX line {loop.line}"
        if loop.in_flight < LEAST_LOADS_IN_FLIGHT:
            faults.append(f"{where} has only {loop.in_flight} 16-byte loads in flight")
        if loop.rounds > MOST_ROUNDS:
            faults.append(f"{where} waits for {loop.rounds} rounds of loads")
    return [f"{kernel}: {fault}" for fault in faults]


def time_faults(epoch: Epoch, target_ms: float) -> list[str]:
    estimated = epoch.seconds * 1e3
    if estimated <= target_ms:
        return []
    return [f"the estimated epoch is {estimated:.3f} ms, over the target of {target_ms}"]


def all_faults(epoch: Epoch) -> list[str]:
    """Of the kernels that ran, each fault once."""
    faults = step_faults(epoch.launches)
    for each in epoch.launches:
        if each.detail:
            faults += loop_faults(each.name, each.detail.edge_loops, each.detail.spilt_bytes)
    return list(dict.fromkeys(faults))
