"""Batches of graphs give what the whole dataset gives, on every device."""

import json
import math
import random

from e2e import support

PROGRAM = """
data {
  graphs mol { y: float[2] }
  nodes atom in mol { kind: category(5), x: float[8] }
  edges bond: atom -> atom { kind: category(3), length: float }
}
model {
  param table: [5, 8] = normal(1)
  param W: [3, 8, 8] = glorot
  h = table[atom.kind] + Linear(atom.x, 8)
  over undirected(bond) {
    message m = bond.length * (h[src] @ W[bond.kind])
    reduce s = mean(m)
  }
  h = tanh(GCN(bond, h + s, 8))
  over undirected(bond) { output strength = dot(h[src], h[dst]) }
  over members(atom) { reduce pooled = sum(h[src]) }
  output state = h
  output y = Linear(pooled, 2)
  loss (y - mol.y) ^ 2
  metric rmse(y, mol.y)
}
train {
  lr = 0.01
  epochs = 3
}
"""

NORMALISED = """
data { graphs mol { x: float } }
model {
  param scale: [1] = ones
  loss scale * batch_norm(mol.x) ^ 2
}
"""

LIMITS = (("--batch-size", 1), ("--batch-size", 7), ("--batch-nodes", 12, "--batch-edges", 15))


def molecules(count=30, width=8):
    """Shuffled tables, with graphs that lack atoms, bonds or labels."""
    draw = random.Random(2)
    owners = [graph for graph in range(count) for _ in range(graph % 6)]
    draw.shuffle(owners)
    sources = draw.choices(range(len(owners)), k=3 * len(owners) // 2)
    mates = [[j for j, other in enumerate(owners) if other == owners[i]] for i in sources]
    return {
        "mol": {
            "y_0": [draw.gauss(0, 1) for _ in range(count)],
            "y_1": [draw.choice([None, 1, -1]) for _ in range(count)],
            "split": [("train", "val", "train", "test", "train")[i % 5] for i in range(count)],
        },
        "atom": {
            "graph": owners,
            "kind": draw.choices(range(5), k=len(owners)),
            "x": [[round(draw.gauss(0, 1), 2) for _ in range(width)] for _ in owners],
        },
        "bond": {
            "src": sources,
            "dst": [draw.choice(choices) for choices in mates],
            "kind": draw.choices(range(3), k=len(sources)),
            "length": [draw.random() for _ in sources],
        },
    }


class Batches(support.TestCase):
    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program(PROGRAM)
        self.data = self.tables(**molecules())
        self.out = self.folder / "out"

    def command(self, name, *flags, **options):
        return support.run(self.trainer, name, "--data", self.data, *flags, **options)

    def train(self, *flags, **options):
        self.command("train", "--out", self.out, "--overwrite", *flags, **options)
        return support.read_tensors(self.out / "last.safetensors")

    def assert_same(self, actual, expected):
        """Compares lists of numbers, or tensors, by name."""
        self.assertTrue(actual)
        for name, values in actual.items():
            left, right = (getattr(v, "values", v) for v in (values, expected[name]))
            self.assertLessEqual(math.dist(left, right), 1e-4 * math.hypot(*right), name)

    def each_way(self):
        return [(device, limits) for device in support.DEVICES for limits in LIMITS]

    def test_predictions_and_metrics(self):
        weights = self.untrained(self.trainer, self.data)

        def results(*flags, device="cpu"):
            flags += weights
            scores = json.loads(self.command("eval", *flags, device=device).stdout)
            values = {name: [score] for name, score in scores.items()}
            self.command("predict", "--out", self.out, *flags, device=device)
            for name in ("strength", "state", "y"):
                rows = support.read_csv(self.out / f"{name}.csv")
                values[name] = [float(cell) for row in rows for cell in row.values()]
            return values

        whole = results()
        self.assertEqual(len(whole), 9)
        for device, limits in self.each_way():
            with self.subTest(device=device, limits=limits):
                self.assert_same(results(*limits, device=device), whole)

    def test_gradients(self):
        whole = self.grad(self.trainer, self.data)
        for device, limits in self.each_way():
            with self.subTest(device=device, limits=limits):
                self.assert_same(self.grad(self.trainer, self.data, *limits, device=device), whole)

    def test_accumulating_an_epoch_is_one_step(self):
        flags = ("--optimizer", "sgd", "--momentum", 0.5, "--clip-norm", 1)
        whole = self.train(*flags)
        for device, limits in self.each_way():
            with self.subTest(device=device, limits=limits):
                summed = self.train(*flags, *limits, "--accumulate", 99, device=device)
                self.assert_same(summed, whole)

    def test_the_seed_alone_decides_a_run(self):
        flags = ("--optimizer", "sgd", "--batch-size", 4)
        first = self.train(*flags, "--threads", 1)
        self.assertEqual(self.train(*flags, "--threads", 3), first)
        self.assert_same(self.train(*flags, device="cuda"), first)

        start = support.write_tensors(self.folder / "start", first)
        orders = [self.train(*flags, "--weights", start, "--seed", seed) for seed in (1, 2)]
        self.assertNotEqual(*orders)

    def test_a_step_holds_training_graphs_only(self):
        self.trainer = support.compile_program(NORMALISED)
        self.data = self.tables(mol={"x": [1, 1000, 3], "split": ["train", "val", "train"]})
        for flags in ((), ("--batch-size", 5)):
            weights = self.train("--epochs", 2, *flags)
            self.assert_close(weights["batch_norm_0.mean"], [2 * (1 - 0.9**2)])
