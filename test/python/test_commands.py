"""The package runs the compiler and its trainers."""

import contextlib
import io
import os
import sys
from unittest import mock

import numpy as np

import gnnc
from e2e import support
from python import manual

LINE = """
const shift = 0
const name = "plain"
const twice = false
const sizes = [1]
data { nodes v { x: float } }
model {
  require((name == "plain") + (name == "a \\"b\\" \\\\ $(c), 3"), "the name changed")
  output y = Linear(v.x, 1) * (1 + twice) + shift + len(sizes)
  loss y ^ 2
}
"""
POINTS = {"v": {"id": ["a", "b", "c"], "x": [1, 2, 3], "split": ["train", "train", "val"]}}
WEIGHTS = {"Linear_0.W": [[2]], "Linear_0.b": [-1]}
LINKS = """
data { nodes v { x: float }, edges e: v -> v }
model {
  p = pairs(e)
  output score = DotProduct(p, Linear(v.x, 1))
  loss binary_cross_entropy(score, p.label)
}
"""


class Commands(support.TestCase):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.folder))
        self.trainer = gnnc.Trainer(support.compile_program(LINE), quiet=True)

    def test_the_manual(self):
        found = manual.run("From tables to predictions", self.folder)
        self.assertEqual(found["logits"].shape, (600, 2))
        names = [[f"p{row}", ["chess", "go"][found["logits"][row].argmax()]] for row in (7, 8)]
        self.assertEqual(found["guesses"].values.tolist(), names)
        self.assertEqual(found["run"].history().epoch.tolist(), list(range(1, 101)))

    def test_predict_evaluate_and_grad(self):
        self.assertEqual(self.trainer.predict(POINTS, WEIGHTS)["y"].tolist(), [[2], [4], [6]])
        some = self.trainer.predict(POINTS, WEIGHTS, ids=np.array(["c", "a"]))
        self.assertEqual(some["y"].tolist(), [[6], [2]])
        self.assertEqual(self.trainer.evaluate(POINTS, WEIGHTS), {"train_loss": 10, "val_loss": 36})
        self.assertEqual(self.trainer.grad(POINTS, WEIGHTS)["grad.Linear_0.W"].tolist(), [[10]])
        self.assertIn("KiB", self.trainer.plan(POINTS))

    def test_flags(self):
        settings = {"optimizer": "sgd", "lr": {"": 0.125, "*.b": 0}, "weights": WEIGHTS}
        run = self.trainer.train(POINTS, "-a $(run)", epochs=1, **settings)
        weights = {name: array.tolist() for name, array in gnnc.read_weights(run).items()}
        self.assertEqual(weights, {"Linear_0.W": [[0.75]], "Linear_0.b": [-1]})
        self.assertEqual(len(self.trainer.train(POINTS, run, resume=True, epochs=3).history()), 3)

    def test_a_series(self):
        series = self.trainer.train_series(POINTS, "series", seeds=range(2), epochs=2)
        self.assertEqual([run.path.name for run in series.runs], ["seed-0", "seed-1"])
        losses = [self.trainer.evaluate(POINTS, run)["val_loss"] for run in series.runs]
        self.assert_close(
            [series.mean["val_loss"], series.std["val_loss"]],
            [np.mean(losses), np.std(losses, ddof=1)],
        )
        with self.assertRaisesRegex(ValueError, "train_series"):
            self.trainer.train(POINTS, "series", resume=True)

    def test_defines_and_awkward_paths(self):
        (self.folder / "-m; x.gnn").write_text(LINE)
        defines = {"shift": -0.5, "name": 'a "b" \\ $(c), 3', "twice": True, "sizes": [4, 5]}
        gnnc.compile("-m; x.gnn", "-t", defines=defines)
        self.assertEqual(gnnc.Trainer("-t", True).predict(POINTS, WEIGHTS)["y"][0, 0], 3.5)

    def test_a_temporary_trainer_is_removed(self):
        path = gnnc.compile_text(LINE).path
        self.assertFalse(path.parent.exists())

    def test_links(self):
        trainer = gnnc.Trainer(support.compile_program(LINKS), quiet=True)
        data = {"v": {"id": ["a", "b", "c"], "x": [1, 2, 3]}, "e": {"src": ["a"], "dst": ["b"]}}
        scores = trainer.predict_frames(data, WEIGHTS, pairs={"src": ["b"], "dst": ["c"]})
        self.assertEqual(scores["score"].values.tolist(), [["b", "c", 15]])
        best = trainer.predict_frames(data, WEIGHTS, ids=["a"], top_k=1)
        self.assertEqual(best["score"].values.tolist(), [["a", "c", 5]])

    def test_import_and_init(self):
        data = {"v": POINTS["v"] | {"y": [0.5, 1.5, 2.25]}, "e": {"src": ["a"], "dst": ["b"]}}
        self.assertRegex(gnnc.import_data(data, "store", quiet=True), r"nodes v\s+count +3 ")
        self.assertEqual(self.trainer.evaluate("store", WEIGHTS)["val_loss"], 36)
        self.assertIn("edges e: v -> v", gnnc.init("store", quiet=True))

    def test_the_flags_that_describe_tables(self):
        (self.folder / "raw").mkdir()
        rows = "a,1,31/01/2024,-1,0.5\na,2,01/02/2024,-9,1.5\nb,1,02/02/2024,2.5,2.25\n"
        (self.folder / "raw/sale.csv").write_text(rows + "b,2,03/02/2024,3.5,4.5\n")
        options = {
            "columns": {"sale": ["shop", "number", "at", "price", "y"]},
            "key": {"sale": ["shop", "number"]},
            "missing": [-1, -9],
            "date_format": {"sale.at": "%d/%m/%Y"},
        }
        model = gnnc.init("raw", quiet=True, **options)
        for line in (
            'columns = ["shop", "number", "at", "price", "y"]',
            'key = ["shop", "number"]',
            'missing = ["-1", "-9"]',
            'date_format = "%d/%m/%Y"',
        ):
            self.assertIn(line, model)
        gnnc.import_data("raw", "store", quiet=True, **options)
        self.assertIn("price: float = mean", gnnc.init("store", quiet=True))

    def test_links_and_directions(self):
        (self.folder / "ring.txt").write_text("".join(f"{i} {(i + 1) % 20}\n" for i in range(20)))
        shown = gnnc.import_data("ring.txt", "store", undirected=True, quiet=True)
        self.assertRegex(shown, r"edges edge.*\s+count +40 ")
        for links in True, "edge":
            model = gnnc.init("store", links=links, quiet=True)
            self.assertIn("pairs(edge", model)
            self.assertNotIn("No field looks like a label", model)

    def test_messages_reach_pythons_stderr(self):
        with contextlib.redirect_stderr(io.StringIO()) as shown:
            gnnc.Trainer(self.trainer.path).predict(POINTS, WEIGHTS | {"spare": [1]})
        self.assertIn("spare", shown.getvalue())

    def test_failures(self):
        for action, message, status in (
            (lambda: gnnc.compile_text("model { loss z }", quiet=True), r"model\.gnn:1:14", 1),
            (lambda: self.trainer.train(POINTS, "run", epoch=3), "--epoch", 2),
            (lambda: self.trainer.predict({"v": {"x": ["one"]}}, WEIGHTS), r"v\.x\.npy.*one", 1),
            (lambda: gnnc.Trainer("absent").plan(POINTS), "cannot run .*absent", None),
        ):
            with self.subTest(message), self.assertRaisesRegex(gnnc.GnncError, message) as caught:
                action()
            self.assertEqual(caught.exception.status, status)
        with mock.patch.dict(os.environ, GNNC="absent"):
            self.assertRaisesRegex(gnnc.GnncError, "GNNC names 'absent'", gnnc.init, "data")
        (self.folder / "junk").write_text("These are not weights.")
        self.assertRaisesRegex(ValueError, "junk: it is not a safet", gnnc.read_weights, "junk")
        self.assertRaisesRegex(FileNotFoundError, "neither", gnnc.read_weights, self.folder)

    def test_the_command(self):
        done = support.call(sys.executable, "-m", "gnnc", "--version")
        self.assertEqual(done.stdout, support.gnnc("--version").stdout)
        support.call(sys.executable, "-m", "gnnc", "nonsense", status=2)
