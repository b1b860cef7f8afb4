"""What the network sees of a label, and what losses, metrics and statistics see."""

import json
import math
import random
import re
import statistics

from e2e import support

SPLIT = ["train", "train", "val", "test", None, "train"]
RING = {"src": [5, 0, 1, 2, 3, 4], "dst": [0, 1, 2, 3, 4, 5]}
LABELS = {
    "y": [2, 1, 2, 1, 0, None],
    "price": [3, 5, 7, 9, 11, None],
    "cost": [None, 4, 6, None, 8, 2],
    "kind": [None, 2, 1, 2, 2, 1],
}
READINGS = """
    data {
      nodes v { y: category(3), price: float, cost: float = -1, kind: category(3) = 0 }
      edges e: v -> v
    }
    model {
      y, price = v.y, v.price
      output hot = one_hot(y)
      output picked = [10, 20, 30][y]
      output known = y >= 0
      output number = 2 * price
      output filled = concat(v.cost, [10, 20, 30][v.kind])
      output part = concat(v.split == "train", "val" == v.split, v.split != "test")
      over e { output passed = sum(price[src] + [10, 20, 30][y[src]]) }
      z = 0 * degree(e) + [0, 1, 2]
      loss cross_entropy(z, y)
      metric mae(z[0], log(price))
      metric of_cost = mae(z[0], v.cost)
      metric accuracy(z, v.kind)
    }
"""
SHOWN = {
    "hot": [[0, 0, 1], [0, 1, 0], *[[0, 0, 0]] * 4],
    "picked": [[30], [20], [0], [0], [0], [0]],
    "known": [[1], [1], [0], [0], [0], [0]],
    "number": [[6], [10], [0], [0], [0], [0]],
    "filled": [[-1, 10], [4, 30], [-1, 10], [-1, 10], [-1, 10], [2, 20]],
    "part": [[1, 0, 1], [1, 0, 1], [0, 1, 1], [0, 0, 0], [0, 0, 1], [1, 0, 1]],
    "passed": [[0], [33], [25], [0], [0], [0]],
}


class LabelCase(support.TestCase):
    def store(self, data, *flags):
        support.gnnc("import", data, "-o", store := data.with_suffix(".store"), *flags)
        return store

    def evaluate(self, trainer, data, *flags, **options):
        return json.loads(support.run(trainer, "eval", "--data", data, *flags, **options).stdout)


