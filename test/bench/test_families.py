"""The search's programs have the reference's gradients, on both sides of each limit on widths."""

import re

import numpy as np
from families import BY_NAME, FAMILIES, Program

from e2e import support
from reference.dataset import Dataset
from reference.evaluator import Step
from reference.program import load_program
from reference.tensors import read_arrays, worst_error, write_arrays

NODES, CATEGORIES = 37, 300
# The bound on the relative error, and the share of `worst_error`.
BOUNDS = {"f32": (1e-4, 0.01), "bf16": (0.1, 0.2), "f16": (0.02, 0.2)}
WIDTHS = {
    "mlp": (24, 130, 258, 1026),
    "sum": (7, 72, 1025),
    "attention": (64, 1040),
    "edge mlp": (40, 1025),
    "egnn": (20, 128),
    "schnet": (64, 136),
    "edge state": (16, 128),
    "nnconv": (8, 65),
    "linear attention": (12, 40),
    "neighbours' outer products": (16, 40),
    "two sums of outer products": (40,),
    "one-hot": (8,),
}


def program_of(family, width, depth=2):
    spelling = next(iter(BY_NAME[family].spellings))
    return Program(BY_NAME[family], spelling, width, depth, categories=CATEGORIES)


class Case(support.TestCase):
    def graph(self, edges=150, hub=80):
        """Two graphs. Node 0 has `hub` edges, and the last nodes have none."""
        draw = np.random.default_rng(0)
        nodes = {
            "x": draw.normal(size=(NODES, 16)).tolist(),
            "pos": draw.random((NODES, 3)).tolist(),
            "c": draw.integers(CATEGORIES, size=NODES).tolist(),
            "y": draw.integers(4, size=NODES).tolist(),
            "graph": [0] * (NODES - 3) + [1] * 3,
        }
        links = {
            "src": draw.integers(NODES - 3, size=edges).tolist(),
            "dst": [0] * hub + draw.integers(NODES - 5, size=edges - hub).tolist(),
            "w": draw.normal(size=(edges, 4)).tolist(),
        }
        return self.tables(g={"id": [0, 1], "split": ["train"] * 2}, n=nodes, e=links)

    def prepare(self, program, data):
        """Writes the weights, and returns the gradients that they should have."""
        (self.folder / "model.gnn").write_text(program.text())
        ops = load_program(self.folder / "model.gnn")
        draw, weights = np.random.default_rng(1), {}
        for parameter in ops.declared["Parameters"]:
            shape = parameter["Shape"]
            scale = 0.5 / np.sqrt(shape[-2]) if len(shape) > 1 else 0.2
            weights[parameter["Name"]] = np.float32(scale * draw.normal(size=shape)).astype(float)
        write_arrays(self.folder / "weights", weights)
        return Step(ops, Dataset(data, ops.declared), weights).grad()

    def check(self, program, data, *flags, precision="f32", devices=support.DEVICES, env=None):
        expected = self.prepare(program, data)
        trainer, out = (
            support.compile_program(program.text(), precision=precision),
            self.folder / "o",
        )
        arguments = ("--data", data, "--weights", self.folder / "weights", "--out", out, *flags)
        tolerance, share = BOUNDS[precision]
        for device in devices:
            with self.subTest(program=str(program), precision=precision, device=device, env=env):
                out.unlink(missing_ok=True)
                support.run(trainer, "grad", *arguments, device=device, env=env)
                error, where = worst_error(read_arrays(out), expected, share)
                self.assertLess(error, tolerance, where)


class Gradients(Case):
    def test_every_spelling(self):
        data = self.graph()
        for family in FAMILIES:
            widths = WIDTHS[family.name]
            for number, spelling in enumerate(family.spellings):
                for width in widths if support.FULL else [widths[-1 - number % len(widths)]]:
                    depth = 1 if width > 1000 else 2
                    self.check(Program(family, spelling, width, depth, categories=CATEGORIES), data)

    def test_16_bits(self):
        data = self.graph()
        for precision in ("bf16", "f16"):
            for program in (program_of("mlp", 72), program_of("schnet", 64)):
                self.check(program, data, precision=precision)

    def test_cards_that_multiply_without_tensor_cores(self):
        data = self.graph()
        for sm in ("75", "86"):
            for program in (program_of("mlp", 130), program_of("egnn", 20)):
                self.check(program, data, devices=["cuda"], env={"GNNC_SIM_SM": sm})

    def test_no_edges(self):
        data = self.graph(0, 0)
        for program in (program_of("schnet", 64), program_of("edge mlp", 1025, 1)):
            self.check(program, data)


class Memory(Case):
    def plan(self, program, data, device, *flags):
        """Whether the step is lean, and its peak."""
        trainer = support.compile_program(program.text())
        text = support.run(trainer, "plan", "--data", data, *flags, device=device).stdout
        peak = re.search(rf"peak {'host' if device == 'cpu' else 'device'} .*\((\d+) bytes", text)
        return "edge values are computed again" in text, int(peak[1])

    def test_edge_values_are_computed_again_when_memory_is_short(self):
        program, data = program_of("schnet", 64), self.graph(edges=3000)
        for device in support.DEVICES:
            is_lean, usual = self.plan(program, data, device)
            self.assertFalse(is_lean)
            limit = ("--memory-limit", usual - 100_000)
            is_lean, peak = self.plan(program, data, device, *limit)
            self.assertTrue(is_lean)
            self.assertLess(peak, limit[1])
            self.check(program, data, *limit, devices=[device])

    def test_no_spelling_makes_a_wide_value_that_another_avoids(self):
        data = self.graph(edges=3000)
        for name, width in (("two sums of outer products", 128), ("one-hot", 8)):
            for spelling in BY_NAME[name].spellings:
                with self.subTest(family=name, spelling=spelling):
                    program = Program(BY_NAME[name], spelling, width, 1, categories=20_000)
                    trainer = support.compile_program(program.text())
                    plan = support.run(trainer, "plan", "--data", data).stdout
                    widths = re.findall(r"value .*\[(?:37|3000), (\d+)\]", plan)
                    self.assertLessEqual(max(map(int, widths), default=0), 1024, plan)


class Sizes(support.TestCase):
    def code_lines(self, program, stage):
        (self.folder / "model.gnn").write_text(program.text())
        return support.gnnc("compile", self.folder / "model.gnn", "--emit", stage).stdout.count(
            "\n"
        )

    def test_code_does_not_grow_with_a_width(self):
        for family, width in (("edge mlp", 1100), ("attention", 1280), ("nnconv", 48)):
            for stage in ("llvm", "ptx") if support.has_cuda() else ("llvm",):
                with self.subTest(family=family, stage=stage):
                    narrow = self.code_lines(program_of(family, width, 1), stage)
                    wide = self.code_lines(program_of(family, 8 * width, 1), stage)
                    self.assertLess(wide, 1.5 * narrow)

    def test_compiling_needs_under_3_gib_of_address_space(self):
        (self.folder / "model.gnn").write_text(program_of("egnn", 20).text())
        support.call(
            "prlimit", f"--as={3 << 30}", support.GNNC, "compile", "model.gnn", cwd=self.folder
        )
        self.assertTrue((self.folder / "model").exists())

    def test_code_grows_no_faster_than_the_depth(self):
        shallow, deep = (self.code_lines(program_of("edge state", 16, d), "llvm") for d in (6, 12))
        self.assertLess(deep, 2.1 * shallow)
