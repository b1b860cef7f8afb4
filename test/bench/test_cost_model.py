"""The cost model on hand-written kernels, whose answers can be worked out. Each check can fail."""

import json
import sys
import unittest

import generate
import numpy as np
from cost import card, estimate, gate, loops, sass, trace, visits
from cost.flow import Flow
from workloads import WORKLOADS

from bench import samples
from e2e import support

needs_cuda = unittest.skipUnless(support.has_cuda(), "this build has no CUDA support")


def assemble(ptx):
    return sass.assemble(ptx, [samples.NAME])[samples.NAME]


def signature_of(shape):
    return samples.TABLED if shape.get("tabled") else samples.SIGNATURE


class Pieces(unittest.TestCase):
    def test_nested_loops(self):
        flow = Flow([[1, 5], [2], [3, 2], [4, 1], [5], [], [5]])
        self.assertEqual([sorted(loop.blocks) for loop in flow.loops], [[1, 2, 3], [2]])
        self.assertEqual([flow.depth(loop) for loop in flow.loops], [1, 2])
        self.assertEqual(list(flow.dominators(5)), [0])
        self.assertNotIn(6, flow.order)

    def test_a_long_block_hides_only_if_it_starts_first(self):
        self.assertEqual(estimate.makespan(np.array([3, 1, 1, 1]), 2), 3)
        self.assertEqual(estimate.makespan(np.array([1, 1, 1, 3]), 2), 4)

    def test_a_large_product_takes_its_arithmetic_and_a_thin_one_its_bytes(self):
        square = estimate.of_call(trace.Call("product", 12 << 24, 0, [4096, 4096, 4096, 4]))
        self.assertEqual(square.bound, "issue")
        self.assertAlmostEqual(square.seconds, 3.42e-3, delta=1e-5)
        thin = estimate.of_call(trace.Call("product", 256 * 10**7, 8 * 10**7, [32, 10**7, 32, 4]))
        self.assertEqual(thin.bound, "memory")

    def test_the_slower_of_the_host_and_the_card_paces_the_steps(self):
        step = [estimate.Estimate("k", {"issue": 1.0})]
        self.assertAlmostEqual(estimate.Epoch(step, 10, 2).seconds, 10, places=3)
        self.assertAlmostEqual(estimate.Epoch(step, 10, 80).seconds, 100, places=3)

    def test_a_missed_target_is_a_fault(self):
        def faults(seconds):
            step = [estimate.Estimate("k", {"issue": seconds})]
            return gate.time_faults(estimate.Epoch(step, 1, 0), 0.8)

        self.assertEqual(faults(0.78e-3), [])
        self.assertRegex(faults(0.80e-3)[0], "over the target of 0.8")


@needs_cuda
class EdgeLoops(unittest.TestCase):
    def faults(self, **shape):
        kernel = assemble(samples.kernel(**shape))
        found = loops.edge_loops(kernel, signature_of(shape))
        self.loops = [(each.widths, each.rounds, each.in_flight) for each in found]
        return "\n".join(gate.loop_faults(kernel.name, found, kernel.spilt_bytes))

    def test_four_rows_after_their_indexes_pass(self):
        self.assertEqual(self.faults(), "")
        self.assertEqual(self.loops, [([1, 128], 2, 4)])

    def test_shared_indexes_have_a_loop_of_their_own(self):
        self.assertEqual(self.faults(shared=True, at_once=8), "")
        self.assertEqual([widths for widths, *_ in self.loops], [[1], [128]])
        self.assertEqual(self.loops[1], ([128], 1, 8))
        self.assertRegex(self.faults(shared=True, at_once=2), "only 2 16-byte loads in flight$")

    def test_rows_are_found_through_a_table_of_buffers(self):
        self.assertRegex(self.faults(tabled=True, at_once=3), "only 3 16-byte loads in flight$")

    def test_three_rows_fail(self):
        self.assertRegex(self.faults(at_once=3), "only 3 16-byte loads in flight$")

    def test_narrow_loads_fail(self):
        self.assertRegex(self.faults(vectors=False), "only 0 16-byte loads in flight$")

    def test_an_index_of_an_index_fails(self):
        self.assertRegex(self.faults(hops=2), "waits for 3 rounds of loads$")

    def test_too_few_registers_spill_and_split_the_loads(self):
        faults = self.faults(at_once=8, directive=".maxnreg 32")
        self.assertRegex(faults, r"spills \d+ bytes")
        self.assertRegex(faults, r"waits for \d+ rounds")

    def test_a_kernel_whose_rows_are_edges_needs_no_loop_over_items(self):
        kernel = assemble(samples.kernel(at_once=1).replace("@%p bra ITEM;", ""))
        plain = samples.SIGNATURE._replace(walks=False)
        self.assertEqual(loops.edge_loops(kernel, plain), [])
        found = loops.edge_loops(kernel, plain._replace(gathers_on_edges=True))
        self.assertRegex(gate.loop_faults("k", found, 0)[0], "only 1 16-byte loads in flight$")

    def test_narrow_rows_are_not_held_to_it(self):
        narrow = samples.SIGNATURE._replace(widths={1: 1, 2: 64})
        found = loops.edge_loops(assemble(samples.kernel(at_once=1)), narrow)
        self.assertEqual((len(found), gate.loop_faults("k", found, 0)), (1, []))


