"""`gradient` as a value: what it counts, its higher orders, and the forces of a molecule."""

import numpy as np

from e2e import support

RULES = """
data { nodes v { x: float } }
model {
  param w: [1] = 2
  a = 3 * v.x
  b = 3 * v.x
  output equal = gradient(a * a * b, a)
  output third = gradient(gradient(gradient(v.x ^ 4, v.x), v.x), v.x)
  output stopped = gradient(gradient(stop_gradient(v.x ^ 2) * v.x ^ 2, v.x), v.x)
  output length = gradient(norm(v.x), v.x)
  output shared = gradient(w ^ 2 * v.x, w) + 0 * v.x
  output unused = gradient(b, a)
  output scaled = gradient(standardize(v.x), v.x)
  loss gradient(w ^ 2 * v.x ^ 2, v.x)
}
"""
FORCES = """
data {
  graphs mol { cell: float[3, 3] }
  nodes atom in mol { kind: category(2), pos: float[3] }
}
model {
  s, v = PaiNN(radius(atom.pos, 3, cell = mol.cell), Embedding(atom.kind, 8), cutoff = 3, basis = 4)
  output energy = SumPool(members(atom), Linear(s, 1))
  output force = -gradient(energy, atom.pos)
  loss force ^ 2
}
"""


class Rules(support.TestCase):
    def test_each_use_counts_and_no_equal_value(self):
        x = np.array([0, 1, -2, 4.0])
        data = self.tables(v={"x": x.tolist(), "split": ["train"] * 4})
        expected = {
            "output.equal": 18 * x**2,
            "output.third": 24 * x,
            "output.stopped": 2 * x**2,
            "output.length": np.sign(x),
            "output.shared": [4 * x.sum()] * 4,
            "output.unused": [0] * 4,
            "output.scaled": [1 / x.std()] * 4,
            "grad.w": [8 * x.mean()],
        }
        for device in support.DEVICES:
            found = self.grad(support.compile_program(RULES), data, device=device)
            for name, values in expected.items():
                with self.subTest(name, device=device):
                    self.assert_close(found[name], values)


class Forces(support.TestCase):
    def test_they_are_the_slope_of_the_energy_and_turn_with_the_molecule(self):
        draw, step = np.random.default_rng(0), 0.01
        pos, turn = 2 * draw.random((4, 3)), np.linalg.qr(draw.standard_normal((3, 3)))[0]
        trainer = support.compile_program(FORCES)
        for cell in np.zeros((3, 3)), np.array([[2.5, 0, 0], [1, 3, 0], [0, 0.5, 4]]):
            nudges = step * np.eye(12).reshape(12, 4, 3)
            frames = np.stack([pos, pos @ turn + 5, *(pos + nudges), *(pos - nudges)])
            cells = [cell, cell @ turn, *[cell] * 24]
            data = self.tables(
                mol={"cell": [each.ravel().tolist() for each in cells], "split": ["train"] * 26},
                atom={
                    "graph": np.repeat(range(26), 4).tolist(),
                    "kind": [0, 1, 1, 0] * 26,
                    "pos": frames.reshape(-1, 3).tolist(),
                },
            )
            found = self.predict(trainer, data, *self.untrained(trainer, data))
            energy, force = np.ravel(found["energy"]), np.reshape(found["force"], (26, 4, 3))
            size = np.abs(force[0]).max()
            self.assertGreater(size, 0.01)
            slopes = (energy[2:14] - energy[14:]) / (2 * step)
            np.testing.assert_allclose(force[0].ravel(), -slopes, atol=2e-3 * size)
            np.testing.assert_allclose(force[1], force[0] @ turn, atol=1e-4 * size)
