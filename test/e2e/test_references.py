"""Constants and fitted references are taken from a field in 64 bits."""

import ctypes
import math

import numpy as np

from e2e import support

ENERGIES = [-4209.4657843, -4209.4657851, -4209.4657829, -4209.6000001, -4209.7, -4209.5999]
SPLITS = ["train"] * 4 + ["val", "test"]
SHIFTED = """
data {
  graphs mol { energy: float, pair: float[2], gap: float = 1000.1 }
  nodes atom in mol { q: float }
}
model {
  output plus = mol.gap - 1000.1
  output minus = 1000.1 - mol.gap
  output chained = -(mol.gap - 1000) + 0.1
  output listed = mol.pair + -[100000.5, 7]
  output picked = mol.pair[0] - 100000.5
  output raw = mol.gap
  over members(atom) { output moved = sum(atom.q[src] - 500) }
  param b: [1] = 0
  output guess = b + 0 * mol.gap
  output error = guess - (mol.energy + 4209.6)
  loss error ^ 2
  metric mae(guess - 4209.6, mol.energy)
}
"""
GAPS = [1000.1000001, 1000.0999998, None, 1000.1, 1000.100003, 1000.2]
PAIRS = [[100000.5 + i * 1e-5, 7 + i * 1e-9] for i in range(6)]
CHARGES = [500 + i * 1e-6 for i in range(6)]
FITTED = """
const elements = 4
data {
  graphs mol { energy: float }
  nodes atom in mol { element: category(elements, names) }
}
model {
  param b: [1] = 0
  base = reference(mol.energy, atom.element)
  output energy = b + base
  output error = energy - mol.energy
  loss (energy - mol.energy) ^ 2
  metric mae(energy, mol.energy)
}
"""
TRUE = {"C": -1029.8631226, "H": -13.6131217, "N": -1485.3025123, "O": -2042.6112359}
FORMULAS = ["CHHHH", "OHH", "CCHHHHHHO", "COO", "HH", "CCHH", "CHHO", "CCCHHHHHHHH"]


def molecules(formulas, splits, noise=1e-5):
    energies = [
        sum(TRUE[each] for each in formula) + noise * math.sin(3 * i + 1)
        for i, formula in enumerate(formulas)
    ]
    graphs = [i for i, formula in enumerate(formulas) for _ in formula]
    return {
        "mol": {"id": range(len(formulas)), "energy": energies, "split": splits},
        "atom": {"id": range(len(graphs)), "graph": graphs, "element": list("".join(formulas))},
    }


def counts(formulas, elements="CHO"):
    return np.array([[formula.count(each) for each in elements] for formula in formulas], float)


def column(rows):
    return [value for row in rows for value in row]


class DigitsTest(support.TestCase):
    def each_form(self, text, data):
        """The flags for the tables, for stores made with and without the model, and for parts."""
        model = self.folder / "model.gnn"
        model.write_text(text)
        parts = support.cut_into_parts(model, data, 2, self.folder)
        support.gnnc("import", data, "-o", self.folder / "inferred")
        support.gnnc("import", data, "--model", model, "--features", "f16", "-o", self.folder / "h")
        stores = [(self.folder / name,) for name in ("store", "inferred", "h")]
        return [(data,), *stores, (parts, "--ranks", 2)]