@needs_cuda
class Launches(support.TestCase):
    def estimate(self, tasks, items, edges, rows=4096, **shape):
        ptx = self.folder / "walk.ptx"
        ptx.write_text(samples.kernel(**shape))
        settings = trace.prepare(self.folder, {samples.NAME: signature_of(shape)})
        env = {name: str(value) for name, value in settings.items()}
        command = (sys.executable, "-m", "bench.samples", ptx, tasks, items, edges, rows)
        support.call(*support.launcher("cuda"), *command, env=env, cwd=support.ROOT / "test")
        self.launch = trace.read_launch(trace.read_events(self.folder)[-1], self.folder)
        self.kernel = assemble(ptx.read_text())
        return estimate.of_launch(self.launch, self.kernel, signature_of(shape))

    def faults(self, *sizes):
        return "\n".join(gate.launch_faults(self.estimate(*sizes)))

    def test_a_launch_at_every_limit_passes(self):
        for shape in ({}, {"shared": True}, {"tabled": True}):
            with self.subTest(**shape):
                found = self.estimate(tasks=1056, items=528, edges=64, **shape)
                self.assertEqual(found.detail.work, (1056, 528, 264, 132, 528 * 64, 64))
                self.assertEqual(gate.launch_faults(found), [])

    def test_a_later_round_counts_its_own_items_and_the_tasks_that_share_them(self):
        self.estimate(tasks=40, items=40, edges=68)
        self.launch.arguments[-1] = 1
        self.launch.work_list.counts[1] = 10

        def faults(merge_tasks):
            signature = samples.SIGNATURE._replace(merge_tasks=merge_tasks)
            return gate.launch_faults(estimate.of_launch(self.launch, self.kernel, signature))

        self.assertEqual(faults(1), ["walk round 1: only 10 of 40 tasks have work"])
        self.assertEqual(faults(4), [])

    def test_only_a_card_that_builds_batches_may_launch_merges_for_nothing(self):
        walk = self.estimate(tasks=40, items=40, edges=4)
        builder = estimate.Estimate(gate.BUILDS_BATCHES, {"issue": 0})

        def faults(*others, number=1, working=0, seconds=0):
            work = walk.detail.work._replace(working_tasks=working)
            detail = walk.detail._replace(round=number, work=work)
            return gate.step_faults([*others, estimate.Estimate("k", {"issue": seconds}, detail)])

        self.assertEqual(faults(builder), [])
        self.assertEqual(faults(), ["k round 1: only 0 of 40 tasks have work"])
        for change in ({"number": 0}, {"working": 1}, {"seconds": 1e-5}):
            self.assertRegex(faults(builder, **change)[0], "of 40 tasks have work")

    def test_a_long_item_fails(self):
        self.assertEqual(self.faults(8, 8, 68), "walk: an item has 68 edges")

    def test_idle_tasks_fail(self):
        self.assertEqual(self.faults(101, 50, 4), "walk: only 50 of 101 tasks have work")

    def test_few_blocks_fail_only_on_a_large_launch(self):
        self.assertEqual(self.faults(524, 4999, 4), "")
        self.assertRegex(self.faults(524, 5000, 4), "only 131 blocks are busy with 20000 rows")

    def test_without_a_list_a_walk_fails_and_its_lanes_tell_who_worked(self):
        self.estimate(tasks=100, items=10, edges=4)
        self.launch.work_list = None
        found = estimate.of_launch(self.launch, self.kernel, samples.SIGNATURE)
        self.assertEqual((found.detail.work.working_tasks, found.detail.work.busy_blocks), (10, 3))
        self.assertRegex(gate.launch_faults(found)[0], "no work list")

    def test_touching_only_partial_sums_is_not_work_but_counting_rows_is(self):
        self.estimate(tasks=100, items=80, edges=4)
        self.launch.work_list = None
        self.launch.arguments[0] = 30
        counting = samples.SIGNATURE._replace(walks=False, row_counts=[0], private=(0, 1, 2, 3))
        faults = gate.launch_faults(estimate.of_launch(self.launch, self.kernel, counting))
        self.assertEqual(faults, ["walk: only 30 of 100 tasks have work"])

    def test_a_serial_walk_takes_a_trip_to_l2_for_each_edge(self):
        serial = self.estimate(1, 1, 1000, rows=40_000, at_once=1)
        self.assertEqual(serial.bound, "latency")
        # An index is in L1 seven times in eight. Issuing adds a few dozen cycles.
        least = card.L2_LATENCY * 9 / 8 + card.L1_LATENCY * 7 / 8
        self.assertAlmostEqual(serial.detail.longest_task_cycles / 1000, least + 30, delta=30)
        overlapped = self.estimate(1, 1, 1000, rows=40_000, at_once=8)
        self.assertLess(overlapped.seconds, serial.seconds / 3)

    def test_a_wide_walk_is_bound_by_the_level_that_holds_its_rows(self):
        gathered = 8192 * 32 * 512
        near = self.estimate(8192, 8192, 32, rows=20_000)
        self.assertEqual(near.bound, "L2")
        self.assertAlmostEqual(near.bounds["L2"] * card.L2_BANDWIDTH / gathered, 1, delta=0.05)
        # L2 holds a quarter of these.
        far = self.estimate(8192, 8192, 32, rows=200_000)
        self.assertEqual(far.bound, "memory")
        moved = far.bounds["memory"] * card.MEMORY_BANDWIDTH
        self.assertAlmostEqual(moved / gathered, 0.78, delta=0.05)

    def loads_of_rows(self):
        """The most in one SASS block, and how many the model takes to have run."""
        counts = visits.of_sass(self.kernel, self.launch.basic_blocks, self.launch.visits)
        rows = self.kernel.source.accesses_of([2])
        loads = [sum(i.loads_global and i.line in rows for i in b) for b in self.kernel.blocks]
        return max(loads), self.launch.warps_on_path() @ counts @ loads

    def test_a_loop_that_ptxas_unrolls_still_loads_each_row_once(self):
        self.estimate(1, 1, 103, at_once=1, unrolled=True)
        most, total = self.loads_of_rows()
        self.assertGreater(most, 1)
        self.assertEqual(total, 103)

    def test_a_loop_inside_that_of_the_indexes_loads_each_row_once(self):
        self.estimate(3, 7, 56, at_once=8, shared=True)
        self.assertEqual(self.loads_of_rows(), (8, 7 * 56))


