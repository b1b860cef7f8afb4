"""The estimated time of each launch, and of the epoch."""

import bisect
import heapq
import math
from typing import NamedTuple

import numpy as np

from cost import card, cycles, loops, sass, visits, work
from cost.plan import Signature
from cost.trace import Call, Launch, Recording


class Detail(NamedTuple):
    """Of a kernel whose code is known."""

    generated: bool
    walks: bool
    # Whether it takes a work list.
    listed: bool
    # The kernel's last argument, if it walks.
    round: int | None
    work: work.Work
    # Of the slowest warp, if it had its SM to itself.
    longest_task_cycles: float
    # Those that ran, from the one that took the longest.
    edge_loops: list[loops.EdgeLoop]
    registers: int
    spilt_bytes: int
    resident_warps: int


class Estimate(NamedTuple):
    name: str
    # The seconds that each resource would need, were it the only limit.
    bounds: dict[str, float]
    detail: Detail | None = None

    @property
    def title(self) -> str:
        later = self.detail and self.detail.round
        return f"{self.name} round {later}" if later else self.name

    @property
    def seconds(self) -> float:
        return card.LAUNCH_SECONDS + max(self.bounds.values())

    @property
    def bound(self) -> str:
        """The one that decides, or "launch" if starting takes longer than running."""
        slowest = max(self.bounds, key=self.bounds.__getitem__)
        return slowest if self.bounds[slowest] > card.LAUNCH_SECONDS else "launch"


class Epoch(NamedTuple):
    # Of one step.
    launches: list[Estimate]
    steps: int
    # For one core to build a batch. 0 for a whole graph.
    host_seconds: float

    @property
    def step_seconds(self) -> float:
        return sum(each.seconds for each in self.launches)

    @property
    def seconds(self) -> float:
        """The host builds its part of each batch while the card works on those before."""
        step = max(self.step_seconds, self.host_seconds / card.HOST_BUILDERS)
        return self.steps * step + card.EPOCH_WAIT_SECONDS


def resident_blocks(kernel: sass.Kernel, warps: int) -> int:
    """How many blocks of that many warps an SM holds."""
    registers = math.ceil(kernel.registers / card.REGISTER_GROUP) * card.REGISTER_GROUP
    by_registers = card.REGISTERS // card.SCHEDULERS // (registers * card.WARP) * card.SCHEDULERS
    by_shared = card.SHARED_BYTES // (kernel.shared_bytes + card.SHARED_BYTES_KEPT_FOR_A_BLOCK)
    by_warps = min(by_registers, card.RESIDENT_WARPS) // warps
    return max(min(card.RESIDENT_BLOCKS, by_warps, by_shared), 1)


def makespan(costs: np.ndarray, places: int) -> float:
    """When the last block ends, if each in turn takes the place that is free first."""
    ends = sorted(costs[:places].tolist())
    for cost in costs[places:].tolist():
        heapq.heapreplace(ends, ends[0] + cost)
    return max(ends)


def _wavefronts(launch: Launch) -> np.ndarray:
    """The mean for one pass through each PTX block."""
    totals = np.zeros(len(launch.basic_blocks))
    for line, each in launch.traffic.items():
        totals[bisect.bisect_right(launch.basic_blocks, line) - 1] += each.wavefronts
    return totals / np.maximum(launch.warps_on_path() @ launch.visits, 1)


def of_launch(launch: Launch, kernel: sass.Kernel, signature: Signature | None) -> Estimate:
    counts = visits.of_sass(kernel, launch.basic_blocks, launch.visits)
    totals = launch.warps_on_path() @ counts
    alone = cycles.alone(kernel, totals, launch.traffic)
    warps = launch.path_of_warp
    resident = resident_blocks(kernel, warps.shape[1])

    # Each is in cycles, for every block of the grid.
    latency = (counts @ alone)[warps].max(axis=1)
    issue = (counts @ cycles.issue(kernel)).max(axis=1)[warps].sum(axis=1) / card.SCHEDULERS
    data_path = launch.visits @ _wavefronts(launch) + counts @ cycles.unseen_wavefronts(kernel)
    traffic = launch.traffic.values()
    issuing = makespan(issue, card.SMS) / card.HERTZ
    bounds = {
        # A warp also waits while its neighbours on the SM issue.
        "latency": makespan(latency, card.SMS * resident) / card.HERTZ + issuing,
        "L1/LSU": makespan(data_path[warps].sum(axis=1), card.SMS) / card.HERTZ,
        "L2": sum(each.l2_sectors for each in traffic) * card.SECTOR_BYTES / card.L2_BANDWIDTH,
        "memory": _memory_seconds(sum(each.memory_sectors for each in traffic)),
        "launch": launch.blocks * card.BLOCK_START_CYCLES / card.HERTZ,
    }

    def spent_in(loop: loops.EdgeLoop) -> float:
        inside = kernel.flow.innermost
        return sum(totals[b] * alone[b] for b in inside if inside[b].header == loop.header)

    ran = filter(spent_in, loops.edge_loops(kernel, signature) if signature else ())
    walks = bool(signature and signature.walks)
    detail = Detail(
        generated=bool(signature),
        walks=walks,
        listed=launch.work_list is not None,
        round=work.round_of(launch) if walks else None,
        work=work.measure(launch, kernel.source, signature),
        longest_task_cycles=float(latency.max()),
        edge_loops=sorted(ran, key=spent_in, reverse=True),
        registers=kernel.registers,
        spilt_bytes=kernel.spilt_bytes,
        resident_warps=resident * warps.shape[1],
    )
    return Estimate(launch.kernel, bounds, detail)


def _memory_seconds(sectors: int) -> float:
    return sectors * card.SECTOR_BYTES / card.MEMORY_BANDWIDTH


def of_call(call: Call) -> Estimate:
    bounds = {"L2": call.bytes / card.L2_BANDWIDTH, "memory": _memory_seconds(call.memory_sectors)}
    if call.kind in ("upload", "download"):
        bounds["PCIe"] = call.bytes / card.PCIE_BANDWIDTH
    if call.kind != "product":
        return Estimate(call.kind, bounds)
    *shape, element_bytes = call.sizes
    padded = math.prod(math.ceil(size / card.PRODUCT_TILE) * card.PRODUCT_TILE for size in shape)
    bounds["issue"] = 2 * padded / card.PRODUCT_FLOPS[element_bytes]
    bounds = {name: card.PRODUCT_START_SECONDS + seconds for name, seconds in bounds.items()}
    return Estimate(f"cuBLAS {'x'.join(map(str, shape))}", bounds)


def of_epoch(recording: Recording) -> Epoch:
    names = {each.kernel for each in recording.step if isinstance(each, Launch)}
    kernels: dict[str, sass.Kernel] = {}
    for module in recording.modules:
        kernels |= sass.assemble(module, names)
    launches = [
        of_launch(each, kernels[each.kernel], recording.signatures.get(each.kernel))
        if isinstance(each, Launch)
        else of_call(each)
        for each in recording.step
    ]
    calls = (each for each in recording.step if isinstance(each, Call))
    uploaded = sum(each.bytes for each in calls if each.kind == "upload")
    return Epoch(launches, recording.steps, uploaded * card.HOST_SECONDS_FOR_A_BYTE)