class Constants(DigitsTest):
    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program(SHIFTED)
        mol = {"id": range(6), "energy": ENERGIES, "pair": PAIRS, "gap": GAPS, "split": SPLITS}
        self.data = self.tables(mol=mol, atom={"id": range(6), "graph": range(6), "q": CHARGES})

    def test_every_form_of_data_keeps_the_digits(self):
        weights = self.untrained(self.trainer, self.data)
        gaps = [0 if gap is None else gap - 1000.1 for gap in GAPS]
        expected = {
            "error": [-(energy + 4209.6) for energy in ENERGIES],
            "plus": gaps,
            "minus": [-gap for gap in gaps],
            "chained": [-gap for gap in gaps],
            "listed": column([a - 100000.5, b - 7] for a, b in PAIRS),
            "picked": [a - 100000.5 for a, _ in PAIRS],
            "moved": [q - 500 for q in CHARGES],
            "raw": [gap or 1000.1 for gap in GAPS],
        }
        for form in self.each_form(SHIFTED, self.data):
            found = self.predict(self.trainer, *form, *weights)
            for name, values in expected.items():
                with self.subTest(form[0].name, output=name):
                    self.assert_close(column(found[name]), values, 1e-7)

    def test_the_loss_and_the_metric_keep_them(self):
        for device in support.DEVICES:
            found = self.grad(self.trainer, self.data, device=device)
            slope = -2 * np.mean(np.array(ENERGIES[:4]) + 4209.6)
            self.assert_close(found["grad.b"], [slope], 1e-6)
        run = self.train(self.trainer, self.data, "--epochs", 1, "--lr", 0)
        self.assert_close([support.read_log(run)[-1]["test_mae"]], [4209.6 - 4209.5999], 1e-5)

    def test_a_rounded_store_is_noted(self):
        store = self.folder / "store"
        support.gnnc("import", self.data, "--features", "bf16", "-o", store)
        done = support.run(self.trainer, "grad", "--data", store, "--out", self.folder / "g")
        self.assertIn("'pair' may have been rounded when it was imported", done.stderr)
        self.assertNotIn("'energy'", done.stderr)

    def test_held_out_labels_stay_hidden(self):
        trainer = support.compile_program("""
            data { nodes v { y: float = -4209.6 } }
            model {
              output seen = v.y + 4209.6
              output guess = Linear(seen, 1)
              loss (guess - (v.y + 4209.6)) ^ 2
            }""")
        data = self.tables("v", v={"y": ENERGIES, "split": SPLITS})
        seen = column(self.predict(trainer, data, *self.untrained(trainer, data))["seen"])
        self.assert_close(seen, [y + 4209.6 for y in ENERGIES[:4]] + [0, 0], 1e-7)

    def test_many_constants(self):
        terms = ", ".join(f"{100 + i} - v.x" for i in range(12))
        trainer = support.compile_program(
            f"data {{ nodes v {{ x: float }} }} model {{ output all = concat({terms}) }}"
        )
        found = self.predict(trainer, self.tables("v", v={"x": [100.25]}))["all"]
        self.assertEqual(found, [[i - 0.25 for i in range(12)]])

    def test_the_c_library(self):
        text = "data { nodes v { x: float } } model { output y = v.x + 4209.6 }"
        (self.folder / "m.gnn").write_text(text)
        support.gnnc("compile", "m.gnn", "--shared", "-o", "libm64.so", cwd=self.folder)
        library = ctypes.CDLL(self.folder / "libm64.so")
        library.gnnc_m64_new.restype = ctypes.c_void_p
        model, size = ctypes.c_void_p(library.gnnc_m64_new()), ctypes.c_size_t(6)
        self.addCleanup(library.gnnc_m64_free, model)

        def give(values):
            return library.gnnc_m64_set_doubles(model, b"v.x", (ctypes.c_double * 6)(*values), size)

        self.assertEqual(library.gnnc_m64_set_rows(model, b"v", size), 0)
        self.assertEqual([give(ENERGIES), give([1e39] * 6)], [0, 2])
        self.assertEqual(library.gnnc_m64_predict(model), 0)
        values = ctypes.POINTER(ctypes.c_float)()
        self.assertEqual(library.gnnc_m64_output(model, b"y", ctypes.byref(values), None, None), 0)
        self.assert_close(values[:6], [energy + 4209.6 for energy in ENERGIES], 1e-7)


