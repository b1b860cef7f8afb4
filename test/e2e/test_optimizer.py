"""Adam's constants, and the moving average of the weights."""

import json
import math
import re

from e2e import support, test_resume, test_sampling, test_series
from e2e.test_training import LINE, Runs, descend


def adam(steps, rate, first, second, epsilon):
    """The last weights of Adam on the points of `test_training`."""
    weights, means, squares = [0.0, 0.0], [0.0, 0.0], [0.0, 0.0]
    for step in range(1, steps + 1):
        misses = [weights[0] * x + weights[1] - 2 * x for x in (1, 2)]
        for i, gradient in enumerate((misses[0] + 2 * misses[1], sum(misses))):
            means[i] = first * means[i] + (1 - first) * gradient
            squares[i] = second * squares[i] + (1 - second) * gradient**2
            spread = math.sqrt(squares[i] / (1 - second**step))
            weights[i] -= rate * means[i] / (1 - first**step) / (spread + epsilon)
    return weights


def averages(steps, decay):
    """The average of (w, b) after each step of SGD."""
    average = [0.0, 0.0]
    for step in range(1, steps + 1):
        kept = min(decay, (1 + step) / (10 + step))
        latest = descend([0.05] * step)[1].values()
        average = [kept * old + (1 - kept) * new for old, new in zip(average, latest)]
        yield average


class Constants(Runs):
    def test_keys_and_flags_set_them(self):
        program = LINE.replace('"sgd"', '"adam", betas = [0.5, 0.6], eps = 0.25')
        for device in support.DEVICES:
            for flags, constants in (
                ((), (0.5, 0.6, 0.25)),
                (("--betas", "0,0.9"), (0, 0.9, 0.25)),
                (("--eps", 2), (0.5, 0.6, 2)),
            ):
                with self.subTest(device=device, flags=flags):
                    self.train("--lr", 0.3, *flags, program=program, device=device)
                    last = self.weights("last")
                    self.assert_close([last["w"], last["b"]], adam(8, 0.3, *constants))

    def test_bad_values_are_refused(self):
        for flag, value, message in (
            ("--betas", "0.9", "two numbers"),
            ("--betas", "0.9,1", "below 1"),
            ("--eps", "0", "above 0"),
            ("--ema-decay", "1", "below 1"),
            ("--ema-decay", "nan", "below 1"),
        ):
            self.assertRegex(self.train(flag, value, status=2).stderr, f"{flag}: .*{message}")


class Averaging(Runs):
    def test_evaluation_and_files_have_the_average(self):
        expected = list(averages(8, 0.4))
        errors = [abs(w + b - 1.4) for w, b in expected]
        best = errors.index(min(errors))
        # Without the parameter that is never updated, a GPU ends each step in one go.
        fused = LINE.replace("param unused: [1] = ones", "")
        for device in support.DEVICES:
            for program in (LINE, fused):
                with self.subTest(device=device, fused=program is fused):
                    program = program.replace("lr =", "ema_decay = 0.4, lr =")
                    result = json.loads(self.train(program=program, device=device).stdout)
                    self.assert_close(self.logged("loss"), descend([0.05] * 8)[0], 1e-4)
                    self.assert_close(self.logged("val_mae"), errors, 1e-4)
                    self.assertEqual(result["epoch"], best + 1)
                    for name, values in (("best", expected[best]), ("last", expected[-1])):
                        saved = self.weights(name)
                        self.assert_close([saved["w"], saved["b"]], values)
                        self.assertEqual(saved.get("unused", 1), 1)

    def test_queued_epochs_and_accumulated_batches_average_each_update_once(self):
        *_, expected = averages(8, 0.4)
        for device in support.DEVICES:
            for flags in (("--eval-every", 0), ("--batch-size", 1, "--accumulate", 2)):
                with self.subTest(device=device, flags=flags):
                    self.train("--ema-decay", 0.4, *flags, device=device)
                    last = self.weights("last")
                    self.assert_close([last["w"], last["b"]], expected)

    def test_the_memory_plan_has_two_more_copies(self):
        program = LINE.replace("unused: [1]", "unused: [1024, 1024]")
        trainer = support.compile_program(program)

        def mebibytes(*flags):
            text = support.run(trainer, "plan", "--data", self.data, *flags).stdout
            return float(re.search(r"(?m)^.*parameters.*?([\d.]+) MiB", text)[1])

        self.assertEqual(round(mebibytes("--ema-decay", 0.9) - mebibytes()), 8)


class Resuming(support.TestCase):
    def test_an_average_resumes_exactly(self):
        data = self.tables(**test_sampling.shop_tables())
        for precision, device, ranks in (("f32", "cpu", 2), ("f16", "cuda", 1)):
            trainer = support.compile_program(test_resume.MODEL, precision=precision)
            flags = ("--ema-decay", 0.7, "--betas", "0.8,0.9", "--ranks", ranks)
            whole = self.train(trainer, data, *flags, "--epochs", 5, device=device)
            broken = self.train(trainer, data, *flags, "--epochs", 2, device=device)
            again = (trainer, "train", "--data", data, "--out", broken, "--resume")
            support.run(*again, "--epochs", 5, "--ranks", ranks, device=device)
            for name in ("last.safetensors", "best.safetensors"):
                self.assertEqual((broken / name).read_bytes(), (whole / name).read_bytes())
            refused = support.run(*again, "--ema-decay", 0, device=device, status=1)
            self.assertIn("the run has 0.7 for --ema-decay", refused.stderr)

    def test_parts_average_their_own_rows(self):
        data, model = self.tables(**test_series.nodes()), self.folder / "model.gnn"
        model.write_text(test_series.NODES.replace("one_hot(n.y)", "NodeEmbedding(n, 2)"))
        trainer = support.compile_program(model.read_text())
        flags = ("--ema-decay", 0.3, "--optimizer", "sgd")
        whole = self.train(trainer, data, *flags, "--epochs", 5)
        parts = support.cut_into_parts(model, data, 2, self.folder)
        cut = self.train(trainer, parts, *flags, "--epochs", 2, "--ranks", 2)
        again = ("--data", parts, "--out", cut, "--resume", "--epochs", 5, "--ranks", 2)
        support.run(trainer, "train", *again)
        actual, expected = (support.read_tensors(run / "last.safetensors") for run in (cut, whole))
        for name, tensor in expected.items():
            self.assert_close(actual[name], tensor.values, 1e-4)
