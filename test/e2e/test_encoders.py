"""Skewed amounts, empty cells, large integers, sets of categories and free text."""

import json
import math
import statistics

from e2e import support

SHOP = """
const genres = 4
data {
  nodes t {
    amount: float = mean, pair: float[2] = mean, fixed: float = 7, stamp: float
    plan: category(3, names) = 2, genres: categories(genres), review: words(256), y: float
  }
}
model {
  output amount = t.amount
  output pair = t.pair
  output scaled = standardize(t.amount)
  output logged = standardize(t.amount, log = true)
  output flags = concat(missing(t.amount), missing(t.pair), missing(t.fixed), missing(t.plan))
  output fixed = standardize(t.fixed)
  output stamp = standardize(t.stamp)
  output genres = t.genres
  output review = t.review
  output guess = Linear(concat(genres, scaled, logged, flags, stamp, review), 1)
  loss (guess - t.y) ^ 2
}
"""
BASE = 1_700_000_000_000_000_001
ROWS = {
    "id": list("abcdef"),
    "split": ["train"] * 4 + ["val", "test"],
    "amount": [-9, None, 99, 9999, None, 5],
    "pair_0": [1, 3, None, 8, 100, None],
    "pair_1": [None, 2, 4, 6, None, 50],
    "fixed": [1, None, 7, 5, 0, None],
    "stamp": [BASE + step for step in (0, 1, 2, 5, 9, -3)],
    "plan": ["x", None, "y", "x", None, "y"],
    "genres": ["Drama | Comedy", None, '["War", "Drama"]', "['War']", "Noir|War", "Comedy|Comedy"],
    "review": [
        "Good, good FILM!",
        None,
        "好电影👍",
        "STRAẞE e\u0301te\u0301",
        "Хорошо 2024",
        "...",
    ],
    "y": [1, 2, 3, 4, 5, 6],
}
# XXH3 of each word, modulo 256. Trained weights depend on these.
WORDS = [
    {121: 2 / 3, 224: 1 / 3},
    {},
    dict.fromkeys([45, 132, 252, 221, 180, 4], 1 / 6),
    {12: 1 / 2, 85: 1 / 2},
    {168: 1 / 2, 2: 1 / 2},
    {},
]


def signed_log(x):
    return math.copysign(math.log1p(abs(x)), x)


def standardized(cells, training, change=float):
    known = [change(cell) for cell in training if cell is not None]
    mean, deviation = statistics.fmean(known), statistics.pstdev(known)
    return [[0 if cell is None else (change(cell) - mean) / deviation] for cell in cells]


def expected_shop():
    amount, fixed = ROWS["amount"], [1, 7, 7, 5, 0, 7]
    steps = [stamp - BASE for stamp in ROWS["stamp"]]
    flagged = zip(*(ROWS[name] for name in ("amount", "pair_0", "pair_1", "fixed", "plan")))
    return {
        "amount": [[3363 if cell is None else cell] for cell in amount],
        "pair": [[1, 4], [3, 2], [4, 4], [8, 6], [100, 4], [4, 50]],
        "scaled": standardized(amount, amount[:4]),
        "logged": standardized(amount, amount[:4], signed_log),
        "flags": [[float(cell is None) for cell in row] for row in flagged],
        "fixed": standardized(fixed, fixed[:4]),
        "stamp": standardized(steps, steps[:4]),
        "genres": [[1, 1, 0, 0], [0] * 4, [0, 1, 1, 0], [0, 0, 1, 0], [0, 0, 1, 0], [1, 0, 0, 0]],
        "review": [[math.sqrt(shares.get(i, 0)) for i in range(256)] for shares in WORDS],
    }


def rows_of(columns, rows):
    return {name: [cells[row] for row in rows] for name, cells in columns.items()}


def names_in(weights, field):
    text = bytes(weights[f"gnnc.categories.{field}.bytes"].values)
    ends = [0, *weights[f"gnnc.categories.{field}.ends"].values]
    return [text[ends[i] : ends[i + 1]].decode() for i in range(len(ends) - 1)]


