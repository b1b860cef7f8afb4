"""Programs in which fusing, narrowing or repeating a value could change the answer."""

import math
import random

from e2e import support

DATA = """
data {
  nodes n { x: float[16], y: float[4] }
  edges e: n -> n { rel: category(3), w: float }
}
"""


class Case(support.TestCase):
    def setUp(self):
        super().setUp()
        draw = random.Random(0)

        def rows(width):
            return [[round(draw.gauss(0, 1), 2) for _ in range(width)] for _ in range(12)]

        self.nodes = {"x": rows(16), "y": rows(4), "split": ["train"] * 12}
        self.edges = {
            "src": [i % 12 for i in range(30)],
            "dst": [(i + 1 + i // 12) % 12 for i in range(30)],
            "rel": draw.choices(range(3), k=30),
            "w": [i + 1 for i in range(30)],
            "split": ["train"] * 30,
        }

    def results(self, body, *flags, precision="f32", data=DATA):
        """Of `grad`, on each device."""
        trainer = support.compile_program(
            f"{data}model {{\n{body}\n}}", *flags, precision=precision
        )
        tables = self.tables(n=self.nodes, e=self.edges)
        return [self.grad(trainer, tables, device=device) for device in support.DEVICES]


class PartialWalks(Case):
    def test_a_total_over_edges_includes_the_added_loops(self):
        body = """
          param P: [3, 16] = normal(1); param Q: [3, 16] = normal(1)
          param f: [16] = zeros; param k: [16] = zeros
          over self_loops(e) {
            reduce s = sum(tanh(on_loops(P[e.rel], f) * n.x[src]) +
                           tanh(on_loops(Q[e.rel], k) * n.x[src]))
          }
          loss s"""
        # Each node has one loop, where tanh has a slope of 1.
        expected = [sum(column) / (12 * 16) for column in zip(*self.nodes["x"])]
        for result in self.results(body):
            self.assert_close(result["grad.f"], expected, 1e-3)
            self.assert_close(result["grad.k"], expected, 1e-3)

    def test_an_empty_category_that_picks_a_weight_drops_its_edge(self):
        body = """
          param W: [3, 16, 16] = glorot
          output h = Linear(n.x, 16)
          over e { loss (dot(h[src] @ W[e.rel], h[dst]) - e.w) ^ 2 }"""
        self.edges["rel"][4] = None
        with_gap = self.results(body)
        for column in self.edges.values():
            del column[4]
        for actual, expected in zip(with_gap, self.results(body)):
            self.assert_same_gradients(actual, expected)


class Narrowing(Case):
    def test_a_maximum_along_an_axis_keeps_its_gradient(self):
        body = """
          h = reshape(Linear(n.x, 64) * Linear(n.x, 64), [4, 16])
          loss (Linear(tanh(Linear(max(h, axis = -1), 64)), 4) - n.y) ^ 2"""
        expected = self.results(body)[0]["grad.Linear_0.W"].values
        for result in self.results(body, precision="f16"):
            error = math.dist(result["grad.Linear_0.W"].values, expected)
            self.assertLess(error, 0.02 * math.hypot(*expected))

    def test_computed_categories_stay_exact(self):
        self.nodes["x"] = [[256 + i % 2] * 16 for i in range(12)]
        body = """
          c = argmax(-abs(reshape(n.x, [16, 1]) - linspace(0, 299, 300)))
          over e { output same = mean(flatten(c[src] == c[dst]), axis = -1) }"""
        same = [(u - v) % 2 == 0 for u, v in zip(self.edges["src"], self.edges["dst"])]
        for result in self.results(body, precision="bf16"):
            self.assert_close(result["output.same"], same)

    def test_a_sum_that_is_doubled_again_and_again(self):
        self.nodes["x"] = [[1] * 16] * 12
        body = """
          over e { a = sum(n.x[src]) }
          over reverse(e) { t = a + sum(n.x[src]) }
          for i in 0..40 { t = t + t }
          output o = t[0]"""
        degrees = [(self.edges["src"] + self.edges["dst"]).count(i) for i in range(12)]
        for result in self.results(body, precision="bf16"):
            self.assert_close(result["output.o"], [degree * 2**40 for degree in degrees])


class Values(Case):
    def test_a_wide_edge_value_that_is_rotated_again_and_again(self):
        self.edges["w"] = [list(range(5000))] * 30
        body = """
          m = e.w
          for i in 0..31 { m = abs(concat(slice(m, 1000, 5000), slice(m, 0, 1000))) }
          over e { output s = mean(m) }"""
        for result in self.results(body, data=DATA.replace("w: float", "w: float[5000]")):
            self.assert_close(result["output.s"].values[3999:4001], [4999, 0])

    def test_a_maximum_beside_a_softmax_passes_a_nan(self):
        self.edges["w"][0] = -1
        body = """
          over e {
            s = log(e.w)
            output top = max(s)
            output a = sum(softmax(s) * n.x[src])
          }"""
        for result in self.results(body):
            spoilt = [i for i, top in enumerate(result["output.top"].values) if math.isnan(top)]
            self.assertEqual(spoilt, [self.edges["dst"][0]])

    def test_an_infinity_in_a_table_stays_in_its_row(self):
        body = "param t: [1] = pi\noutput o = t + [0, -inf][argmax(slice(n.x, 0, 2))]"
        expected = [math.pi if x[0] >= x[1] else -math.inf for x in self.nodes["x"]]
        for result in self.results(body):
            self.assert_close(result["output.o"], expected)
