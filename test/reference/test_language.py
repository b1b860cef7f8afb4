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
  nodes n {{ x: float[6], c: category(3), k: category(6), at: float }}
  edges e: n -> n {{ w: float, r: category(3) }}
}}
model {{
  param P: [3, 6] = zeros
  x = n.x
  m = reshape(x, [2, 3])
  near, nearest = radius(n.at, 3), knn(n.at, 2)
  kept, paths = keep(e, e.w > 1), turns(e)
  images = radius(n.at * [1, 0, 0], 2.5, cell = [[5, 0, 0], [0, 2, 0], [0, 0, 9]])
  {}
  loss P
}}
"""
X = np.random.default_rng(0).integers(-99, 99, (4, 6)) / 32
M = X.reshape(4, 2, 3)
P = np.arange(18.0).reshape(3, 6) / 8
C, K = np.array([2, 0, 1, 2]), np.array([5, 0, 3, 3])
# Node 2 is equally far from nodes 0 and 3, and exactly as far as `near` reaches.
AT = [0, 1, 3, 6]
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
    "norm(m, axis = 0)": np.linalg.norm(M, axis=1, keepdims=True),
    "cross(m, m[0])": np.cross(M, M[:, :1]),
    "cross(transpose(m), [[1], [2], [4]], axis = 0)": np.cross(M, [1, 2, 4]).swapaxes(1, 2),
    "transpose(reshape(x, [1, 2, 3]), 0, -1)": X.reshape(4, 1, 2, 3).swapaxes(1, 3),
    "clamp(x, -1, 0.5) + clamp(x, max = 2)": X.clip(-1, 0.5) + X.clip(None, 2),
    "log_softmax(m, axis = 0)": np.log(softmax(M, 1)),
    "cross_entropy(x, n.k, label_smoothing = 0.25)": (
        -(0.75 * np.eye(6)[K] + 0.25 / 6) * np.log(softmax(X, 1))
    ).sum(axis=1, keepdims=True),
    "sum(x, over = n)": X.sum(axis=0),
    "mean(m, over = n)": M.mean(axis=0),
    "max(x, over = n) - 2 * min(x, over = n)": X.max(axis=0) - 2 * X.min(axis=0),
    "logsumexp(x, over = n)": np.log(np.exp(X).sum(axis=0)),
    "softmax(x, over = n)": softmax(X, 0),
    "log_softmax(x, over = n)": np.log(softmax(X, 0)),
    "mean(e.w, over = keep(e, e.w > 99))": [0],
    "gradient(norm(x), x)": X / np.linalg.norm(X, axis=1, keepdims=True),
    "gradient(gradient(sin(x) * stop_gradient(x), x), x)": -np.sin(X) * X,
    "gradient(m @ P, P)": M.sum(axis=(0, 1))[:, None] * np.ones(6),
    "x * training + epoch": X + 1,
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
    ("e", "sum(exp(log_softmax(log(e.w))) * e.w)"): [4, 261 / 19, 27.2, 0],
    ("e", "sum(rank(minimum(e.w, 2)) * e.w)"): [0, 18, 32, 0],
    ("kept", "sum(e.w) + degree(kept)"): [5, 20, 42, 0],
    ("complete(n)", "sum(n.at[src])"): [10, 10, 10, 10],
    ("near", "sum(2 ^ n.at[src])"): [2, 9, 2, 0],
    ("nearest", "sum(2 ^ n.at[src])"): [10, 9, 3, 10],
    ("nearest", "sum(displacement(nearest))"): [4, 1, -5, -8],
    ("reverse(near)", "sum(displacement(reverse(near)))"): [1, 1, -2, 0],
    ("images", "count()"): [9, 9, 5, 9],
    ("images", "sum(displacement(images))"): [4, -1, -2, -1],
    ("paths", "sum(e.w[src])"): [0, 0, 16, 32, 0, 19],
}


class Language(support.TestCase):
    def outputs(self, statements):
        source = self.folder / "model.gnn"
        source.write_text(PROGRAM.format("\n  ".join(statements)))
        program = load_program(source)
        tables = self.tables(n={"x": X.tolist(), "c": C, "k": K, "at": AT}, e=EDGES)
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
