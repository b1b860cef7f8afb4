"""Training on the whole of a graph that is in parts gives one rank's results."""

import json
import random

from e2e import support

DATA = """
data {
  nodes n { x: float[3], kind: category(4), y: category(3) }
  edges e: n -> n { w: float, rel: category(3) }
}
"""

# Winners are row numbers, which each part has its own of. The edge values are stored by walks in
# both directions, and an undirected edge reads the ends of an original that another part owns.
EDGES = (
    DATA
    + """
model {
  h = Linear(n.x, 5) + NodeEmbedding(n, 5)
  over e { gate = sigmoid(Linear(concat(h[src], h[dst]), 1)) }
  over reverse(e) { back = max(h[src] * e.w) + sum(softmax(gate) * h[src]) }
  over undirected(e) { either = min(gate * h[src]) + mean(dropout(h[src] * e.w, 0.3)) }
  attended = GAT(e, back + either, 5, heads = 2, dropout = 0.2)
  output logits = EdgeConv(without_loops(e), dropout(attended, 0.2), 3)
  loss cross_entropy(logits, n.y)
  metric accuracy(logits, n.y)
}
"""
)

# Combinations of a node and a relation have halos too, and tables of categories have none.
RELATIONS = (
    DATA
    + """
model {
  param table: [4, 3] = normal(1)
  param turn: [3, 3, 3] = glorot
  h = tanh(batch_norm(table[n.kind]) + RGCN(e, n.x, e.rel, 3))
  h = tanh(RGCN(reverse(e), h, e.rel, 3))
  over e { most = max(h[src] @ turn[e.rel] + table[n.kind][src] @ turn[e.rel]) }
  output logits = GCN(e, batch_norm(most), 3)
  loss cross_entropy(logits, n.y)
  metric accuracy(logits, n.y)
}
"""
)

WIDENS = (
    DATA
    + """
model {
  h = tanh(Linear(n.x, 2))
  over e { s = sum(tanh(Linear(h, 64)[src] * e.w)) }
  loss cross_entropy(Linear(s, 3), n.y)
}
"""
)

GRAPHS = """
data {
  graphs g { y: float }
  nodes n in g { x: float[3] }
  edges e: n -> n
}
model {
  h = GAT(undirected(e), batch_norm(n.x), 4, dropout = 0.3)
  output y = Linear(MaxPool(members(n), dropout(h, 0.2)), 1)
  loss (y - g.y) ^ 2
  metric mae(y, g.y)
}
"""

# The compiler normalises the table's rows, with the statistics of the nodes' rows.
HOISTED = """
data {
  graphs g { y: float }
  nodes n in g { kind: category(3), x: float[3] }
}
model {
  param table: [3, 3] = normal(1)
  loss (Linear(SumPool(members(n), batch_norm(table[n.kind]) * n.x), 1) - g.y) ^ 2
}
"""


def splits(draw, count):
    return [draw.choice(["train", "train", "val", "test"]) for _ in range(count)]


def vectors(draw, count):
    return [[round(draw.gauss(0, 1), 3) for _ in range(3)] for _ in range(count)]


def graph(nodes=40):
    """With loops, repeated edges, a node with none, and a hub in each direction."""
    draw = random.Random(5)
    pick = range(1, nodes)
    edges = [(draw.choice(pick), draw.choice(pick)) for _ in range(3 * nodes)]
    edges += [(draw.choice(pick), 1) for _ in range(600)]
    edges += [(2, draw.choice(pick)) for _ in range(600)]
    draw.shuffle(edges)
    return {
        "n": {
            "x": vectors(draw, nodes),
            "kind": [draw.randrange(4) for _ in range(nodes)],
            "y": [draw.randrange(3) for _ in range(nodes)],
            "split": splits(draw, nodes),
        },
        "e": {
            "src": [source for source, _ in edges],
            "dst": [destination for _, destination in edges],
            "w": [round(draw.random(), 3) for _ in edges],
            "rel": [draw.randrange(3) for _ in edges],
        },
    }


