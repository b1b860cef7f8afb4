"""A category that training has not met has one value, wherever and however it is used."""

import json
import math

from e2e import support
from e2e.test_formats import read_texts

PLANS = """
data { nodes n { plan: category(3, names), tier: category(4), y: float } }
model {
  output row = Embedding(n.plan, 2)
  output level = Embedding(n.tier, 2)
  output hot = one_hot(n.tier)
  output price = [10, 20, 30, 40][n.tier]
  output tests = concat(n.plan == 0, n.plan != 0, n.plan < 1, n.plan == n.plan, n.tier > 1)
  output picked = Embedding(where(n.tier == 0, 3, n.plan), 2)
  loss (Linear(concat(row, level, hot, picked), 1) - n.y) ^ 2
}
train { epochs = 3, lr = 0.1 }
"""


class Nodes(support.TestCase):
    def export(self, name, rows):
        plans, tiers = zip(*rows)
        return self.tables(name, n={"plan": plans, "tier": tiers, "y": [1] * len(rows)})

    def trained(self, trainer):
        rows = {"plan": ["gold", "basic", "gold", "aside"], "tier": [0, 1, 3, 2], "y": [1, 0, 1, 0]}
        return self.train(trainer, self.tables(n={**rows, "split": ["train"] * 3 + ["val"]}))

    def test_every_use_in_every_export(self):
        trainer = support.compile_program(PLANS)
        weights = self.trained(trainer)
        unseen = {"row": [0, 0], "level": [0, 0], "hot": [0] * 4, "picked": [0, 0]}
        for index, others in enumerate(([], ["a"], [f"p{i}" for i in range(9)] + ["gold"])):
            rows = [("trial", 7), ("aside", 2), ("5", -1), ("basic", 1), *((x, 0) for x in others)]
            data = self.export(f"export{index}", rows)
            store = self.folder / f"store{index}"
            support.gnnc("import", data, "-o", store)
            for source, device in (data, "cpu"), (store, "cpu"), (data, "cuda"):
                got = self.predict(trainer, source, "--weights", weights, device=device)
                for row in range(3):
                    self.assertEqual({name: got[name][row] for name in unseen}, unseen)
                self.assertEqual(got["price"][:4], [[0], [30], [0], [20]])
                self.assertEqual(got["tests"][0], [0, 1, 0, 0, 0])
                self.assertEqual(got["tests"][1], [0, 1, 0, 0, 1])
                self.assertEqual(got["tests"][3], [1, 0, 1, 1, 0])
                self.assertNotIn(0, got["row"][3] + got["level"][3] + got["picked"][3])
            done = support.run(trainer, "eval", "--data", data, "--weights", weights)
            self.assertTrue(math.isfinite(json.loads(done.stdout)["train_loss"]))
            self.assertIn("n.tier: 3 of the", done.stderr)

    def test_an_unseen_output_is_an_empty_cell(self):
        trainer = support.compile_program(PLANS.replace("  loss", "  output same = n.plan\n  loss"))
        data, out = self.export("new", [("trial", 0), ("gold", 0)]), self.folder / "out"
        flags = ("--data", data, "--weights", self.trained(trainer), "--out", out)
        support.run(trainer, "predict", *flags)
        self.assertEqual([row["same"] for row in support.read_csv(out / "same.csv")], ["", "gold"])

    def test_sixteen_bits_keep_large_numbers_apart(self):
        text = """
            data { nodes n { c: category(3000), d: category(3000) }, edges e: n -> n }
            model { param w: [1] = 1; over e { output same = w * sum(n.c[src] == n.d[dst]) } }
        """
        data = self.tables(
            n={"c": [2999, 2998, 4000], "d": [2999, 2999, 4000]},
            e={"src": [0, 1, 2], "dst": [0, 1, 2]},
        )
        for precision in "bf16", "f16":
            trainer = support.compile_program(text, precision=precision)
            got = self.predict(trainer, data, weights={"w": ([1], [1])})
            self.assertEqual(got["same"], [[1], [0], [0]])


RELATIONS = """
data {
  nodes n { x: float[4], y: float }
  edges e: n -> n { rel: category(2, names) }
}
model {
  param W: [2, 4, 4] = glorot
  h = RGCN(e, n.x, e.rel, 4) + RGCN(e, n.x, e.rel, 4, bases = 1)
  h = h + RGCN(e, n.x, e.rel, 4, blocks = 2)
  over self_loops(e) { h = h + RGCN(self_loops(e), n.x, on_loops(e.rel, 2), 4) }
  over e { h = h + sum(tanh(n.x[src] @ W[e.rel])) + sum(sin(n.x[src] * n.x[dst]) @ W[e.rel]) }
  output p = RGCN(undirected(e), h, e.rel, 1)
  loss (p - n.y) ^ 2
}
train { epochs = 2, lr = 0.05 }
"""


