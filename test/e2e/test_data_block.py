"""The `data` block finds its files, in raw exports and in the stores made from them."""

import json
import os
import sys

import numpy as np

from e2e import support
from e2e.data_block import EXPORT, SHOP, SPENT, WAITED, BlockCase, on_edges, showing, table


class WholeExport(BlockCase):
    def setUp(self):
        super().setUp()
        self.data = self.export(EXPORT)
        self.run_folder = self.command(SHOP, "train", self.data, "--epochs", 3)
        self.notes = self.said
        self.flags = ("--weights", self.run_folder)

    def losses(self, data, *flags):
        log = support.read_log(self.command(SHOP, "train", data, "--epochs", 3, *flags))
        return [epoch[key] for epoch in log for key in ("loss", "val_loss")]

    def test_every_form_trains_and_predicts_the_same(self):
        self.assertIn("'Customer No' is empty in 1 of the 5 rows of 'order'", self.notes)
        self.assertNotIn("leaves out", self.notes)
        expected = self.outputs(SHOP, self.data, *self.flags)
        self.assertEqual((expected["spent"], expected["waited"]), (SPENT, WAITED))
        inferred = ("--skip", "audit_2024", "--key", "Orders=order_no")
        inferred += ("--key", "Customers=Customer No")
        inferred += ("--foreign-key", "Orders.Customer No=Customers")
        losses = self.losses(self.data)
        for store in self.convert(self.data, program=SHOP), self.convert(self.data, *inferred):
            self.assertEqual(self.outputs(SHOP, store, *self.flags), expected)
            self.assertEqual(self.losses(store), losses)

    def test_parquet(self):
        if not (support.BUILD / "arrow").exists():
            self.skipTest("this build has no Arrow")
        script = """
import sys, pyarrow.csv, pyarrow.parquet
for name in "Customers", "Orders":
    rows = pyarrow.csv.read_csv(f"{sys.argv[1]}/{name}.csv")
    pyarrow.parquet.write_table(rows, f"{name}.parquet")
"""
        packed = self.new_folder()
        path = os.pathsep.join([str(support.BUILD / "arrow"), os.environ.get("PYTHONPATH", "")])
        support.call(sys.executable, "-c", script, self.data, cwd=packed, env={"PYTHONPATH": path})
        store = self.convert(packed, program=SHOP)
        self.assertEqual(
            self.outputs(SHOP, store, *self.flags), self.outputs(SHOP, self.data, *self.flags)
        )
        self.command(SHOP, "predict", packed, *self.flags, status=1)
        self.assertIn("Customers.parquet: a trainer does not read Parquet", self.said)

    def test_the_next_export_needs_no_flags(self):
        later = self.export(
            {
                "Customers.csv.gz": """
                    Plan,Customer No,Sign-up
                    platinum,99,01/05/2024
                    free,12,02/02/2024""",
                "orders.tsv": """
                    Total\tPlaced\tCustomer No\torder_no
                    3\t2024-05-03\t99\tB1
                    5\t2024-02-03\t12\tA1""",
            }
        )
        before = self.outputs(SHOP, self.data, *self.flags)
        store = self.convert(later, program=SHOP)
        self.assertIn("the data has no 'customer.Left'", self.said)
        for data in later, store:
            now = self.outputs(SHOP, data, *self.flags)
            self.assertEqual(now["spent"], {"99": 3, "12": 5})
            self.assertEqual(now["waited"], {"99": 2, "12": 1})
            self.assertEqual(now["logit"]["12"], before["logit"]["12"])
            self.command(SHOP, "train", data, status=1)
            self.assertIn("'Cohort'", self.said)

    def test_ids_resuming_and_ranks(self):
        ids = self.export({"ids": table("Customer No", "4", "17")}) / "ids"
        chosen = self.outputs(SHOP, self.data, *self.flags, "--ids", ids)
        self.assertEqual(chosen["spent"], {"4": 2, "17": 7.5})
        store = self.convert(self.data, program=SHOP)
        flags = ("--data", store, "--out", self.run_folder, "--resume", "--epochs", 5)
        support.run(support.compile_program(SHOP), "train", *flags)
        whole = support.read_log(self.command(SHOP, "train", self.data, "--epochs", 5))
        self.assertEqual(support.read_log(self.run_folder)[4]["loss"], whole[4]["loss"])
        batches = ("--batch-size", 2, "--fanout", 4)
        self.assert_close(
            self.losses(self.data, *batches, "--ranks", 2), self.losses(self.data, *batches)
        )
        self.assertEqual(self.said.count("is empty in 1 of"), 1)

    def test_errors_show_the_files_own_headings(self):
        for name, old, new, *parts in (
            ("Orders.csv", "7.5", "lots", "Orders.csv:3: column 'Total': 'lots' is not a number"),
            ("Orders.csv", "17.0", "18", "Orders.csv:3: column 'Customer No': '18' is an unknown"),
            ("Orders.csv", "A2", "A1", "Orders.csv:3: column 'order_no': 'A1' is a duplicate"),
            ("Orders.csv", "A2", "", "Orders.csv:3: column 'order_no': the cell is empty"),
            ("Orders.csv", "Customer No", "Buyer", "no column 'Customer No'", "foreign key"),
            ("Customers.csv", "Plan", "Tariff", "no column 'Plan'", "'Sign-up', 'Tariff', 'Left'"),
            ("Customers.csv", "Customer No", "No", "no column 'Customer No'", "key of 'customer'"),
            ("Customers.csv", "13/01", "01/13", ".csv:2: column 'Sign-up': '01/13/2024' does not"),
        ):
            with self.subTest(new):
                data = self.export(EXPORT | {name: EXPORT[name].replace(old, new)})
                self.command(SHOP, "predict", data, *self.flags, status=1)
                messages = [self.said]
                self.convert(data, program=SHOP, status=1)
                for message in (*messages, self.said):
                    for part in parts:
                        self.assertIn(part, message)

    def test_a_store_that_was_read_otherwise_is_refused(self):
        store = self.convert(self.data, program=SHOP.replace('"order_no"', "none"))
        self.command(SHOP, "predict", store, *self.flags, status=1)
        self.assertIn("its key was imported from none, but the model says 'order_no'", self.said)
        store = self.convert(self.data, program=SHOP.replace('val = "b"', 'val = "a"'))
        self.command(SHOP, "train", store, status=1)
        self.assertIn("neither the split that the model declares nor the column", self.said)
        store = self.convert(self.data, program=SHOP.replace('"Plan"', '"Cohort"'))
        self.command(SHOP, "predict", store, *self.flags, status=1)
        self.assertIn("there is no column 'Plan'", self.said)


