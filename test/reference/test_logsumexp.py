"""`logsumexp` against float64, over edges, over graphs and along axes."""

import itertools

import numpy as np

from e2e import support
from reference.dataset import Dataset
from reference.evaluator import Step
from reference.program import load_program
from reference.tensors import read_arrays, worst_error, write_arrays
from reference.test_accuracy import evaluate, units_off

MESSAGES = """
data {{
  graphs g
  nodes n in g {{ y: float }}
  edges e: n -> n {{ w: float }}
}}
model {{
  param H: n[{width}] = zeros
  over e {{ output s = logsumexp(where(e.w == 0, -inf, H[src] * e.w)) }}
  {more}
  loss where(s > -inf, s, 0) * n.y
}}
"""
POOLED = "over members(n) { output pooled = logsumexp(logsumexp(H, axis = 0)[src]) }"
NODES = 24


class Axes(support.TestCase):
    def test_accuracy_at_any_size(self):
        random = np.random.default_rng(5)
        scales = random.choice([1, 10, 40, 1e4, 1e30], (2048, 1))
        x = (random.normal(size=(2048, 5)) * scales).astype(np.float32).astype(float)
        # Equal terms share the slope, even where the result has rounded to one of them.
        x[::7, 1] = x[::7].max(axis=1)
        exact = np.logaddexp.reduce(x, axis=1, keepdims=True)
        gaps = x.max(axis=1, keepdims=True) - x
        slopes = np.exp(-gaps) / np.exp(-gaps).sum(axis=1, keepdims=True)
        # A result near 0 has the error of one near 1.
        unit = np.spacing(np.maximum(abs(exact), 1).astype(np.float32))
        for device, shared in itertools.product(support.DEVICES, (False, True)):
            with self.subTest(device=device, shared=shared):
                formulas = {"f": ("logsumexp({}, axis = -1)", [x])}
                value, slope = evaluate(formulas, device, shared=shared)["f"]
                self.assertLessEqual(np.max(abs(value - exact) / unit), 3)
                self.assertLessEqual(np.max(abs(slope - slopes)), 2.0**-22)

    def test_infinities_and_nan(self):
        rows = [[-np.inf] * 2, [-np.inf, 3], [np.inf] * 2, [np.inf, -np.inf], [np.nan, 1]]
        x = np.array([*rows, *(row[::-1] for row in rows)])
        # Weights must be finite.
        operands = np.nan_to_num(x, posinf=1, neginf=-1), 1.0 * np.isfinite(x)
        for device in support.DEVICES:
            value, *_ = evaluate({"f": ("logsumexp({} / {}, axis = 0)", operands)}, device)["f"]
            self.assertEqual(units_off(value.ravel(), [-np.inf, 3, np.inf, np.inf, np.nan] * 2), 0)


class Edges(support.TestCase):
    def check(self, width, tolerance, *flags, shift=0, more=POOLED, precision="f32"):
        """Node 0 has enough edges to be cut up, node 1 only masked ones, and node 2 none."""
        random = np.random.default_rng(width)
        ends = [0] * 1500 + [1] * 3 + random.integers(3, NODES, 100).tolist()
        scales = np.where(np.equal(ends, 1), 0, random.choice([0, 1, 1, 1], len(ends)))
        nodes = {"graph": [0] * NODES, "y": random.normal(size=NODES).tolist()}
        data = self.tables(
            g={"id": [0], "split": ["train"]},
            n=nodes,
            e={"src": random.integers(0, NODES, len(ends)).tolist(), "dst": ends, "w": scales},
        )
        source = MESSAGES.format(width=width, more=more)
        (self.folder / "model.gnn").write_text(source)
        program = load_program(self.folder / "model.gnn")
        weights = {"H": np.float32(shift + 2 * random.normal(size=(NODES, width))).astype(float)}
        write_arrays(self.folder / "weights", weights)
        expected = Step(program, Dataset(data, program.declared), weights).grad()
        np.testing.assert_array_equal(expected["output.s"][1:3, 0], [-np.inf, 0])

        trainer, out = support.compile_program(source, precision=precision), self.folder / "out"
        arguments = ("--data", data, "--weights", self.folder / "weights", "--out", out, *flags)
        for device in support.DEVICES:
            with self.subTest(width=width, shift=shift, precision=precision, device=device):
                out.unlink(missing_ok=True)
                support.run(trainer, "grad", *arguments, device=device)
                found = read_arrays(out)
                wanted = {k: v for k, v in expected.items() if not (flags and "output." in k)}
                if not flags:
                    masked = np.isneginf(wanted["output.s"])
                    np.testing.assert_array_equal(np.isneginf(found["output.s"]), masked)
                    for each in (found, wanted):
                        each["output.s"] = np.where(masked, 0, each["output.s"])
                error, where = worst_error(found, wanted)
                self.assertLess(error, tolerance, where)

    def test_packed_wide_and_too_wide_for_registers(self):
        for width in (1, 40, 4100):
            self.check(width, 1e-5, more="" if width > 40 else POOLED)

    def test_values_whose_exponentials_are_no_f32(self):
        for shift in (-1e4, 1e4):
            self.check(40, 1e-5, shift=shift)

    def test_16_bits(self):
        self.check(40, 0.02, precision="bf16")
        self.check(40, 0.003, precision="f16")

    def test_samples(self):
        self.check(40, 1e-5, "--batch-size", 5, "--fanout", -1, more="")