class EncoderTest(support.TestCase):
    def assert_outputs(self, actual, expected):
        for name, rows in expected.items():
            with self.subTest(name):
                flat = [value for row in rows for value in row]
                self.assert_close([value for row in actual[name] for value in row], flat)

    def weights(self, run):
        return support.read_tensors(run / "last.safetensors")

    def store(self, data, *flags, model=None):
        if model:
            (self.folder / "model.gnn").write_text(model)
            flags = (*flags, "--model", self.folder / "model.gnn")
        support.gnnc("import", data, "-o", self.folder / "store", *flags)
        return self.folder / "store"


class Shop(EncoderTest):
    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program(SHOP)
        self.data = self.tables(t=ROWS)
        self.run = self.train(self.trainer, self.data, "--epochs", 2)

    def test_values(self):
        for device in support.DEVICES:
            with self.subTest(device):
                found = self.predict(self.trainer, self.data, "--weights", self.run, device=device)
                self.assert_outputs(found, expected_shop())

    def test_what_is_saved(self):
        weights = self.weights(self.run)
        logs = [signed_log(x) for x in (-9, 99, 9999)]
        self.assertEqual(weights["gnnc.fills.t.amount"].values, [3363])
        self.assertEqual(weights["gnnc.fills.t.pair"].values, [4, 4])
        self.assert_close(weights["standardize.t.amount.log.mean"], [statistics.fmean(logs)])
        self.assert_close(weights["standardize.t.amount.log.std"], [statistics.pstdev(logs)])
        self.assertEqual(names_in(weights, "t.genres"), ["Comedy", "Drama", "War"])
        self.assertEqual([name for name in weights if "centres" in name], ["gnnc.centres.t.stamp"])
        (centre,) = weights["gnnc.centres.t.stamp"].values
        self.assertEqual(int(centre) + int(*weights["standardize.t.stamp.mean"].values), BASE + 2)

    def test_held_out_rows_change_nothing(self):
        other = {name: list(cells) for name, cells in ROWS.items()}
        for name, cells in {
            "amount": [1e9, None],
            "pair_0": [None, -4],
            "fixed": [None, 1e6],
            "stamp": [0, 5],
            "genres": ["A|B|C|D|E", "Action"],
            "review": ["film", "film film"],
        }.items():
            other[name][4:] = cells
        run = self.train(self.trainer, self.tables("other", t=other), "--epochs", 2)
        self.assertEqual(self.weights(run), self.weights(self.run))

    def test_a_later_export_gives_the_same_values(self):
        before = self.predict(self.trainer, self.data, "--weights", self.run)
        later = rows_of(ROWS, [5, 4, 1])
        del later["split"], later["y"]
        after = self.predict(self.trainer, self.tables("later", t=later), "--weights", self.run)
        self.assert_outputs(after, rows_of(before, [5, 4, 1]))

    def test_stores_train_as_the_folder_does(self):
        for model in None, SHOP:
            with self.subTest(model=bool(model)):
                run = self.train(self.trainer, self.store(self.data, model=model), "--epochs", 2)
                self.assertEqual(self.weights(run), self.weights(self.run))

    def test_resuming(self):
        flags = ("--data", self.data, "--out", self.run, "--resume", "--epochs", 4)
        support.run(self.trainer, "train", *flags)
        unbroken = self.train(self.trainer, self.data, "--epochs", 4)
        self.assertEqual(self.weights(self.run), self.weights(unbroken))

    def test_batches_and_ranks(self):
        whole = self.grad(self.trainer, self.data, "--weights", self.run)
        flags = ("--weights", self.run, "--batch-size", 4, "--ranks", 2)
        self.assert_same_gradients(self.grad(self.trainer, self.data, *flags), whole)

    def test_fine_tuning_adds_names_while_there_is_room(self):
        data = self.tables("more", t=ROWS | {"genres": ["Action", "War"] * 3, "amount": [1] * 6})
        weights = self.weights(self.train(self.trainer, data, "--weights", self.run, "--epochs", 1))
        self.assertEqual(names_in(weights, "t.genres"), ["Comedy", "Drama", "War", "Action"])
        self.assertEqual(weights["gnnc.fills.t.amount"].values, [3363])

    def test_a_larger_bound_grows_the_weights(self):
        data = self.tables("more", t=ROWS | {"genres": ["Action", "Noir"] * 3})
        flags = ("--weights", self.run, "--epochs", 0)
        with self.assertRaisesRegex(support.CommandError, r"write `genres: categories\(5\)`"):
            self.train(self.trainer, data, *flags)
        fresh = self.weights(self.train(self.trainer, data, *flags, "--partial-weights"))
        self.assertEqual(names_in(fresh, "t.genres"), ["Action", "Noir"])
        wider = support.compile_program(SHOP, "-D", "genres=5")
        grown = self.weights(self.train(wider, data, *flags))["Linear_0.W"].values
        before = support.read_tensors(self.run / "best.safetensors")["Linear_0.W"].values
        self.assertEqual(grown[:4] + grown[5:], before)

    def test_too_many_names(self):
        data = self.tables("many", t=ROWS | {"genres": ["a|b|c", "d|e|f", "g", "a", "h", "i"]})
        with self.assertRaisesRegex(support.CommandError, r"write `genres: categories\(7\)`"):
            self.train(self.trainer, data)


