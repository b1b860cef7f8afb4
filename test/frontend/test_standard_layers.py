"""The standard layers give the outputs and gradients that PyG gave from the same weights."""

import math

from e2e import support
from frontend import pyg

# `turn` is orthogonal with determinant -1, so it both rotates and reflects.
MOVED = """
layer Network(h: float[4], pos: float[3]) {
  near = radius(pos, 2)
  h, moved = EGNN(near, SchNet(near, h, 2), pos)
  s, v = PaiNN(near, h, cutoff = 2)
  s, v = PaiNN(near, s, v, cutoff = 2)
  return [s, transpose(v), moved - pos, gradient(s, pos)]
}

model {
  turn = [[1, -2, -2], [2, 2, -1], [-2, 1, -2]] / 3
  pos = slice(atom.x, 0, 3)
  before = Network(atom.x, pos, name = "network")
  after = Network(atom.x, pos @ turn + [1, -2, 0.5], name = "network")
  output scalars = before[0]; output scalars_after = after[0]
  output vectors = before[1] @ turn; output vectors_after = after[1]
  output moves = before[2] @ turn; output moves_after = after[2]
  output slopes = before[3] @ turn; output slopes_after = after[3]
  loss before[0]
}
"""


class StandardLayers(pyg.Comparison):
    def test_against_pyg(self):
        self.compare(support.read_tensors(pyg.RECORDED))

    def test_geometric_layers_follow_a_motion_of_their_points(self):
        trainer = support.compile_program(pyg.DATA + MOVED)
        data = self.tables(**pyg.TABLES)
        # As it starts, EGNN moves points by little more than their rounding.
        weights = support.read_tensors(self.untrained(trainer, data)[1] / "last.safetensors")
        weights["network.EGNN_0.step"] = ([4], [9, -5, 7, 8])
        result = self.grad(trainer, data, weights=weights)
        for name in ("scalars", "vectors", "moves", "slopes"):
            with self.subTest(name):
                expected, actual = (result[f"output.{name}{end}"].values for end in ("", "_after"))
                self.assertGreater(math.hypot(*expected), 0.01)
                self.assertLess(math.dist(actual, expected), 1e-5 * math.hypot(*expected))
