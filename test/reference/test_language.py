"""What the frontend spells out in several ops means what the language says.

The evaluator starts from the frontend's ops, so it alone cannot find a mistake in them.
"""

import numpy as np

from e2e import support
from e2e.test_time_values import GAPS, INTEGERS, STAMPS
from reference.dataset import Dataset
from reference.evaluator import Step
from reference.program import load_program

PROGRAM = """
data {{
  nodes n {{ x: float[6], c: category(3), k: category(6) }}
  edges e: n -> n {{ w: float, r: category(3) }}
}}
model {{
  param P: [3, 6] = zeros
  x = n.x
  m = reshape(x, [2, 3])
  {}
  loss P
}}
"""
X = np.random.default_rng(0).integers(-99, 99, (4, 6)) / 32
M = X.reshape(4, 2, 3)
P = np.arange(18.0).reshape(3, 6) / 8
C, K = np.array([2, 0, 1, 2]), np.array([5, 0, 3, 3])
# A duplicate, a pair in both directions and a loop. Node 3 has no incoming edge.
EDGES = {
    "src": [0, 0, 1, 2, 3, 1],
    "dst": [1, 1, 0, 2, 1, 2],
    "w": [1, 2, 4, 8, 16, 32],
    "r": [0, 0, 0, 1, 2, 1],
}


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis=axis, keepdims=True)


ON_NODES = {
    "softmax(m, axis = 0)": softmax(M, 1),
    "mean(m, axis = -1)": M.mean(axis=2, keepdims=True),
    "min(m, axis = 0)": M.min(axis=1, keepdims=True),
    "one_hot(argmax(x))": np.eye(6)[X.argmax(axis=1)],
    "P[argmax(m[1])]": P[M[:, 1].argmax(axis=1)],
    "P[n.c] * (n.c != 1)": P[C] * (C != 1)[:, None],
    "x[4]": X[:, 4:5],
    "slice(m, 1, 3)": M[..., 1:],
    "concat(x, [1, 2])": np.hstack([X, [[1, 2]] * 4]),
    "x * linspace(-1, 2, 6)": X * np.linspace(-1, 2, 6),
    "-x ^ 2 - 2 ^ x ^ 2": -(X**2) - 2 ** (X**2),
    "m @ P": M @ P,
    "P @ x": X @ P.T,
    "x @ x": (X * X).sum(axis=1, keepdims=True),
    "dot(m, m[0])": (M * M[:, :1]).sum(axis=2, keepdims=True),
    'einsum("ab,cb->cba", m, m)': np.einsum("nab,ncb->ncba", M, M),
    'einsum("ab,bc->c", m, P)': np.einsum("nab,bc->nc", M, P),
    "cross_entropy(x, n.k)": -np.log(softmax(X, 1))[range(4), K][:, None],
    "binary_cross_entropy(x, 0.25)": np.log1p(np.exp(-X)) / 4 + np.log1p(np.exp(X)) * 3 / 4,
    "degree(self_loops(undirected(e)))": [[2], [5], [2], [2]],
}
OVER_EDGES = {
    ("e", "mean(e.w)"): [4, 19 / 3, 20, 0],
    ("e", "sum(2)"): [2, 6, 4, 0],
    ("e", "sum(e.w / count(by = e.r))"): [4, 17.5, 20, 0],
    ("e", "sum(count(by = n.c[src]))"): [1, 9, 2, 0],
    ("reverse(e)", "sum(e.w)"): [3, 36, 8, 16],
    ("undirected(e)", "sum(e.w)"): [4, 51, 40, 16],
    ("undirected(reverse(e))", "sum(e.w)"): [3, 52, 40, 16],
    ("without_loops(e)", "sum(e.w)"): [4, 19, 32, 0],
    ("self_loops(e)", "sum(on_loops(e.w, 0.5))"): [4.5, 19.5, 32.5, 0.5],
}


class Language(support.TestCase):
    def outputs(self, statements):
        source = self.folder / "model.gnn"
        source.write_text(PROGRAM.format("\n  ".join(statements)))
        program = load_program(source)
        tables = self.tables(n={"x": X.tolist(), "c": C, "k": K}, e=EDGES)
        return Step(program, Dataset(tables, program.declared), {"P": P}).outputs().values()

    def test_functions_of_a_row(self):
        outputs = self.outputs(f"output y{i} = {text}" for i, text in enumerate(ON_NODES))
        for (text, expected), actual in zip(ON_NODES.items(), outputs, strict=True):
            with self.subTest(text):
                np.testing.assert_allclose(actual, expected, rtol=1e-12)

    def test_reductions_over_derived_sets(self):
        outputs = self.outputs(
            f"over {edges} {{ reduce s = {text} }}\n  output y{i} = s"
            for i, (edges, text) in enumerate(OVER_EDGES)
        )
        for (text, expected), actual in zip(OVER_EDGES.items(), outputs, strict=True):
            with self.subTest(text):
                np.testing.assert_allclose(actual[:, 0], expected, rtol=1e-12)

    def test_values_of_times(self):
        source = self.folder / "model.gnn"
        source.write_text(GAPS)
        program = load_program(source)
        for name, case in ("stamps", STAMPS), ("integers", INTEGERS):
            data = Dataset(self.tables(name, **case.tables()), program.declared)
            outputs = Step(program, data, {}).outputs().values()
            for actual, expected in zip(outputs, case.expected().values(), strict=True):
                np.testing.assert_array_equal(actual, expected)
