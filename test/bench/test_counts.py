"""What each benchmark model asks of the host and the driver, by the stand-in's counts."""

import collections
import functools
import json
import tempfile
import unittest
from pathlib import Path

import generate
from workloads import WORKLOADS

from e2e import support

# These counts do not depend on the data's size. test_cost.py has those that do.
RECIPES = {
    "citations": generate.Recipe(),
    "large": generate.Recipe(scale=0.02),
    "workers": generate.Recipe(scale=0.05, edges=0.2),
    "typed": generate.Recipe(scale=0.05),
    "molecules": generate.Recipe(scale=0.03),
    "mesh": generate.Recipe(scale=0.01),
    "frames": generate.Recipe(scale=0.02),
    "clouds": generate.Recipe(scale=0.01),
}


@functools.cache
def count_run(name, *flags):
    """The stand-in's counts of a whole run."""
    workload = WORKLOADS[name]
    trainer = support.compile_program(workload.model.read_text())
    with tempfile.TemporaryDirectory() as folder:
        data = generate.write(workload.dataset, RECIPES[workload.dataset], Path(folder))
        file = Path(folder, "counts.json")
        flags = ("--data", data, "--out", Path(folder, "run"), "--eval-every", 0, *flags)
        support.run(trainer, "train", *flags, device="cuda", env={"GNNC_SIM_COUNTS": str(file)})
        return json.loads(file.read_text())


def count_epoch(name):
    """What a second epoch adds to a run, with "launches" for those of all kernels."""

    def totals(epochs):
        counts = collections.Counter(count_run(name, "--epochs", epochs))
        counts["launches"] = sum(each["launches"] for each in counts.pop("kernels").values())
        return counts

    return totals(2) - totals(1)


class Steps(unittest.TestCase):
    def test_there_are_no_float_atomics(self):
        for name in WORKLOADS:
            with self.subTest(model=name):
                kernels = count_run(name, "--epochs", 1)["kernels"].values()
                self.assertEqual({each["float_atomics"] for each in kernels}, {0})

    def test_a_whole_graph_step_is_one_replay(self):
        """The host cannot wait inside a replay."""
        for name in (name for name in WORKLOADS if not WORKLOADS[name].batched):
            with self.subTest(model=name):
                totals = count_epoch(name)
                self.assertEqual(totals["graph_launches"], 1)
                self.assertEqual(totals["direct_launches"], 0)
                self.assertEqual(totals["allocations"], 0)

    def test_more_batches_make_the_host_wait_no_more(self):
        for name, sizes in (("sage-sampled", (256, 32)), ("gin", (64, 8))):
            with self.subTest(model=name):
                few, many = (count_run(name, "--epochs", 1, "--batch-size", size) for size in sizes)
                self.assertGreaterEqual(many["graph_launches"], few["graph_launches"] + 8)
                self.assertEqual(many["host_synchronizations"], few["host_synchronizations"])
