"""What is decided from the data, between opening it and running, is the same on parts."""

import itertools
import json
import math
import random
import re
import struct

from e2e import leak_links, leak_tasks, support
from e2e.test_links import edge_table
from e2e.test_ranks import LOCAL

PARTS = 3
TRAINING = ("--epochs", 2, "--optimizer", "sgd")

CELLS = """
data {
  nodes n {
    amount: float = mean { missing = "-999" }
    stamp: float
    kind: category(6, names) = 0
    code: category(9, names)
    tags: categories(6)
    review: words(8)
    y: category(3)
  }
  edges e: n -> n { cost: float = mean, how: category(4) = 0 }
}
model {
  own = concat(
    standardize(n.amount, log = true), missing(n.amount), standardize(n.stamp), missing(n.kind),
    n.tags, n.review, Embedding(n.code, 2)
  )
  param of_kind: [6, 2] = normal(1)
  over e {
    heard = sum(
      standardize(e.cost) * of_kind[n.kind[src]] + Embedding(e.how, 2)
      + Linear(one_hot(n.y[src]), 2) * (n.split[src] == "train")
    )
  }
  output logits = Linear(concat(own, heard), 3)
  loss cross_entropy(logits, n.y)
  metric accuracy(logits, n.y)
}
"""

KNOWN = """
data {
  nodes n { y: float }
  edges e: n -> n
}
model {
  param w: [1] = 1
  over e { output near = w * sum(n.y[src] + (n.split[src] == "train")) }
  loss (near - n.y) ^ 2
}
"""

HELD_OUT_GRAPHS = """
data {
  graphs g { y: float }
  nodes n in g { x: float, kind: category(9) }
  nodes shared { z: float }
  edges uses: n -> shared { w: float }
}
model {
  over uses { pooled = mean(batch_norm(standardize(uses.w)) * n.x[src]) + shared.z }
  over reverse(uses) { h = sum(pooled[src]) + standardize(n.x) + Embedding(n.kind, 1) }
  loss (Linear(SumPool(members(n), h), 1) - g.y) ^ 2
}
"""

SPLITS = """
data {
  nodes n { SETTINGS, at: time, y: float }
  nodes item { at: time = n.at }
  edges of: item -> n
}
model {
  param w: [1] = 1
  over of { output guess = w * sum(year(item.at[src]) - 2020 + (n.split[dst] == "val")) }
  loss (guess - n.y) ^ 2
}
"""

TIMED = """
data {
  nodes n { at: time, x: float, kind: category(8), y: float }
  nodes shop { size: float }
  edges e: n -> n { at: time }
  edges back: n -> n
  edges sells: shop -> n
}
model {
  h = standardize(n.x) + Embedding(n.kind, 1)
  output guess = Linear(concat(SumPool(e, h), SumPool(back, h), SumPool(sells, shop.size)), 1)
  loss (guess - n.y) ^ 2
}
"""

AGES = """
data {
  nodes n
  edges e: n -> n { at: time }
}
model {
  param w: [1] = 1
  over e { output waited = w * sum(age(e.at)) }
  over pairs(e) { loss waited[src] * waited[dst] }
}
"""

RATINGS = """
data {
  nodes n
  edges rates: n -> n { y: float }
  edges copy: n -> n { grade: float, word: category(5) = 0 }
}
model {
  over undirected(rates) { known = sum(rates.y) }
  over copy { seen = sum(copy.grade + Embedding(copy.word, 1)) + degree(copy) }
  over rates { guess = Linear(concat(known[src], seen[src], seen[dst]), 1) }
  loss (0.1 * guess - rates.y) ^ 2
}
"""


def metadata(path):
    raw = path.read_bytes()
    header = json.loads(raw[8 : 8 + struct.unpack("<Q", raw[:8])[0]])
    return header["__metadata__"] | {"gnnc.checksum": None}


def remarks(done):
    """The notes, warnings and errors about the data, without its path."""
    found = re.findall(r"^(?:note|warning|error): .*", done.stderr, re.MULTILINE)
    return {
        re.sub(r"\S+\.(store|gnnpart)|rank \d+: ", "", line)
        for line in found
        if "--feature-cache" not in line
    }


def without_batch_norm(program):
    """On samples, it counts a node once for each rank that takes it."""
    program = re.sub(r"(GIN\(.*?, h, 4|, 4\), 4)", r"\1, norm = false", program)
    return program.replace("BatchNorm", "")


