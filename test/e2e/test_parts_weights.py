"""Weights, checkpoints and predictions on parts are those of one rank on the store."""

import json
import math
import struct

from e2e import support, test_debug_nan, test_links, test_parts_sampled, test_sampling, test_time

TIMEOUT = ("--rank-timeout", 20)

# Each loss row has its own parameter, so every rank holds a part of the gradient's norm.
OWN_ROWS = """
data { nodes n { x: float } }
model {
  param E: n[3] = glorot
  param F: n[1] = normal(1)
  param s: [1] = ones
  require(n.x > -100, "x is too low")
  output h = s * E * sqrt(F * 0 + n.x) + F
  loss (h - 1) ^ 2
}
"""

OUTPUTS = """
data {
  nodes user { y: category(3) }
  nodes item { x: float[12] }
  edges buys: user -> item
  edges knows: user -> user
}
model {
  param E: user[2] = normal(1)
  param w: [2] = normal(1)
  output shared = 2 * w
  output goods = Linear(item.x, 2)
  over buys { output bought = E[src] * goods[dst] }
  over reverse(buys) { output sold = goods[src] - E[dst] }
  over self_loops(undirected(knows)) { output near = E[src] + 2 * E[dst] }
  output logits = Linear(E * w, 3)
  output guess = argmax(logits)
  loss cross_entropy(logits, user.y)
}
"""

MOLECULES = """
data {
  graphs g { y: float }
  nodes n in g { x: float }
  edges e: n -> n
}
model {
  output atoms = GCN(e, n.x, 2)
  over e { output bonds = atoms[src] - atoms[dst] }
  over members(n) { output total = Linear(sum(atoms[src]), 1) }
  loss (total - g.y) ^ 2
}
"""


def own_rows(x, ids=None):
    ids = ids or [f"n{row}" for row in range(len(x))]
    return {"n": {"id": ids, "x": x, "split": ["train"] * len(x)}}


def named_shop():
    """The users have ids of their own, and the items their row numbers."""
    tables = test_sampling.shop_tables()
    tables["user"]["id"] = [f"u{row}" for row in range(60)]
    tables["user"]["y"] = ["abc"[label] for label in tables["user"]["y"]]
    for table, end in (("buys", "src"), ("knows", "src"), ("knows", "dst")):
        tables[table][end] = [f"u{row}" for row in tables[table][end]]
    return tables


def header_of(path):
    """All of a safetensors file that does not depend on its values or on the clock."""
    raw = path.read_bytes()
    header = json.loads(raw[8 : 8 + struct.unpack("<Q", raw[:8])[0]])
    for key in ("gnnc.checksum", "gnnc.checkpoint"):
        header["__metadata__"].pop(key, None)
    return header


class OnParts(support.TestCase):
    def store(self, program, tables, name="data"):
        """Compiles `self.trainer` too."""
        self.trainer = support.compile_program(program)
        model, store = self.folder / "model.gnn", self.folder / name / "store"
        model.write_text(program)
        support.gnnc(
            "import", self.tables(f"{name}/tables", **tables), "--model", model, "-o", store
        )
        return store

    def cut(self, store, count):
        """The flags that run a command on that many parts."""
        model, home = self.folder / "model.gnn", store.parent
        parts = support.cut_into_parts(model, home / "tables", count, home)
        return ("--data", parts, "--ranks", count, *TIMEOUT)

    def command(self, name, out, *flags, **options):
        flags = (*flags, "--out", self.folder / out)
        return support.run(self.trainer, name, *flags, timeout=120, **options).stderr

    def assert_near(self, actual, expected, name):
        self.assertLessEqual(math.dist(actual, expected), 1e-4 * math.hypot(*expected), name)

    def assert_same_file(self, actual, expected):
        actual, expected = self.folder / actual, self.folder / expected
        self.assertEqual(header_of(actual), header_of(expected))
        found = support.read_tensors(actual)
        for name, tensor in support.read_tensors(expected).items():
            self.assert_near(found[name].values, tensor.values, name)

    def assert_same_run(self, actual, expected):
        for name in ("best", "last", "checkpoint"):
            self.assert_same_file(f"{actual}/{name}.safetensors", f"{expected}/{name}.safetensors")


