"""`require` on values that only a run has, and dropout that would draw one coin for a graph."""

from e2e import support

DATA = """data { nodes n { x: float, y: float }
  edges e: n -> n { w: float } }
"""
NODES = {"id": list("abc"), "x": [1, 2, 3], "y": [1, None, 0], "split": ["train"] * 3}
NEGATIVE = r"model.gnn:\d+\): the weighted degree is negative \(-2\) for the node .b. of .n."


class Requirements(support.TestCase):
    def data(self, w, **columns):
        return self.tables(n=NODES | columns, e={"src": ["a", "b"], "dst": ["b", "c"], "w": w})

    def fails(self, trainer, command, data, *flags, **options):
        out = () if command == "eval" else ("--out", self.folder / command)
        flags = (*flags, "--overwrite") if command == "train" else flags
        arguments = ("--data", data, *out, *flags)
        return support.run(trainer, command, *arguments, status=1, **options).stderr

    def test_a_negative_weighted_degree_stops_every_command(self):
        body = "model { output z = GCN(e, GCN(e, n.x, 4, e.w), 1, e.w)\nloss (z - n.y) ^ 2 }"
        trainer = support.compile_program(DATA + body)
        # A negative weight is fine as long as the degree is not.
        run = self.train(trainer, self.data([-0.5, 1]), "--epochs", 1)
        data = self.data([-3, 1])
        for device in support.DEVICES:
            for command in ("train", "eval", "predict", "grad"):
                for flags in ((), ("--batch-size", 1)):
                    with self.subTest(command, device=device, flags=flags):
                        said = self.fails(
                            trainer, command, data, "--weights", run, *flags, device=device
                        )
                        self.assertRegex(said, NEGATIVE)
        self.assertRegex(
            self.fails(trainer, "train", data, "--batch-size", 2, "--ranks", 2), NEGATIVE
        )

    def test_a_loop_in_the_data_keeps_its_weight(self):
        trainer = support.compile_program(
            DATA + "model { output z = Propagate(e, n.x, e.w)\nloss (Linear(z, 1) - n.y) ^ 2 }"
        )
        data = self.tables(n=NODES, e={"src": list("aab"), "dst": list("abb"), "w": [4, 9, 0]})
        # The degrees are 4, 9 and 1: only c gets an added loop.
        wanted = [4 * 1 / 4, 9 * 1 / (2 * 3), 3]
        for device in support.DEVICES:
            for flags in ((), ("--batch-size", 1)):
                weights = self.untrained(trainer, data)
                found = self.predict(trainer, data, *weights, *flags, device=device)["z"]
                self.assert_close([row[0] for row in found], wanted)

    def test_in_a_batch_of_graphs(self):
        trainer = support.compile_program("""
            data { graphs g { y: float }
                   nodes n in g { x: float }
                   edges e: n -> n { w: float } }
            model { loss (SumPool(members(n), SGC(e, n.x, 1, 2, e.w)) - g.y) ^ 2 }""")
        data = self.tables(
            g={"id": ["p", "q"], "y": [0, 1], "split": ["train"] * 2},
            n={"id": list("cdab"), "graph": list("ppqq"), "x": [1] * 4},
            e={"src": ["c", "a"], "dst": ["d", "b"], "w": [1, -3]},
        )
        for device in support.DEVICES:
            said = self.fails(trainer, "train", data, "--batch-size", 1, device=device)
            self.assertRegex(said, NEGATIVE)

    def test_in_a_link_model(self):
        body = "model { p = pairs(e, hide = false)\noutput s = DotProduct(p, GCN(e, n.x, 4, e.w))\n"
        body += "loss binary_cross_entropy(s, p.label)\nmetric mrr(s) }"
        trainer = support.compile_program(DATA + body)
        edges = {"src": list("abc"), "dst": list("bca"), "split": ["train", "train", "val"]}
        run = self.train(trainer, self.tables(n=NODES, e={**edges, "w": [1] * 3}), "--epochs", 2)
        data = self.tables(n=NODES, e={**edges, "w": [-3, 1, 1]})
        for command, flags in (("train", ()), ("eval", ()), ("predict", ("--top-k", 1))):
            self.assertRegex(self.fails(trainer, command, data, "--weights", run, *flags), NEGATIVE)

    def test_a_learned_weight_is_checked_in_every_step(self):
        body = "model { param s: [1] = 1\nloss s + 0 * Propagate(e, n.x, s * e.w) }"
        trainer = support.compile_program(DATA + body)
        flags = ("--optimizer", "sgd", "--lr", 1, "--eval-every", 0)
        for device in support.DEVICES:
            said = self.fails(trainer, "train", self.data([3, 0]), *flags, device=device)
            self.assertRegex(said, NEGATIVE)
            self.assertEqual(len(support.read_log(self.folder / "train")), 2)

    def test_a_layer_without_weights_checks_nothing(self):
        (self.folder / "model.gnn").write_text(DATA + "model { loss GCN(e, n.x, 1) }")
        self.assertNotIn(
            "require", support.gnnc("compile", self.folder / "model.gnn", "--emit", "gnn").stdout
        )

    def test_conditions_on_edges_and_labels(self):
        trainer = support.compile_program(
            DATA
            + """model {
            require(e.w < 9, "too heavy")
            require(n.y * [1, 2] <= 2, "the label is too large", n.y)
            require(n.x > 0, "not positive")
            over e { output z = sum(e.w * n.x[src]) }
            loss (z - n.y) ^ 2 }"""
        )
        self.train(trainer, self.data([1, 1]), "--epochs", 1)
        for flags in ((), ("--batch-size", 1)):
            said = self.fails(trainer, "train", self.data([1, 9]), *flags)
            self.assertRegex(said, r"model.gnn:4: too heavy for the edge from .b. to .c. of .e.")
            said = self.fails(trainer, "train", self.data([1, 1], y=[1, None, 1.5]), *flags)
            self.assertRegex(said, r"model.gnn:5: the label is too large \(1.5\) for the node .c.")
        # Prediction reads no labels.
        self.assertEqual(self.predict(trainer, self.data([1, 1], y=[5] * 3))["z"], [[0], [1], [2]])

    def test_a_deviation_does_not_hide_an_infinite_message(self):
        body = 'model { over e { m = 1 / e.w }\noutput z = Aggregate(e, m, "std") }'
        said = self.fails(support.compile_program(DATA + body), "predict", self.data([1, 0]))
        self.assertRegex(said, r"a message is not finite.* for the node .c.")


class Coins(support.TestCase):
    def test_the_suggested_cures_draw_for_each_edge_and_node(self):
        trainer = support.compile_program("""
            data { nodes n
                   edges e: n -> n }
            model {
              param W: [64] = ones
              over e {
                output on_edges = dropout(1 + 0 * count()[dst], 0.5)
                output on_nodes = dropout(1 + 0 * degree(e), 0.5)
              }
              output on_weights = dropout(W, 0.5)
              loss on_nodes * on_weights
            }""")
        data = self.tables(n={"split": ["train"] * 64}, e={"src": range(64), "dst": [0] * 64})
        found = self.grad(trainer, data)
        for name in ("on_edges", "on_nodes", "on_weights"):
            draws = found[f"output.{name}"].values
            self.assertEqual(set(draws), {0, 2})
            self.assertAlmostEqual(draws.count(0), 32, delta=14)
