"""The faster ways to run a model give the gradients of the plain ones."""

import math
import random

from e2e import support

NODES, WORDS = 40, 300

WORDS_MODEL = f"""
data {{
  nodes n {{ x: float[{WORDS}], y: category(3) }}
  edges e: n -> n
}}
model {{
  param scale: [1] = ones
  param W: [{WORDS}, 2, 5] = glorot
  param v: [{WORDS}] = normal(1)
  x = dropout(scale * sqrt(n.x) / (sum(n.x, axis = -1) + FLOOR), 0.3)
  h = flatten(einsum("i,iab->ab", x, W)) + dot(x, v)
  output logits = GCN(e, relu(h), 3) + Linear(n.x, 3)
  loss cross_entropy(logits, n.y)
}}
"""

EDGE_MODEL = """
data {
  nodes n { x: float[6], y: category(3) }
  edges e: n -> n { w: float }
}
model {
  h = Linear(n.x, 40)
  over e {
    MESSAGES
  }
  loss cross_entropy(Linear(flatten(s), 3), n.y)
}
"""

ATTENTION = """
    left = reshape(Linear(h[src], 120), [3, 40])
    score = sum(leaky_relu(left + reshape(Linear(h[dst], 120), [3, 40]), 0.2), axis = -1)
    s = sum(softmax(score * 0.1 + log(e.w)) * left)
"""

LARGEST = "s = max(leaky_relu(Linear(relu(Linear(h[src] - h[dst], 150)), 70), 0.1))"


class Schedules(support.TestCase):
    def graph(self, features, edges):
        draw = random.Random(1)
        nodes = {
            "x": [features(draw, row) for row in range(NODES)],
            "y": [draw.randrange(3) for _ in range(NODES)],
            "split": ["train"] * (NODES - 4) + ["val"] * 4,
        }
        # Node 0 takes most edges, and the last nodes take none.
        links = {
            "src": [draw.randrange(NODES) for _ in range(edges)],
            "dst": [draw.randrange(NODES - 3) * (draw.random() < 0.15) for _ in range(edges)],
            "w": [draw.choice([0, 0.5, 1]) for _ in range(edges)],
        }
        return self.tables(n=nodes, e=links)

    def words(self, share):
        def row(draw, number):
            return [
                draw.randint(1, 3) * (draw.random() < share * (number != 7)) for _ in range(WORDS)
            ]

        return self.graph(row, 200)

    def uses_nonzeros(self, trainer, data):
        plan = support.run(trainer, "plan", "--data", data).stdout
        return "nonzeros(n.x)" in plan

    def test_sparse_features_give_the_dense_results(self):
        text, data = WORDS_MODEL.replace("FLOOR", "1"), self.words(0.03)
        sparse = support.compile_program(text)
        dense = support.compile_program(text, "--disable", "sparse-features")
        self.assertTrue(self.uses_nonzeros(sparse, data))
        self.assertFalse(self.uses_nonzeros(dense, data))
        wanted = support.read_log(self.train(dense, data, "--epochs", 3))
        for device in support.DEVICES:
            with self.subTest(device=device):
                self.assert_same_gradients(
                    self.grad(sparse, data, device=device), self.grad(dense, data)
                )
                log = support.read_log(self.train(sparse, data, "--epochs", 3, device=device))
                for key in ("loss", "val_loss"):
                    self.assert_close([line[key] for line in log], [line[key] for line in wanted])

    def test_dense_features_are_not_walked(self):
        trainer = support.compile_program(WORDS_MODEL.replace("FLOOR", "1"))
        self.assertFalse(self.uses_nonzeros(trainer, self.words(0.5)))

    def test_an_empty_row_divided_by_its_sum_is_still_nan(self):
        trainer = support.compile_program(WORDS_MODEL.replace("FLOOR", "0"))
        self.assertTrue(math.isnan(self.grad(trainer, self.words(0.03))["loss"].values[0]))

    def check_against_plain(self, messages, *disabled):
        data = self.graph(lambda draw, _: [draw.gauss(0, 1) for _ in range(6)], 5200)
        text = EDGE_MODEL.replace("MESSAGES", messages)
        plain = support.compile_program(text, "--disable", *disabled)
        self.assert_same_gradients(
            self.grad(support.compile_program(text), data), self.grad(plain, data, device="cuda")
        )

    def test_attention_in_stages_with_a_hub_and_masked_edges(self):
        self.check_against_plain(ATTENTION, "fuse-softmax")

    def test_a_maximum_skips_the_edges_that_lost(self):
        self.check_against_plain(LARGEST, "save-edge-scalars")