class Weights(OnParts):
    X = tuple(range(1, 12))

    def test_first_weights_and_rows_loaded_by_id(self):
        store = self.store(OWN_ROWS, own_rows(self.X[:5], ["n7", "gone", "n0", "n9", "n3"]), "old")
        self.command("train", "old-run", "--data", store, "--epochs", 1)
        store = self.store(OWN_ROWS, own_rows(self.X))
        flags = ("--epochs", 0, "--weights", self.folder / "old-run")
        for out, data in (("one", ("--data", store)), ("three", self.cut(store, 3))):
            said = self.command("train", out, *data, *flags)
            self.assertIn("7 of the 11 ids of n, such as 'n1', are not in the weights", said)
        one, three = (self.folder / out / "last.safetensors" for out in ("one", "three"))
        self.assertEqual(three.read_bytes(), one.read_bytes())
        self.assertEqual(support.read_tensors(three)["E"].shape, [12, 3])

    def test_weights_and_data_without_ids(self):
        store = self.store(OWN_ROWS, {"n": {"x": self.X, "split": ["train"] * 11}})
        given = {"E": ([11, 3], range(33)), "F": ([11, 1], self.X), "s": ([1], [2])}
        flags = self._weights(given)
        self.command("grad", "one", "--data", store, *flags)
        self.command("grad", "two", *self.cut(store, 2), *flags)
        found, wanted = (support.read_tensors(self.folder / out) for out in ("two", "one"))
        self.assertEqual(found["grad.E"].shape, [11, 3])
        self.assert_same_gradients(found, wanted)

    def test_clipping_takes_the_rows_of_all_ranks(self):
        store = self.store(OWN_ROWS, own_rows(self.X))
        flags = ("--epochs", 3, "--optimizer", "sgd", "--lr", 1, "--clip-norm", 0.1)
        self.command("train", "one", "--data", store, *flags)
        for device in support.DEVICES:
            self.command("train", device, *self.cut(store, 3), *flags, device=device)
            self.assert_same_run(device, "one")

    def test_an_overflow_on_one_rank_lowers_the_scale_of_all(self):
        # The product is too large to fuse, so its gradient is stored in 16 bits.
        program = "data { nodes n { x: float } }\nmodel { param E: n[300] = ones\n"
        program += "loss Linear(relu(E), 300) * n.x }"
        store = self.store(program, own_rows([1] * 10 + [30000]))
        self.trainer = support.compile_program(program, precision="f16")
        self.command("train", "one", "--data", store, "--epochs", 2)
        self.command("train", "two", *self.cut(store, 2), "--epochs", 2)
        found, wanted = (support.read_log(self.folder / out) for out in ("two", "one"))
        self.assertLess(wanted[-1]["loss_scale"], 2**16)
        self.assertEqual(found[-1]["loss_scale"], wanted[-1]["loss_scale"])
        self.assert_close([found[-1]["loss"]], [wanted[-1]["loss"]], 1e-2)

    def test_a_bad_gradient_in_one_row_stops_all_ranks(self):
        store = self.store(OWN_ROWS, own_rows([*self.X, 0]))
        said = self.command("train", "run", *self.cut(store, 3), "--debug-nan", status=1)
        self.assertIn("a gradient is NaN or infinite in epoch 1", said)
        self.assertIn("in the gradient of the operation at model.gnn:8", said)
        saved = support.read_tensors(self.folder / "run/last.safetensors")
        self.assertTrue(all(map(math.isfinite, saved["F"].values)))

    def test_a_bad_number_is_followed_to_the_rank_that_made_it(self):
        # Only the last node takes a log of 0, and only the first has a loss.
        far = """
            h = log(n.x * Linear(n.x, 4) ^ 2)  # here
            for i in 0..5 { over e { h = sum(Linear(h, 4)[src]) } }
            loss h"""
        chain = {"src": list("bcdef"), "dst": list("abcde"), "w": [1] * 5, "k": [0] * 5}
        cases = [("an infinity from `log` of 0", far, {"split": ["train"] + ["test"] * 5}, chain)]
        for said, body in test_debug_nan.CASES.items() if support.FULL else ():
            cases.append((said, body, {}, test_debug_nan.EDGES))
        for number, (said, body, nodes, edges) in enumerate(cases):
            program = test_debug_nan.HEAD + body + "\n}"
            line = program[: program.index("# here")].count("\n") + 1
            store = self.store(
                program, {"n": test_debug_nan.NODES | nodes, "e": edges}, str(number)
            )
            for device in support.DEVICES if support.FULL else ("cpu",):
                with self.subTest(said, device=device):
                    found = self.command("grad", "grad", *self.cut(store, 3), device=device)
                    self.assertRegex(found, said)
                    self.assertRegex(found, rf"not finite is [^\n]*model.gnn:{line}\b")

    def test_a_requirement_names_the_row(self):
        for row in range(11) if support.FULL else (9,):
            x = [-200 if each == row else 1 for each in range(11)]
            parts = self.cut(self.store(OWN_ROWS, own_rows(x), f"data{row}"), 2)
            for flags in ((), ("--batch-size", 4)):
                said = self.command("grad", "grad", *parts, *flags, status=1)
                self.assertIn(f"x is too low for the node 'n{row}' of 'n'", said)


