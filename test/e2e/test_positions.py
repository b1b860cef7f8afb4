"""`gnnc import --random-walk-pe` and `--laplacian-pe`, against dense matrices."""

import random

import numpy as np

from e2e import support

K = 4
SHOW = """
data {
  nodes v { random_walk_pe: float[4], laplacian_eigenvector_pe: float[4] }
  edges e: v -> v
}
model {
  output walk = v.random_walk_pe
  output vectors = v.laplacian_eigenvector_pe
}
"""
LINKS = """
data { nodes v { random_walk_pe: float[4] }, edges e: v -> v }
model {
  h = Linear(v.random_walk_pe, 2)
  p = pairs(e, negatives = 1, hide = false)
  over p { output score = dot(h[src], h[dst]) }
  loss binary_cross_entropy(score, p.label)
}
"""
TIMED = """
data { nodes v { random_walk_pe: float[4], at: time, y: float }, edges e: v -> v }
model {
  over e { output guess = Linear(sum(v.random_walk_pe[src]), 1) }
  loss (guess - v.y) ^ 2
}
train { batch_size = 2, time = v.at }
"""
BOTH = ("--random-walk-pe", K, "--laplacian-pe", K)


def both_ways(edges):
    return [*edges, *((b, a) for a, b in edges)]


def path(size, first=0):
    return [(i, i + 1) for i in range(first, first + size - 1)]


def ring(size):
    return [*path(size), (size - 1, 0)]


def tangle(size, count):
    draw = random.Random(size)
    return path(size) + [(draw.randrange(size), draw.randrange(size)) for _ in range(count)]


def adjacency(size, edges):
    matrix = np.zeros((size, size))
    for edge in edges:
        matrix[edge] += 1
    return matrix


def walks(size, edges):
    matrix = adjacency(size, edges)
    step = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
    return np.stack([np.linalg.matrix_power(step, k + 1).diagonal() for k in range(K)], 1)


def laplacian(size, edges):
    matrix = adjacency(size, edges)
    matrix = np.maximum(matrix, matrix.T) * (1 - np.eye(size))
    scale = np.maximum(matrix.sum(1), 1) ** -0.5
    return np.eye(size) - scale[:, None] * matrix * scale


SMALL = [
    (1, []),
    (1, [(0, 0)]),
    (3, both_ways(path(3))),
    (6, []),
    (6, both_ways(ring(6))),
    (5, ring(5)),
    (7, [(0, 1), (0, 1), (1, 0), (1, 1), (1, 2), (2, 0), (2, 3), (5, 4)]),
    (9, both_ways(path(3) + path(5, 3))),
    (14, both_ways([(i, i + 1) for i in range(0, 14, 2)])),
    (30, tangle(30, 25)),
]


class PositionsTest(support.TestCase):
    def graph(self, size, edges, name="data", **columns):
        ends = {"src": [a for a, _ in edges], "dst": [b for _, b in edges]}
        return self.tables(name, v={"id": range(size)}, e=ends | columns)

    def model(self, text):
        (self.folder / "model.gnn").write_text(text)
        return ("--model", self.folder / "model.gnn")

    def store(self, data, *flags, status=0):
        return support.gnnc("import", data, "-o", self.folder / "store", *flags, status=status)

    def encode(self, data, *flags):
        self.remarks = self.store(data, *BOTH, *flags).stderr
        found = self.predict(support.compile_program(SHOW), self.folder / "store")
        return np.array(found["walk"]), np.array(found["vectors"])

    def check_vectors(self, vectors, size, edges):
        """They are orthonormal, have the right eigenvalues, and obey the rule for signs."""
        matrix, count = laplacian(size, edges), min(K, size - 1)
        own, values = vectors[:, :count], np.linalg.eigvalsh(matrix)[1 : count + 1]
        np.testing.assert_array_equal(vectors[:, count:], 0)
        np.testing.assert_allclose(own.T @ own, np.eye(count), atol=1e-6)
        np.testing.assert_allclose(matrix @ own, own * values, atol=2e-7)
        for vector in own.T:
            self.assertGreater(vector[abs(vector) >= 0.9999 * abs(vector).max()][0], 0)


