"""Runs the cases on both devices: all in f32, and a third of them in each 16-bit precision."""

import sys

from conformance import CASES, FOLDER, case_file
from e2e import support


class Cases(support.TestCase):
    def check(self, precision, sample):
        names = list(CASES)[slice(None) if support.FULL else sample]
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
                    *("--device", device, "--precision", precision),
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