def random_edges(draw, count, sources, destinations=None):
    return {
        "src": draw.choices(range(sources), k=count),
        "dst": draw.choices(range(destinations or sources), k=count),
    }


class OnParts(support.TestCase):
    def cut(self, tables, *flags):
        """A store, and its parts by each table's column `part`."""
        data = self.tables(f"data{len(list(self.folder.iterdir()))}", **tables)
        store, parts = data.with_suffix(".store"), data.with_suffix(".parts")
        support.gnnc("import", data, "-o", store, *flags)
        by = ("--by", "part") if any("part" in each for each in tables.values()) else ()
        support.gnnc("partition", store, "--parts", PARTS, "-o", parts, *by)
        return store, parts

    def on_both(self, program, command, cut, *flags, status=0):
        """Runs on the store and on the parts, which must say the same, and gives each result."""
        results = []
        for data, ranks in zip(cut, ((), ("--ranks", PARTS, "--rank-timeout", 20)), strict=True):
            out = self.folder / f"out{len(list(self.folder.iterdir()))}"
            words = ("--data", data, *ranks, *flags, *(("--out", out) * (command != "eval")))
            trainer = support.compile_program(program)
            done = support.run(trainer, command, *words, env=LOCAL, status=status, timeout=60)
            results.append((out, done))
        self.assertEqual(remarks(results[1][1]), remarks(results[0][1]))
        return results

    def assert_same_numbers(self, actual, expected):
        self.assertEqual(actual.keys(), expected.keys())
        for name, values in expected.items():
            self.assertLessEqual(
                math.dist(actual[name], values), 1e-5 * max(math.hypot(*values), 1), name
            )

    def assert_same_training(self, program, cut, *flags, says=(), rate=0.05):
        flags = (*TRAINING, "--lr", rate, *flags)
        (whole, done), (parts, _) = self.on_both(program, "train", cut, *flags)
        for text in says:
            self.assertIn(text, done.stderr)

        def numbers(run):
            tensors = support.read_tensors(run / "last.safetensors")
            last = support.read_log(run)[-1]
            return {name: tensor.values for name, tensor in tensors.items()} | {
                name: [value]
                for name, value in last.items()
                if "loss" in name and value is not None
            }

        self.assert_same_numbers(numbers(parts), numbers(whole))
        self.assertEqual(*(metadata(run / "last.safetensors") for run in (parts, whole)))

    def assert_same_error(self, program, cut, text, *flags, command="train"):
        (_, done), _ = self.on_both(program, command, cut, *flags, status=1)
        self.assertIn(text, done.stderr)


def cells(seed, parts, count=60):
    """Every rare value is in one row, and so in one part."""
    draw = random.Random(seed)

    def column(usual, *rare):
        values = [usual() for _ in range(count)]
        for row, value in zip(draw.sample(range(count), len(rare)), rare, strict=True):
            values[row] = value
        return values

    nodes = {
        "id": list(range(count)),
        "part": draw.choices(parts, k=count),
        "amount": column(lambda: round(draw.uniform(1, 99), 2), None, -999),
        "stamp": column(lambda: 1_700_000_000 + draw.randrange(50)),
        "kind": column(lambda: draw.choice("mn"), "a", "z", None),
        "code": column(lambda: draw.choice([7, 10]), 100, 3, 55, 81),
        "tags": column(lambda: draw.choice(["p|q", "q"]), "a|q", "z", None),
        "review": column(lambda: draw.choice(["good one", "bad"]), "so so", None),
        "y": column(lambda: draw.choice(["no", "yes"]), "maybe", None),
    }
    edges = random_edges(draw, count, count) | {
        "cost": column(lambda: round(draw.gauss(5, 2), 2), None),
        "how": column(lambda: draw.choice(["air", "sea"]), "rail", None),
    }
    return {"n": nodes, "e": edges}