class Values(PositionsTest):
    def test_many_small_graphs(self):
        nodes = [(g, i) for g, (size, _) in enumerate(SMALL) for i in range(size)]
        nodes.sort(key=lambda node: node[1])
        edges = [(f"{g}-{a}", f"{g}-{b}") for g, (_, own) in enumerate(SMALL) for a, b in own]
        data = self.tables(
            g={"id": range(len(SMALL) + 1)},
            v={"id": [f"{g}-{i}" for g, i in nodes], "graph": [g for g, _ in nodes]},
            e={"src": [a for a, _ in edges], "dst": [b for _, b in edges]},
        )
        chances, vectors = self.encode(data)
        self.assertIn("in 1 graph with over 4 connected components", self.remarks)
        for graph, (size, own) in enumerate(SMALL):
            with self.subTest(graph):
                rows = [g == graph for g, _ in nodes]
                np.testing.assert_allclose(chances[rows], walks(size, own), rtol=1e-6)
                self.check_vectors(vectors[rows], size, own)
        declared = SHOW.replace("nodes v", "graphs g\nnodes v in g")
        np.testing.assert_array_equal(self.encode(data, *self.model(declared)), (chances, vectors))

    def test_large_graphs(self):
        grid = [(i, i + 1) for i in range(400) if i % 20 < 19] + [(i, i + 20) for i in range(380)]
        cases = {
            "tangle": (500, tangle(500, 1500)),
            "ring": (600, both_ways(ring(600))),
            "grid": (400, both_ways(grid)),
            "star": (300, both_ways([(0, i) for i in range(1, 300)])),
            "complete": (170, [(a, b) for a in range(170) for b in range(170)]),
            "apart": (700, both_ways(tangle(400, 300) + path(290, 400))),
        }
        for name, (size, edges) in cases.items():
            with self.subTest(name):
                chances, vectors = self.encode(self.graph(size, edges, name))
                np.testing.assert_allclose(chances, walks(size, edges), rtol=1e-6)
                self.check_vectors(vectors, size, edges)

    def test_a_long_path_has_cosines(self):
        size = 50_000
        chances, vectors = self.encode(self.graph(size, path(size)), "--undirected-walks")
        np.testing.assert_array_equal(chances[size // 2], [0, 0.5, 0, 0.375])
        waves = np.cos(np.outer(np.arange(size), np.arange(1, K + 1)) * np.pi / (size - 1))
        waves[1:-1] *= np.sqrt(2)
        waves /= np.linalg.norm(waves, axis=0)
        np.testing.assert_allclose(vectors * np.sign(vectors[0]), waves, atol=1e-7)

    def test_edges_with_no_reverse_are_noted(self):
        chances, _ = self.encode(self.graph(3, ring(3)))
        np.testing.assert_array_equal(chances, [[0, 0, 1, 0]] * 3)
        self.assertIn("3 of the edges of 'e' have no reverse", self.remarks)

    def test_named_fields_and_edges(self):
        data = self.graph(3, ring(3))
        support.write_tables(data, f={"src": [0, 1], "dst": [1, 0]})
        self.assertIn("name one of 'e', 'f'", self.store(data, *BOTH, status=1).stderr)
        self.store(data, "--random-walk-pe", "a=e:3", "--random-walk-pe", "b=f:2")
        text = "data { nodes v { a: float[3], b: float[2] } } model { output c = concat(v.a, v.b) }"
        found = self.predict(support.compile_program(text), self.folder / "store")["c"]
        self.assertEqual(found, [[0, 0, 1, 0, 1], [0, 0, 1, 0, 1], [0, 0, 1, 0, 0]])


class Refusals(PositionsTest):
    def test_wrong_flags(self):
        data = self.graph(3, ring(3))
        for status, message, *flags in [
            (2, "K is a whole number from 1 to 256", "--laplacian-pe", "0"),
            (2, "K is a whole number from 1 to 256", "--random-walk-pe", "e"),
            (2, "could not declare a field 'a b'", "--laplacian-pe", "a b=2"),
            (2, "goes with --random-walk-pe", "--undirected-walks"),
            (1, "name one of 'e'", "--laplacian-pe", "v:2"),
            (1, "already has a field 'p'", "--laplacian-pe", "p=2", "--random-walk-pe", "p=2"),
            (1, "declares `random_walk_pe: float[4]`", "--random-walk-pe", 5, *self.model(SHOW)),
        ]:
            with self.subTest(message):
                self.assertIn(message, self.store(data, *flags, status=status).stderr)
                self.assertFalse((self.folder / "store").exists())

    def test_limits(self):
        data = self.graph(100_000, both_ways(tangle(100_000, 100_000)))
        done = self.store(data, "--random-walk-pe", 32, status=1)
        self.assertIn("--random-walk-pe 32: the walks would follow over 1e+11 edges", done.stderr)
        done = self.store(data, "--laplacian-pe", 32, "--memory-limit", "128MiB", status=1)
        self.assertIn("raise --memory-limit", done.stderr)


class Leaks(PositionsTest):
    EDGES = tuple(both_ways(list(dict.fromkeys(tangle(12, 8)))))

    def refusal(self, text, data=None):
        flags = ("--data", data or self.folder / "store", "--out", self.folder / "run")
        return support.run(support.compile_program(text), "train", *flags, status=1).stderr

    def test_held_out_links_and_their_reverses_are_left_out(self):
        splits = ["val", "test"] + ["train"] * (len(self.EDGES) - 2)
        data = self.graph(12, self.EDGES, split=splits)
        kept = [edge for edge in self.EDGES if edge not in both_ways(self.EDGES[:2])]
        for flags in ((), self.model(LINKS)):
            chances, vectors = self.encode(data, *flags)
            np.testing.assert_allclose(chances, walks(12, kept), rtol=1e-6)
            self.check_vectors(vectors, 12, kept)
            self.train(support.compile_program(LINKS), self.folder / "store", "--epochs", 1)
        chances, _ = self.encode(data, *self.model(SHOW))
        np.testing.assert_allclose(chances, walks(12, self.EDGES), rtol=1e-6)
        self.assertIn("would show 2 of the held-out links of 'e'", self.refusal(LINKS))

    def test_links_with_no_split_are_refused(self):
        data, message = self.graph(12, self.EDGES), "the scored links of 'e' have no split"
        self.assertIn(message, self.store(data, *BOTH, *self.model(LINKS), status=1).stderr)
        self.store(data, *BOTH)
        self.assertIn(message, self.refusal(LINKS))
        support.gnnc("partition", self.folder / "store", "--parts", 1, "-o", self.folder / "parts")
        self.assertIn(message, self.refusal(LINKS, self.folder / "parts"))

    def test_a_time_bound_is_refused(self):
        data, message = self.graph(12, self.EDGES), "it would show the future"
        dates = [f"2024-{month:02}-01" for month in range(1, 13)]
        support.write_tables(data, v={"id": range(12), "at": dates, "y": [0.5] * 12})
        self.assertIn(message, self.store(data, *BOTH, *self.model(TIMED), status=1).stderr)
        self.store(data, *BOTH)
        self.assertIn(message, self.refusal(TIMED))
        self.train(support.compile_program(TIMED), self.folder / "store", "--time", "none")
