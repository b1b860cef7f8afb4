"""The library encodes what it is given as the trainer encodes a table."""

import array
import math

from e2e import support, test_encoders
from tools import test_library

ROWS = test_encoders.ROWS


def floats(*columns):
    rows = zip(*(ROWS[name] for name in columns))
    return [math.nan if cell is None else float(cell) for row in rows for cell in row]


class Encoders(test_library.LibraryTest):
    def test_the_trainers_values(self):
        data = self.tables(t=ROWS)
        trainer = support.compile_program(test_encoders.SHOP)
        weights = self.train(trainer, data, "--epochs", 2)
        (self.folder / "shop.gnn").write_text(test_encoders.SHOP)
        support.gnnc("compile", "shop.gnn", "--shared", "-o", "libshop.so", cwd=self.folder)
        model = test_library.Model("shop", self.folder / "libshop.so")
        self.addCleanup(model.free)
        model.call("load_weights", weights)
        model.call("set_rows", "t", 6)
        model.set("floats", "t.amount", floats("amount"))
        model.set("floats", "t.pair", floats("pair_0", "pair_1"))
        model.set("floats", "t.fixed", floats("fixed"))
        model.set("integers", "t.stamp", ROWS["stamp"])
        for name in "plan", "genres", "review":
            model.set("names", f"t.{name}", ROWS[name])
        for name, rows in self.predict(trainer, data, "--weights", weights).items():
            self.assertEqual(model.predict(name), [list(array.array("f", r)) for r in rows], name)

        self.refuses("cannot be given as floats", model.set, "floats", "t.genres", [0.0] * 24)
        self.refuses("row 0 is not UTF-8", model.set, "names", "t.review", ["\udcff"] * 6)
