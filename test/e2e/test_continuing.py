"""Training that starts from weights: absent ids, growing vocabularies and new heads."""

import shutil

from e2e import support
from e2e.test_formats import read_texts


def rows_of(tensor):
    width = len(tensor.values) // tensor.shape[0]
    return [tensor.values[i : i + width] for i in range(0, len(tensor.values), width)]


def last(run):
    return support.read_tensors(run / "last.safetensors")


LINKS = """
data { nodes user, nodes item, edges buys: user -> item }
model {
  output u = NodeEmbedding(user, 3, name = "user")
  p = pairs(buys)
  output score = DotProduct(p, u, NodeEmbedding(item, 3, name = "item"))
  loss binary_cross_entropy(score, p.label)
}
train { batch_size = 16, epochs = 2, lr = 0.1, weight_decay = 0.01 }
"""


class Ids(support.TestCase):
    def week(self, name, users):
        edges = [(user, f"i{(k + j) % 7}") for k, user in enumerate(users) for j in range(4)]
        return self.tables(name, buys=dict(zip(("src", "dst"), zip(*edges))))

    def by_id(self, file):
        rows = rows_of(support.read_tensors(file)["user.W"])
        return dict(zip(read_texts(file, "gnnc.ids.user"), rows, strict=True))

    def test_absent_ids_stay_in_every_file_through_resuming_and_on_ranks(self):
        trainer = support.compile_program(LINKS)
        first = self.week("first", [f"u{i}" for i in range(12)])
        second = self.week("second", ["new", "u7", "u2", "newer", "u3"])
        earlier = self.train(trainer, first)
        before = self.by_id(earlier / "best.safetensors")
        for ranks in 1, 2:
            start = shutil.copytree(earlier, self.folder / "start")
            run = self.train(trainer, second, "--weights", start, "--ranks", ranks)
            whole = self.train(trainer, second, "--weights", start, "--ranks", ranks, "--epochs", 4)
            shutil.rmtree(start)
            flags = ("--out", run, "--resume", "--epochs", 4, "--ranks", ranks)
            support.run(trainer, "train", "--data", second, *flags)
            self.assertEqual(last(run), last(whole))
            for name in "best", "last", "checkpoint":
                after = self.by_id(run / f"{name}.safetensors")
                self.assertEqual(after.keys(), before.keys() | {"new", "newer"})
                changed = {user for user in before if after[user] != before[user]}
                self.assertEqual(changed, {"u2", "u3", "u7"})
        rows = self.predict(trainer, first, "--weights", run)["u"]
        self.assert_close(rows[11], before["u11"], 1e-7)

    def test_new_ids_start_as_fresh_rows_do(self):
        trainer = support.compile_program(LINKS)
        earlier = self.train(trainer, self.week("first", ["a", "b", "c"]))
        second = self.week("second", ["x", "b", "y"])
        fresh, continued = (
            self.by_id(self.train(trainer, second, "--epochs", 0, *flags) / "last.safetensors")
            for flags in ((), ("--weights", earlier))
        )
        old = self.by_id(earlier / "best.safetensors")
        self.assertEqual(continued, {**fresh, **old})

    def test_row_numbers_are_ids_too(self):
        trainer = support.compile_program(
            "data { nodes n { y: float } }\n"
            "model { output p = NodeEmbedding(n, 1); loss (p - n.y) ^ 2 }\ntrain { epochs = 2 }"
        )
        five, two = (self.tables(str(n), n={"y": [1] * n, "split": ["train"] * n}) for n in (5, 2))
        earlier = self.train(trainer, five)
        named = self.tables(n={"id": ["x", "1"], "y": [1, 1], "split": ["train"] * 2})
        before = self.predict(trainer, five, "--weights", earlier)["p"]
        for data in two, named:
            run = self.train(trainer, data, "--weights", earlier)
            self.assertEqual(self.predict(trainer, five, "--weights", run)["p"][2:], before[2:])


