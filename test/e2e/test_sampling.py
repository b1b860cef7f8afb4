"""Neighbour sampling: what a sample holds, and that it computes what the whole graph does."""

import collections
import itertools
import json
import random

from e2e import support

SUM = """
data {
  nodes n { x: float }
  edges e: n -> n
}
model {
  param p: [1] = ones
  over e {
    output total = sum(p * n.x[src])
    output taken = count()
  }
  output known = degree(e)
  loss total
}
"""

TWO_HOPS = """
data {
  nodes n { x: float }
  edges e: n -> n
}
model {
  param p: [1] = ones
  h = p * n.x
  for i in 0..2 {
    over e { h = h + sum(h[src]) }
  }
  output h = h
  loss h
}
"""

# A query sees a node, which sees its neighbours, which see theirs.
TIMED = """
data {
  nodes query { at: time }
  nodes n { x: float }
  edges asks: n -> query
  edges e: n -> n { at: time }
}
model {
  param p: n[1] = zeros
  over e {
    near = sum((n.x + p)[src])
    far = sum(near[src])
  }
  over asks { output seen = sum(concat(near, far, degree(e))[src]) }
  loss slice(seen, 0, 1)
}
train { time = query.at }
"""

EMBEDDINGS = """
data {
  nodes user { y: category(3) }
  nodes item { x: float[12] }
  edges buys: user -> item
  edges knows: user -> user
}
model {
  param E: user[8] = normal(1)
  items = relu(SAGE(buys, E, 8, root = item.x))
  h = SAGE(reverse(buys), items, 8, root = E) + GAT(knows, E, 8)
  output logits = Linear(relu(h), 3)
  loss cross_entropy(logits, user.y)
  metric accuracy(logits, user.y)
}
train { lr = 0.01 }
"""


def shop_tables(users=60, items=25):
    """Tables for EMBEDDINGS. The last user is held out and has no edges."""
    draw = random.Random(0)

    def ends(count, among):
        return [draw.randrange(among) for _ in range(count)]

    splits = [draw.choice(["train", "train", "val", "test"]) for _ in range(users - 1)]
    return {
        "user": {"y": ends(users, 3), "split": [*splits, "test"]},
        "item": {"x": [[draw.gauss(0, 1) for _ in range(12)] for _ in range(items)]},
        "buys": {"src": ends(4 * users, users - 1), "dst": ends(4 * users, items)},
        "knows": {"src": ends(3 * users, users - 1), "dst": ends(3 * users, users - 1)},
    }


def graph(x, edges):
    return {
        "n": {"x": x, "split": ["train"] * len(x)},
        "e": {"src": [u for u, _ in edges], "dst": [v for _, v in edges]},
    }


class Untrained(support.TestCase):
    def predict(self, trainer, data, *flags, weights=None, **options):
        first = () if weights else self.untrained(trainer, data)
        return super().predict(trainer, data, *flags, *first, weights=weights, **options)