class Resuming(OnParts):
    def test_on_other_parts_and_on_the_store(self):
        store = self.store(test_sampling.EMBEDDINGS, named_shop())
        whole = ("--data", store)
        for mode, flags in enumerate(((), ("--batch-size", 8, "--fanout", "3,2"))):
            self.command("train", f"one{mode}", *whole, *flags, "--epochs", 4)
            for epoch, data in enumerate((whole, self.cut(store, 2), self.cut(store, 3), whole)):
                self.command(
                    "train", f"run{mode}", *data, *flags, "--resume", "--epochs", epoch + 1
                )
            self.assert_same_run(f"run{mode}", f"one{mode}")

    def test_other_data_is_refused(self):
        store = self.store(OWN_ROWS, own_rows([1, 2, 3, 4]))
        other = self.store(OWN_ROWS, own_rows([1, 2, 3, 5]), "other")
        self.command("train", "run", *self.cut(store, 2), "--epochs", 1)
        for data in (self.cut(other, 2), ("--data", other)):
            said = self.command("train", "run", *data, "--resume", status=1)
            self.assertIn("the data is neither the run's store nor a cut of it", said)

    def test_a_run_on_tables_reaches_parts_through_their_store(self):
        store = self.store(OWN_ROWS, own_rows([1, 2, 3, 4]))
        self.command("train", "run", "--data", store.parent / "tables", "--epochs", 1)
        said = self.command("train", "run", *self.cut(store, 2), "--resume", status=1)
        self.assertIn("resume it once on their store", said)
        self.command("train", "run", "--data", store, "--resume")
        self.command("train", "run", *self.cut(store, 2), "--resume", "--epochs", 2)
        self.assertEqual(len(support.read_log(self.folder / "run")), 2)


