"""A model's `require` fails a call of the C library, and leaves the handle usable."""

from e2e import support
from tools import test_library

PROGRAM = """
data { nodes n { x: float }, edges e: n -> n { w: float } }
model { output out = Propagate(e, n.x, e.w) }
"""


class Requirements(support.TestCase):
    def test_a_negative_weighted_degree(self):
        (self.folder / "weighted.gnn").write_text(PROGRAM)
        support.gnnc("compile", "weighted.gnn", "--shared", "-o", "libweighted.so", cwd=self.folder)
        model = test_library.Model("weighted", self.folder / "libweighted.so")
        self.addCleanup(model.free)
        model.call("set_rows", "n", 2)
        model.set("floats", "n.x", [1.0, 2.0])
        model.set("edges", "e", [0], [1])
        model.set("floats", "e.w", [-3.0])
        with self.assertRaisesRegex(test_library.RefusalError, r"negative \(-2\) for the node .+1"):
            model.call("predict")
        model.set("floats", "e.w", [3.0])
        self.assertEqual(model.predict("out"), [[1], [2]])