class Spellings(EncoderTest):
    def test_sets(self):
        program = 'data { nodes t { s: categories(4, ", ") } } model { output s = t.s }'
        cells = {
            "a b, é, it's": [0, 1, 1, 1],
            json.dumps(["é", " a b "]): [0, 1, 0, 1],
            "['it\\'s' 'é']": [0, 0, 1, 1],
            str(["it's"]): [0, 0, 1, 0],
            '{"a b",é}': [0, 1, 0, 1],
            "[x], [x]": [1, 0, 0, 0],
            "[]": [0, 0, 0, 0],
        }
        found = self.predict(support.compile_program(program), self.tables(t={"s": list(cells)}))
        self.assertEqual(found["s"], list(cells.values()))

    def test_a_const_called_mean_wins(self):
        program = "const mean = 5\ndata { nodes t { x: float = mean } } model { output x = t.x }"
        data = self.tables(t={"id": "ab", "x": [1, None]})
        self.assertEqual(self.predict(support.compile_program(program), data)["x"], [[1], [5]])

    def test_a_store_that_took_sets_for_lists_of_numbers(self):
        program = "data { nodes t { s: categories(2) } } model { output s = t.s }"
        trainer, data = (
            support.compile_program(program),
            self.tables(t={"s": ["[7, 7]", "[7, 30]"]}),
        )
        for source in data, self.store(data):
            self.assertEqual(self.predict(trainer, source)["s"], [[0, 1], [1, 1]])


class Times(EncoderTest):
    def test_missing(self):
        program = "data { nodes t { at: time } } model { output m = missing(t.at) }"
        data = self.tables(t={"id": "abc", "at": ["2024-01-31", None, "1970-01-01"]})
        self.assertEqual(self.predict(support.compile_program(program), data)["m"], [[0], [1], [0]])


