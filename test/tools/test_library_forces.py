"""The C library builds edges and takes gradients, as the trainer does."""

from ctypes import POINTER, byref, c_int64

import numpy as np

from tools import test_library

test_library.MODELS["forces"] = """
    data { graphs mol { cell: float[3, 3] }, nodes atom in mol { pos: float[3] } }
    model {
      near = radius(atom.pos, 2, cell = mol.cell)
      output length = norm(displacement(near))
      over near { reduce s = sum(tanh(Linear(length, 3))) }
      over complete(atom) { reduce s = sum(softmax(dot(s[src], s[dst])) * s[src]) }
      output force = -gradient(Linear(s, 1), atom.pos)
      loss force ^ 2
    }
"""


class Forces(test_library.LibraryTest):
    def test_each_call_builds_its_own_edges(self):
        draw, model, weights = np.random.default_rng(0), self.open("forces"), None
        for atoms in 3, 40, 1:
            pos, cell = 3 * draw.random((atoms, 3), np.float32), [3.0, 0, 0, 1, 3, 0, 0, 0, 1.5]
            data = self.tables(
                mol={"cell": [cell], "split": ["train"]},
                atom={"graph": [0] * atoms, "pos": pos.tolist()},
            )
            weights = weights or self.trained("forces", data)
            model.call("load_weights", weights)
            model.call("set_rows", "mol", 1)
            model.call("set_rows", "atom", atoms)
            model.set("graphs", "atom", [0] * atoms)
            model.set("floats", "mol.cell", cell)
            model.set("floats", "atom.pos", pos.ravel().tolist())
            expected = self.expected("forces", data, weights)
            self.assertEqual(model.predict("force"), expected["force"])
            self.assertEqual(model.output("length"), expected["length"])
            ends = POINTER(c_int64)(), POINTER(c_int64)()
            model.call("output_edges", "length", *map(byref, ends))
            sources, destinations = (end[: len(expected["length"])] for end in ends)
            self.assertEqual(sorted(sources), destinations)
            self.assertEqual(set(destinations), set(range(atoms)))