def molecules(count=14):
    draw = random.Random(6)
    graph_of = [draw.randrange(count) for _ in range(5 * count)]
    pairs = ((a, b) for a, ga in enumerate(graph_of) for b, gb in enumerate(graph_of) if ga == gb)
    edges = [pair for pair in pairs if draw.random() < 0.4]
    return {
        "g": {"y": [draw.gauss(0, 1) for _ in range(count)], "split": splits(draw, count)},
        "n": {
            "graph": graph_of,
            "x": vectors(draw, len(graph_of)),
            "kind": [draw.randrange(3) for _ in graph_of],
        },
        "e": {"src": [a for a, _ in edges], "dst": [b for _, b in edges]},
    }


class Parts(support.TestCase):
    def cut(self, program, tables, parts):
        (self.folder / "model.gnn").write_text(program)
        data = self.tables(**tables)
        return support.cut_into_parts(self.folder / "model.gnn", data, parts, self.folder)

    def assert_follows_one_rank(self, program, tables, *flags, parts=3):
        trainer, cut = support.compile_program(program), self.cut(program, tables, parts)
        flags = (*flags, "--epochs", 3, "--clip-norm", 1)
        for device in support.DEVICES:
            with self.subTest(device=device):
                alone = self.train(trainer, self.folder / "store", *flags, device=device)
                shared = self.train(trainer, cut, *flags, "--ranks", parts, device=device)
                alone, shared = support.read_log(alone), support.read_log(shared)
                for key in (key for key in alone[0] if key == "loss" or key.startswith("val_")):
                    actual, expected = ([line[key] for line in log] for log in (shared, alone))
                    self.assert_close(actual, expected, 2e-4)

    def assert_same_gradient(self, program, tables, parts=3):
        trainer, cut = support.compile_program(program), self.cut(program, tables, parts)
        alone = self.grad(trainer, self.folder / "store")
        for device in support.DEVICES:
            with self.subTest(device=device):
                shared = self.grad(trainer, cut, "--ranks", parts, device=device)
                self.assert_same_gradients(shared, alone)

    def test_edge_values_winners_and_random_draws(self):
        self.assert_same_gradient(EDGES, graph())
        self.assert_follows_one_rank(EDGES, graph(), parts=2)

    def test_relations_and_statistics(self):
        self.assert_same_gradient(RELATIONS, graph())

    def test_more_parts_than_nodes(self):
        self.assert_same_gradient(RELATIONS, graph(nodes=3), parts=4)

    def test_a_part_with_no_training_rows(self):
        tables = graph()
        tables["n"]["split"] = ["train"] + ["val"] * 39
        self.assert_follows_one_rank(WIDENS, tables, parts=2)

    def test_too_little_memory_is_refused_with_advice(self):
        trainer, cut = support.compile_program(WIDENS), self.cut(WIDENS, graph(), 2)
        flags = ("--data", cut, "--ranks", 2, "--memory-limit", "64KiB", "--rank-timeout", 20)
        done = support.run(trainer, "train", *flags, "--out", self.folder / "run", status=1)
        self.assertIn("on part 0, ", done.stderr)
        self.assertIn("No batch size would fit", done.stderr)

    def test_one_part_needs_no_ranks(self):
        trainer, cut = support.compile_program(EDGES), self.cut(EDGES, graph(), 1)
        self.assert_same_gradients(
            self.grad(trainer, cut), self.grad(trainer, self.folder / "store")
        )

    def test_the_narrower_value_travels(self):
        self.assert_same_gradient(WIDENS, graph(), parts=2)
        (self.folder / "model.gnn").write_text(WIDENS)
        plan = json.loads(
            support.gnnc("compile", self.folder / "model.gnn", "--emit", "plan").stdout
        )
        (program,) = (p for p in plan["OnCuda"] if (p["Role"], p["Mode"]) == ("evaluate", "whole"))
        fetched = [each for step in program["Steps"] for each in step["Fetches"]]
        widths = [program["Buffers"][each]["Width"] for each in fetched + program["FetchedOnce"]]
        self.assertTrue(widths)
        self.assertLessEqual(max(widths), 3)

    def test_batches_of_graphs(self):
        self.assert_follows_one_rank(GRAPHS, molecules(), "--batch-size", 4, "--batch-nodes", 15)

    def test_a_statistic_that_is_applied_to_a_table(self):
        tables = {name: columns for name, columns in molecules().items() if name != "e"}
        trainer, data = support.compile_program(HOISTED), self.tables(**tables)
        alone = self.grad(trainer, data)
        self.assert_same_gradients(self.grad(trainer, data, "--ranks", 2), alone)
