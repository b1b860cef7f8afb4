"""Which fields that are both targets and inputs are hidden from the network."""

import re

from e2e import support

FIELDS = {
    "x": "float[4]",
    "words": "float[4]",
    "y": "float[4]",
    "price": "float",
    "area": "float",
    "kind": "category(4)",
}


class Cases(support.TestCase):
    def compile(self, body, marks=None, status=0):
        fields = ", ".join(f"{(marks or {}).get(n, '')} {n}: {kind}" for n, kind in FIELDS.items())
        file = self.folder / "model.gnn"
        file.write_text(
            f"data {{ nodes v {{ {fields} }}, edges e: v -> v {{ w: float }} }}\nmodel {{ {body} }}"
        )
        return support.gnnc("compile", file, "--emit", "gnn", status=status)

    def check(self, cases, **marks):
        """Each case is a model's body, and the fields that it hides."""
        for body, hidden in cases:
            with self.subTest(body):
                done = self.compile(body, marks)
                self.assertEqual(
                    set(re.findall(r'"(\w+) \(shown\)"', done.stdout)), set(hidden.split())
                )
                self.assertEqual(done.stderr, "")


PRICE = "output z = GCN(e, concat(v.x, v.price, v.area), 1); "
KIND = "z = GCN(e, concat(v.x, one_hot(v.kind)), 4); "


class Labels(Cases):
    def test_however_the_loss_is_written(self):
        losses = [
            "loss (z - v.price) ^ 2",
            "loss abs(log(v.price) - z)",
            "loss (z - standardize(v.price)) ^ 2, weight = v.area",
            "loss v.area * (z + v.area - v.price) ^ 2",
            "loss exp(z) - v.price * z",
            "loss v.price * softplus(-z) + (1 - v.price) * softplus(z)",
            "loss binary_cross_entropy(z, v.price > 3)",
            "output error = (z - v.price) ^ 2; loss error",
            "over e { loss (z[src] * z[dst] - v.price[dst]) ^ 2 }",
            "loss z ^ 2; metric mae(z, v.price)",
            "loss (z - v.price * v.area) ^ 2; metric mae(z / v.area, v.price)",
        ]
        self.check((PRICE + loss, "price") for loss in losses)

    def test_categories(self):
        results = [
            "loss cross_entropy(z, v.kind)",
            "output p = softmax(z, axis = -1); loss cross_entropy(z, v.kind)",
            "output p = softmax(z, axis = -1); loss -dot(one_hot(v.kind), log(p))",
            "output c = argmax(z); loss cross_entropy(z, v.kind), weight = [1, 2, 3, 4][v.kind]",
        ]
        self.check((KIND + result, "kind") for result in results)

    def test_label_propagation_with_no_features(self):
        self.check(
            [
                ("output z = GCN(e, one_hot(v.kind), 4); loss cross_entropy(z, v.kind)", "kind"),
                ("output z = GCN(e, v.price, 1); loss (z - v.price) ^ 2", "price"),
                ("output z = GCN(e, v.y, 4); loss binary_cross_entropy(z, v.y)", "y"),
                ("over e { output z = mean(v.price[src]) }; loss (z - v.price) ^ 2", "price"),
            ]
        )

    def test_a_field_that_scales_a_label_is_not_one(self):
        start = "output z = GCN(e, concat(v.y, v.area), 4); "
        self.check([(start + "loss (z - v.y * v.area) ^ 2; metric mae(z, v.y * v.area)", "y")])

    def test_the_word_hides_any_field(self):
        self.check(
            [
                ("output z = GCN(e, v.words, 4); loss (z - v.words) ^ 2", "words"),
                ("output z = GCN(e, v.words, 1); loss (z - v.price) ^ 2", "words"),
            ],
            words="label",
        )

    def test_a_metric_hides_what_looks_like_a_feature(self):
        done = self.compile("output z = GCN(e, v.x, 4); loss (z - v.x) ^ 2; metric mae(z, v.x)")
        self.assertIn('"x (shown)"', done.stdout)
        self.assertIn("warning: a metric scores `v.x`, so the network sees only", done.stderr)


