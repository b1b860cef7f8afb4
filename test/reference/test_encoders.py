"""The trainer and the evaluator agree on a model that uses every encoder."""

import numpy as np

from e2e import support
from e2e.test_encoders import ROWS, SHOP
from reference.dataset import Dataset
from reference.evaluator import Step
from reference.program import load_program


class Encoders(support.TestCase):
    def test_outputs_and_gradients(self):
        # The evaluator reads numbered categories, numbers that fit 32 bits, and ASCII.
        text = SHOP.replace("category(3, names)", "category(3)")
        plain = {
            "plan": [0, None, 1, 0, None, 1],
            "stamp": [3, 1, 4, 1, 5, 9],
            "genres": ["b|a", None, "c | a", "c", "d|c", "a"],
            "review": ["Good, good FILM!", None, "don't", "a b c d e f g", "film 2024", "..."],
        }
        data = self.tables(t=ROWS | plain)
        (self.folder / "model.gnn").write_text(text)
        program = load_program(self.folder / "model.gnn")
        weights = {"Linear_0.W": np.arange(268.0).reshape(-1, 1) / 256, "Linear_0.b": np.ones(1)}
        given = {name: (value.shape, value.ravel()) for name, value in weights.items()}
        actual = self.grad(support.compile_program(text), data, weights=given)
        expected = Step(program, Dataset(data, program.declared), weights).grad()
        self.assertCountEqual(actual, expected)
        for name, values in expected.items():
            with self.subTest(name):
                np.testing.assert_allclose(actual[name].values, values.ravel(), 1e-5, 1e-6)