class Fitted(DigitsTest):
    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program(FITTED)
        self.rows = molecules(FORMULAS, ["train"] * 6 + ["val", "test"])
        self.data = self.tables(**self.rows)
        self.energies = np.array(self.rows["mol"]["energy"])
        self.fit = np.linalg.lstsq(counts(FORMULAS[:6]), self.energies[:6], rcond=None)[0]

    def references(self, run):
        return support.read_tensors(run / "last.safetensors")["gnnc.references.mol.energy"]

    def test_every_form_of_data_gives_the_least_squares_fit(self):
        sums = counts(FORMULAS) @ self.fit
        for form in self.each_form(FITTED, self.data):
            with self.subTest(form[0].name):
                run = self.train(self.trainer, *form, "--epochs", 1, "--lr", 0)
                self.assertEqual(self.references(run).shape, [4, 1])
                self.assert_close(self.references(run), [*self.fit, math.nan], 1e-12)
                found = self.predict(self.trainer, *form, "--weights", run)
                self.assert_close(column(found["energy"]), sums, 1e-7)
                errors = sums - self.energies
                np.testing.assert_allclose(column(found["error"]), errors, rtol=0, atol=1e-11)
                self.assert_close([support.read_log(run)[-1]["test_mae"]], [abs(errors[-1])])

    def test_frames_of_one_molecule(self):
        rows = molecules(["CCHHHHHHO"] * 6, SPLITS)
        rows["mol"]["energy"] = ENERGIES
        data = self.tables("frames", **rows)
        run = self.train(self.trainer, data, "--epochs", 0)
        mean = np.mean(ENERGIES[:4])
        self.assert_close(self.references(run), [mean * n / 41 for n in (2, 6, 1, math.nan)], 1e-12)
        errors = self.predict(self.trainer, data, "--weights", run)["error"]
        self.assert_close(column(errors), mean - np.array(ENERGIES), 1e-6)

    def test_each_column_has_its_own_fit_and_empty_cells(self):
        trainer = support.compile_program(FITTED.replace("energy: float", "energy: float[2]"))
        second = [None, *(2 * self.energies[1:])]
        del self.rows["mol"]["energy"]
        self.rows["mol"] |= {"energy_0": self.energies, "energy_1": second}
        run = self.train(trainer, self.tables("two", **self.rows), "--epochs", 0)
        other = np.linalg.lstsq(counts(FORMULAS[1:6]), 2 * self.energies[1:6], rcond=None)[0]
        expected = [*column(zip(self.fit, other)), math.nan, math.nan]
        self.assert_close(self.references(run), expected, 1e-12)

    def test_prediction_takes_them_from_the_weights(self):
        weights = self.untrained(self.trainer, self.data)
        rows = molecules(["OO", "NHHH"], ["test"] * 2)
        rows["mol"] = {"id": [0, 1]}
        data = self.tables("new", **rows)
        found = self.predict(self.trainer, data, *weights)["energy"]
        self.assert_close(column(found), [2 * self.fit[2], 3 * self.fit[1]], 1e-7)
        done = support.run(self.trainer, "predict", "--data", data, *weights, "--out", self.folder)
        self.assertIn("1 of the 6 rows of atom, such as '2', have a category", done.stderr)

    def test_further_training_fits_only_new_elements(self):
        weights = self.untrained(self.trainer, self.data)
        rows = molecules(["NHHH", "HH", "NN"], ["train", "train", "val"], noise=0.5)
        data, (ammonia, hydrogen, _) = self.tables("new", **rows), rows["mol"]["energy"]
        kept = self.references(self.train(self.trainer, data, "--epochs", 0, *weights))
        self.assert_close(kept, [*self.fit, ammonia - 3 * self.fit[1]], 1e-12)
        run = self.train(self.trainer, data, "--epochs", 0, *weights, "--partial-weights")
        expected = [math.nan, hydrogen / 2, math.nan, ammonia - 1.5 * hydrogen]
        self.assert_close(self.references(run), expected, 1e-12)

    def test_resuming_and_batches(self):
        flags = ("--lr", 1e-6, "--batch-size", 2)
        whole = self.train(self.trainer, self.data, "--epochs", 4, *flags)
        half = self.train(self.trainer, self.data, "--epochs", 2, *flags)
        more = ("--out", half, "--resume", "--epochs", 4)
        support.run(self.trainer, "train", "--data", self.data, *more, *flags)
        files = [(run / "last.safetensors").read_bytes() for run in (whole, half)]
        self.assertEqual(*files)

    def test_nothing_to_fit(self):
        trainer = support.compile_program(
            FITTED[: FITTED.index("model")]
            + "model { output base = reference(mol.energy, atom.element) }"
        )
        flags = ("--data", self.data, "--out", self.folder / "out")
        done = support.run(trainer, "predict", *flags, status=1)
        self.assertIn("mol.energy: `reference` has nothing to go by: give --weights", done.stderr)
