"""The standard layers give the outputs and gradients that PyG gave from the same weights."""

from e2e import support
from frontend import pyg


class StandardLayers(support.TestCase):
    def compare(self, calls):
        recorded = {
            key: tensor
            for key, tensor in support.read_tensors(pyg.RECORDED).items()
            if key.split(".")[1] in calls
        }
        weights = {k[len("weight.") :]: t for k, t in recorded.items() if k.startswith("weight.")}
        trainer = support.compile_program(pyg.program(calls))
        result = self.grad(trainer, self.tables(**pyg.TABLES), weights=weights)
        del result["loss"]
        self.assertEqual(len(result) + len(weights), len(recorded))
        for key, actual in result.items():
            with self.subTest(key):
                expected = recorded[key]
                self.assertEqual(actual.shape, expected.shape)
                bound = 1e-6 + 2e-5 * max(map(abs, expected.values))
                for a, e in zip(actual.values, expected.values, strict=True):
                    self.assertAlmostEqual(a, e, delta=bound)

    def test_against_pyg(self):
        for group, calls in pyg.CALLS.items():
            with self.subTest(group):
                self.compare(calls)

    def test_gcn_on_a_star(self):
        trainer = support.compile_program("""
            data { nodes v { x: float }, edges e: v -> v }
            model { output y = GCN(undirected(e), v.x, 1); loss y }""")
        data = self.tables(v={"x": [1, 2, 2, 2]}, e={"src": [0, 0, 0], "dst": [1, 2, 3]})
        result = self.grad(trainer, data, weights={"GCN_0.W": ([1, 1], [1]), "GCN_0.b": ([1], [0])})
        self.assertAlmostEqual(result["output.y"].values[0], 2.3713, places=4)

    def test_deviation_of_large_values(self):
        trainer = support.compile_program("""
            data { nodes v { x: float }, edges e: v -> v { w: float } }
            model { param c: [1] = ones; output y = Aggregate(e, c * e.w, "std"); loss y }""")
        edges = {"src": [1, 1, 1], "dst": [0, 0, 0], "w": [10000, 10001, 10002]}
        result = self.grad(trainer, self.tables(v={"x": [0, 0]}, e=edges))
        self.assertAlmostEqual(result["output.y"].values[0], 0.8165, places=4)
        self.assertEqual(result["output.y"].values[1], 0)