class Cells(OnParts):
    def test_names_fills_centres_and_made_splits(self):
        # In the second, a part has no rows at all.
        for seed, parts in enumerate(([0, 1, 2], [1, 2])):
            self.assert_same_training(CELLS, self.cut(cells(seed, parts)), says=["80/10/10"])

    def test_unseen_categories_are_counted_once(self):
        run = self.train(support.compile_program(CELLS), self.tables(**cells(0, [0])), *TRAINING)
        tables = cells(2, [0, 1, 2])
        for row in (9, 20, 41):
            tables["n"]["kind"][row], tables["n"]["tags"][row] = "new", f"q|tag{row}"
            tables["e"]["how"][row] = "foot"
        results = self.on_both(CELLS, "eval", self.cut(tables), "--weights", run)
        self.assertIn("e.how: 3 of the 60 rows, such as '9'", results[0][1].stderr)
        expected, actual = (
            {name: [value] for name, value in json.loads(done.stdout).items()}
            for _, done in results
        )
        self.assert_same_numbers(actual, expected)

        tables["n"]["y"][30:50] = ["never"] * 20
        self.assert_same_error(
            CELLS, self.cut(tables), "'30' has the class 'never'", "--weights", run, command="eval"
        )

    def test_names_that_fit_in_each_part_but_not_in_all(self):
        tables = cells(0, [0, 1, 2])
        tables["n"]["code"] = [10 * part + row % 4 for row, part in enumerate(tables["n"]["part"])]
        self.assert_same_error(CELLS, self.cut(tables), "is one name too many")

    def test_with_no_split_the_halo_knows_which_rows_have_labels(self):
        nodes = {"part": [0, 1, 2, 0], "y": [1, None, 100, None]}
        cut = self.cut({"n": nodes, "e": {"src": [0, 1, 2, 2], "dst": [1, 0, 0, 3]}})
        weights = support.write_tensors(self.folder / "w.safetensors", {"w": ([1], [1])})
        for out, _ in self.on_both(KNOWN, "predict", cut, "--weights", weights):
            rows = support.read_csv(out / "near.csv")
            self.assertEqual([float(row["near"]) for row in rows], [101, 2, 0, 101])


class Splits(OnParts):
    def test_held_out_graphs_stay_out_of_statistics_on_cut_edges(self):
        draw = random.Random(0)
        tables = {
            "g": {
                "id": [f"g{k}" for k in range(12)],
                "part": draw.choices([0, 1], k=12),
                "y": leak_tasks.numbers(draw, 12),
            },
            "n": {
                "graph": [f"g{k // 3}" for k in range(36)],
                "x": leak_tasks.numbers(draw, 36),
                "kind": [f"k{k // 4}" for k in range(36)],
            },
            "shared": {"part": [2, 2, 2, 0], "z": [1, 2, 3, 4]},
            "uses": random_edges(draw, 70, 36, 4) | {"w": leak_tasks.numbers(draw, 70)},
        }
        self.assert_same_training(HELD_OUT_GRAPHS, self.cut(tables, "--ends", "uses=n:shared"))

    def test_declared_splits_and_inherited_times(self):
        draw = random.Random(0)
        nodes = {
            "part": draw.choices([1, 2], k=30),
            "at": [None, *(f"{draw.randint(2020, 2024)}-03-01" for _ in range(29))],
            "fold": draw.choices("abcd", k=30),
            "y": leak_tasks.numbers(draw, 30),
        }
        tables = {"n": nodes, "item": {"part": draw.choices([0, 1, 2], k=40)}}
        cut = self.cut(tables | {"of": random_edges(draw, 70, 40, 30)}, "--ends", "of=item:n")
        for settings in (
            'val_from = "2023-01-01", test_from = "2024-01-01"',
            'split = "fold", train = ["a", "b"], val = "c", test = "e"',
        ):
            program = SPLITS.replace("SETTINGS", settings)
            self.assert_same_training(program, cut, says=["inherit no time", "are in no split"])