class Prediction(OnParts):
    def prepare(self, program, tables, *flags):
        self.whole = self.store(program, tables)
        self.weights = self.untrained(self.trainer, self.whole, *flags)

    def ids(self, *lines):
        (self.folder / "ids").write_text("".join(f"{line}\n" for line in lines))
        return ("--ids", self.folder / "ids")

    def assert_same_files(self, count, *flags, device="cpu"):
        one, many = (self.folder / f"{side}{len(list(self.folder.iterdir()))}" for side in "ab")
        flags = (*flags, *self.weights)
        self.command("predict", one, "--data", self.whole, *flags)
        self.command("predict", many, *self.cut(self.whole, count), *flags, device=device)
        self.assertEqual(*({file.name for file in out.iterdir()} for out in (many, one)))
        for file in one.iterdir():
            if file.suffix != ".csv":
                self.assertEqual((many / file.name).read_bytes(), file.read_bytes(), file.name)
                continue
            found, wanted = support.read_csv(many / file.name), support.read_csv(file)
            self.assertEqual(len(found), len(wanted), file.name)
            for column in wanted[0] if wanted else ():
                cells = [[row[column] for row in rows] for rows in (found, wanted)]
                if cells[0] != cells[1] and column.startswith(file.stem):
                    pairs = [tuple(map(float, two)) for two in zip(*cells) if two != ("nan", "nan")]
                    self.assert_near(*zip(*pairs), column)
                else:
                    self.assertEqual(*cells, f"{column} of {file.name}")

    def test_outputs_on_every_kind_of_set(self):
        self.prepare(OUTPUTS, named_shop())
        self.assert_same_files(3)
        self.assert_same_files(2, *self.ids("id", "u59", "u3", 7, "u3", "u40"), "--format", "npy")
        if support.FULL:
            self.assert_same_files(2, "--format", "parquet")
            self.assert_same_files(1)
            self.assert_same_files(2, device="cuda")

    def test_an_unknown_id(self):
        self.prepare(OUTPUTS, named_shop())
        flags = (*self.cut(self.whole, 2), *self.weights, *self.ids("u1", "u60"))
        said = self.command("predict", "out", *flags, status=1)
        self.assertIn("ids:2: no output has a row with the id 'u60'", said)

    def test_by_samples(self):
        self.prepare(test_sampling.EMBEDDINGS, named_shop())
        self.assert_same_files(2, "--batch-size", 16, "--fanout", 2)
        self.assert_same_files(3, *self.ids("u41", "u2", "u59", "u2"))

    def test_graphs(self):
        graphs = [f"g{row % 5}" for row in range(20)]
        tables = {
            "g": {"id": graphs[:5], "y": range(5), "split": ["train"] * 5},
            "n": {"graph": graphs, "x": range(20)},
            "e": {"src": range(15), "dst": range(5, 20)},
        }
        self.prepare(MOLECULES, tables)
        self.assert_same_files(2, "--batch-size", 2)
        self.assert_same_files(3, *self.ids("g3", 11, "g0"))

    def test_links(self):
        tables = test_links.fact_tables(held_out_seed=3)
        tables["entity"]["id"] = [f"e{row}" for row in range(20)]
        facts = tables["fact"]
        for end in ("src", "dst"):
            facts[end] = [f"e{row}" for row in facts[end]]
        self.prepare(test_links.FACTS, tables)
        self.assert_same_files(2, *self.ids("e3", "e1"))
        self.assert_same_files(3, "--top-k", 2)
        held_out = facts["split"].index("test")
        for last in ([facts[key][held_out] for key in ("src", "dst", "rel")], ["e2", "e2", 1]):
            rows = [*([f"e{row}", f"e{7 * row % 10}", 0] for row in range(10)), last]
            columns = dict(zip(("src", "dst", "rel"), zip(*rows)))
            self.assert_same_files(3, "--pairs", self.tables("new", pairs=columns) / "pairs.csv")

    def test_links_under_a_time_bound(self):
        tables = test_parts_sampled.shop_tables()
        # One part has an undated edge, and some edges are earlier than their item.
        tables["buys"]["at"][0], tables["item"]["at"][3] = None, 20
        program = test_time.SHOP.replace("SCORE", "taste[src] * fame[dst]")
        self.prepare(program, tables, "--batch-size", 8)
        self.assert_same_files(3)
        if support.FULL:
            pairs = {"src": [0, 11, 5], "dst": [9, 3, 3], "at": [30, 10, 25]}
            self.assert_same_files(2, "--pairs", self.tables("new", pairs=pairs) / "pairs.csv")
            self.assert_same_files(3, "--top-k", 2, *self.ids(7, 2), device="cuda")
