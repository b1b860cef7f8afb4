"""The C library shows a model the labels that the trainer's `predict` does."""

import math

from e2e import support, test_labels
from tools import test_library


class Labels(support.TestCase):
    def setUp(self):
        super().setUp()
        (self.folder / "readings.gnn").write_text(test_labels.READINGS)
        support.gnnc("compile", "readings.gnn", "--shared", "-o", "libreadings.so", cwd=self.folder)
        self.model = test_library.Model("readings", self.folder / "libreadings.so")
        self.addCleanup(self.model.free)
        self.model.call("set_rows", "v", 6)
        self.model.set("edges", "e", test_labels.RING["src"], test_labels.RING["dst"])

    def give_labels(self):
        for name, cells in test_labels.LABELS.items():
            if name in ("y", "kind"):
                self.model.set("integers", f"v.{name}", [-1 if c is None else c for c in cells])
            else:
                self.model.set("floats", f"v.{name}", [float(c or math.nan) for c in cells])

    def test_labels_are_optional(self):
        self.assertEqual(self.model.predict("filled"), [[-1, 10]] * 6)
        self.assertEqual(self.model.output("picked"), [[0]] * 6)

    def test_with_no_split_all_that_are_given_show(self):
        self.give_labels()
        self.assertEqual(self.model.predict("picked"), [[30], [20], [30], [20], [10], [0]])
        self.assertEqual(self.model.output("number"), [[6], [10], [14], [18], [22], [0]])

    def test_with_a_split_only_training_rows_show(self):
        self.give_labels()
        self.model.set("split", "v", test_labels.SPLIT)
        self.model.call("predict")
        for name, rows in test_labels.SHOWN.items():
            self.assertEqual(self.model.output(name), rows, name)

    def test_a_bad_split_is_refused(self):
        with self.assertRaisesRegex(test_library.RefusalError, "the split of row 0 is 'dev'"):
            self.model.set("split", "v", ["dev"] * 6)