class Draws(Untrained):
    def test_every_pair_of_five_is_as_likely(self):
        count = 10_000
        edges = [(u, 5 + v) for v in range(count) for u in range(5)]
        data = self.tables(**graph([1, 2, 4, 8, 16] + [0] * count, edges))
        outputs = self.predict(support.compile_program(SUM), data, "--fanout", 2)
        pairs = collections.Counter(row[0] for row in outputs["total"][5:])
        self.assertEqual(
            set(pairs), {a + b for a, b in itertools.combinations([1, 2, 4, 8, 16], 2)}
        )
        self.assertLessEqual(max(abs(times - 1000) for times in pairs.values()), 150)
        self.assertEqual((outputs["taken"][5], outputs["known"][5]), ([2], [5]))

    def test_a_fanout_above_the_degree_takes_each_edge_once(self):
        data = self.tables(**graph([1, 2, 4], [(0, 2), (1, 2), (1, 2)]))
        for device in support.DEVICES:
            outputs = self.predict(support.compile_program(SUM), data, "--fanout", 9, device=device)
            self.assertEqual(outputs["total"], [[0], [0], [5]])

    def test_a_sampled_gcn_keeps_its_normalisation(self):
        program = SUM.split("model")[0] + (
            "model {\n output h = GCN(undirected(e), n.x, 1)\n loss h\n}"
        )
        trainer = support.compile_program(program)
        data = self.tables(**graph([1, 2, 2, 2], [(0, 1), (0, 2), (0, 3)]))
        weights = {"GCN_0.W": ([1, 1], [1]), "GCN_0.b": ([1], [0])}
        for fanout, device in itertools.product((-1, 3, 1), support.DEVICES):
            flags = (f"--fanout={fanout}",)
            outputs = self.predict(trainer, data, *flags, weights=weights, device=device)
            self.assert_close(outputs["h"][0], [2.3713], 1e-4)

    def test_added_loops_are_never_sampled(self):
        trainer = support.compile_program(SUM.replace("over e", "over undirected(self_loops(e))"))
        data = self.tables(**graph([100, 1, 1, 1], [(1, 0), (0, 2), (3, 0), (0, 0)]))
        self.assertEqual(self.predict(trainer, data, "--fanout", 1)["total"][0], [101])

    def test_whole_in_chunks_and_sampled_in_full_agree(self):
        trainer = support.compile_program(TWO_HOPS)
        ways = [(), ("--batch-size", 1), ("--fanout", "5,5")]
        for edges, expected in (([(0, 1), (1, 2)], [1, 4, 9]), ([(2, 1), (1, 0)], [9, 10, 4])):
            data = self.tables(**graph([1, 2, 4], edges))
            for flags, device in itertools.product(ways, support.DEVICES):
                outputs = self.predict(trainer, data, *flags, device=device)
                self.assertEqual(outputs["h"], [[value] for value in expected])

    def test_each_hop_has_its_own_fanout(self):
        edges = [(u, 0) for u in range(1, 5)] + [(u, v) for u in range(5, 9) for v in range(1, 5)]
        data = self.tables(**graph([0] * 5 + [1] * 4, edges))
        for flag, expected in (("3,2", 6), ("e=1,4", 4), ("2", 4), ("-1,0", 0)):
            outputs = self.predict(support.compile_program(TWO_HOPS), data, f"--fanout={flag}")
            self.assertEqual(outputs["h"][0], [expected])

    def test_empty_sets_are_no_error(self):
        tables = shop_tables()
        tables["item"], tables["buys"] = {"x": []}, {"src": [], "dst": []}
        data, trainer = self.tables(**tables), support.compile_program(EMBEDDINGS)
        for device in support.DEVICES:
            self.assert_same_gradients(
                self.grad(trainer, data, "--batch-size", 5, device=device), self.grad(trainer, data)
            )


class Time(Untrained):
    def timed_tables(self, start):
        # Node 0 hears from 1, 2 and 3, and node 1 from 4 and 5.
        times = [start + at for at in (10, 20, 30, 10, 20)]
        return self.tables(
            query={"at": [start + 20, start + 30], "split": ["train"] * 2},
            n={"x": [0, 1, 2, 4, 8, 16]},
            asks={"src": [0, 0], "dst": [0, 1]},
            e={"src": [1, 2, 3, 4, 5], "dst": [0, 0, 0, 1, 1], "at": times},
        )

    def test_each_seed_sees_only_earlier_rows(self):
        trainer = support.compile_program(TIMED)
        for start, device in itertools.product((0, 1_700_000_000), support.DEVICES):
            outputs = self.predict(trainer, self.timed_tables(start), device=device)
            self.assertEqual(outputs["seen"], [[1, 8, 1], [3, 24, 2]])

    def test_a_node_under_two_bounds_gets_both_gradients(self):
        for device in support.DEVICES:
            result = self.grad(support.compile_program(TIMED), self.timed_tables(0), device=device)
            self.assert_close(result["grad.p"], [0, 1, 0.5, 0, 0, 0])

    def test_a_flag_lifts_the_bound(self):
        outputs = self.predict(
            support.compile_program(TIMED), self.timed_tables(0), "--time", "none"
        )
        self.assertEqual(outputs["seen"], [[7, 24, 3]] * 2)