class Readings(LabelCase):
    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program(READINGS)
        self.data = self.tables(v={**LABELS, "split": SPLIT}, e=RING)

    def test_only_training_rows_show(self):
        for data in (self.data, self.store(self.data)):
            for flags in ((), ("--batch-size", 2, "--fanout", 5)):
                self.assertEqual(self.predict(self.trainer, data, *flags), SHOWN)
        self.assertEqual(self.predict(self.trainer, self.data, device="cuda"), SHOWN)
        result = self.grad(self.trainer, self.data)
        for name, rows in SHOWN.items():
            self.assertEqual(result[f"output.{name}"].values, [x for row in rows for x in row])

    def test_losses_and_metrics_see_the_true_values_and_no_fill(self):
        spread = math.log(1 + math.e + math.e**2)
        expected = {
            "train_loss": spread - 1.5,
            "val_loss": spread - 2,
            "test_loss": spread - 1,
            "val_mae": math.log(7),
            "test_mae": math.log(9),
            "train_of_cost": 3,
            "val_of_cost": 6,
            "train_accuracy": 0.5,
            "val_accuracy": 0,
            "test_accuracy": 1,
        }
        ways = ((), ("--batch-size", 2, "--fanout", 5), ("--ranks", 2))
        for data in (self.data, self.store(self.data)):
            for flags in ways:
                scores = self.evaluate(self.trainer, data, *flags)
                self.assert_close([scores[key] for key in expected], list(expected.values()))
                self.assertIsNone(scores.get("test_of_cost"))

    def test_with_no_split_predict_shows_the_labels_that_are_given(self):
        labels = {name: [*cells[:5], None] for name, cells in LABELS.items()}
        data = self.tables("new", v={"id": range(6), **labels}, e=RING)
        for source in (data, self.store(data)):
            outputs = self.predict(self.trainer, source)
            self.assertEqual(outputs["picked"], [[30], [20], [30], [20], [10], [0]])
            self.assertEqual([row[0] for row in outputs["part"]], [1, 1, 1, 1, 1, 0])

    def test_predict_needs_no_label_column(self):
        data = self.tables("new", v={"id": range(6)}, e=RING)
        for source in (data, self.store(data)):
            outputs = self.predict(self.trainer, source)
            self.assertEqual(outputs["filled"], [[-1, 10]] * 6)
            self.assertEqual(outputs["passed"], [[0]] * 6)

    def test_a_split_that_is_made_hides_its_held_out_rows(self):
        trainer = support.compile_program("""
            data { nodes v { price: float } }
            model { output guess = v.price; loss (guess - v.price) ^ 2; metric mae(guess, v.price) }
        """)
        scores = self.evaluate(trainer, self.tables("new", v={"price": [4] * 30}))
        self.assertEqual([scores[f"{part}_mae"] for part in ("train", "val", "test")], [0, 4, 4])

    def test_a_label_is_hidden_under_a_time_bound(self):
        trainer = support.compile_program("""
            data { nodes v { at: time, price: float }, edges e: v -> v }
            model { over e { output past = sum(v.price[src]) }; loss (past - v.price) ^ 2 }
            train { time = v.at, batch_size = 2 }
        """)
        rows = {"at": range(6), "price": LABELS["price"], "split": SPLIT}
        outputs = self.predict(trainer, self.tables("new", v=rows, e=RING))
        self.assertEqual(outputs["past"], [[0], [3], [5], [0], [0], [0]])

    def test_edges_graphs_and_derived_sets(self):
        trainer = support.compile_program("""
            data { graphs g { y: float }, nodes v in g, edges e: v -> v { w: float } }
            model {
              output of_graph = Unpool(members(v), g.y)
              over undirected(e) { output of_edges = sum(e.w) }
              output looped = self_loops(e).split == "train"
              output member = members(v).split == "val"
              loss (SumPool(members(v), of_graph) - g.y) ^ 2
              over e { metric mae(of_edges[src], e.w) }
            }
        """)
        data = self.tables(
            "new",
            g={"y": [5, 7], "split": ["train", "val"]},
            v={"graph": [0, 0, 1, 1]},
            e={"src": [0, 2], "dst": [1, 3], "w": [2, 3]},
        )
        for flags in ((), ("--batch-size", 1)):
            outputs = self.predict(trainer, data, *flags)
            self.assertEqual(outputs["of_graph"], [[5], [5], [0], [0]])
            self.assertEqual(outputs["of_edges"], [[2], [2], [0], [0]])
            self.assertEqual(outputs["looped"], [[1], [0], [0], [0], [0], [0]])
            self.assertEqual(outputs["member"], [[0], [0], [1], [1]])

    def test_a_hidden_category_trains_no_row_of_a_table(self):
        trainer = support.compile_program("""
            data { nodes v { y: category(3) }, edges e: v -> v }
            model {
              param P: [3, 1] = ones
              over e { output s = sum(P[v.y[src]]) }
              loss s
              metric accuracy(0 * s + [1, 2, 3], v.y)
            }
        """)
        for device in support.DEVICES:
            result = self.grad(trainer, self.data, device=device)
            self.assert_close(result["loss"], [1 / 3])
            self.assert_close(result["grad.P"], [0, 0, 1 / 3])

    def test_a_training_loss_skips_the_held_out_labels_of_other_rows(self):
        trainer = support.compile_program("""
            data { nodes v { price: float }, edges e: v -> v }
            model { param b: [1] = zeros; over e { loss (b - v.price[dst]) ^ 2 } }
        """)
        edges = {**RING, "split": ["train", "train", "val", "val", "train", "train"]}
        data = self.tables("new", v={"price": LABELS["price"], "split": SPLIT}, e=edges)
        self.assert_close(self.grad(trainer, data)["loss"], [(9 + 25) / 2])
        # Of the two validation edges, one leads to a test node.
        zero = support.write_tensors(self.folder / "zero.safetensors", {"b": ([1], [0])})
        self.assertEqual(self.evaluate(trainer, data, "--weights", zero)["val_loss"], 49)


class Features(LabelCase):
    def test_a_reconstructed_feature_shows_everywhere_and_its_fill_is_no_target(self):
        trainer = support.compile_program("""
            data { nodes v { x: float[2] = 9, w: float = 3 } }
            model {
              param s: [1] = 2
              output z = s * v.x
              loss (z - v.x) ^ 2, weight = v.w
            }
        """)
        rows = {"x": [[1, 2], None, [3, 4], [5, 6]], "w": [1, 1, None, 1]}
        data = self.tables(v={**rows, "split": ["train", "train", "train", "val"]})
        result = self.grad(trainer, data)
        self.assertEqual(result["output.z"].values, [2, 4, 18, 18, 6, 8, 10, 12])
        self.assert_close(result["loss"], [(1 + 4 + 3 * (9 + 16)) / 8])
        weights = {"s": ([1], [1])}
        self.assertEqual(self.predict(trainer, data, weights=weights)["z"][3], [5, 6])
        with self.assertRaisesRegex(support.CommandError, "there is no column 'x'"):
            self.predict(trainer, self.tables("new", v={"id": [0]}), weights=weights)