class Features(Cases):
    def test_autoencoders(self):
        bodies = [
            "output z = GCN(e, v.x, 4); loss (z - v.x) ^ 2",
            "output z = GCN(e, concat(v.x, v.area), 4); loss binary_cross_entropy(z, v.x)",
            "output z = GCN(e, v.words, 2); loss (Linear(z, 4) - v.words) ^ 2",
            "output odd = mean((GCN(e, v.words, 4) - v.words) ^ 2, axis = 0); loss odd",
            """keep = dropout(1 + 0 * degree(e), 0.5) > 0
               output z = GCN(e, v.x * keep, 2)
               loss (GCN(e, z, 4) - v.x) ^ 2, weight = 1 - keep""",
        ]
        self.check((body, "") for body in bodies)

    def test_fields_that_are_no_targets(self):
        bodies = [
            "output z = Linear(v.area, 1) - v.area; loss (z - v.price) ^ 2; loss 0.1 * z ^ 2",
            """over e { output z = sum(e.w * Linear(v.x, 2)[src]) }
               over e { loss e.w * (z[src] - z[dst]) ^ 2 }""",
        ]
        self.check((body, "") for body in bodies)

    def test_the_word_shows_every_row(self):
        self.check([(KIND + "loss cross_entropy(z, v.kind)", "")], kind="feature")


class Errors(Cases):
    def test_a_program_that_does_not_settle_it_is_asked_for_a_word(self):
        cases = [
            ("output z = GCN(e, concat(v.x, v.words), 4); loss (z - v.words) ^ 2", "words"),
            ("output z = GCN(e, v.words, 4); loss (z - v.words) ^ 2", "words"),
            (PRICE + "loss (Linear(z, 1) - v.area) ^ 2", "area"),
            ("output z = Linear(v.area, 1); loss (z - v.price * v.area) ^ 2", "area"),
            ("t = concat(v.price, v.area); output z = GCN(e, t, 2); loss (z - t) ^ 2", "price"),
        ]
        for body, name in cases:
            with self.subTest(body):
                message = self.compile(body, status=1).stderr
                self.assertIn(f"error: `v.{name}` is both a target and an input", message)
                self.assertRegex(message, f"`label {name}: ...`.*`feature {name}: ...`")

    def test_a_neighbours_field_in_a_target_is_not_taken_for_a_label_in_silence(self):
        start = "z = Linear(v.x, 1); over e { reduce near = mean(v.area[src]) }; "
        for loss in ("(elu(near - z) - v.price) ^ 2", "(z - (v.price - near)) ^ 2"):
            with self.subTest(loss):
                body = f"{start}loss {loss}"
                message = self.compile(body, status=1).stderr
                self.assertIn("error: `v.area` may be a label or a feature", message)
                for field, word, is_label in [
                    ("area", "label", True),
                    ("area", "feature", False),
                    ("price", "label", False),
                    ("price", "feature", True),
                ]:
                    ops = self.compile(body, {field: word}).stdout
                    self.assertEqual("area (training)" in ops, is_label, (field, word))

    def test_a_metric_cannot_score_a_feature(self):
        done = self.compile(PRICE + "loss z; metric mae(z, v.price)", {"price": "feature"}, 1)
        self.assertIn("a metric scores `v.price`, so it cannot be a `feature`", done.stderr)

    def test_a_score_cannot_read_the_label_of_its_pairs(self):
        body = "p = pairs(e); loss binary_cross_entropy(Linear(p.label, 1), p.label)"
        self.assertIn("is made from their `label`", self.compile(body, status=1).stderr)

    def test_a_split_has_three_names(self):
        done = self.compile('loss v.price * (v.split == "dev")', status=1)
        self.assertIn('expected "train", "val" or "test", found the string "dev"', done.stderr)

    def test_a_time_takes_no_word(self):
        file = self.folder / "model.gnn"
        file.write_text("data { nodes v { label at: time, label: float } }\nmodel { loss v.label }")
        self.assertIn("a time cannot be a `label`", support.gnnc("check", file, status=1).stderr)
