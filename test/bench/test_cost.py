"""Holds each workload's launches, at full size, to the cost model's gate."""

import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import generate
from cost import estimate, gate, report, trace
from workloads import GATED, WORKLOADS

from e2e import support

# The most for an estimated epoch in f32, in milliseconds.
TARGETS = {"gcn-cora": 0.08, "gat": 0.8, "gatv2": 1.2, "rgcn": 0.4}

MOST_LAUNCHES = {"gcn-cora": 10, "sage-sampled": 20, "gat": 25, "gin": 60}


def estimate_epoch(name):
    workload = WORKLOADS[name]
    with tempfile.TemporaryDirectory(prefix="gnnc-test-") as scratch:
        folder = Path(scratch)
        data = generate.write(workload.dataset, generate.Recipe(), folder)
        trace.record(support.GNNC, workload.model, data, (), 0, folder)
        return estimate.of_epoch(trace.read(folder))


@unittest.skipUnless(support.has_cuda(), "this build has no CUDA support")
class Gate(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        # The stand-in runs on one core.
        with ThreadPoolExecutor(2) as pool:
            cls.epochs = {name: pool.submit(estimate_epoch, name) for name in GATED}

    def test_items_are_short_and_tasks_and_blocks_have_work(self):
        for name in GATED:
            with self.subTest(model=name):
                launches = self.epochs[name].result().launches
                self.assertTrue(any(each.detail and each.detail.walks for each in launches))
                faults = dict.fromkeys(gate.step_faults(launches))
                if faults:
                    self.fail("\n" + "\n".join(faults))

    def test_estimated_epochs_meet_their_targets(self):
        for name, target in TARGETS.items():
            with self.subTest(model=name):
                epoch = self.epochs[name].result()
                for fault in gate.time_faults(epoch, target):
                    self.fail(f"{fault}\n{report.launches(name, epoch)}")

    def test_steps_have_few_launches(self):
        for name, most in MOST_LAUNCHES.items():
            with self.subTest(model=name):
                names = [each.name for each in self.epochs[name].result().launches]
                # Its limit leaves sampling aside.
                if name == "sage-sampled":
                    names = [each for each in names if each not in ("upload", gate.BUILDS_BATCHES)]
                self.assertIn(len(names), range(1, most + 1), names)
