"""What a trainer needs from the machine that it runs on, and how it says what is missing."""

import ctypes
import json
import re
import unittest

from e2e import support

PROGRAM = """
data {
  nodes item { x: float[2], y: category(2) }
  edges link: item -> item
}
model {
  output logits = SAGE(link, item.x, 2)
  loss cross_entropy(logits, item.y)
}
"""
ITEMS = {"id": "abc", "x_0": [1, 2, 3], "x_1": [3, 1, 2], "y": [0, 1, 0], "split": ["train"] * 3}
LINKS = {"src": "ab", "dst": "bc"}
SYSTEM_LIBRARIES = r"linux-vdso|ld-linux|lib(c|m|dl|pthread|rt|gcc_s|stdc\+\+)\.so"


def has_cuda_driver():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


class Machine(support.TestCase):
    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program(PROGRAM)
        self.out = self.folder / "run"
        data = self.tables(item=ITEMS, link=LINKS)
        self.train = ("train", "--data", data, "--out", self.out, "--epochs", 1)

    def test_links_only_the_c_and_cxx_libraries(self):
        libraries = support.call("ldd", self.trainer).stdout.splitlines()
        self.assertTrue(libraries)
        self.assertEqual([line for line in libraries if not re.search(SYSTEM_LIBRARIES, line)], [])

    def test_compiles_and_trains_with_no_other_program(self):
        (self.folder / "model.gnn").write_text(PROGRAM)
        bare = {"env": {"PATH": str(self.folder)}, "cwd": self.folder}
        support.gnnc("compile", "model.gnn", **bare)
        support.call(self.folder / "model", *self.train, **bare)
        self.assertEqual(len(support.read_log(self.out)), 1)

    @unittest.skipIf(has_cuda_driver(), "this machine has a GPU")
    def test_no_cuda_driver(self):
        done = support.call(self.trainer, *self.train, "--device", "cuda", status=1)
        self.assertRegex(done.stderr, r"\A[^\n]*no NVIDIA driver[^\n]*\n\Z")
        self.assertFalse(self.out.exists())
        done = support.call(self.trainer, *self.train, "--device", "auto")
        self.assertIn("CPU", done.stderr)
        self.assertIn("epoch", json.loads(done.stdout))

    def test_a_cpu_that_lacks_a_feature(self):
        # The plan lists the features that the code needs. No processor has this one.
        newer = self.folder / "newer"
        newer.write_bytes(self.trainer.read_bytes().replace(b'"sse3"', b'"sse9"'))
        newer.chmod(0o755)
        done = support.run(newer, *self.train, status=1)
        self.assertRegex(done.stderr, "(?s)sse9.*--cpu")
        self.assertFalse(self.out.exists())

    def test_a_portable_trainer(self):
        portable = support.compile_program(PROGRAM, "--cpu", "x86-64-v3")
        own, other = (self.grad(trainer, self.train[2]) for trainer in (self.trainer, portable))
        for name, tensor in own.items():
            self.assert_close(other[name], tensor.values, 1e-4)


class Mistakes(support.TestCase):
    """Each gets a message with its place and cause, exit status 1, and no output."""

    def refuse(self, command, *patterns):
        before = set(self.folder.rglob("*"))
        done = support.call(*command, status=1, cwd=self.folder)
        for pattern in patterns:
            self.assertRegex(done.stderr, pattern)
        self.assertEqual((done.stdout, set(self.folder.rglob("*"))), ("", before))

    def refuse_program(self, right, wrong, *patterns):
        (self.folder / "model.gnn").write_text(PROGRAM.replace(right, wrong))
        self.refuse([support.GNNC, "compile", "model.gnn"], *patterns)

    def refuse_data(self, items, links, *patterns):
        trainer = support.compile_program(PROGRAM)
        data = self.tables(item=items, link=links)
        for command in ("train", "grad"):
            self.refuse([trainer, command, "--data", data, "--out", "out"], *patterns)

    def test_syntax_error(self):
        self.refuse_program("item.x, 2)", "item.x * , 2)", r"model\.gnn:7:39", "expected", r"\^")

    def test_shape_mismatch(self):
        self.refuse_program("item.x", "item.x + [1, 2, 3]", r"model\.gnn:7:", r"\[2\]", r"\[3\]")

    def test_missing_column(self):
        items = {name: cells for name, cells in ITEMS.items() if name != "x_1"}
        self.refuse_data(items, LINKS, r"item\.csv", "x_1")

    def test_unknown_id(self):
        self.refuse_data(ITEMS, {"src": "ab", "dst": "bz"}, r"link\.csv\D+3\b", r"\Wz\W", "item")

    def test_label_out_of_range(self):
        self.refuse_data(ITEMS | {"y": [0, 1, 7]}, LINKS, r"item\.csv\D+4\b", r"\b7\b", r"\b2\b")
