"""Named losses, metrics of any expression, and the order of a result's keys."""

import json

from e2e import support

MODEL = """
data { nodes n { x: float, y: float, z: float[2], size: float } }
model {
  param w: [1] = ones
  output guess = w * n.x + 0 * n.size
  loss first = (guess - n.y) ^ 2
  loss second = abs(guess - n.z), weight = n.size
  loss decay = 0.5 * w ^ 2
  metric level = guess
  metric close = abs(guess - n.y) < 1.5, better = higher
  metric scaled = abs(guess - n.y) / n.size, better = lower
}
train { optimizer = "sgd", lr = 0.02, epochs = 12 }
"""
ROWS = {
    "x": [1, 2, 1, 2, 3, 4],
    "y": [3, 6, 2, None, 5, 4],
    "z": [[3, 3], [6, 6], [1, 2], [2, 5], [3, 3], [0, 0]],
    "size": [1, 1, 2, 1, 5, 2],
    "split": ["train", "train", "val", "val", "val", "test"],
}


class Named(support.TestCase):
    def setUp(self):
        super().setUp()
        self.data, self.trainer = self.tables(n=ROWS), support.compile_program(MODEL)

    def evaluate(self, *flags, **options):
        flags = ("--data", self.data, *self.untrained(self.trainer, self.data), *flags)
        return json.loads(support.run(self.trainer, "eval", *flags, **options).stdout)

    def test_each_is_the_mean_over_a_split(self):
        expected = {"first": 2.5, "second": 5 / 16, "decay": 0.5, "loss": 3 + 5 / 16}
        expected |= {"level": 2, "close": 0.5, "scaled": 0.45}
        for device, flags in (
            ("cpu", ()),
            ("cuda", ()),
            ("cpu", ("--batch-size", 2)),
            ("cpu", ("--ranks", 2)),
        ):
            with self.subTest(device=device, flags=flags):
                result = self.evaluate(*flags, device=device)
                self.assert_close([result[f"val_{key}"] for key in expected], [*expected.values()])
                self.assert_close([result["train_first"], result["test_second"]], [10, 4])

    def test_names_change_no_weight(self):
        plain = MODEL[: MODEL.index("  metric")] + MODEL[MODEL.index("}\ntrain") :]
        for name in ("first", "second", "decay"):
            plain = plain.replace(f"{name} = ", "")
        runs = [self.train(support.compile_program(text), self.data) for text in (MODEL, plain)]
        self.assertEqual(*(support.read_tensors(run / "last.safetensors") for run in runs))

    def test_each_can_pick_the_best_epoch(self):
        for monitor, key, pick in (
            ((), "val_close", max),
            (("--monitor", "scaled"), "val_scaled", min),
            (("--monitor", "first"), "val_first", min),
            (("--monitor", "val_decay"), "val_decay", min),
        ):
            out = self.folder / key
            done = support.run(self.trainer, "train", "--data", self.data, "--out", out, *monitor)
            log = support.read_log(out)
            self.assertGreater(len({line[key] for line in log}), 1)
            self.assertEqual(json.loads(done.stdout), pick(log, key=lambda line: line[key]))

    def test_a_metric_with_no_direction_cannot_be_monitored(self):
        flags = ("--data", self.data, "--out", self.folder / "run", "--monitor", "level")
        done = support.run(self.trainer, "train", *flags, status=2)
        self.assertIn("better = higher", done.stderr)

    def test_a_field_that_only_a_metric_compares_with_is_a_label(self):
        trainer = support.compile_program(
            """
            data { nodes n { x: float[2], y: category(2), other: category(2) } }
            model {
              param w: [1] = ones
              output logits = w * n.x
              loss cross_entropy(logits, n.y)
              metric agrees = argmax(logits) == n.other
            }
            """
        )
        inputs = {"x": [[0, 1], [1, 0], [0, 1], [0, 1]]}
        data = self.tables(
            n=inputs | {"y": [0] * 4, "other": [1, 0, None, 0], "split": ["val"] * 4}
        )
        weights = self.untrained(trainer, data)
        result = json.loads(support.run(trainer, "eval", "--data", data, *weights).stdout)
        self.assert_close([result["val_agrees"]], [2 / 3])
        outputs = self.predict(trainer, self.tables("new", n=inputs), *weights)
        self.assertEqual(outputs["logits"], inputs["x"])

    def test_results_begin_with_the_metrics(self):
        def keys(splits):
            groups = (("level", "close", "scaled"), ("loss", "first", "second", "decay"))
            return [f"{split}_{name}" for names in groups for split in splits for name in names]

        self.assertEqual(list(self.evaluate()), keys(("train", "val", "test")))
        done = support.run(self.trainer, "train", "--data", self.data, "--out", self.folder / "run")
        self.assertEqual(
            list(json.loads(done.stdout))[:16], [*keys(("val", "test")), "epoch", "loss"]
        )
