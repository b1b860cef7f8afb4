"""The standard layers give the outputs and gradients that PyG gave from the same weights."""

from e2e import support
from frontend import pyg


class StandardLayers(pyg.Comparison):
    def test_against_pyg(self):
        self.compare(support.read_tensors(pyg.RECORDED))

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
