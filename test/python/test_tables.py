"""What `write_tables` writes is what a trainer reads."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse

import gnnc
from e2e import support

ECHO = """
data {
  nodes item { x: float[2], price: float = -1, kind: category(3, names) }
  edges link: item -> item
}
model {
  param scale: [1] = ones
  output x = scale * item.x
  output price = item.price
  output kind = argmax(one_hot(item.kind))
  over link { reduce heard = sum(x[src]) }
  output heard = heard
  loss x
}
"""
IDS = ["007", "NA", 'a,"é"']
X = [[1, 2], [3, 0], [0, 6.5]]
ITEMS = {"id": IDS, "x": X, "price": [1, None, 3], "kind": ["07", "7", "007"]}
LINKS = {"src": ["007", "NA"], "dst": ["NA", 'a,"é"']}


class Forms(support.TestCase):
    def check(self, items, links=LINKS):
        trainer = gnnc.Trainer(support.compile_program(ECHO), quiet=True)
        data = gnnc.write_tables(self.folder / "data", {"item": items, "link": links})
        run = trainer.train(data, self.folder / "run", epochs=1, lr=0, device="cpu")
        frames = trainer.predict_frames(data, run, device="cpu")
        self.assertEqual(frames["x"].values.tolist(), [[i, *x] for i, x in zip(IDS, X)])
        self.assertEqual(frames["price"].price.tolist(), [1, -1, 3])
        self.assertEqual(frames["kind"].kind.tolist(), ITEMS["kind"])
        self.assertEqual(frames["heard"].heard_0.tolist(), [0, 1, 3])

    def test_lists(self):
        self.check(ITEMS)

    def test_arrays(self):
        self.check({name: np.array(cells) for name, cells in ITEMS.items()})

    def test_data_frames(self):
        self.check(pd.DataFrame(ITEMS), pd.DataFrame(LINKS, index=[5, 3]))

    def test_a_named_index_and_pandas_own_types(self):
        frame = pd.DataFrame(ITEMS).astype({"price": "Int64", "kind": "category"})
        self.check(frame.set_index("id"))

    def test_numbered_columns(self):
        self.check(pd.DataFrame(ITEMS).drop(columns="x").join(pd.DataFrame(X).add_prefix("x_")))

    def test_arrow_tables(self):
        items = pa.table(ITEMS | {"kind": pa.array(ITEMS["kind"]).dictionary_encode()})
        self.check(pa.concat_tables([items[:1], items[1:]]), pa.table(LINKS))

    def test_a_sparse_matrix(self):
        self.check(ITEMS | {"x": scipy.sparse.csr_array(X)})
        self.assertTrue((self.folder / "data/item.x.mtx").exists())

    def written(self, column):
        folder = gnnc.write_tables(self.folder / "data", {"t": {"c": column}}, overwrite=True)
        return np.load(folder / "t.c.npy")

    def test_masked_cells_are_missing(self):
        self.assertEqual(self.written(np.ma.array([1, 2], mask=[0, 1])).tolist(), ["1", ""])

    def test_a_large_integer_beside_a_missing_one(self):
        for column in (pd.Series([2**62 + 1, None], dtype="Int64"), pa.array([2**62 + 1, None])):
            self.assertEqual(self.written(column).tolist(), [str(2**62 + 1), ""])

    def test_times_are_in_utc(self):
        zone = datetime.timezone(datetime.timedelta(hours=2))
        times = [datetime.datetime(2024, 1, 2, 3, tzinfo=zone)]
        for column in (times, pd.Series(times), pa.array(times)):
            self.assertEqual(np.datetime64(self.written(column)[0]), np.datetime64("2024-01-02T01"))


class Mistakes(support.TestCase):
    def test_each_names_its_place_and_keeps_the_old_tables(self):
        data = gnnc.write_tables(self.folder / "data", {"old": {"x": [1]}})
        for name, table, message in (
            ("t", {"a": [1, 2], "b": [1]}, "'t', column 'b': it has 1 rows, but 'a' has 2"),
            ("t", {"a": [[1, 2], [3]]}, r"column 'a': row 1 has the shape \(1,\)"),
            ("t", {"a": [1, {}]}, "column 'a': row 1 holds a dict"),
            ("t", {"a": 3}, "column 'a': it is one value"),
            ("t", {"a": np.array([1j])}, "column 'a': its type, complex128"),
            ("t", {"../a": [1]}, "needs a name with no '/'"),
            ("../t", {"a": [1]}, "a table's name"),
            ("t", {}, "'t' has no columns"),
            ("t", np.zeros(3), "'t' is a ndarray"),
            ("t", pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns have this name"),
            ("t", pd.DataFrame({"a": [1, 2]}, index=[7, 9]), "index is not the row numbers"),
        ):
            with self.subTest(message), self.assertRaisesRegex((ValueError, TypeError), message):
                gnnc.write_tables(data, {"good": {"x": [1]}, name: table}, overwrite=True)
            self.assertEqual(sorted(self.folder.rglob("*")), [data, data / "old.x.npy"])

    def test_only_column_files_are_replaced(self):
        data = gnnc.write_tables(self.folder / "data", {"old": {"x": [1]}})
        with self.assertRaisesRegex(FileExistsError, "overwrite=True"):
            gnnc.write_tables(data, {"new": {"x": [1]}})
        gnnc.write_tables(data, {"new": {"x": [1]}}, overwrite=True)
        self.assertEqual([file.name for file in data.iterdir()], ["new.x.npy"])
        (data / "notes.txt").touch()
        with self.assertRaisesRegex(FileExistsError, r"notes\.txt"):
            gnnc.write_tables(data, {"new": {"x": [1]}}, overwrite=True)