class Times(OnParts):
    def tables_at(self, times, shops=None):
        draw, count = random.Random(0), len(times)
        edges = random_edges(draw, 3 * count, count)
        nodes = {
            "part": [row * PARTS // count for row in range(count)],
            "at": times,
            "x": leak_tasks.numbers(draw, count),
            "kind": [f"k{row * 8 // count}" for row in range(count)],
            "y": leak_tasks.numbers(draw, count),
        }
        tables = {
            "n": nodes,
            "e": edges | {"at": draw.choices(range(count), k=3 * count)},
            "back": {"src": edges["dst"], "dst": edges["src"]},
            "shop": {"part": [0, 1, 2] * 7, "size": list(range(21))} | (shops or {}),
            "sells": random_edges(draw, 30, 21, count),
        }
        ends = ("e=n:n", "back=n:n", "sells=shop:n")
        return self.cut(tables, *itertools.chain(*(("--ends", each) for each in ends)))

    def test_what_training_can_see_follows_from_all_seeds(self):
        says = ["in the order of 'at'", "take their times from there", "have no time: 1 of 30"]
        # In the second, one time has most of the rows.
        for times in [*range(29), None], [None, 0, 5, *[9] * 27]:
            self.assert_same_training(TIMED, self.tables_at(times), "--time", "at", says=says)

    def test_dates_are_suspected_from_the_whole_column(self):
        # All of one part's values look like dates.
        some = self.tables_at(list(range(30)), {"opened": [20240131, 3, 4] * 7})
        self.assert_same_training(TIMED, some, "--time", "at")
        most = self.tables_at(list(range(30)), {"opened": [20240131] * 20 + [3]})
        self.assert_same_error(TIMED, most, "seems to hold dates", "--time", "at")

    def test_the_present_follows_the_latest_training_edge_of_any_part(self):
        rows = [(0, 1, 1, "train"), (2, 3, 10, "train"), (3, 2, 50, "test")]
        cut = self.cut({"n": {"part": [0, 0, 1, 1, 2]}, "e": edge_table(rows, "at", "split")})
        weights = support.write_tensors(self.folder / "w.safetensors", {"w": ([1], [1])})
        for out, _ in self.on_both(AGES, "predict", cut, "--weights", weights, "--time", "at"):
            rows = support.read_csv(out / "waited.csv")
            self.assertEqual([float(row["waited"]) for row in rows], [0, 10, 0, 1, 0])


class Leaks(OnParts):
    def check(self, rates, copies, says, parts=(0, 1, 2)):
        draw = random.Random(0)
        tables = {
            "n": {"part": draw.choices(parts, k=40)},
            "rates": edge_table(rates, "y", "split"),
            "copy": edge_table(copies, "grade", "word"),
        }
        self.assert_same_training(RATINGS, self.cut(tables), says=says)

    def rates(self):
        draw = random.Random(1)
        pairs = draw.sample(list(itertools.combinations(range(40), 2)), 60)
        splits = draw.choices(["train", "train", "val", "test"], k=60)
        return [(u, v, k % 2, splits[k]) for k, (u, v) in enumerate(pairs)]

    def test_a_mirror_shows_only_the_training_labels(self):
        rates = self.rates()
        words = itertools.cycle(["b", "a", None, "c", "d"])
        copies = [(v, u, y, next(words)) for u, v, y, _ in rates]
        self.check(rates, copies, ["'grade', which may repeat", "'word', which may repeat"])

    def test_a_table_of_the_positive_edges_lacks_the_held_out_ones(self):
        rates = self.rates()
        copies = [(u, v, 1, ["a", "b", None][u % 3]) for u, v, y, _ in rates if y]
        self.check(rates, copies, ["have certain labels"], parts=(1, 2))

    def test_a_label_with_no_direction_is_held_out_both_ways(self):
        rates = self.rates()
        rates += [(v, u, y, "train") for u, v, y, _ in rates[:30]]
        self.check(rates, [(0, 0, 1, "a")], ["same edges as validation or test rows"])

    def test_a_mirror_is_judged_by_all_of_its_pairs(self):
        # Its cut edges are copies, but they are too few unless they count twice.
        owners = random.Random(0).choices((0, 1, 2), k=40)
        rates = self.rates()
        cut = [(u, v, y, "a") for u, v, y, _ in rates if owners[u] != owners[v]][:20]
        loops = [(u, u, 1, "b") for u in range(22)]
        self.check(rates, cut + loops, [])
        self.check(rates, cut + loops[:10], ["may repeat a label"])

    def test_generated_tasks(self):
        for generate in leak_tasks.GENERATORS + leak_links.GENERATORS:
            for seed in range(12 if support.FULL else 1):
                with self.subTest(task=generate.__name__, seed=seed):
                    task = generate(random.Random(f"{generate.__name__} {seed}"))
                    program = without_batch_norm(task.program) if task.flags else task.program
                    (model := self.folder / "model.gnn").write_text(program)
                    cut = self.cut(task.tables, "--model", model)
                    self.assert_same_training(program, cut, *task.flags, rate=0.003)