@needs_cuda
class Script(support.TestCase):
    def call(self, *arguments, **options):
        script = support.ROOT / "bench/cost-model"
        return support.call(sys.executable, script, "--gnnc", support.GNNC, *arguments, **options)

    def test_a_batched_model_on_given_data(self):
        data = generate.write("molecules", generate.Recipe(scale=0.1), self.folder)
        file = self.folder / "estimates.json"
        model = WORKLOADS["gin"].model
        page = self.folder / "page.md"
        page.write_text("Before.\n\n| Workload | Steps |\n|---|---|\n| old | 1 |\n\nAfter.\n")
        flags = ("--precision", "f16", "--json", file, "--update", page)
        text = self.call(model, "--data", data, *flags).stdout
        table = text[text.rindex("| Workload") :]
        self.assertEqual(page.read_text(), f"Before.\n\n{table}\nAfter.\n")
        for words in ("Nothing here was timed", "gnncUpdate", "core of the host"):
            self.assertIn(words, text)
        (found,) = json.loads(file.read_text())["models"].values()
        step = sum(each["estimated_seconds"] for each in found["launches"])
        self.assertEqual(found["steps"], 3)
        self.assertGreater(found["estimated_epoch_seconds"], 3 * step)

    def test_bad_arguments_are_explained(self):
        self.assertIn("not a file, nor one of gcn-cora", self.call("gcn", status=2).stderr)
        (self.folder / "mine.gnn").touch()
        self.assertIn("needs --data", self.call(self.folder / "mine.gnn", status=2).stderr)
        self.assertIn("no table", self.call("--update", self.folder / "mine.gnn", status=2).stderr)
