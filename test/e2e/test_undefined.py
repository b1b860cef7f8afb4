"""Losses and metrics that have no value, because no row of a split has weight."""

import json
import math

from e2e import support

PROGRAM = """
data { nodes n { x: float, y: category(2), w: float } }
model {
  output z = Linear(n.x, 2)
  %s
}
train { lr = 0.1, epochs = 6 }
"""
WEIGHTED = "loss cross_entropy(z, n.y), weight = n.w"
# Dropout masks nothing in evaluation.
MASKED = "loss (z - n.x) ^ 2, weight = dropout(1 + 0 * n.x, 0.5) == 0"
SPLITS = ["train"] * 8 + ["val"] * 2 + ["test"] * 2


class Undefined(support.TestCase):
    def data(self, **columns):
        usual = {"x": range(12), "y": [0, 1] * 6, "w": [1] * 12, "split": SPLITS}
        return self.tables(n=usual | columns)

    def assert_keeps_the_last(self, run, key="val_loss"):
        log = support.read_log(run)
        self.assertEqual([line[key] for line in log], [None] * 6)
        self.assertEqual({line["lr"] for line in log}, {0.1})
        best, last = (support.read_tensors(run / f"{n}.safetensors") for n in ("best", "last"))
        self.assertEqual(best, last)

    def test_it_picks_no_epoch_and_spends_no_patience(self):
        impatient = ("--patience", 1, "--schedule", "plateau(0.5, 0)")
        unweighted, unlabelled = [1] * 8 + [0, 0, 1, 1], [0, 1] * 4 + [None, None, 0, 1]
        cases = [
            (MASKED, {}, ()),
            (MASKED + "\nloss 0.1 * z ^ 2", {}, ()),
            (WEIGHTED, {"w": unweighted}, ()),
            (WEIGHTED, {"y": unlabelled}, ()),
            (WEIGHTED, {"w": unweighted}, ("--batch-size", 4, "--ranks", 2)),
            (WEIGHTED + "\nparam p: [1] = 1\nloss p ^ 2", {"w": unweighted}, ()),
        ]
        for body, columns, flags in cases:
            with self.subTest(body, columns=columns, flags=flags):
                trainer, data = support.compile_program(PROGRAM % body), self.data(**columns)
                run = self.train(trainer, data, *impatient, *flags)
                self.assert_keeps_the_last(run)
                report = support.run(trainer, "eval", "--data", data, "--weights", run).stdout
                self.assertIsNone(json.loads(report)["val_loss"])

    def test_a_term_that_is_switched_off_leaves_the_sum_defined(self):
        plain, more = (
            support.read_log(self.train(support.compile_program(PROGRAM % body), self.data()))
            for body in (WEIGHTED, WEIGHTED + "\nloss z ^ 2, weight = 0")
        )
        self.assert_close([e["val_loss"] for e in more], [e["val_loss"] for e in plain])

    def test_a_metric_and_resuming(self):
        trainer = support.compile_program(PROGRAM % (WEIGHTED + "\nmetric roc_auc(z, n.y)"))
        data = self.data(y=[0, 1] * 4 + [1, 1, 0, 1])
        run = self.train(trainer, data, "--patience", 1, "--epochs", 3)
        support.run(trainer, "train", "--data", data, "--out", run, "--resume", "--epochs", 6)
        self.assert_keeps_the_last(run, "val_roc_auc")

    def test_epochs_without_a_value_do_not_count_as_stalled(self):
        """t is the epoch's number. The loss rises, and has no weight in epochs 2 to 4."""
        trainer = support.compile_program("""
            data { nodes n { w: float } }
            model {
              param t: [1] = 0
              loss where(n.w > 0, -t, t), weight = n.w + (abs(t - 3) > 1.5)
            }
            train { optimizer = "sgd", lr = 1, epochs = 20, patience = 2 }""")
        data = self.tables(n={"w": [1, 0], "split": ["train", "val"]})
        run = self.train(trainer, data, "--epochs", 3)
        support.run(trainer, "train", "--data", data, "--out", run, "--resume", "--epochs", 20)
        losses = [line["val_loss"] for line in support.read_log(run)]
        self.assertEqual(losses, [1, None, None, None, 5, 6])
        self.assertEqual(support.read_tensors(run / "best.safetensors")["t"].values, [1])

    def test_batches_with_no_weight_stay_out_of_the_training_loss(self):
        trainer, data = support.compile_program(PROGRAM % WEIGHTED), self.data(w=[1] + [0] * 11)
        for device in support.DEVICES:
            whole, batched = (
                support.read_log(self.train(trainer, data, "--lr", 1e-20, *flags, device=device))
                for flags in ((), ("--batch-size", 2))
            )
            self.assert_close([batched[0]["loss"]], [whole[0]["loss"]])

    def test_training_in_which_no_row_has_weight_fails(self):
        drawn = "loss z ^ 2, weight = dropout(n.w, 0.5)"
        for body in (WEIGHTED, drawn, WEIGHTED + "\n" + drawn):
            trainer = support.compile_program(PROGRAM % body)
            data = self.data(w=[0] * 8 + [1] * 4)
            for device, flags in (
                ("cpu", ()),
                ("cuda", ()),
                ("cpu", ("--batch-size", 4, "--ranks", 2)),
            ):
                with self.subTest(body, device=device, flags=flags):
                    arguments = ("--data", data, "--out", self.folder / "run", "--overwrite")
                    done = support.run(
                        trainer, "train", *arguments, *flags, device=device, status=1
                    )
                    self.assertIn("nothing was learned", done.stderr)
                    self.assertIsNone(support.read_log(self.folder / "run")[0]["loss"])
            self.assertTrue(math.isnan(self.grad(trainer, data)["loss"].values[0]))

    def test_one_term_with_weight_is_enough_to_train(self):
        trainer = support.compile_program(PROGRAM % (WEIGHTED + "\nloss z ^ 2"))
        log = support.read_log(self.train(trainer, self.data(w=[0] * 12)))
        self.assertLess(log[-1]["loss"], log[0]["loss"])
