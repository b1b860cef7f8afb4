"""Ids and names come out of a prediction as they went in, and files are replaced whole."""

import itertools
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import gnnc
from e2e import support, test_files
from gnnc.formulas import escape, unescape

IDS = [*test_files.Spreadsheets.ESCAPED, *test_files.Spreadsheets.PLAIN, "007", "学", "\uff1d1"]
NAMES = [["=a", "'@b"][row % 2] for row in range(len(IDS))]
DATA = {"n": {"id": IDS, "x": range(len(IDS)), "y": NAMES}, "e": {"src": IDS, "dst": IDS[::-1]}}
WIDE = """
data { nodes n { x: float[20] } }
model {
  output h = n.x
  output top = argmax(n.x)
}
"""


class Outputs(support.TestCase):
    def setUp(self):
        super().setUp()
        self.program = support.compile_program(test_files.Spreadsheets.PROGRAM)

    def predict(self, program, tables, *flags):
        data = gnnc.write_tables(self.folder / "data", tables, overwrite=True)
        support.run(program, "predict", "--data", data, "--out", self.folder, *flags)

    def test_frames(self):
        trainer = gnnc.Trainer(self.program, quiet=True)
        frames = trainer.predict_frames(DATA, None, ids=IDS, pairs={"src": IDS, "dst": IDS})
        self.assertEqual(frames["kind"].to_dict("list"), {"id": IDS, "kind": NAMES})
        expected = {"src": IDS, "dst": IDS, "score": [0] * len(IDS)}
        self.assertEqual(frames["score"].to_dict("list"), expected)

    def test_the_package_escapes_as_the_trainer_does(self):
        letters = ("", *"'-+=1.e \t\n")
        ids = sorted({"".join(text) for text in itertools.product(letters, repeat=4)} - {""})
        tables = {"n": {"id": ids, "x": np.ones((len(ids), 20))}}
        self.predict(support.compile_program(WIDE), tables)
        cells = [row["id"] for row in support.read_csv(self.folder / "top.csv")]
        self.assertTrue(cells == [escape(text) for text in ids])
        self.assertTrue([unescape(cell) for cell in cells] == ids)

    def test_parquet_keeps_every_text(self):
        self.predict(self.program, DATA, "--format", "parquet")
        kind = pq.read_table(self.folder / "kind.parquet")
        self.assertEqual(kind.to_pydict(), {"id": IDS, "kind": NAMES})
        scores = pq.read_table(self.folder / "score.parquet")
        self.assertEqual(scores.schema.types, [pa.string(), pa.string(), pa.float32()])
        self.assertEqual(scores["dst"].to_pylist(), IDS[::-1])

    def test_parquet_of_any_size(self):
        for rows, groups in ((0, 0), (1, 1), (450_000, 2)):
            x = np.random.default_rng(0).normal(size=(rows, 20)).astype(np.float32)
            self.predict(support.compile_program(WIDE), {"n": {"x": x}}, "--format", "parquet")
            file = pq.ParquetFile(self.folder / "h.parquet")
            self.assertEqual(file.num_row_groups, groups)
            np.testing.assert_array_equal(file.read().drop_columns("id").to_pandas(), x)
            top = pq.read_table(self.folder / "top.parquet")
            self.assertEqual(top.schema.types, [pa.string(), pa.int64()])
            np.testing.assert_array_equal(top["top"], x.argmax(1))

    def test_weights_stay_if_new_ones_cannot_be_written(self):
        file = gnnc.write_weights(self.folder / "w", {"a": [1]})
        script = "import gnnc, sys; gnnc.write_weights(sys.argv[1], {'a': range(10_000)})"
        done = support.call(
            "prlimit", "--fsize=1000", sys.executable, "-Bc", script, file, status=1
        )
        self.assertIn("File too large", done.stderr)
        self.assertEqual(gnnc.read_weights(file)["a"].tolist(), [1])
        self.assertEqual(list(self.folder.iterdir()), [file])
