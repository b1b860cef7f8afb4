"""In sm_90 SASS, every variant of every edge loop over wide rows keeps its loads in flight."""

import unittest
from pathlib import Path

from cost import gate, loops, plan, sass
from workloads import GATED, WORKLOADS

from e2e import support

# The other workloads' rows are narrower than the gate's.
WIDE_WORKLOADS = ("gcn-large", "sage-sampled", "gat", "gatv2")
LAYERS = sorted(Path(__file__).with_name("layers").glob("*.gnn"))


@unittest.skipUnless(support.has_cuda(), "this build has no CUDA support")
class EdgeLoops(unittest.TestCase):
    def check(self, model, has_wide_rows):
        signatures = plan.signatures(support.gnnc("compile", model, "--emit", "plan").stdout)
        walks = {name: each for name, each in signatures.items() if each.has_edge_loops}
        kernels = sass.assemble(support.gnnc("compile", model, "--emit", "ptx").stdout, walks)
        self.assertCountEqual(kernels, walks)
        found = {name: loops.edge_loops(kernels[name], walks[name]) for name in walks}
        wide = [loop for each in found.values() for loop in each if gate.is_wide(loop)]
        if has_wide_rows:
            self.assertTrue(wide, "no edge loop over wide rows was found, so none was checked")
        faults = [
            fault
            for name, each in found.items()
            for fault in gate.loop_faults(name, each, kernels[name].spilt_bytes)
        ]
        if faults:
            self.fail("\n" + "\n".join(faults))

    def test_the_workloads(self):
        for name in GATED:
            with self.subTest(model=name):
                self.check(WORKLOADS[name].model, name in WIDE_WORKLOADS)

    def test_layers_that_are_not_benchmarks(self):
        self.assertTrue(LAYERS)
        for model in LAYERS:
            with self.subTest(model=model.stem):
                self.check(model, has_wide_rows=True)