class Training(support.TestCase):
    def setUp(self):
        super().setUp()
        self.data = self.tables(**shop_tables())
        self.trainer = support.compile_program(EMBEDDINGS)

    def test_batches_with_all_neighbours_sum_to_the_whole_gradient(self):
        whole = self.grad(self.trainer, self.data)
        for device in support.DEVICES:
            batched = self.grad(self.trainer, self.data, "--batch-size", 7, device=device)
            self.assert_same_gradients(batched, whole)

    def test_a_seed_gives_the_same_bytes_on_any_number_of_threads(self):
        flags = ("--batch-size", 8, "--fanout", "3,2", "--epochs", 3)
        runs = [self.train(self.trainer, self.data, *flags, "--threads", n) for n in (1, 2, 12)]
        self.assertEqual(len({(run / "last.safetensors").read_bytes() for run in runs}), 1)

    def test_epochs_sample_differently(self):
        run = self.train(self.trainer, self.data, "--fanout", 1, "--epochs", 3, "--lr", 0)
        log = support.read_log(run)
        self.assertEqual(len({round(line["loss"], 5) for line in log}), 3)
        self.assertEqual(len({line["val_loss"] for line in log}), 1)
        parts = sum(log[0][f"{stage}_seconds"] for stage in ("copy", "compute", "wait"))
        self.assertAlmostEqual(parts, log[0]["train_seconds"])
        self.assertGreater(log[0]["sample_seconds"], 0)

    def test_untouched_embeddings_are_left_alone(self):
        def rows(epochs, device):
            flags = ("--batch-size", 8, "--epochs", epochs, "--weight-decay", 0.1)
            run = self.train(self.trainer, self.data, *flags, device=device)
            return support.read_tensors(run / "last.safetensors")["E"].values

        before, on_cpu, on_cuda = rows(0, "cpu"), rows(1, "cpu"), rows(1, "cuda")
        self.assertEqual(on_cpu[-8:], before[-8:])
        self.assertNotEqual(on_cpu[:8], before[:8])
        self.assertLess(max(abs(a - b) for a, b in zip(on_cpu, on_cuda, strict=True)), 1e-4)

    def test_evaluation_in_batches_is_exact(self):
        given = ("--data", self.data, *self.untrained(self.trainer, self.data))
        whole, batched = (
            json.loads(support.run(self.trainer, "eval", *given, *flags).stdout)
            for flags in ((), ("--batch-size", 9))
        )
        self.assertEqual(list(whole), list(batched))
        self.assert_close(batched.values(), list(whole.values()))

    def test_listed_ids_touch_only_what_they_need(self):
        (self.folder / "ids").write_text("59\n")
        counts = self.folder / "counts.json"
        results = []
        weights = self.untrained(self.trainer, self.data)
        for flags in (weights, (*weights, "--ids", self.folder / "ids")):
            env = {"GNNC_SIM_COUNTS": str(counts)}
            logits = self.predict(self.trainer, self.data, *flags, device="cuda", env=env)["logits"]
            kernels = json.loads(counts.read_text())["kernels"].values()
            results.append((logits[-1], sum(kernel["sectors"] for kernel in kernels)))
        self.assert_close(results[1][0], results[0][0])
        self.assertLess(results[1][1], results[0][1] / 5)

    def test_what_cannot_be_sampled_is_refused_with_the_reason(self):
        trainer = support.compile_program(
            SUM.replace("loss total", "loss total\n loss e.w").replace(
                "n -> n", "n -> n { w: float }"
            )
        )
        tables = graph([1, 2], [(0, 1)])
        tables["e"] |= {"w": [1], "split": ["train"]}
        flags = ("--data", self.tables("two", **tables), "--fanout", 2, "--out", self.folder / "r")
        message = support.run(trainer, "train", *flags, status=1).stderr
        self.assertRegex(message, r"a loss is on another set than the first \(model.gnn:\d+\)")
