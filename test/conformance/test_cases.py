"""Runs the cases on both devices: all in f32, and a third of them in each other way."""

import itertools
import sys

from conformance import CASES, FOLDER, case_file
from e2e import support


def splits_into_batches(name):
    text = case_file(name, "gnn").read_text()
    return "batch_norm(" not in text and text.count("\n  loss ") == 1


class Cases(support.TestCase):
    def check(self, precision, sample, *flags):
        names = list(CASES)[slice(None) if support.FULL else sample]
        if "--batched" in flags:
            names = list(filter(splits_into_batches, names))
        for name in names:
            trainer = support.compile_program(
                case_file(name, "gnn").read_text(), precision=precision
            )
            (self.folder / f"{name}-{precision}").symlink_to(trainer)
        for device in support.DEVICES:
            with self.subTest(device=device):
                done = support.call(
                    *support.launcher(device),
                    *(sys.executable, FOLDER / "run", "--trainers", self.folder, *names),
                    *("--device", device, "--precision", precision, *flags),
                    status=None,
                    timeout=None,
                )
                self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
                self.assertIn(f"{len(names)} passed", done.stdout)

    def test_f32(self):
        self.check("f32", slice(None))

    def test_bf16(self):
        self.check("bf16", slice(0, None, 3))

    def test_f16(self):
        self.check("f16", slice(1, None, 3))

    def test_no_kernel_leaves_the_rows_of_a_buffer(self):
        names = list(CASES)
        samples = {"f32": names, "bf16": names[0::3], "f16": names[1::3]}
        for precision, device in itertools.product(support.PRECISIONS, support.DEVICES):
            for name in names if support.FULL else samples[precision]:
                text = case_file(name, "gnn").read_text()
                with self.subTest(name, precision=precision, device=device):
                    compared = support.call(
                        *support.launcher(device),
                        support.BUILD / "bin/exact-buffer-tests",
                        support.compile_program(text, precision=precision),
                        *(FOLDER / "data" / CASES[name]["data"], device),
                    )
                    self.assertGreater(int(compared.stdout), 0)

    def test_batched(self):
        self.check("f32", slice(None), "--batched")

    def test_batched_in_bf16(self):
        self.check("bf16", slice(0, None, 3), "--batched")

    def test_two_ranks(self):
        self.check("f32", slice(0, None, 3), "--ranks", 2)

    def test_three_ranks(self):
        self.check("f32", slice(1, None, 3), "--ranks", 3)

    def test_two_parts(self):
        self.check("f32", slice(2, None, 3), "--ranks", 2, "--parts")

    def test_three_parts_batched(self):
        self.check("f32", slice(0, None, 4), "--ranks", 3, "--parts", "--batched")

    def test_three_ranks_batched(self):
        self.check("f32", slice(2, None, 3), "--ranks", 3, "--batched")