class Masking(LabelCase):
    """The model of the manual, in which a row is never scored on a label that it was shown."""

    def accuracy(self, homophily):
        manual = (support.ROOT / "docs/labels.md").read_text()
        program = next(b for b in re.findall(r"```\n(data.*?)```", manual, re.S) if "dropout" in b)
        draw, count = random.Random(0), 600
        y = [draw.randrange(2) for _ in range(count)]
        alike = [[n for n in range(count) if y[n] == c] for c in range(2)]
        src = list(range(count)) * 8
        dst = [draw.choice(alike[y[n]] if homophily else range(count)) for n in src]
        split = draw.choices(["train", "val", "test"], [2, 1, 1], k=count)
        x = [[draw.random() for _ in range(4)] for _ in y]
        data = self.tables(node={"x": x, "y": y, "split": split}, edge={"src": src, "dst": dst})
        run = self.train(support.compile_program(program), data, "--epochs", 60, "--lr", 0.02)
        return support.read_log(run)[-1]

    def test_neighbours_labels_are_learned_from(self):
        self.assertGreater(self.accuracy(homophily=True)["test_accuracy"], 0.95)

    def test_a_coin_toss_stays_one(self):
        last = self.accuracy(homophily=False)
        self.assertLess(last["test_accuracy"], 0.62)
        # A row that could read its own label would bring this near 0.
        self.assertGreater(last["loss"], 0.5)


class Residuals(support.TestCase):
    def test_an_output_of_each_rows_error_has_the_true_label(self):
        trainer = support.compile_program("""
            data { nodes n { x: float, price: float }, edges e: n -> n }
            model {
              param w: [1] = 1
              output guess = w * n.x
              output error = guess - n.price
              over e { output near = sum(error[src]) }
              output corrected = guess - error
              output mixed = guess + n.price
              loss error ^ 2
              metric mae(guess, n.price)
            }""")
        nodes = {"x": [10, 20, 30], "price": [1, 2, None], "split": ["train", "test", "test"]}
        edges, weights = {"src": [0, 1], "dst": [1, 2]}, {"w": ([1], [1])}
        for device in support.DEVICES:
            found = self.predict(
                trainer, self.tables(n=nodes, e=edges), weights=weights, device=device
            )
            self.assertEqual(str(found["error"]), "[[9.0], [18.0], [nan]]")
            # What passes to other rows has only the labels that show.
            self.assertEqual(found["near"], [[0], [9], [20]])
            self.assertEqual(found["corrected"], [[1], [0], [0]])
            self.assertEqual(found["mixed"], [[11], [20], [30]])
        bare = self.predict(
            trainer, self.tables("bare", n={"x": [1, 2, 3]}, e=edges), weights=weights
        )
        self.assertEqual(str((bare["guess"][0], bare["error"][0])), "([1.0], [nan])")


class Pairs(LabelCase):
    def setUp(self):
        super().setUp()
        edges = {
            "src": [0, 1, 0, 1],
            "dst": [0, 0, 1, 1],
            "rating": [1, 2, 4, 8],
            "rel": [0, 1, 1, 0],
            "split": ["train", "train", "val", "test"],
        }
        self.data = self.tables(user={"id": [0, 1]}, item={"id": [0, 1, 2]}, rated=edges)

    def compile(self, body):
        return support.compile_program(f"""
            data {{ nodes user, nodes item
                    edges rated: user -> item {{ rating: float, rel: category(2) }} }}
            model {{ p = pairs(rated, negatives = 0, hide = false); {body} }}
        """)

    def test_a_pair_does_not_read_its_held_out_rating(self):
        trainer = self.compile("""
            r = rated.rating
            over reverse(rated) { reduce given = sum(r) }
            over p { output guess = 100 * given[src] + r }
            loss (guess - r) ^ 2
            metric mae(guess, r)
        """)
        self.assertEqual(self.predict(trainer, self.data)["guess"], [[101], [202], [100], [200]])
        scores = self.evaluate(trainer, self.data)
        self.assertEqual((scores["val_mae"], scores["test_mae"]), (96, 192))
        asked = self.tables("asked", pairs={"src": [1], "dst": [2], "rating": [5]}) / "pairs.csv"
        self.assertEqual(self.predict(trainer, self.data, "--pairs", asked)["guess"], [[1000]])
        held = self.tables("held", pairs={"src": [1], "dst": [1], "rating": [8]}) / "pairs.csv"
        self.assertEqual(self.predict(trainer, self.data, "--pairs", held)["guess"], [[200]])
        self.assertEqual(len(self.predict(trainer, self.data, "--top-k", 1)["guess"]), 2)

    def test_a_relation_that_selects_the_decoder_stays_readable(self):
        trainer = self.compile("""
            output score = [10, 20][p.rel]
            over p { message kinds = [0, 1] + 0 * degree(rated)[dst] }
            loss binary_cross_entropy(score, p.label)
            loss cross_entropy(kinds, p.rel)
            metric accuracy(kinds, p.rel)
        """)
        self.assertEqual(self.predict(trainer, self.data)["score"], [[10], [20], [20], [10]])