class Files(BlockCase):
    def test_names_globs_and_other_formats(self):
        program = showing('nodes n { file = "users.v2_*.csv", x: float }', "n.x")
        other = {"users.csv": table("id,x", "a,9"), "n.csv": table("id,x", "a,8")}
        rows = table("id,x", "a,1")
        for name, text in (
            ("users.v2_07.csv", rows),
            ("users.v2_14.csv.gz", rows),
            ("users.v2_21.jsonl", '{"x": 1, "id": "a"}'),
        ):
            notes = self.check(program, other | {name: text}, {"a": 1})
            self.assertIn("leaves out these tables: 'n', 'users'", notes)
        self.refused(program, other, "reads 'n' from 'users.v2_*.csv', but the tables are 'n', ")
        twice = {"users.v2_07.csv": rows, "users.v2_14.csv": rows}
        self.refused(program, twice, "could be any of")

    def test_a_headerless_table(self):
        program = on_edges(
            """nodes n { file = "u.user", columns = ["no", "x"], key = "no", x: float }
            edges e: n -> n { columns = ["b", "a", "w"], src = "a", dst = "b", w: float }""",
            "e.w * n.x[src]",
        )
        files = {"u.user": table("7|2", "5|3"), "e.txt": table("7 5 10", "5 7 100")}
        self.check(program, files, {"5>7": 30, "7>5": 200})
        named = '{"w": 10, "a": 5, "b": 7}'
        self.check(program, {"u.user": files["u.user"], "e.jsonl": named}, {"5>7": 30})
        self.refused(program, files | {"e.txt": table("w a b", "1 5 7")}, "e.txt:1: this line is a")
        self.refused(program, files | {"e.txt": "7 5"}, "e.txt: 3 columns are named")
        self.refused(program, files | {"e.txt": "7 5 z"}, "e.txt:1: column 'w': 'z' is not a")

    def test_a_first_row_is_never_taken_for_a_header(self):
        files = {"n.csv": table("u1,red", "u2,blue", "u3,red"), "e.csv": table("src,dst", "0,1")}
        for body in "", "{ key = none }", "{ unread: float }":
            program = on_edges(f"nodes n {body}\nedges e: n -> n")
            self.refused(program, files, "n.csv: its first line", "`columns = [...]`")

    def test_a_repeated_header_under_other_names(self):
        program = showing('nodes n { key = "no" }\nedges e: n -> n', "degree(e)")
        files = {"n.csv": table("no,c", "a,1", "no,c", "b,2"), "e.csv": table("src,dst", "a,b")}
        self.refused(program, files, "n.csv:3: the header appears again")

    def test_a_table_that_is_described_must_be_there(self):
        edges = {"e.csv": table("src,dst", "a,b")}
        program = showing('nodes n { key = "no" }\nedges e: n -> n', "degree(e)")
        self.refused(program, edges, "there is no table 'n'")
        program = showing('skip = "n"\nnodes n { x: float }', "n.x")
        self.refused(program, {"n.csv": table("x", "1")}, "needs the table 'n'", "`skip`")

    def test_the_encoding(self):
        program = showing('encoding = "cp1252"\nnodes n { x: float { column = "Größe" } }', "n.x")
        files = {"n.csv": table("id,Größe", "Zoë,2")}
        data = self.export(files, "cp1252")
        for each in data, self.convert(data, program=program), self.export(files, "utf-16"):
            self.assertEqual(self.outputs(program, each)["v"], {"Zoë": 2})
        given = self.outputs(program, self.export(files), "--encoding", "utf-8")
        self.assertEqual(given["v"], {"Zoë": 2})
        self.command(program.replace("cp1252", "runes"), "predict", data, status=1)
        self.assertIn("`encoding` of the model's `data` block: 'runes' is not known", self.said)

    def test_what_is_left_out_is_noted(self):
        program = on_edges(
            """skip = ["*.log", "old.csv", "n*"]
            nodes n { x: float, z: float[2] { column = "emb" }, skip = ["memo", "pad"] }
            edges e: n -> n { file = "pairs", src = "a", dst = "b" }
            edges f: n -> n { file = "pairs", src = "a", dst = "c" }""",
            "n.x[src] + sum(n.z[src], axis = -1)",
        )
        files = {
            "n.csv": table(
                ",id,x,X,x_2,emb_0,emb_1,Memo,pad_0,pad_1,id_2", "0,p,1,9,9,2,4,9,9,9,9"
            ),
            "n.extra.npy": np.ones(1),
            "pairs.csv": table("a,b,c,d", "p,p,p,p"),
            "old.csv.gz": "id",
            "n2.csv": "id",
            "new.csv": "id",
            "run.log": "done",
            "other.csv": "id",
        }
        notes = self.check(program, files, {"p>p": 7})
        self.assertEqual(
            [line.split(";")[0].split("leaves out these ")[1] for line in notes.splitlines()],
            [
                "columns of 'n': 'X', 'x_2', 'id_2', 'extra'",
                "columns of 'e': 'd'",
                "tables: 'other'",
            ],
        )


