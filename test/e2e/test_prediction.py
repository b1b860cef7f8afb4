"""The `predict` command, and the ids and names that travel with weights."""

import unittest

import numpy as np

from e2e import support

PROGRAM = """
data {
  nodes n { x: float, y: category(3) }
  edges e: n -> n { w: float }
}
model {
  param E: n[3] = normal(1)
  output logits = E
  output kind = argmax(E)
  output z = standardize(n.x)
  over e { output forth = e.w + n.x[src] }
  over reverse(e) { output back = e.w + n.x[src] }
  over undirected(e) { output both = n.x[src] - n.x[dst] }
  loss cross_entropy(logits, n.y)
}
train { lr = 1 }
"""
IDS = ["007", "7", "NA", "9007199254740993", 'a, "b"']
NODES = {
    "id": IDS,
    "x": [1, 3, 1, 3, 100],
    "y": ["dog", "cat", "eel", "cat", "dog"],
    "split": ["train"] * 4 + ["test"],
}
EDGES = {"src": ["NA", "007", "7"], "dst": ["7", "7", "007"], "w": [10, 20, 30]}


class Prediction(support.TestCase):
    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program(PROGRAM)
        self.out = self.folder / "out"
        data = self.tables(n=NODES, e=EDGES)
        support.run(self.trainer, "train", "--data", data, "--out", self.folder / "run")

    def predict(self, *flags, nodes=NODES, **options):
        data = self.tables("new", n={"id": nodes["id"], "x": nodes["x"]}, e=EDGES)
        arguments = ("--data", data, "--weights", self.folder / "run", "--out", self.out)
        return support.run(self.trainer, "predict", *arguments, *flags, **options)

    def rows(self, name):
        return [tuple(row.values()) for row in support.read_csv(self.out / f"{name}.csv")]

    def test_outputs_have_the_users_ids_and_names(self):
        for device in support.DEVICES:
            with self.subTest(device=device):
                self.predict(device=device)
                self.assertEqual(self.rows("kind")[:4], list(zip(IDS, NODES["y"]))[:4])
                self.assertEqual(self.rows("z"), list(zip(IDS, ["-1", "1", "-1", "1", "98"])))
                forth = [("NA", "7", "11"), ("007", "7", "21"), ("7", "007", "33")]
                self.assertEqual(self.rows("forth"), forth)
                back = [("7", "NA", "13"), ("7", "007", "23"), ("007", "7", "31")]
                self.assertEqual(self.rows("back"), back)
                self.assertEqual(self.rows("both")[2:], [("7", "007", "2"), ("7", "NA", "2")])
        header = (self.out / "logits.csv").read_text().splitlines()[0]
        self.assertEqual(header, "id,logits_0,logits_1,logits_2")

    def test_reordered_and_new_rows_shift_nothing(self):
        self.predict()
        before = self.rows("logits")
        done = self.predict(nodes={"id": ["new", *reversed(IDS)], "x": [5] * 6})
        self.assertRegex(done.stderr, "1 of the 6 ids of n.*'new'")
        self.assertEqual(self.rows("logits"), [("new", "0", "0", "0"), *reversed(before)])
        self.assertEqual(self.rows("z")[0], ("new", "3"))

    def test_a_list_of_ids_picks_rows(self):
        listed = self.folder / "ids.txt"
        listed.write_bytes(b"id\r\n9007199254740993\r\nNA\r\n")
        self.predict("--ids", listed, "--format", "npy")
        self.assertEqual(np.load(self.out / "z.npy").tolist(), [[1], [-1]])
        self.assertEqual(self.rows("z.ids"), [("9007199254740993",), ("NA",)])
        self.assertEqual(self.rows("back.ids"), [("7", "NA")])

    def test_an_unknown_id_is_refused_before_any_output(self):
        listed = self.folder / "ids.txt"
        listed.write_text("7\n07\n")
        self.assertRegex(self.predict("--ids", listed, status=1).stderr, "ids.txt:2:.*'07'")
        self.assertFalse(self.out.exists())


class NoLoss(support.TestCase):
    PROGRAM = """
    data { nodes n { x: float }, edges e: n -> n }
    model { over e { output total = sum(n.x[src]) } }
    """

    def test_it_can_be_sampled(self):
        data = self.tables(n={"x": [1] * 4}, e={"src": [1, 2, 3], "dst": [0, 0, 0]})
        trainer = support.compile_program(self.PROGRAM)
        for size in (2, "auto"):
            outputs = self.predict(trainer, data, "--fanout", 2, "--batch-size", size)
            self.assertEqual(outputs["total"], [[2], [0], [0], [0]])

    def test_its_prediction_is_explained(self):
        (self.folder / "model.gnn").write_text(self.PROGRAM)
        self.assertIn("of 'predict'", support.gnnc("explain", self.folder / "model.gnn").stdout)


@unittest.skipUnless(support.FULL, "it takes 8 GiB")
class LargeTable(support.TestCase):
    def test_offsets_past_2_to_the_31_do_not_wrap(self):
        last = 2**24
        data = self.tables(e={"src": [last], "dst": [0]})
        features = np.lib.format.open_memmap(data / "n.x.npy", "w+", np.int8, (last + 1, 128))
        features[last] = 3
        features.flush()
        (self.folder / "ids").write_text("0\n")
        trainer = support.compile_program(NoLoss.PROGRAM.replace("float", "float[128]"))
        outputs = self.predict(trainer, data, "--ids", self.folder / "ids")
        self.assertEqual(outputs["total"], [[3] * 128])
