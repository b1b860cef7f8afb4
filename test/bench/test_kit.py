"""The GPU kit, made with one case and one workload, against the stand-in driver."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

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


@unittest.skipUnless(support.FULL, "it compiles four trainers, so it needs --full")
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
        found = json.loads(out.read_text())
        return {each.pop("check"): each for each in found["checks"]}, done.stdout

    def assert_results(self, checks, expected):
        self.assertEqual({name: checks[name]["result"] for name in expected}, expected)

    def test_what_is_missing_is_skipped(self):
        checks, output = self.run_kit(status=0)
        passed = ["NCCL on one rank", "Workloads", *(f"Results in {p}" for p in support.PRECISIONS)]
        skipped = [f"compute-sanitizer {tool}check" for tool in ("mem", "race", "sync")]
        self.assert_results(
            checks, dict.fromkeys(passed, "passed") | dict.fromkeys(skipped, "skipped")
        )
        self.assertIn("| `gcn-cora` | simulated | not run | not run | - |", output)

    def test_faults_are_failures(self):
        sanitizer = self.folder / "sanitizer"
        sanitizer.write_text(SANITIZER)
        sanitizer.chmod(0o755)
        expected = self.kit / "test/conformance/cases/gat.expected.safetensors"
        self.addCleanup(expected.write_bytes, expected.read_bytes())
        tensors = support.read_tensors(expected)
        support.write_tensors(expected, tensors | {"loss": ([1], [2 * tensors["loss"].values[0]])})
        checks, _ = self.run_kit(
            "--sanitizer", sanitizer, status=1, GNNC_SIM_SM="75", GNNC_SIM_NCCL_FAULT="error:0:12"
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