class Edges(support.TestCase):
    COUNT = 12

    def graph(self, name, edges):
        x = [[math.sin(4 * i + k) for k in range(4)] for i in range(self.COUNT)]
        columns = dict(zip(("src", "dst", "rel"), zip(*edges))) if edges else None
        return self.tables(
            name,
            n={"x": x, "y": [i % 2 for i in range(self.COUNT)]},
            e=columns or {"src": [], "dst": [], "rel": []},
        )

    def test_an_unknown_relation_sends_no_message(self):
        known = [(i % 12, (i + 1 + i // 12) % 12, "rs"[i % 5 % 2]) for i in range(24)]
        strange = [(i, (i + 5) % 12, ("new", "a", "newer")[i % 3]) for i in (0, 0, 1, 2, 7, 9)]
        plain, trainer = self.graph("plain", known), support.compile_program(RELATIONS)
        weights = ("--weights", self.train(trainer, plain))
        for name, kept in ("mixed", known), ("alone", []):
            expected = self.predict(trainer, self.graph(f"{name}-without", kept), *weights)["p"]
            data = self.graph(name, strange + kept)
            for device in support.DEVICES:
                for flags in (), ("--batch-size", 5):
                    got = self.predict(trainer, data, *weights, *flags, device=device)["p"]
                    for (value,), (wanted,) in zip(got, expected, strict=True):
                        self.assertAlmostEqual(value, wanted, 4)

    def test_an_unseen_category_is_counted_alone(self):
        trainer = support.compile_program("""
            data { nodes n { y: float }, edges e: n -> n { rel: category(2, names) } }
            model {
              over e {
                output field = count(by = e.rel)
                output computed = count(by = where(e.rel == 1, 0, e.rel))
                loss (sum(Embedding(e.rel, 1)) - n.y) ^ 2
              }
            }
        """)
        weights = self.train(trainer, self.graph("old", [(0, 1, "r"), (1, 2, "s")]))
        data = self.graph("new", [(0, 1, name) for name in ("r", "a", "r", "a", "b", "s")])
        got = self.predict(trainer, data, "--weights", weights)
        self.assertEqual(got["field"], [[2], [1], [2], [1], [1], [1]])
        self.assertEqual(got["computed"], [[3], [1], [3], [1], [1], [3]])


FACTS = """
data { nodes entity, edges fact: entity -> entity { rel: category(3, names) } }
model {
  p = pairs(fact, negatives = 1)
  output score = DistMult(p, RGCN(fact, NodeEmbedding(entity, 4), fact.rel, 4), fact.rel)
  loss binary_cross_entropy(score, p.label)
  metric mrr(score, by = fact.rel)
}
train { epochs = 2, batch_size = 4, lr = 0.05 }
"""


class HeldOutRows(support.TestCase):
    def facts(self, held_out):
        return self.tables(
            held_out,
            entity={"id": range(6)},
            fact={
                "src": [i % 6 for i in range(12)],
                "dst": [(i + 1 + i // 6) % 6 for i in range(12)],
                "rel": ["r", "s"] * 5 + [held_out] * 2,
                "split": ["train"] * 10 + ["val", "test"],
            },
        )

    def test_relations_of_held_out_edges_and_of_pairs(self):
        trainer = support.compile_program(FACTS)
        runs = [self.train(trainer, self.facts(name)) for name in ("r", "a", "z")]
        self.assertEqual(len({(run / "last.safetensors").read_bytes() for run in runs}), 1)
        flags = ("--data", self.folder / "a", "--out", runs[1], "--resume", "--epochs", 3)
        support.run(trainer, "train", *flags)

        names = ["x", "s", "a", "y", "w"]
        pairs = self.tables("asked", pairs={"src": [0] * 5, "dst": [3] * 5, "rel": names})
        common = ("--data", self.folder / "a", "--weights", runs[0], "--out")
        support.run(trainer, "predict", *common, self.folder / "p", "--pairs", pairs / "pairs.csv")
        rows = support.read_csv(self.folder / "p/score.csv")
        self.assertEqual([row["rel"] for row in rows], names)
        self.assertEqual([float(row["score"]) == 0 for row in rows], [x != "s" for x in names])
        support.run(trainer, "predict", *common, self.folder / "top", "--top-k", 20)
        rows = support.read_csv(self.folder / "top/score.csv")
        self.assertEqual({row["rel"] for row in rows}, {"r", "s"})

    def test_names_of_held_out_graphs_in_batches(self):
        trainer = support.compile_program("""
            data { graphs g { y: float }, nodes a in g { kind: category(3, names) } }
            model { output p = SumPool(members(a), Embedding(a.kind, 1)); loss (p - g.y) ^ 2 }
            train { epochs = 2, batch_size = 2 }
        """)
        graphs = {"y": [1, 2, 3, 4], "split": ["train"] * 3 + ["val"]}
        atoms = {"graph": [0, 1, 2, 3, 3], "kind": ["c", "o", "c", "b", "o"]}
        data = self.tables(g=graphs, a=atoms)
        run = self.train(trainer, data)
        self.assertEqual(read_texts(run / "last.safetensors", "gnnc.categories.a.kind"), ["c", "o"])
        for device in support.DEVICES:
            got = self.predict(trainer, data, "--weights", run, device=device)["p"]
            self.assertEqual(got[3], got[1])

    def test_names_of_held_out_graphs_that_share_a_step(self):
        trainer = support.compile_program("""
            data { graphs g { y: float }, nodes a in g { kind: category(3, names) } }
            model {
              output p = SumPool(members(a), batch_norm(Embedding(a.kind, 1) + NodeEmbedding(a, 1)))
              loss (p - g.y) ^ 2
            }
            train { epochs = 2, lr = 0.1, eval_every = 0 }
        """)
        graphs, runs = {"y": [1, 2, 3], "split": ["train", "train", "val"]}, []
        for name in "o", "b":
            atoms = {"graph": [0, 1, 1, 2], "kind": ["c", "o", "c", name]}
            runs.append(self.train(trainer, self.tables(name, g=graphs, a=atoms)))
        self.assertEqual(*(support.read_tensors(run / "last.safetensors") for run in runs))

    def test_a_neighbour_s_name_is_trained(self):
        trainer = support.compile_program("""
            data { nodes n { kind: category(2, names), y: float }, edges e: n -> n }
            model { over e { output p = sum(Embedding(n.kind, 1)[src]) }; loss (p - n.y) ^ 2 }
            train { epochs = 200, lr = 0.1, optimizer = "sgd", eval_every = 0 }
        """)
        nodes = {"kind": ["b", "a"], "y": [5, 0], "split": ["train", "val"]}
        data = self.tables(n=nodes, e={"src": [1], "dst": [0]})
        got = self.predict(trainer, data, "--weights", self.train(trainer, data))["p"]
        self.assertAlmostEqual(got[0][0], 5, 4)


class Classes(support.TestCase):
    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program("""
            data { nodes n { x: float, y: category(3, names) } }
            model {
              output z = Linear(n.x, 3)
              loss cross_entropy(z, n.y)
              metric accuracy(z, n.y)
            }
            train { epochs = 50, lr = 0.2, monitor = "train_loss" }
        """)

    def labelled(self, last):
        rows = {"x": [-1, 1, -1, 1], "y": ["no", "yes", "no", last]}
        return self.tables(last, n={**rows, "split": ["train", "train", "val", "val"]})

    def test_a_class_of_held_out_rows_alone_changes_no_training_and_is_missed(self):
        usual, odd = (self.train(self.trainer, self.labelled(x)) for x in ("yes", "aside"))
        same, other = (support.read_tensors(run / "last.safetensors") for run in (usual, odd))
        self.assertEqual(same["Linear_0.W"], other["Linear_0.W"])
        self.assertEqual(support.read_log(odd)[-1]["val_accuracy"], 0.5)
        done = support.run(self.trainer, "eval", "--data", self.folder / "aside", "--weights", odd)
        self.assertEqual(json.loads(done.stdout)["val_accuracy"], 0.5)

    def test_an_unknown_class_stops_evaluation_but_not_prediction(self):
        weights = ("--weights", self.train(self.trainer, self.labelled("yes")))
        data = self.labelled("other")
        done = support.run(self.trainer, "eval", "--data", data, *weights, status=1)
        self.assertIn("n.y: the row '3' has the class 'other'", done.stderr)
        self.assertEqual(len(self.predict(self.trainer, data, *weights)["z"]), 4)


class HiddenLabels(support.TestCase):
    def test_a_hidden_label_is_unseen_in_training_too(self):
        trainer = support.compile_program("""
            data { nodes n { label y: category(2), t: float }, edges e: n -> n }
            model {
              param P: [2, 1] = zeros
              over e { output p = sum(P[n.y][src] + (n.y[src] == n.y[dst]) + (n.y[src] < 1)) }
              loss (p - n.t) ^ 2
            }
        """)
        nodes = {"y": [0, 0, 1, None], "t": [0, 0, 0, 0], "split": ["train", "val"] + ["train"] * 2}
        data = self.tables(n=nodes, e={"src": [1, 2, 1, 0], "dst": [0, 0, 3, 2]})
        for device in support.DEVICES:
            got = self.grad(trainer, data, weights={"P": ([2, 1], [10, 100])}, device=device)
            self.assertEqual(got["output.p"].values, [100, 0, 11, 0])
            self.assert_close(got["loss"], [(100**2 + 11**2) / 3])
            self.assert_close(got["grad.P"], [22 / 3, 200 / 3])


class EmptyCells(support.TestCase):
    def test_the_advised_fill_is_no_other_name(self):
        program = """data { nodes n { city: category(2, names), y: float } }
            model { output p = Embedding(n.city, 1)\nloss (p - n.y) ^ 2 }"""
        trainer = support.compile_program(program)
        run = self.train(trainer, self.tables(n={"city": ["a", "b"] * 5, "y": [1, 2] * 5}))
        new = self.tables("new", n={"id": [0, 1], "city": [None, "c"]})
        flags = ("--data", new, "--weights", run, "--out", self.folder / "out")
        advice = "city: category(3, names) = 2"
        self.assertIn(advice, support.run(trainer, "predict", *flags, status=1).stderr)
        advised = support.compile_program(program.replace("city: category(2, names)", advice))
        self.assertEqual(self.predict(advised, new, "--weights", run)["p"], [[0], [0]])
