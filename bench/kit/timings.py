"""Times whole epochs of the workloads on the GPU, in gnnc and in PyG's modes."""

import functools
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import results
import trainers
from modes import MODES, Mode
from peer_runs import Peers
from results import Figures, Results
from workloads import Workload

from kit.checks import AT_ONCE, Outcome, conclude
from kit.setting import Setting, explain

# What PyG needs for gatv2, the largest workload, and a margin.
PEER_MIB = 14 << 10


def runs_at_once() -> int:
    """How many of PyG's runs the cores and the card have room for."""
    query = ("nvidia-smi", "--query-gpu=memory.free", "--format=csv,noheader,nounits")
    try:
        free = min(map(int, subprocess.check_output(query, text=True, timeout=20).split()))
    except (OSError, ValueError, subprocess.SubprocessError):
        return 1
    return max(min(free // PEER_MIB, AT_ONCE), 1)


class Race:
    """The figures so far. PyG's f32 modes count against bf16 too, as they may beat autocast."""

    def __init__(self, setting: Setting, peers: Peers) -> None:
        self.setting, self.peers = setting, peers
        self.figures: dict[str, dict[str, dict[str, Figures]]] = {
            precision: {workload.name: {} for workload in setting.workloads}
            for precision in setting.precisions
        }

    def time_gnnc(self) -> Outcome:
        faults = []
        for workload, precision in self.setting.workload_runs():
            trainer = self.setting.trainer(f"bench-{workload.name}", precision)
            flags = ("--device", "cuda", "--epochs", workload.epochs)
            try:
                data = self.setting.workload_data(workload)
                timing = trainers.time_epochs(
                    trainer, data, *flags, launcher=self.setting.within(120)
                )
                figures = timing._asdict()
                faults.append("")
            except trainers.Failure as failure:
                figures = {"error": explain(failure)}
                faults.append(f"{workload.name} in {precision}: {explain(failure)}")
            self.figures[precision][workload.name]["gnnc"] = figures
        return conclude("Workloads", faults, f"the loss falls in all {len(faults)} runs")

    def time_mode(self, mode: Mode, workload: Workload, turns: Path) -> None:
        flags = ("--device", "cuda", "--seconds", 0.5, "--turns", turns)
        try:
            data, launcher = self.setting.workload_data(workload), self.setting.within(180)
            figures = self.peers.train(mode.name, workload, data, *flags, launcher=launcher)
        except trainers.Failure as failure:
            figures = {"error": explain(failure)}
        for precision, workloads in self.figures.items():
            if mode.suits(workload, "cuda", precision):
                workloads[workload.name][mode.name] = figures

    def time_pyg(self, compiled: bool, autocast: bool) -> None:
        """Starting and compiling take longest, so runs do that side by side, then take turns."""
        modes = [
            mode
            for mode in MODES.values()
            if mode.library == "pyg"
            and (mode.has("compile"), mode.has("autocast")) == (compiled, autocast)
        ]
        runs = [
            (mode, workload)
            for mode in modes
            for workload in self.setting.workloads
            if mode.suits(workload, "cuda", self.setting.precisions[-1])
        ]
        # A CUDA graph only removes costs, so the same mode without one can wait.
        runs.sort(key=lambda run: not (run[0].has("graph") or run[1].varies))
        count = runs_at_once()
        with tempfile.NamedTemporaryFile(dir=self.setting.folder) as turns:
            for first in range(0, len(runs), count):
                with ThreadPoolExecutor(count) as pool:
                    time_mode = functools.partial(self.time_mode, turns=Path(turns.name))
                    list(pool.map(time_mode, *zip(*runs[first : first + count])))

    def results(self, precision: str) -> Results:
        workloads = {name: each for name, each in self.figures[precision].items() if each}
        found: Results = {"device": self.setting.device, "precision": precision}
        found |= {"scale": self.setting.recipe.scale, "workloads": workloads}
        ratios = results.speedups(found)
        found["speedups"] = {name: each._asdict() for name, each in ratios.items()}
        return found | {"geometric_mean": results.geometric_mean(ratios)}