class LargeNumbers(EncoderTest):
    PROGRAM = """
        data { nodes node { ts: float = 0 } }
        model {
          output z = standardize(node.ts)
          output logged = standardize(node.ts, log = true)
          output raw = node.ts
        }
    """

    def test_a_column_that_is_only_standardized(self):
        trainer = support.compile_program("""
            data { nodes node { ts: float } }
            model { output z = standardize(node.ts); loss Linear(z, 1) ^ 2 }
        """)
        first = {"ts": [1700000001, 1700000002, 1700000003], "split": ["train"] * 3}
        run = self.train(trainer, self.tables(node=first))
        later = self.tables("later", node={"ts": [1700000001, 1700000002, 1700000006]})
        unit = math.sqrt(1.5)
        self.assert_outputs(
            self.predict(trainer, later, "--weights", run), {"z": [[-unit], [0], [4 * unit]]}
        )

    def test_other_readers_get_the_numbers_themselves(self):
        trainer, steps = support.compile_program(self.PROGRAM), [0, 1, 3]
        for base in 10**7, 2**24 + 1, -(10**9), 1700000000.25:
            data = self.tables(node={"ts": [base + step for step in steps]})
            found = self.predict(trainer, data)
            z = standardized(steps, steps)
            self.assert_outputs(found, {"z": z, "logged": z, "raw": [[base]] * 3})
            for flags, model in ((), None), (("--features", "bf16"), self.PROGRAM):
                if base != 10**7 or not model:
                    store = self.store(data, *flags, model=model)
                    self.assertEqual(self.predict(trainer, store), found)

    def test_a_store_with_empty_cells_keeps_the_digits(self):
        program = "data { nodes t { n: float = mean } } model { output z = standardize(t.n) }"
        steps = [0, None, 1, 3]
        data = self.tables(t={"id": range(4), "n": [s if s is None else BASE + s for s in steps]})
        for model in None, program:
            found = self.predict(support.compile_program(program), self.store(data, model=model))
            self.assert_outputs(found, {"z": standardized(steps, steps)})

    def test_16_bits_lose_no_amount(self):
        program = """
            data { nodes t { n: float = mean } }
            model { output z = standardize(t.n, log = true); loss Linear(z, 4) ^ 2 }
        """
        amounts = [1e9, None, 3e4, 1]
        trainer = support.compile_program(program, precision="f16")
        data = self.tables(t={"split": ["train"] * 4, "n": amounts})
        found = self.predict(trainer, data, *self.untrained(trainer, data))["z"]
        expected = standardized(amounts, amounts, signed_log)
        self.assert_close([z for (z,) in found], [z for (z,) in expected], 2**-7)


class Labels(EncoderTest):
    def test_a_standardized_label_stays_hidden(self):
        trainer = support.compile_program("""
            data { nodes t { label y: float = 1700000000 } }
            model {
              param guess: [1] = zeros
              output seen = standardize(t.y) + 0 * guess
              output logged = standardize(t.y, log = true)
              loss (guess - standardize(t.y)) ^ 2
            }
        """)
        y = [1700000001, 1700000003, None, 1700000009]
        data = self.tables(t={"y": y, "split": ["train"] * 3 + ["val"]})
        weights = self.untrained(trainer, data)
        seen = [[-1], [1], [-2], [-2]]
        self.assert_outputs(self.predict(trainer, data, *weights), {"seen": seen, "logged": seen})
        scores = json.loads(support.run(trainer, "eval", "--data", data, *weights).stdout)
        self.assert_close([scores["train_loss"], scores["val_loss"]], [1, 49])

    def test_whether_a_label_is_there_cannot_be_read(self):
        for field, inputs, message in (
            ("y: float = 0", "missing(t.y)", "is a label, so `missing` cannot read it"),
            ("y: float = mean", "t.x", "is a target, so it cannot be filled with `mean`"),
        ):
            program = f"""
                data {{ nodes t {{ x: float, {field} }} }}
                model {{ output z = Linear({inputs}, 1); loss (z - t.y) ^ 2 }}
            """
            with self.assertRaisesRegex(support.CommandError, message):
                support.compile_program(program)

    def test_a_set_as_a_label(self):
        trainer = support.compile_program("""
            data { nodes t { x: float, tags: categories(2) } }
            model {
              param b: [2] = zeros
              output logits = b + t.x
              loss binary_cross_entropy(logits, t.tags)
            }
        """)
        tags = ["a|b", "a", "[]", None, "a"]
        data = self.tables(t={"x": [0] * 5, "tags": tags, "split": ["train"] * 5})
        self.assert_close(self.grad(trainer, data)["grad.b"], [-1 / 8, 1 / 8])
        later = self.tables("later", t={"x": [2]})
        found = self.predict(trainer, later, *self.untrained(trainer, data))
        self.assertEqual(found["logits"], [[2, 2]])


