"""The evaluator agrees with PyTorch Geometric and with finite differences."""

import unittest

import numpy as np

from conformance import CASES, FOLDER, case_file
from reference.dataset import Dataset
from reference.differences import finite_difference_error
from reference.entries import HELD
from reference.evaluator import Step
from reference.functions import FUNCTIONS
from reference.program import load_program
from reference.tensors import read_arrays, worst_error


class Evaluator(unittest.TestCase):
    def test_conformance_cases(self):
        for name, case in CASES.items():
            with self.subTest(case=name):
                program = load_program(case_file(name, "gnn"))
                data = Dataset(FOLDER / "data" / case["data"], program.declared)
                weights = read_arrays(case_file(name, "weights.safetensors"))
                expected = read_arrays(case_file(name, "expected.safetensors"))
                # The expected values are stored in f32.
                error, where = worst_error(Step(program, data, weights).grad(), expected)
                self.assertLess(error, 2e-7, where)
                self.assertLess(finite_difference_error(program, data, weights), 1e-6)

    def test_slope_of_every_function(self):
        random = np.random.default_rng(0)
        for name, (value, *slopes) in FUNCTIONS.items():
            point = random.uniform(-2, 2, (len(slopes), 50))
            if name in ("log", "log1p", "sqrt", "rsqrt", "pow"):
                point[0] = abs(point[0]) + 0.1
            if name == "acos":
                point /= 2.1
            for slope, step in zip(slopes, 1e-6 * np.eye(len(slopes))[..., None]):
                above, below = (
                    HELD[name](moved, point) if name in HELD else value(*moved)
                    for moved in (point + step, point - step)
                )
                expected = (above - below) / 2e-6
                with self.subTest(function=name):
                    np.testing.assert_allclose(1.0 * slope(*point), expected, rtol=1e-6, atol=1e-8)
