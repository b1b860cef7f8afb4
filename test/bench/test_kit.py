"""The GPU kit, made with one case and one workload, against the stand-in driver."""

import json
import sys
import tempfile
import types
import unittest
from pathlib import Path

import numpy as np
from kit import baselines, kernels
from workloads import WORKLOADS

from e2e import support

# Stands in for compute-sanitizer: it runs the command after its options, and then reports.
SANITIZER = """#!/bin/sh
tool=$2
shift 6
"$@" || exit
case $tool in
  memcheck) echo '========= ERROR SUMMARY: 0 errors' ;;
  racecheck) echo '========= Error: Race reported'; exit 1 ;;
esac
"""

# Stands in for PyG's interpreter. A longer name of a mode gives a shorter epoch.
PEER = """#!/bin/sh
echo "{\\"epoch_seconds\\": $((100 - ${#3}))}"
"""
# Stands in for a trainer whose last variant gives other weights.
ODD_VARIANT = """#!/bin/sh
while [ "$1" != --out ]; do shift; done
touch "$2/metrics.jsonl"
echo $((GNNC_CUDA_VARIANT / 2)) > "$2/last.safetensors"
[ -z "$GNNC_KERNEL_TIMES" ] || echo '{"steps": [{"variants": [0, 1, 2]}]}' > "$GNNC_KERNEL_TIMES"
"""


def step(kernel, chosen, *times):
    return {"kernel": kernel, "chosen": chosen, "variants": [{"microseconds": t} for t in times]}


class Parts(support.TestCase):
    def test_items_are_short_and_cover_each_edge_once(self):
        degrees = [0, 64, 65, 3, 200]
        walk = baselines.Walk(np.cumsum([0, *degrees]), np.zeros(sum(degrees)))
        items, merges = (each.tolist() for each in walk.work_lists())
        self.assertEqual([count for _, _, count, _ in items], [64] * 5 + [8, 3, 1, 0])
        edges = [edge for _, first, count, _ in items for edge in range(first, first + count)]
        self.assertCountEqual(edges, range(sum(degrees)))
        self.assertEqual(merges, [[4, 7, 4, 4], [2, 5, 2, 2]])
        self.assertCountEqual([target for *_, target in items], [0, 1, 3, *range(5, 11)])

    def test_tables_show_the_chosen_variants_unless_they_are_simulated(self):
        steps = [step("walk_2", 1, 9, 4), step("walk_2_sum", 0, 1), step("walk_5", 0, 6, 7)]
        self.assertEqual(kernels.walk_times(steps), [4, 6])
        row = {"graph": "g", "kernel": "sum", "gnnc_microseconds": 6, "by_hand_microseconds": 4}
        for table, content, times in (
            (kernels.steps_table, {"f32": {"gat": steps}}, "| 3 | 11.0 | `walk_5` | 6.0, 7.0 |"),
            (kernels.baselines_table, [row], "| 6.0 | 4.0 | 1.50 |"),
        ):
            self.assertIn(times, table(content, simulated=False))
            self.assertNotRegex(table(content, simulated=True), r"\d\.\d")

    def test_a_variant_with_other_bytes_fails(self):
        trainer = self.folder / "trainer"
        trainer.write_text(ODD_VARIANT)
        trainer.chmod(0o755)
        setting = types.SimpleNamespace(
            folder=self.folder,
            workload_runs=lambda: [(WORKLOADS["gat"], "f32")],
            trainer=lambda *_: trainer,
            workload_data=lambda _: self.folder,
            within=lambda _: (),
        )
        _, result, detail = kernels.KernelTimes(setting).check_variants()
        self.assertEqual(
            (result, detail), ("FAILED", "1 of 1, first gat in f32: variant 2 differs")
        )