class Graphs(EncoderTest):
    def test_held_out_graphs_and_batches(self):
        trainer = support.compile_program("""
            data { graphs g { y: float }, nodes v in g { x: float = mean, s: categories(2) } }
            model {
              output pooled = SumPool(members(v), concat(v.x, missing(v.x), v.s))
              loss (Linear(pooled, 1) - g.y) ^ 2
            }
            train { batch_size = 1 }
        """)
        data = self.tables(
            g={"y": [0, 1, 2], "split": ["train", "train", "test"]},
            v={"graph": [0, 1, 1, 2, 2], "x": [2, 4, None, 90, None], "s": list("bcbab")},
        )
        found = self.predict(trainer, data, "--weights", self.train(trainer, data, "--epochs", 1))
        self.assertEqual(found["pooled"], [[2, 0, 1, 0], [7, 1, 1, 1], [93, 1, 1, 0]])

    def test_later_rows_under_a_time_bound(self):
        trainer = support.compile_program("""
            data {
              nodes user { at: time, y: float }
              nodes order { at: time, x: float = mean, s: categories(1) }
              edges by: order -> user
            }
            model {
              over by { output total = sum(concat(order.x, missing(order.x), order.s)[src]) }
              loss (Linear(total, 1) - user.y) ^ 2
            }
            train { batch_size = 2, time = user.at }
        """)
        data = self.tables(
            user={"at": [10, 20], "y": [0, 1], "split": ["train", "test"]},
            order={"at": [1, 2, 15, 16], "x": [2, 4, 90, None], "s": list("bbab")},
            by={"src": range(4), "dst": [0, 0, 1, 1]},
        )
        found = self.predict(trainer, data, "--weights", self.train(trainer, data, "--epochs", 1))
        self.assertEqual(found["total"], [[6, 0, 2], [93, 1, 1]])

    def test_scored_edges_and_pairs(self):
        trainer = support.compile_program("""
            data {
              nodes v
              edges e: v -> v { w: float = mean, n: float, s: categories(2), note: words(256) }
            }
            model {
              param E: v[2] = normal(1)
              p = pairs(e, negatives = 1, hide = false)
              over e { output carried = sum(concat(e.w, e.s)[0]) }
              output own = concat(missing(p.w), standardize(p.n), p.s, p.note[121], p.w)
              over p { score = dot(E[src], E[dst]) + Linear(own, 1) }
              loss binary_cross_entropy(score, p.label)
            }
        """)
        edges = {
            "src": [0, 1, 2, 3],
            "dst": [1, 2, 3, 0],
            "split": ["train"] * 3 + ["test"],
            "w": [2, None, 4, 90],
            "n": [BASE, BASE + 1, BASE + 2, 0],
            "s": ["b", "c", "b", "a"],
            "note": [None] * 4,
        }
        data = self.tables(v={"id": range(4)}, e=edges)
        weights = ("--weights", self.train(trainer, data, "--epochs", 1))
        self.assertEqual(self.predict(trainer, data, *weights)["carried"], [[0], [2], [3], [4]])
        asked = {"src": [0, 1], "dst": [2, 3], "w": [None, 8], "n": [BASE + 1, BASE + 3]}
        asked |= {"s": ["a|c", None], "note": ["good", "bad"]}
        pairs = self.tables("asked", pairs=asked) / "pairs.csv"
        self.assert_outputs(
            self.predict(trainer, data, *weights, "--pairs", pairs),
            {"own": [[1, 0, 0, 1, 1, 3], [0, math.sqrt(6), 0, 0, 0, 8]]},
        )
