"""The `train` command: its settings, its run folder, and how it stops."""

import json
import math
import os
import pty
import signal
import subprocess

from e2e import support

LINE = """
data { nodes n { x: float, y: float } }
model {
  param w: [1] = zeros
  param b: [1] = zeros
  param unused: [1] = ones
  output guess = w * n.x + b
  loss (guess - n.y) ^ 2
  metric mae(guess, n.y)
}
train {
  optimizer = "sgd"
  lr = 0.05
  epochs = 8
}
"""
# The training rows lie on y = 2x. The line is nearest the validation row after two epochs.
POINTS = {"x": [1, 2, 1, 3], "y": [2, 4, 1.4, 6], "split": ["train", "train", "val", "test"]}

SHRINKING = """
data { nodes n { x: float } }
model {
  param w: [1] = ones
  v = log(w * n.x)
  loss v
}
train {
  optimizer = "sgd"
  lr = 0.4
}
"""

GROWING = """
data {
  nodes n { x: float[32] }
  edges e: n -> n
}
model {
  param W: [32, 32] = 1
  h = n.x @ W
  over e { reduce s = max(h[src]) }
  loss -s
}
train {
  optimizer = "sgd"
  lr = 1
}
"""


def descend(rates, momentum=0.0, decay=0.0, frozen=""):
    """The losses and the last weights of SGD on POINTS."""
    weights, speeds, losses = {"w": 0.0, "b": 0.0}, {"w": 0.0, "b": 0.0}, []
    for rate in rates:
        misses = [weights["w"] * x + weights["b"] - 2 * x for x in (1, 2)]
        losses.append(sum(miss**2 for miss in misses) / 2)
        for name, gradient in (("w", misses[0] + 2 * misses[1]), ("b", sum(misses))):
            speeds[name] = momentum * speeds[name] + gradient + decay * weights[name]
            weights[name] -= 0 if name == frozen else rate * speeds[name]
    return losses, weights


class Runs(support.TestCase):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "run"
        self.data = self.tables(n=POINTS)

    def train(self, *flags, program=LINE, precision="f32", **options):
        trainer = support.compile_program(program, precision=precision)
        arguments = ("--data", self.data, "--out", self.out, "--overwrite", *flags)
        return support.run(trainer, "train", *arguments, **options)

    def weights(self, name):
        tensors = support.read_tensors(self.out / f"{name}.safetensors")
        return {key: tensor.values[0] for key, tensor in tensors.items()}

    def logged(self, key):
        return [line.get(key) for line in support.read_log(self.out)]


