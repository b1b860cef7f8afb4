"""Counts one training step of a benchmark model in the stand-in driver.

cd test && python3 -m bench.steps [MODEL.gnn]...     # prints the figures of each kernel
"""

import collections
import functools
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import generate
from workloads import WORKLOADS

from bench import traffic
from e2e import support

# Each has far more nodes than a block has edges, so that a block seldom gathers a row twice.
# The training rows of the batched workloads fit in one batch.
RECIPES = {
    "citations": generate.Recipe(),
    "large": generate.Recipe(scale=0.02),
    "workers": generate.Recipe(scale=0.15, edges=0.2),
    "typed": generate.Recipe(scale=0.1),
    "molecules": generate.Recipe(scale=0.03),
}
# With all neighbours, the rows of a sample are known without drawing it.
FLAGS = {"sage-sampled": ("--fanout=-1",)}


class Step(NamedTuple):
    # The stand-in's totals, and those of each kernel that ran.
    totals: collections.Counter
    kernels: dict
    least: collections.Counter

    def sectors(self, kind):
        """cuBLAS is left out: the stand-in charges it the least by definition."""
        return {name: each[kind] for name, each in self.kernels.items() if name != "cublasGemmEx"}

    def excess(self, kind, prefix=""):
        """Sectors over the least, of the kernels whose names start so.

        A kernel that finds rows in a cache can move less than its least. That earns no credit.
        """
        moved = {name: n for name, n in self.sectors(kind).items() if name.startswith(prefix)}
        charged = sum(max(count, self.least[name]) for name, count in moved.items())
        return charged / sum(self.least[name] for name in moved)

    def launches(self):
        return sum(each["launches"] for each in self.kernels.values())

    def table(self):
        moved, uncached = self.sectors("block_sectors"), self.sectors("sectors")
        rows = [
            (name, self.kernels[name]["launches"], self.least[name], moved[name], uncached[name])
            for name in sorted(moved, key=lambda name: self.least[name] - moved[name])
        ]
        lines = ["| Kernel | Launches | Least | Past an ideal L1 | Ratio | With no cache | Ratio |"]
        lines.append("|---" * 7 + "|")
        for name, launches, least, *measured in rows:
            cells = [f"{n} | {f'{n / least:.2f}' if least else '-'}" for n in measured]
            lines.append(f"| {name} | {launches} | {least} | {' | '.join(cells)} |")
        return "\n".join(lines)


@functools.cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="gnnc-test-")


def _run(model, command, *flags, **options):
    dataset = WORKLOADS[model.stem].dataset
    data = generate.write(dataset, RECIPES[dataset], Path(_scratch().name))
    trainer = support.compile_program(model.read_text())
    flags = ("--data", data, "--eval-every", 0, *flags)
    return support.run(trainer, command, *flags, device="cuda", **options)


@functools.cache
def count_run(model, *flags):
    """The stand-in's counts of a whole run."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "counts.json")
        flags = ("--out", Path(folder, "run"), *flags)
        _run(model, "train", *flags, env={"GNNC_SIM_COUNTS": str(file)})
        return json.loads(file.read_text())


def _rows(model):
    """Without batches, `plan` gives exact counts and not capacities."""
    report = _run(model, "plan", "--batch-size", 0, *FLAGS.get(model.stem, ())).stdout
    lines = re.findall(r"(\d+)  (.+)", report.split("rows in a step")[1].split("memory:")[0])
    return {name: int(count) for count, name in lines}


def _difference(after, before):
    return collections.Counter({key: after[key] - before.get(key, 0) for key in after})


@functools.cache
def count_step(model):
    """What a second epoch, of one step, adds to a run."""
    flags = FLAGS.get(model.stem, ())
    one, two = (dict(count_run(model, "--epochs", epochs, *flags)) for epochs in (1, 2))
    before, after = one.pop("kernels"), two.pop("kernels")
    kernels = {name: _difference(after[name], before.get(name, {})) for name in after}
    kernels = {name: each for name, each in kernels.items() if each["launches"]}
    ir = support.gnnc("compile", model, "--emit", "kernels").stdout
    plan = json.loads(support.gnnc("compile", model, "--emit", "plan").stdout)
    least = traffic.least_sectors(ir, plan, _rows(model), WORKLOADS[model.stem].batched)
    return Step(_difference(two, one), kernels, least)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or [each.model for each in WORKLOADS.values()]):
        step = count_step(path)
        print(
            f"### {path.stem}, simulated\n\n{step.launches()} launches. Past an ideal L1, the step "
            f"moves {step.excess('block_sectors'):.2f} times the least; with no cache, its walks "
            f"move {step.excess('sectors', 'walk'):.2f} times.\n\n{step.table()}\n",
            flush=True,
        )
