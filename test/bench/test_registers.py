"""NVIDIA's assembler keeps the benchmark models' kernels in registers, and out of memory."""

import re
import unittest

from workloads import GATED, WORKLOADS

from conformance.test_ptxas import PTXAS
from e2e import support

USAGE = re.compile(
    r"properties for (\S+)\n\s*(\d+) bytes stack frame, (\d+) bytes spill stores.*\n"
    r".*Used (\d+) registers"
)
FLOAT_ATOMIC = re.compile(r"\b(?:atom|red)\.\S*\.b?f\d+\S*")


@unittest.skipUnless(PTXAS and support.has_cuda(), "there is no ptxas or no CUDA support")
class Registers(support.TestCase):
    def check(self, ptx, cards):
        text = ptx.read_text()
        self.assertEqual(FLOAT_ATOMIC.findall(text), [])
        bodies = dict(entry.split("(", 1) for entry in text.split(".entry ")[1:])
        for sm in cards:
            command = (PTXAS, "-v", f"-arch=sm_{sm}", ptx, "-o", self.folder / "cubin")
            usage = USAGE.findall(support.call(*command).stderr)
            faults = [
                f"{kernel}: {registers} registers, {local} bytes local, {spilt} spilt"
                for kernel, local, spilt, registers in usage
                if int(local) or int(spilt)
            ]
            with self.subTest(sm=sm):
                self.assertCountEqual([kernel for kernel, *_ in usage], bodies)
                self.assertEqual(faults, [])

    def check_models(self, precision):
        cards = (80, 90) if precision == "f32" or support.FULL else (90,)
        for name in GATED:
            with self.subTest(model=name):
                flags = ("--emit", "ptx", "--precision", precision)
                ptx = self.folder / "model.ptx"
                ptx.write_text(support.gnnc("compile", WORKLOADS[name].model, *flags).stdout)
                self.check(ptx, cards)

    def test_f32(self):
        self.check_models("f32")

    def test_bf16(self):
        self.check_models("bf16")

    def test_f16(self):
        self.check_models("f16")

    def test_the_runtime(self):
        for name in ("Kernels", "Commands", "Searches"):
            ptx = support.BUILD / f"runtime/device/cuda/{name}.ptx"
            self.assertIn(".version 7.0\n.target sm_70\n", ptx.read_text())
            self.check(ptx, cards=(75, 80, 90))
