"""What commands need before they start, and what they leave alone."""

import json

from e2e import support

LINE = """
data { nodes n { x: float, y: float } }
model {
  param a: [1] = 3
  output h = a * n.x
  loss (h - n.y) ^ 2
}
"""
POINTS = {"id": "abc", "x": [1, 2, 4], "y": [1, 1, 1], "split": ["train", "train", "val"]}


class FirstWeights(support.TestCase):
    def test_a_model_with_parameters_needs_weights(self):
        data, out = self.tables(n=POINTS), self.folder / "out"
        statistics = "data { nodes n { x: float } } model { output h = batch_norm(n.x) }"
        for program, *command in (
            (LINE, "eval"),
            (LINE, "predict", "--out", out),
            (statistics, "predict", "--out", out),
        ):
            done = support.run(support.compile_program(program), *command, "--data", data, status=1)
            self.assertRegex(done.stderr, "needs --weights.*--epochs 0")
            self.assertEqual((done.stdout, out.exists()), ("", False))

    def test_a_model_with_nothing_to_learn_needs_none(self):
        program = "data { nodes n { x: float } } model { output h = standardize(n.x) }"
        outputs = self.predict(support.compile_program(program), self.tables(n={"x": [1, 3]}))
        self.assertEqual(outputs, {"h": [[-1], [1]]})

    def test_no_epochs_give_the_first_weights(self):
        trainer, out = support.compile_program(LINE), self.folder / "run"
        data = self.tables(n=POINTS | {"split": ["val"] * 3})
        done = support.run(trainer, "train", "--data", data, "--out", out, "--epochs", 0)
        self.assertEqual(json.loads(done.stdout), {})
        self.assertEqual(self.predict(trainer, data, "--weights", out), {"h": [[3], [6], [12]]})

    def test_a_run_of_no_epochs_can_go_on(self):
        trainer, data = support.compile_program(LINE), self.tables(n=POINTS)
        out = self.train(trainer, data, "--epochs", 0)
        support.run(trainer, "train", "--data", data, "--out", out, "--resume", "--epochs", 3)
        unbroken = self.train(trainer, data, "--epochs", 3)
        for name in ("best.safetensors", "last.safetensors"):
            self.assertEqual((out / name).read_bytes(), (unbroken / name).read_bytes())
