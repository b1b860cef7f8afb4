"""Random numbers, `training` and `epoch`, and parameters on edges."""

import json

import numpy as np

from e2e import support

DRAWS = """
data {
  graphs g
  nodes v in g { x: float }
}
model {
  output u = uniform(v)
  output again = uniform(v)
  output n = normal(v, 2)
  output c = coin(v, 0.3)
  output moved = shuffle(v.x)
}
"""
NOISY = """
data {
  graphs g { y: float }
  nodes v in g { x: float[2] }
  edges e: v -> v
}
model {
  h = Linear(v.x + normal(v.x), 4) + Linear(shuffle(v.x), 4) * uniform(none, 4)
  over keep(e, coin(e, 0.5)) { reduce s = sum(h[src] * uniform(e)) }
  loss (Linear(MeanPool(members(v), s), 1) - g.y) ^ 2
}
"""
PHASES = """
data { nodes v { x: float } }
model {
  param w: [1] = 0
  output now = concat(training, epoch) + 0 * v.x
  loss 0 * w + 10 * training + epoch + 0 * v.x
  metric distance = abs(epoch - 3) + 0 * v.x, better = lower
  metric noise = uniform(v)
}
"""
MASK = """
data {
  nodes v { x: float }
  edges e: v -> v { goal: float }
}
model {
  param mask: e[1] = normal(1)
  output kept = mask
  over undirected(e) { output s = sum(mask * v.x[src]) }
  loss (mask - e.goal) ^ 2
}
"""


class Draws(support.TestCase):
    def test_their_distributions(self):
        count = 20_000
        graphs = np.arange(count) % 2
        data = self.tables(g={"id": [0, 1]}, v={"graph": graphs.tolist(), "x": list(range(count))})
        trainer = support.compile_program(DRAWS)
        found = {name: np.array(rows) for name, rows in self.predict(trainer, data).items()}
        u, n, moved = found["u"].ravel(), found["n"], found["moved"].ravel()
        self.assertTrue(u.min() > 0 and u.max() < 1)
        # Each bound is over four standard errors.
        np.testing.assert_allclose(np.histogram(u, 10, (0, 1))[0] / count, 0.1, atol=0.01)
        np.testing.assert_allclose([*n.mean(0), *n.var(0)], [0, 0, 1, 1], atol=0.045)
        self.assertAlmostEqual((np.abs(n) > 1.96).mean(), 0.05, delta=0.005)
        self.assertAlmostEqual(found["c"].mean(), 0.3, delta=0.014)
        columns = [u, found["again"].ravel(), *n.T, found["c"].ravel(), moved, np.arange(count)]
        np.testing.assert_allclose(np.corrcoef(columns), np.eye(7), atol=0.03)
        self.assertEqual(sorted(moved), list(range(count)))
        self.assertEqual((moved % 2).tolist(), graphs.tolist())
        self.assertNotEqual(self.predict(trainer, data, "--seed", 1)["u"], found["u"].tolist())

    def test_a_run_repeats_on_any_device_threads_and_ranks(self):
        draw = np.random.default_rng(0)
        ends = 5 * np.repeat(range(12), 9) + draw.integers(5, size=(2, 108))
        data = self.tables(
            g={"y": draw.random(12).tolist(), "split": ["train"] * 9 + ["val"] * 3},
            v={"graph": np.repeat(range(12), 5).tolist(), "x": draw.random((60, 2)).tolist()},
            e={"src": ends[0].tolist(), "dst": ends[1].tolist()},
        )

        def losses(*flags, device="cpu"):
            flags = ("--epochs", 3, "--lr", 0, *flags)
            run = self.train(support.compile_program(NOISY), data, *flags, device=device)
            return [line[key] for key in ("loss", "val_loss") for line in support.read_log(run)]

        first = losses("--threads", 1)
        self.assertEqual((len(set(first[:3])), len(set(first[3:]))), (3, 1))
        self.assertEqual(losses("--threads", 2), first)
        self.assert_close(losses("--ranks", 3), first)
        self.assert_close(losses(device="cuda"), first)


class Phases(support.TestCase):
    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program(PHASES)
        self.data = self.tables(v={"x": [1, 2], "split": ["train", "val"]})

    def test_each_step_knows_its_epoch_also_when_queued_or_resumed(self):
        for device in support.DEVICES:
            run = self.train(
                self.trainer, self.data, "--epochs", 4, "--eval-every", 0, device=device
            )
            again = ("--data", self.data, "--out", run, "--resume", "--epochs", 6)
            support.run(self.trainer, "train", *again, device=device)
            self.assertEqual([line["loss"] for line in support.read_log(run)], [*range(11, 17)])

    def test_weights_remember_their_epoch_and_eval_repeats_the_best_line(self):
        run = self.train(self.trainer, self.data, "--epochs", 5, "--seed", 7)
        for weights, epoch in (run, 3), (run / "last.safetensors", 5):
            found = self.predict(self.trainer, self.data, "--weights", weights)
            self.assertEqual(found["now"], [[0, epoch]] * 2)
        line = json.loads(
            support.run(self.trainer, "eval", "--data", self.data, "--weights", run).stdout
        )
        best = support.read_log(run)[2]
        self.assertEqual((line["val_loss"], line["val_noise"]), (3, best["val_noise"]))


class EdgeParameters(support.TestCase):
    def graph(self, name, edges):
        src, dst, goal = zip(*edges)
        e = {"src": src, "dst": dst, "goal": goal, "split": ["train"] * len(src)}
        return self.tables(name, v={"id": "abc", "x": [1, 10, 100]}, e=e)

    def test_each_edge_learns_its_own_and_keeps_it_in_any_order(self):
        edges = [("c", "a", 1), ("a", "b", 2), ("c", "a", 3), ("b", "b", 4)]
        trainer, data = support.compile_program(MASK), self.graph("data", edges)
        run = self.train(trainer, data, "--epochs", 60, "--optimizer", "sgd", "--lr", 1)
        found = self.predict(trainer, data, "--weights", run)
        self.assert_close(np.ravel(found["kept"]), [1, 2, 3, 4])
        self.assert_close(np.ravel(found["s"]), [420, 42, 4])
        other = self.graph("other", [edges[3], ("b", "c", 0), edges[0], edges[1]])
        self.assert_close(
            np.ravel(self.predict(trainer, other, "--weights", run)["kept"]), [4, 0, 1, 2]
        )

    def test_parts_are_refused(self):
        (model := self.folder / "mask.gnn").write_text(MASK)
        data = self.graph("data", [("a", "b", 1), ("b", "c", 1)])
        parts = support.cut_into_parts(model, data, 2, self.folder)
        flags = ("--data", parts, "--ranks", 2, "--out", self.folder / "run")
        done = support.run(support.compile_program(MASK), "train", *flags, status=1)
        self.assertRegex(done.stderr, r"model.gnn:7.*'mask' has a row for each edge")