class Settings(Runs):
    def check(self, flags, expected, device="cpu"):
        self.train(*flags, device=device)
        losses, weights = expected
        self.assert_close(self.logged("loss"), losses, 1e-4)
        last = self.weights("last")
        self.assert_close([last["w"], last["b"], last["unused"]], [*weights.values(), 1], 1e-4)

    def test_flags_override_the_train_block(self):
        flags = ("--lr", 0.01, "--momentum", 0.5, "--weight-decay", 0.3, "--epochs", 5)
        for device in support.DEVICES:
            with self.subTest(device=device):
                self.check((), descend([0.05] * 8), device)
                self.check(flags, descend([0.01] * 5, 0.5, 0.3), device)
        settings = json.loads((self.out / "settings.json").read_text())
        self.assertEqual((settings["format_version"], settings["train"]["lr"]), (1, 0.01))

    def test_a_rate_of_zero_freezes(self):
        self.check(("--lr", "[b]*=0"), descend([0.05] * 8, frozen="b"))
        self.assertIn("matches no parameter", self.train("--lr", "q=0").stderr)

    def test_a_schedule_scales_the_rate(self):
        rates = [0.05 * 0.5 ** (epoch // 3) for epoch in range(8)]
        for device in support.DEVICES:
            with self.subTest(device=device):
                self.check(("--schedule", "step(3,0.5)"), descend(rates), device)
                self.assert_close(self.logged("lr"), rates)

    def test_the_monitor_picks_the_best_epoch(self):
        best = json.loads(self.train().stdout)
        errors = self.logged("val_mae")
        self.assertEqual(best, support.read_log(self.out)[errors.index(min(errors))])
        self.assertEqual(best["epoch"], 2)
        self.assert_close([self.weights("best")["w"]], [descend([0.05] * 2)[1]["w"]])

        done = support.run(
            support.compile_program(LINE), "eval", "--data", self.data, "--weights", self.out
        )
        scores = json.loads(done.stdout)
        self.assertEqual(scores["test_mae"], best["test_mae"])
        self.assert_close([scores["train_loss"]], [self.logged("loss")[2]])

        self.assertEqual(json.loads(self.train("--monitor", "train_loss").stdout)["epoch"], 8)

    def test_patience_and_a_plateau_count_epochs_since_the_best(self):
        self.train("--patience", 3)
        self.assertEqual(self.logged("epoch"), [1, 2, 3, 4, 5])
        self.train("--schedule", "plateau(0.5,1)", "--epochs", 5)
        self.assert_close(self.logged("lr"), [0.05] * 4 + [0.025])

    def test_evaluation_can_be_rare_or_off(self):
        self.train("--eval-every", 3)
        evaluated = [i + 1 for i, value in enumerate(self.logged("val_loss")) if value is not None]
        self.assertEqual(evaluated, [3, 6, 8])
        self.assertEqual(json.loads(self.train("--eval-every", 0).stdout)["epoch"], 8)
        self.assertEqual(self.weights("best"), self.weights("last"))

    def test_wrong_usage_is_status_2(self):
        for flags in (
            ("--lr", "fast"),
            ("--seed", "-1"),
            ("--threads", 0),
            ("--monitor", "accuracy"),
            ("--speed", 11),
            ("--ranks", 0),
        ):
            with self.subTest(flags=flags):
                self.assertIn(flags[0][2:], self.train(*flags, status=2).stderr)
                self.assertFalse(self.out.exists())


class Folder(Runs):
    def command(self, *flags):
        trainer = support.compile_program(LINE)
        return [str(word) for word in (trainer, "train", "--data", self.data, *flags)]

    def test_an_older_run_is_kept(self):
        self.train()
        done = support.call(*self.command("--out", self.out, "--epochs", 1), status=1)
        self.assertIn("--overwrite", done.stderr)
        self.assertEqual(len(self.logged("loss")), 8)
        for number in "12":
            support.call(*self.command(), cwd=self.folder)
            self.assertTrue((self.folder / "runs" / number / "best.safetensors").exists())

    def test_nothing_is_created_if_the_run_cannot_start(self):
        wrong = support.write_tensors(self.folder / "w", {"w": ([2], [1, 2])})
        self.assertRegex(
            self.train("--weights", wrong, status=1).stderr, r"'w'.*\[2\].*gnn:4.*\[1\]"
        )
        self.data = self.tables(n={**POINTS, "split": ["val"] * 4})
        self.assertIn("no row in the split", self.train(status=1).stderr)
        self.assertFalse(self.out.exists())

    def test_an_interrupt_saves_the_run(self):
        command = self.command("--out", self.out, "--epochs", 10**12, "--device", "cpu")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
            self.assertIn("epoch 1/", child.stderr.readline())
            child.send_signal(signal.SIGINT)
            self.assertIn("interrupted", child.stderr.read())
        self.assertEqual(child.returncode, 1)
        self.assertGreater(self.weights("last")["w"], 0)

    def test_only_a_terminal_gets_a_redrawn_line(self):
        self.assertRegex(self.train().stderr, r"\Aepoch 1/8  loss 10  [^\r]*\nepoch 8/8[^\r]*\n\Z")
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, terminal)
        command = self.command("--out", self.folder / "other")
        subprocess.run(
            command, stdout=subprocess.DEVNULL, stderr=terminal, env={"TERM": "xterm"}, check=True
        )
        self.assertRegex(os.read(reader, 65536).decode(), r"\r\[=+\] 8/8 .*val_mae")

    def test_a_weight_that_cannot_fit_is_named(self):
        program = LINE.replace("unused: [1] = ones", "table: n[31167] = normal(1)")
        rows = 31167
        self.data = self.tables(n={"x": [1] * rows, "y": [1] * rows})
        limited = ("sh", "-c", 'ulimit -v 4000000; exec "$@"', "sh")
        arguments = ("--device", "cpu", "--threads", 1, "--data", self.data)
        trainer = support.compile_program(program)
        done = support.call(*limited, trainer, "train", *arguments, "--out", self.out, status=1)
        named = r"3\.62 GiB  parameter table \[31167, 31167\] at \S*model.gnn:6"
        self.assertRegex(done.stderr, named)
        self.assertFalse(self.out.exists())
        self.assertRegex(support.call(*limited, trainer, "plan", *arguments).stdout, named)


class Faults(Runs):
    def test_a_nan_loss_keeps_the_last_good_weights(self):
        """The weight goes 1, 0.6, -0.067, and then its logarithm is NaN."""
        for device in support.DEVICES:
            with self.subTest(device=device):
                done = self.train(program=SHRINKING, device=device, status=1)
                self.assertRegex(done.stderr, r"NaN.* epoch 3(.|\n)*--debug-nan")
                self.assertEqual(self.logged("epoch"), [1, 2])
                self.assert_close([self.weights("last")["w"]], [0.6])
                done = self.train("--debug-nan", program=SHRINKING, device=device, status=1)
                self.assertRegex(done.stderr, r"is a NaN.*model.gnn:5\b")

    def grow(self, x, *flags, **options):
        nodes = {"x": [[x] * 32, [0] * 32], "split": ["train"] * 2}
        self.data = self.tables(n=nodes, e={"src": [0], "dst": [1]})
        return self.train(*flags, program=GROWING, **{"precision": "f16", **options})

    def test_an_activation_too_big_for_f16_is_called_that(self):
        for device in support.DEVICES:
            for x in (40000, 100):
                with self.subTest(device=device, x=x):
                    done = self.grow(x, device=device, status=1)
                    self.assertRegex(done.stderr, r"model.gnn:8(.|\n)*too big for f16.*bf16")
        self.assertTrue(math.isfinite(self.weights("last")["W"]))
        self.grow(40000, "--epochs", 3, precision="bf16")

    def test_a_feature_too_big_for_f16_is_named(self):
        self.assertRegex(self.grow(70000, status=1).stderr, r"n\.x holds 70000.*bf16")

    def test_f16_logs_its_scale_and_wastes_no_first_steps(self):
        for device in support.DEVICES:
            with self.subTest(device=device):
                self.grow(4, "--epochs", 3, device=device)
                self.assertEqual(self.logged("skipped_steps"), [0, 0, 0])
                self.assertGreater(min(self.logged("loss_scale")), 1000)
                self.assert_close(self.logged("loss"), [-64, -68, -72])