@unittest.skipUnless(support.FULL, "it compiles seven trainers, so it needs --full")
class Kit(support.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.launcher = support.launcher("cuda")
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="gnnc-test-")))
        cls.archive, cls.kit = folder / "kit.tar.xz", folder / "gnnc-gpu-kit"
        contents = ("--cases", "gat", "--workloads", "gcn-cora")
        support.call(sys.executable, support.ROOT / "scripts/gpu-kit", "-o", cls.archive, *contents)
        support.call("tar", "xf", cls.archive, cwd=folder)

    def run_kit(self, *flags, status, **settings):
        """Each check's row, and the output. The peers' interpreter is missing."""
        out, missing = self.folder / "results.json", self.folder / "missing"
        command = (*self.launcher, sys.executable, self.kit / "run", "--scale", 0.01, "--json", out)
        flags = ("--pyg-python", missing, "--sanitizer", missing, *flags)
        env = {"PYTHONPATH": "", **settings}
        done = support.call(*command, *flags, status=status, env=env, cwd=self.folder)
        self.found = json.loads(out.read_text())
        return {each.pop("check"): each for each in self.found["checks"]}, done.stdout

    def assert_results(self, checks, expected):
        self.assertEqual({name: checks[name]["result"] for name in expected}, expected)

    def test_what_is_missing_is_skipped(self):
        checks, output = self.run_kit(status=0)
        passed = ["NCCL on one rank", "Workloads", "Kernels", "Baselines"]
        passed += ["Layers on a caller's stream"]
        passed += [f"Results in {precision}" for precision in support.PRECISIONS]
        skipped = [f"compute-sanitizer {tool}check" for tool in ("mem", "race", "sync")]
        self.assert_results(
            checks, dict.fromkeys(passed, "passed") | dict.fromkeys(skipped, "skipped")
        )
        self.assertEqual(output.count("| `gcn-cora` | simulated | not run | - | - |"), 2)
        self.assertNotRegex(output, r"\d\.\d+ (ms|\|)")
        self.assertTrue(self.found["simulated"])
        self.assertEqual(len(self.found["baselines"]), 6)
        steps = self.found["kernels"]["bf16"]["gcn-cora"]
        several = any(len(each["variants"]) > 1 for each in steps)
        self.assert_results(checks, {"Variants": "passed" if several else "skipped"})

    def test_bf16_meets_every_mode_and_f32_those_without_autocast(self):
        peer = self.folder / "python"
        peer.write_text(PEER)
        peer.chmod(0o755)
        parts = ("pyg", "pyg-compile", "pyg-autocast", "pyg-compile-autocast")
        self.run_kit("--parts", *parts[:2], "--pyg-python", peer, status=0)
        flags = ("--pyg-python", peer, "--load", self.folder / "results.json")
        checks, output = self.run_kit("--parts", *parts[2:], *flags, status=0)
        plain = [
            f"pyg{mode}{graph}" for mode in ("", "-csr", "-compile") for graph in ("", "-graph")
        ]
        self.assertEqual(checks, {})
        self.assertCountEqual(self.found["epochs"]["f32"]["workloads"]["gcn-cora"], plain)
        both = plain + [f"{mode}-autocast" for mode in plain]
        self.assertCountEqual(self.found["epochs"]["bf16"]["workloads"]["gcn-cora"], both)
        self.assertRegex(output, r"(?s)in f32:.* 83,000 ms.*in bf16:.* 74,000 ms")
        _, output = self.run_kit("--parts", "pyg", *flags, "--seed", 1, status=1)
        self.assertEqual(output, "")

    def test_a_wrong_baseline_fails(self):
        ptx = self.kit / "trainers/Baselines.ptx"
        self.addCleanup(ptx.write_text, ptx.read_text())
        # The leaky ReLU's slope becomes 0.25.
        ptx.write_text(ptx.read_text().replace("0f3E4CCCCD", "0f3E800000"))
        checks, _ = self.run_kit("--parts", "baselines", status=1)
        self.assertIn("attention differs from NumPy", checks["Baselines"]["detail"])

    def test_faults_are_failures(self):
        sanitizer = self.folder / "sanitizer"
        sanitizer.write_text(SANITIZER)
        sanitizer.chmod(0o755)
        expected = self.kit / "test/conformance/cases/gat.expected.safetensors"
        self.addCleanup(expected.write_bytes, expected.read_bytes())
        tensors = support.read_tensors(expected)
        support.write_tensors(expected, tensors | {"loss": ([1], [2 * tensors["loss"].values[0]])})
        checks, _ = self.run_kit(
            "--parts",
            "results",
            "nccl",
            "sanitizer",
            "--sanitizer",
            sanitizer,
            status=1,
            GNNC_SIM_SM="75",
            GNNC_SIM_NCCL_FAULT="error:0:12",
        )
        self.assert_results(
            checks,
            {
                "Results in f32": "FAILED",
                "Results in bf16": "skipped",
                "Results in f16": "FAILED",
                "NCCL on one rank": "FAILED",
                "compute-sanitizer memcheck": "passed",
                "compute-sanitizer racecheck": "FAILED",
                "compute-sanitizer synccheck": "FAILED",
            },
        )
        self.assertIn("gat: loss is off", checks["Results in f32"]["detail"])
        self.assertIn("NCCL failed", checks["NCCL on one rank"]["detail"])
        self.assertIn("Race reported", checks["compute-sanitizer racecheck"]["detail"])

    def test_nothing_passes_after_the_deadline(self):
        checks, _ = self.run_kit("--minutes", 1e-9, status=1)
        self.assertEqual({each["result"] for each in checks.values()}, {"FAILED", "skipped"})
        self.assertIn("out of time", checks["Workloads"]["detail"])

    def test_it_refuses_a_machine_with_no_gpu(self):
        command = (*self.launcher, sys.executable, self.kit / "run")
        done = support.call(*command, status=1, env={"CUDA_VISIBLE_DEVICES": ""})
        self.assertIn("sees no GPU", done.stderr)