GROWING = """
const K = 2
const R = 2
const C = 2
data {
  nodes n { x: float[2], kind: category(K, names), size: category(K), y: category(C, names) }
  edges e: n -> n { rel: category(R, names) }
}
model {
  param P: [K, 2, 3] = normal(1)
  hot = concat(n.x, one_hot(n.kind), n.x, one_hot(n.size))
  h = Linear(BatchNorm(hot), 3) + Embedding(n.size, 3) + n.x @ P[n.kind]
  h = RGCN(e, h, e.rel, 4) + RGCN(e, h, e.rel, 4, bases = 2) + RGCN(e, h, e.rel, 4, blocks = 1)
  over self_loops(e) { h = h + sum(Embedding(on_loops(e.rel, R), 4)) }
  output logits = GCN(e, tanh(h), C) + MergeHeads(reshape(Linear(tanh(h), 2 * C), [2, C]), false)
  loss cross_entropy(logits, n.y)
}
train { epochs = 3, lr = 0.05 }
"""


class Vocabularies(support.TestCase):
    def data(self, name, kinds, relations, classes, sizes=(0, 1)):
        count = 12
        return self.tables(
            name,
            n={
                "x": [[i / 5, i % 3] for i in range(count)],
                "kind": [kinds[i % len(kinds)] for i in range(count)],
                "size": [sizes[i // 2 % len(sizes)] for i in range(count)],
                "y": [classes[i // 3 % len(classes)] for i in range(count)],
                "split": ["train"] * count,
            },
            e={
                "src": [5 * i % count for i in range(30)],
                "dst": [(i + i // count) % count for i in range(30)],
                "rel": [relations[i % len(relations)] for i in range(30)],
            },
        )

    def setUp(self):
        super().setUp()
        self.small = support.compile_program(GROWING)
        self.large = support.compile_program(GROWING, "-D", "K=4", "-D", "R=3", "-D", "C=3")
        self.first = self.data("first", ["m", "z"], ["r", "s"], ["no", "yes"])
        self.second = self.data("second", ["a", "z"], ["q", "s"], ["maybe", "no"], (0, 3))
        self.earlier = self.train(self.small, self.first)

    def test_every_table_grows_around_what_it_had(self):
        before = self.predict(self.small, self.first, "--weights", self.earlier)["logits"]
        grown = self.train(self.large, self.second, "--weights", self.earlier, "--epochs", 0)
        file = grown / "last.safetensors"
        self.assertEqual(read_texts(file, "gnnc.categories.n.kind"), ["m", "z", "a"])
        self.assertEqual(read_texts(file, "gnnc.categories.e.rel"), ["r", "s", "q"])
        self.assertEqual(read_texts(file, "gnnc.categories.n.y"), ["no", "yes", "maybe"])
        fresh = last(self.train(self.large, self.second, "--epochs", 0))
        self.assertEqual(rows_of(last(grown)["P"])[2:], rows_of(fresh["P"])[2:])
        for weights in grown, self.earlier:
            after = self.predict(self.large, self.first, "--weights", weights)["logits"]
            for old, new in zip(before, after, strict=True):
                self.assertAlmostEqual(new[0], old[0], 4)
                self.assertAlmostEqual(new[1], old[1], 4)

    def test_a_class_that_the_weights_lack_never_wins(self):
        text = """
            const C = 2
            data { nodes n { x: float[2], y: category(C, names) } }
            model { output z = Linear(n.x, C) - 5; loss cross_entropy(z, n.y) }
        """
        weights = self.train(support.compile_program(text), self.first)
        wider = support.compile_program(text, "-D", "C=3")
        for no, yes, new in self.predict(wider, self.first, "--weights", weights)["z"]:
            self.assertAlmostEqual(new, (no + yes) / 2, 5)

    def test_new_names_learn_and_resume(self):
        flags = ("--weights", self.earlier, "--epochs")
        start, short, whole = (self.train(self.large, self.second, *flags, n) for n in (0, 2, 4))
        self.assertNotEqual(rows_of(last(whole)["P"])[2], rows_of(last(start)["P"])[2])
        self.assertEqual(rows_of(last(whole)["P"])[0], rows_of(last(start)["P"])[0])
        flags = ("--out", short, "--resume", "--epochs", 4)
        support.run(self.large, "train", "--data", self.second, *flags)
        self.assertEqual(last(short), last(whole))

    def test_too_many_names_are_an_error_that_gives_the_bound(self):
        three = self.data("three", ["a", "b", "c"], ["r"], ["no"])
        for flags, bound in ((), 3), (("--weights", self.earlier), 5):
            out = self.folder / "out"
            done = support.run(self.small, "train", "--data", three, "--out", out, *flags, status=1)
            self.assertIn(f"write `category({bound}, names)`", done.stderr)

    def test_empty_cells_keep_their_row(self):
        text = """
            const N = 3
            data { nodes n { kind: category(N, names) = N - 1, y: float } }
            model { output p = Embedding(n.kind, 1); loss (p - n.y) ^ 2 }
        """
        old, new = (
            self.tables(name, n={"kind": kinds, "y": [1, 2, 3], "split": ["train"] * 3})
            for name, kinds in (("old", ["b", None, "c"]), ("new", ["b", None, "a"]))
        )
        small, large = support.compile_program(text), support.compile_program(text, "-D", "N=4")
        weights = self.train(small, old)
        before = self.predict(small, old, "--weights", weights)["p"]
        grown = self.train(large, new, "--weights", weights, "--epochs", 0)
        self.assertEqual(self.predict(large, old, "--weights", grown)["p"], before)
        self.assertNotIn(self.predict(large, new, "--weights", grown)["p"][2], [*before, [0]])
        flags = ("--data", new, "--weights", weights, "--out", self.folder / "out")
        self.assertIn("category(4, names)", support.run(small, "train", *flags, status=1).stderr)


HEADS = """
const classes = 2
data { nodes n { x: float, y: category(classes) } }
model {
  logits = Linear(relu(Linear(standardize(n.x), 4, name = "body")), classes, name = "head")
  output guess = argmax(logits)
  loss cross_entropy(logits, n.y)
}
train { epochs = 3 }
"""


class NewHeads(support.TestCase):
    def labelled(self, name, labels):
        return self.tables(name, n={"x": range(6), "y": (labels * 6)[:6], "split": ["train"] * 6})

    def test_the_flag_keeps_the_body_and_lists_the_head(self):
        for index, (old, new) in enumerate(
            (
                ([0, 1], [0, 1, 2]),
                (["cat", "dog"], ["ant", "bee", "dog"]),
                (["cat", "dog"], ["ant", "bee"]),
                (["cat", "dog"], [0, 1]),
                ([0, 1], ["ant", "bee"]),
            )
        ):
            earlier = self.train(support.compile_program(HEADS), self.labelled(f"a{index}", old))
            trainer = support.compile_program(HEADS, "-D", f"classes={len(new)}")
            data, run = self.labelled(f"b{index}", new), self.folder / f"run{index}"
            flags = ("--data", data, "--weights", earlier, "--out", run, "--epochs", 0)
            refused = support.run(trainer, "train", *flags, status=1)
            self.assertIn("--partial-weights", refused.stderr)
            done = support.run(trainer, "train", *flags, "--partial-weights")
            self.assertIn("2 of the 6 parameters start afresh: 'head.W', 'head.b'", done.stderr)
            expected = last(self.train(trainer, data, "--epochs", 0))
            expected.update({k: v for k, v in last(earlier).items() if k.startswith("body.")})
            self.assertEqual(last(run), expected)
            support.run(trainer, "train", *flags[:-1], 2, "--partial-weights", "--resume")

    def test_weights_that_fit_are_all_kept(self):
        trainer, data = support.compile_program(HEADS), self.labelled("data", ["cat", "dog"])
        earlier = self.train(trainer, data)
        run = self.train(trainer, data, "--weights", earlier, "--partial-weights", "--epochs", 0)
        self.assertEqual(last(run), last(earlier))
