"""What a step of each benchmark model asks of a GPU, by the stand-in driver's counts."""

import math
import unittest

from workloads import WORKLOADS

from bench import steps, traffic
from e2e import support

SAMPLE = ("gcn-cora", "sage-sampled", "gat", "gin")
NAMES = tuple(WORKLOADS) if support.FULL else SAMPLE
TARGET = 1.2
# These miss the target, for the reasons in docs/cuda.md. They are held to what they move.
MISSES_PAST_L1 = {"rgcn": 1.26}
MISSES_WITH_NO_CACHE = {"gcn-cora": 2.09, "gat": 1.32, "edgeconv": 10.1, "rgcn": 2.41}
# A checkpoint reads five arrays back.
CHECKPOINT_WAITS = 5


class Steps(unittest.TestCase):
    def for_each_step(self, check):
        for name in NAMES:
            with self.subTest(model=name):
                check(steps.count_step(WORKLOADS[name].model))

    def check_excess(self, misses, *counted):
        for name in NAMES:
            with self.subTest(model=name):
                step = steps.count_step(WORKLOADS[name].model)
                most = misses.get(name, TARGET)
                self.assertLessEqual(step.excess(*counted), most, "\n" + step.table())

    def test_traffic_past_l1(self):
        self.check_excess(MISSES_PAST_L1, "block_sectors")

    def test_traffic_of_walks_with_no_cache(self):
        """An ideal L1 would hide a gather whose lanes do not read neighbouring bytes."""
        self.check_excess(MISSES_WITH_NO_CACHE, "sectors", "walk")

    def test_the_least_counts_only_kernels_that_ran(self):
        self.for_each_step(lambda step: self.assertLessEqual(set(step.least), set(step.kernels)))

    def test_there_are_no_float_atomics(self):
        self.for_each_step(
            lambda step: self.assertEqual({k["float_atomics"] for k in step.kernels.values()}, {0})
        )

    def test_a_whole_graph_step_is_one_replay(self):
        """The host cannot wait inside a replay."""
        for name in (name for name in NAMES if not WORKLOADS[name].batched):
            with self.subTest(model=name):
                totals = steps.count_step(WORKLOADS[name].model).totals
                self.assertEqual(totals["graph_launches"], 1)
                self.assertEqual(totals["direct_launches"], 0)
                self.assertEqual(totals["allocations"], 0)

    def test_more_batches_make_the_host_wait_no_more(self):
        for name, sizes in (("sage-sampled", (256, 32)), ("gin", (64, 8))):
            with self.subTest(model=name):
                few, many = (
                    steps.count_run(WORKLOADS[name].model, "--epochs", 1, "--batch-size", size)
                    for size in sizes
                )
                self.assertGreaterEqual(many["graph_launches"], few["graph_launches"] + 8)
                # An epoch of over a second is saved twice, which doubles the bytes read back.
                saves = round(math.log2(many["bytes_to_host"] / few["bytes_to_host"]))
                added = many["host_synchronizations"] - few["host_synchronizations"]
                self.assertIn(saves, (-1, 0, 1))
                self.assertEqual(added, saves * CHECKPOINT_WAITS)

    def test_a_cora_step_has_at_most_20_launches(self):
        step = steps.count_step(WORKLOADS["gcn-cora"].model)
        launches = {name: each["launches"] for name, each in step.kernels.items()}
        self.assertLessEqual(step.launches(), 20, launches)


class Least(unittest.TestCase):
    IR = """
  gnn.program "train" {
    %2 = gnn.kernel rows (%0, %1) domain #node walk #link_dst {
    ^bb0(%arg0: !gnn.rows<#node, 10xf32>, %arg1: !gnn.rows<#node, 1xf32>):
      %3 = gnn.gather %arg0 by #link_src : (!gnn.rows<#node, 10xf32>) -> !gnn.rows<#link, 10xf32>
      %4 = gnn.gather %arg1 by #link_dst : (!gnn.rows<#node, 1xf32>) -> !gnn.rows<#link, 1xf32>
      %5 = gnn.apply mul %3, %4 : (...) -> !gnn.rows<#link, 10xf32>
      %6 = gnn.reduce sum %5 by #link_dst : (...) -> !gnn.rows<#node, 10xf32>
      gnn.yield %6 : !gnn.rows<#node, 10xf32>
    } : (!gnn.rows<#node, 10xf32>, !gnn.rows<#node, 1xf32>) -> !gnn.rows<#node, 10xf32>
  }
"""

    def test_a_scaled_sum_over_neighbours(self):
        (kernel,) = traffic.kernels_of(self.IR, "train")
        gathered, scales, written = 1000 * 2, 80 * 4 // 32, 80 * 40 // 32
        self.assertEqual(
            traffic.kernel_sectors(kernel, {"node": 80, "link": 1000}), gathered + scales + written
        )