class Pairs(BlockCase):
    PROGRAM = """
    data {
      nodes n { key = "no", x: float, at: time }
      nodes m { x: float }
      edges e: n -> m { SETTINGS, at: time = src.at }
    }
    model {
      over pairs(e, hide = false) { output v = n.x[src] * m.x[dst] + year(e.at) }
    }"""

    def test_a_file_has_the_exports_headings_or_the_models(self):
        files = {
            "n.csv": table("no,x,at,item", "a,1,2001-01-01,p", "b,2,2002-01-01,"),
            "m.csv": table("id,x", "p,10", "q,20"),
            "e.csv": table("who,what", "a,p"),
        }
        data = self.export(files)
        for settings, header in (
            ('src = "who", dst = "what"', "who,what"),
            ('foreign_key = "item"', "no,item"),
        ):
            program = self.PROGRAM.replace("SETTINGS", settings)
            for text, expected in (
                (table(header, "b,q", "a,q"), {"b>q": 2042, "a>q": 2021}),
                (table("id,dst,src", "1,q,b"), {"b>q": 2042}),
                (table("src,dst,at", "b,q,1000-01-01"), {"b>q": 1040}),
            ):
                pairs = self.export({"pairs.csv": text}) / "pairs.csv"
                self.assertEqual(self.outputs(program, data, "--pairs", pairs)["v"], expected)
            pairs = self.export({"pairs.csv": table(header, "b,")}) / "pairs.csv"
            self.command(program, "predict", data, "--pairs", pairs, status=1)
            self.assertIn(f"pairs.csv:2: column '{header.split(',')[1]}': the cell is", self.said)


class StoreFormat(BlockCase):
    def test_the_directory_says_where_a_table_came_from(self):
        raw = self.convert(self.export(EXPORT), program=SHOP).read_bytes()
        start, size = np.frombuffer(raw[-32:-16], "<u8").tolist()
        placed = json.loads(raw[start : start + size])["tables"][2]
        origin = {"table": "Orders", "columns": {"dst": ["Customer No"]}, "foreign_key": True}
        self.assertEqual(placed["origin"], origin | {"split_values": [[], [], []]})