class HeldOutGraphs(LabelCase):
    X = (1, 2, 6, 100, 300)

    def graphs(self, **tables):
        return self.tables(
            **{
                "g": {"y": [0, 1, 0], "split": ["train", "train", "val"]},
                "v": {"graph": [0, 0, 1, 2, 2], "x": self.X},
                **tables,
            }
        )

    def check_statistics(self, declarations, body, data, x=X[:3], **options):
        trainer = support.compile_program(f"""
            data {{ graphs g {{ y: float }}, nodes v in g {{ x: float }}, {declarations} }}
            model {{ h = batch_norm(v.x); {body} }}
        """)
        for flags in ((), ("--ranks", 2)):
            run = self.train(trainer, data, "--epochs", 1, *flags, **options)
            weights = support.read_tensors(run / "last.safetensors")
            self.assert_close(weights["batch_norm_0.mean"], [0.1 * statistics.mean(x)])
            self.assert_close(weights["batch_norm_0.var"], [0.9 + 0.1 * statistics.variance(x)])

    def test_batch_norm_with_per_node_parameters(self):
        body = "loss (SumPool(members(v), h + NodeEmbedding(v, 1)) - g.y) ^ 2"
        for device in support.DEVICES:
            self.check_statistics("", body, self.graphs(), device=device)

    def test_batch_norm_with_edges_between_graphs(self):
        body = "loss (SAGE(like, SumPool(members(v), h), 1) - g.y) ^ 2"
        data = self.graphs(like={"src": [0, 1], "dst": [1, 2]})
        self.check_statistics("edges like: g -> g", body, data)

    def test_batch_norm_takes_all_nodes_of_a_graph_that_it_trains_on(self):
        nodes = {"graph": [0] * 5, "x": self.X, "split": ["train", "val", "val", "test", "test"]}
        data = self.graphs(g={"id": [0]}, v=nodes)
        self.check_statistics("", "loss (h + NodeEmbedding(v, 1)) ^ 2", data, x=self.X)

    def test_a_link_model_leaves_out_held_out_graphs(self):
        body = """p = pairs(e, negatives = 0, hide = false)
                  param b: [1] = ones
                  over p { loss b * v.x[src] + 0 * h[dst] }"""
        data = self.graphs(e={"src": [1, 3], "dst": [0, 4], "split": ["train", "train"]})
        self.check_statistics("edges e: v -> v", body, data)
        trainer = support.compile_program(f"""
            data {{ graphs g, nodes v in g {{ x: float }}, edges e: v -> v }}
            model {{ h = v.x; {body} }}
        """)
        for flags in ((), ("--batch-graphs", 3)):
            run = self.train(trainer, data, "--epochs", 1, *flags)
            self.assertEqual(support.read_log(run)[0]["loss"], 2)

    def test_standardize_where_only_the_nodes_have_a_split(self):
        trainer = support.compile_program("""
            data { graphs g { y: float }, nodes v in g }
            model { loss Linear(Unpool(members(v), standardize(g.y)), 1) ^ 2 }
        """)
        nodes = {"graph": [0, 0, 1, 2], "split": ["train", "val", "train", "test"]}
        run = self.train(trainer, self.graphs(g={"y": [1, 3, 50]}, v=nodes), "--epochs", 1)
        weights = support.read_tensors(run / "last.safetensors")
        self.assertEqual(weights["standardize.g.y.mean"].values, [2])
