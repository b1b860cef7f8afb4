"""NVIDIA's assembler accepts every case's PTX, and keeps the values in registers."""

import os
import re
import shutil
import unittest

from conformance import CASES, case_file
from e2e import support

FOLDERS = [
    os.environ["PATH"],
    os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin",
    str(support.BUILD / "cuda/bin"),
]
PTXAS = shutil.which("ptxas", path=os.pathsep.join(FOLDERS))
SPILLS = re.compile(r"properties for (\S+)\n.* (\d+) bytes spill stores")


@unittest.skipUnless(PTXAS, "there is no ptxas")
class Ptxas(support.TestCase):
    def check(self, precision, architectures, sample):
        for name in list(CASES)[slice(None) if support.FULL else sample]:
            source = case_file(name, "gnn")
            for sm in architectures:
                stage = "ptx-sm75" if sm == 75 else "ptx"
                ptx = self.folder / f"{name}.{stage}.ptx"
                if not ptx.exists():
                    flags = ("--emit", stage, "--precision", precision)
                    ptx.write_text(support.gnnc("compile", source, *flags).stdout)
                with self.subTest(case=name, sm=sm):
                    cubin = ptx.with_suffix(".cubin")
                    report = support.call(PTXAS, "-v", f"-arch=sm_{sm}", ptx, "-o", cubin).stderr
                    kernels = SPILLS.findall(report)
                    self.assertTrue(kernels, report)
                    self.assertEqual([kernel for kernel in kernels if kernel[1] != "0"], [])

    def test_f32(self):
        self.check("f32", (75, 80, 90), slice(None))

    def test_bf16(self):
        self.check("bf16", (80, 90), slice(5, None, 7))

    def test_f16(self):
        self.check("f16", (75, 80, 90), slice(2, None, 7))
