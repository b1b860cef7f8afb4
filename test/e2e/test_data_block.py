"""The `data` block's settings, on raw exports and on the stores made from them."""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from e2e import support

SHOP = """
data {
  missing = ["?", -999]
  skip = ["audit_*"]
  nodes customer {
    file = "Customers.csv"
    key = "Customer No"
    joined: time { column = "Sign-up", date_format = "%d/%m/%Y" }
    tier: category(3) { column = "Plan" }
    churned: float { column = "Left" }
    skip = "Notes"
    split = "Cohort", val = "b", test = "c"
  }
  nodes order {
    file = "Orders.csv"
    key = "order_no"
    at: time { column = "Placed" }
    total: float = 0 { column = "Total" }
  }
  edges placed: order -> customer { foreign_key = "Customer No" }
}
model {
  over placed {
    output spent = sum(order.total[src])
    output waited = sum(order.at[src] - customer.joined[dst]) / 86400
  }
  output logit = Linear(concat(Embedding(customer.tier, 2), spent), 1)
  loss binary_cross_entropy(logit, customer.churned)
}
"""
EXPORT = {
    "Customers.csv": """
        Customer No,Sign-up,Plan,Left,Notes,Cohort
        17,13/01/2024,gold,0,hi,a
        12,02/02/2024,free,1,,a
        30,01/03/2024,free,0,ok,b
        4,31/03/2024,gold,1,,c""",
    "Orders.csv": """
        order_no,Customer No,Placed,Total
        A1,12.0,2024-02-03,5
        A2,17.0,2024-01-23,7.5
        A3,,2024-02-01,100
        A4,12.0,2024-02-06,?
        A5,4.0,2024-04-30,2""",
    "audit_2024.csv": "who,what\nme,this",
}
SPENT = {"17": 7.5, "12": 5, "30": 0, "4": 2}
WAITED = {"17": 10, "12": 5, "30": 0, "4": 30}
PARTS = '1 * (n.split == "train") + 2 * (n.split == "val") + 3 * (n.split == "test")'


def showing(data, value, more=""):
    return f"data {{\n{data}\n}}\nmodel {{\n{more}\noutput v = {value}\n}}"


def on_edges(data, value="1 + 0 * degree(e)[dst]"):
    return f"data {{\n{data}\n}}\nmodel {{ over e {{ output v = {value} }} }}"


def splitting(settings):
    return showing(f"nodes n {{ x: float, {settings} }}", PARTS, "param w: [1] = 1\nloss w * n.x")


def table(*rows):
    return "\n".join(rows)


def read_output(path):
    """{id, or "src>dst": a number, or a list of several}."""
    values = {}
    for row in support.read_csv(path):
        key = row.pop("id") if "id" in row else row.pop("src") + ">" + row.pop("dst")
        numbers = [float(cell) for column, cell in row.items() if column.startswith(path.stem)]
        values[key] = numbers[0] if len(numbers) == 1 else numbers
    return values


class BlockCase(support.TestCase):
    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def export(self, files, encoding="utf-8"):
        folder = self.new_folder()
        for name, content in files.items():
            if isinstance(content, np.ndarray):
                np.save(folder / name, content)
                continue
            text = "".join(line.strip(" ") + "\n" for line in content.strip().splitlines())
            pack = gzip.compress if name.endswith(".gz") else bytes
            (folder / name).write_bytes(pack(text.encode(encoding)))
        return folder

    def convert(self, data, *flags, program=None, status=0):
        """The store. What the import said is in `self.said`."""
        folder = self.new_folder()
        if program:
            (folder / "model.gnn").write_text(program)
            flags = ("--model", folder / "model.gnn", *flags)
        done = support.gnnc("import", data, "-o", folder / "store", *flags, status=status)
        self.said = done.stderr
        return folder / "store"

    def command(self, program, command, data, *flags, status=0):
        """Its output folder. What it said is in `self.said`."""
        out = self.new_folder()
        flags = ("--data", data, "--out", out, *flags)
        done = support.run(support.compile_program(program), command, *flags, status=status)
        self.said = done.stderr
        return out

    def outputs(self, program, data, *flags):
        out = self.command(program, "predict", data, *flags)
        return {file.stem: read_output(file) for file in out.iterdir()}

    def weights(self, program, data):
        return ("--weights", self.command(program, "train", data, "--epochs", 0))

    def check(self, program, files, expected, plain=None):
        """The output `v` is as expected on the files and on their store, and with `plain`, on the
        store that those flags make without the model. Returns the notes on the files."""
        data = self.export(files)
        flags = self.weights(program, data) if "param" in program else ()
        notes = self.said if flags else None
        self.assertEqual(self.outputs(program, data, *flags)["v"], expected)
        notes = self.said if notes is None else notes
        stores = [self.convert(data, program=program)]
        stores += [] if plain is None else [self.convert(data, *plain)]
        for store in stores:
            self.assertEqual(self.outputs(program, store, *flags)["v"], expected)
        return notes

    def refused(self, program, files, *parts, command="predict"):
        """A trainer and `import --model` both fail, and say all of `parts`."""
        data = self.export(files)
        self.command(program, command, data, status=1)
        messages = [self.said]
        if command == "predict":
            self.convert(data, program=program, status=1)
            messages.append(self.said)
        for message in messages:
            self.assertNotIn("Unnamed: ", message)
            for part in parts:
                self.assertIn(part, message)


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


class Keys(BlockCase):
    def test_a_column_that_could_be_the_key_must_be_chosen(self):
        files = {
            "n.csv": table("movieId,x", "2,20", "0,30", "1,40"),
            "e.csv": table("src,dst", "0,1"),
        }
        program = on_edges("nodes n { x: float\nKEY }\nedges e: n -> n", "n.x[src]")
        self.refused(program.replace("KEY", ""), files, 'key = "movieId"', "`key = none`")
        self.check(program.replace("KEY", 'key = "movieId"'), files, {"0>1": 30})
        self.check(program.replace("KEY", "key = none"), files, {"0>1": 20})
        unnamed = files | {"n.csv": files["n.csv"].replace("movieId", "")}
        self.check(program.replace("KEY", 'key = ""'), unnamed, {"0>1": 30})
        files["n.csv"] = files["n.csv"].replace("movieId", "id")
        notes = self.check(program.replace("KEY", "key = none"), files, {"0>1": 20})
        self.assertIn("columns of 'n': 'id'", notes)

    def test_keys_of_several_columns(self):
        program = """
        data {
          graphs g { key = "name" }
          nodes n in g { key = ["mol", "atom"], graph = "mol", x: float { column = "atom" } }
          edges e: n -> n { src = ["mol", "from"], dst = ["mol", "to"] }
        }
        model { over e { output v = n.x[src] } }"""
        files = {
            "g.csv": table("name", "m", "a|b"),
            "n.csv": table("mol,atom", "m,1", "m,2", "a|b,1", "a|b,3"),
            "e.csv": table("from,to,mol", "1,2,m", "3,1,a|b"),
        }
        self.check(program, files, {"m|1>m|2": 1, r"a\|b|3>a\|b|1": 3})
        broken = files | {"e.csv": table("from,to,mol", "1,3,m")}
        self.refused(program, broken, "e.csv:2: column 'mol|to': 'm|3' is an unknown id")
        broken = files | {"e.csv": table("from,to,mol", ",2,m")}
        self.refused(program, broken, "e.csv:2: column 'mol|from': the cell is empty")

    def test_columns_are_shared_and_swapped(self):
        program = on_edges(
            """nodes n {
              code: float { column = "id" }
              a: float { column = "b" }, b: float { column = "a" }, c: float { column = "a" }
            }
            edges e: n -> n { src = "dst", dst = "src" }""",
            "concat(n.code[src], n.a[src], n.b[src], n.c[src])",
        )
        files = {"n.csv": table("id,a,b", "7,1,2", "5,3,4"), "e.csv": table("src,dst", "5,7")}
        self.check(program, files, {"7>5": [7, 2, 1, 1]})

    def test_numbered_columns_and_column_files(self):
        program = showing('nodes n { key = "no", x: float[2] { column = "emb" } }', "n.x")
        files = {"n.csv": table("no,emb_1,emb_0,x_0,x_2", "a,2,1,8,9")}
        self.check(program, files, {"a": [1, 2]}, plain=("--key", "n=no"))
        files = {"n.no.npy": np.array(["a"]), "n.emb.npy": np.array([[1.0, 2.0]])}
        self.check(program, files, {"a": [1, 2]})
        self.refused(program, {"n.csv": table("no,emb_0", "a,1")}, "no column 'emb_1'")


class ForeignKeys(BlockCase):
    def program(self, owner="", edges='foreign_key = "to"'):
        return on_edges(f"edges e: n -> m {{ {edges} }}\nnodes n {{ {owner} }}\nnodes m")

    def test_empty_cells_markers_and_fractions(self):
        files = {
            "n.csv": table("id,to", "a,12.0", "b,", "c,-1.0", "d,NULL", "e,7"),
            "m.csv": table("id", "7", "12"),
        }
        program = self.program('missing = "NULL"', 'foreign_key = "to", missing = -1')
        notes = self.check(program, files, {"a>12": 1, "e>7": 1})
        self.assertIn("'to' is empty in 3 of the 5 rows of 'n'", notes)
        files["m.csv"] = table("id", "7", "12", "12.0")
        self.check(program, files, {"a>12.0": 1, "e>7": 1})
        del files["m.csv"]
        self.check(program, files, {"a>12": 1, "e>7": 1})
        self.refused(program, {"m.csv": "id"}, "there is no table 'n'")

    def test_the_sources_are_the_owners_ids(self):
        files = {"n.csv": table("id,to", "b,", "a,b"), "m.csv": table("id", "a", "b")}
        self.check(self.program("key = none"), files, {"1>b": 1})
        self.check(self.program('skip = "id"'), files, {"1>b": 1})
        self.check(self.program(edges='foreign_key = "id"'), files, {"b>b": 1, "a>a": 1})

    def test_several_columns_and_fields_of_the_edge(self):
        program = on_edges(
            """missing = "?"
            nodes n { columns = ["no", "shop", "till", "paid", "split"], key = "no" }
            nodes m { key = ["shop", "till"] }
            edges e: n -> m { foreign_key = ["shop", "till"], w: float { column = "paid" } }""",
            "e.w",
        )
        files = {
            "n.csv": table("a,1.0,2,5,train", "b,1,?,6,val", "c,2,1,7,test"),
            "m.csv": table("shop,till", "1,2", "2,1"),
        }
        notes = self.check(program, files, {"a>1|2": 5, "c>2|1": 7})
        self.assertNotIn("leaves out", notes)

    def test_two_keys_to_one_table_in_an_inferred_store(self):
        program = on_edges(
            """nodes n { file = "sales" }, nodes m { file = "towns" }
            edges f: n -> m { foreign_key = "from" }
            edges e: n -> m { foreign_key = "to" }"""
        )
        files = {"sales.csv": table("id,from,to", "s,a,b"), "towns.csv": table("id", "a", "b")}
        plain = ("--foreign-key", "f:sales.to=towns", "--foreign-key", "e:sales.from=towns")
        self.check(program, files, {"s>b": 1}, plain)

    def test_dangling_ids(self):
        files = {"n.csv": table("id,to", "a,z", "b,", "c,p", "d,y"), "m.csv": table("id", "p")}
        self.refused(self.program(), files, "n.csv:2: column 'to': 'z' is an unknown id")
        program = self.program(edges='foreign_key = "to", dangling = "drop"')
        notes = self.check(program, files, {"c>p": 1})
        self.assertRegex(notes, "left out 2 of the edges of 'e' .*n.csv:2: column 'to': 'z'")
        self.assertIn("'to' is empty in 1 of the 4 rows", notes)
        program = on_edges(
            'nodes m\nedges e: m -> m { src = "a", dangling = "drop", w: float }', "e.w"
        )
        files = {
            "m.csv": table("id", "p", "q"),
            "e.csv": table("a,dst,w", "z,p,1", "p,q,2", "p,z,3"),
        }
        self.assertIn("left out 2 of the edges", self.check(program, files, {"p>q": 2}))


class Cells(BlockCase):
    def test_markers_at_each_level(self):
        program = showing(
            """missing = -999
            nodes n {
              a: float = 1, b: float = 2 { missing = "-" }, k: category(3) = 2, z: float[2] = 3
            }""",
            "concat(n.a, n.b, [10, 20, 30][n.k], n.z)",
        )
        expected = {"-999": [1, 2, 30, 3, 6], "q": [4, 2, 20, 7, 3], "r": [5, 8, 10, 3, 3]}
        rows = ("id,a,b,k", "-999,-999.0,-,-999", "q,4,-999,1", "r,5,8,0")
        for wide in (
            ("z_0,z_1", "-999,6", "7,-999", "-999,-999"),
            ("z", "[-999 6]", "[7 -999]", "-999"),
        ):
            files = {"n.csv": table(*map(",".join, zip(rows, wide)))}
            self.check(program, files, expected, plain=() if "z_0" in wide[0] else None)
        array = np.array([[-999, 6], [7, -999], [-999, -999]], np.float32)
        self.check(program, {"n.csv": table(*rows), "n.z.npy": array}, expected, plain=())
        matrix = table(
            "%%MatrixMarket matrix coordinate real general", "3 2 2", "1 1 -999", "2 2 5"
        )
        files = {"n.csv": table(*rows), "n.z.mtx": matrix}
        sparse = {"-999": [1, 2, 30, 3, 0], "q": [4, 2, 20, 0, 5], "r": [5, 8, 10, 0, 0]}
        self.check(program, files, sparse, plain=())
        files = {"n.csv": table("id,a,b,k,z", "p,-,1,1,1 2")}
        self.refused(program, files, "n.csv:2: column 'a': '-' is not a number")

    def test_a_date_can_be_a_marker(self):
        program = showing('nodes n { t: time { missing = "9999-12-31" } }', "year(n.t)")
        files = {"n.csv": table("id,t", "a,2024-01-01", "b,9999-12-31", "c,9999-12-31 00:00:00")}
        self.check(program, files, {"a": 2024, "b": 0, "c": 0}, plain=())

    def test_date_formats(self):
        cells = {
            "%d.%m.%Y %H:%M": "01.02.2024 18:00",
            "%Y%m%d": "20240201",
            "%s": "1706810400",
            "milliseconds": "1706810400500",
            "microseconds": "1706810400250000",
            "nanoseconds": "1706810400125000000",
            "excel": "45323.75",
        }
        names = "abcdefg"
        fields = "".join(f'{n}: time {{ date_format = "{f}" }}\n' for n, f in zip(names, cells))
        program = showing(
            f'date_format = "%b %d %Y"\nnodes n {{ start: time\n{fields} }}',
            "concat(" + ", ".join(f"n.{name} - n.start" for name in names) + ")",
        )
        header = "id,start," + ",".join(names)
        row = "p,Feb 01 2024," + ",".join(cells.values())
        seconds = [64800, 0, 64800, 64800.5, 64800.25, 64800.125, 64800]
        files = {"n.csv": table(header, row, "q,2024-02-01,NA,,,,,,2024-02-02")}
        self.check(program, files, {"p": seconds, "q": [0] * 6 + [86400]})
        files = {"n.csv": table(header, row)}
        self.check(program, files, {"p": seconds}, ("--date-format", "n.a=%d.%m.%Y %H:%M"))
        for old, new, column in (
            ("01.02.2024", "30.02.2024", "a"),
            (",1706810400,", ",1706810400000,", "c"),
            ("45323.75", "true", "g"),
        ):
            files = {"n.csv": table(header, row.replace(old, new))}
            self.refused(program, files, f"n.csv:2: column '{column}'", "does not fit the date")


class Splits(BlockCase):
    def files(self, heading, *cells):
        return {"n.csv": table(f"id,x,{heading}", *(f"{i},1,{c}" for i, c in enumerate(cells)))}

    def check_parts(self, settings, files, parts, plain=None):
        expected = {str(row): part for row, part in enumerate(parts)}
        return self.check(splitting(settings), files, expected, plain)

    def test_a_columns_values(self):
        files = self.files("fold", 0, "1.0", 2, 3, "")
        notes = self.check_parts(
            'split = "fold", val = 1, test = [2, 3]', files, [1, 2, 3, 3, 0], ()
        )
        self.assertIn("1 of the 5 rows of 'n' are in no split", notes)
        settings = 'split = "fold", train = 0, val = 1, test = 7'
        notes = self.check_parts(settings, files, [1, 2, 0, 0, 0], ())
        self.assertIn("3 of the 5 rows of 'n' are in no split, because their 'fold'", notes)
        self.assertIn("`test = '7'` selects no row of 'n'", notes)
        for broken, message in (
            (self.files("fold", 5, 6), "no row of 'n' has a value in the column 'fold'"),
            (self.files("Folds", 0, 1), "no column 'fold', which the model takes as the 'split'"),
        ):
            self.refused(splitting(settings), broken, message, command="train")

    def test_booleans_and_dates_as_values(self):
        self.check_parts('split = "new", test = "true"', self.files("new", False, True), [1, 3], ())
        files = self.files("day", "2024-01-01", "2024-02-01")
        self.check_parts('split = "day", val = "2024-02-01"', files, [1, 2], ())

    def test_the_usual_names_keep_their_meaning(self):
        files = self.files("split", "train", "dev", "test", "extra")
        self.check_parts('val = "dev"', files, [1, 2, 3, 1])
        files = self.files("Part", "Train", "valid", "test")
        self.check_parts('split = "Part"', files, [1, 2, 3], ())
        files = self.files("Part", "train", "dev")
        message = "n.csv:3: column 'Part': 'dev' is not a split"
        self.refused(splitting('split = "Part"'), files, message, command="train")

    def test_none_sets_a_column_aside(self):
        program = splitting("split = none")
        self.weights(program, self.export(self.files("split", *["2:1"] * 10)))
        self.assertIn("8 train, 1 val and 1 test rows", self.said)
        self.weights(program, self.convert(self.export(self.files("split", *["test"] * 10))))
        self.assertIn("8 train, 1 val and 1 test rows", self.said)

    def test_by_date(self):
        field = 'at: time { column = "Day", date_format = "%d/%m/%Y" }'
        files = self.files("Day", "31/01/2024", "01/02/2024", "29/02/2024", "01/03/2024", "")
        settings = f'{field}, val_from = "2024-02-01", test_from = "01/03/2024"'
        notes = self.check_parts(settings, files, [1, 2, 2, 3, 0], ())
        self.assertIn("1 of the 5 rows of 'n' are in no split", notes)
        settings = 'made: time, at: time, split = "at", test_from = 20'
        files = self.files("made,at,split", "30,19,test", "1,20,train")
        self.check_parts(settings, files, [1, 3], ())
        dated = self.files("made,at", "2024-01-01,2024-01-01")
        self.refused(
            splitting(settings),
            dated,
            "`test_from = '20'`, but its field 'at' holds dates",
            command="train",
        )
        backward = splitting("at: time, val_from = 5, test_from = 4")
        self.refused(backward, self.files("at", 1), "after its `test_from`", command="train")


class InheritedTimes(BlockCase):
    def test_along_keys_ends_and_graphs(self):
        program = """
        data {
          nodes part { at: time = line.at }
          nodes line { at: time = order.placed }
          nodes order { placed: time { date_format = "%Y" } }
          edges of: line -> order { foreign_key = "order" }
          edges e: part -> line { at: time = dst.at }
          graphs g { at: time }
          nodes n in g { at: time = graph.at }
        }
        model {
          over reverse(e) { output v = concat(year(part.at), sum(year(e.at))) }
          output in_graph = year(n.at)
        }"""
        files = {
            "order.csv": table("id,placed", "o,2001", "p,2002"),
            "line.csv": table("id,order", "k,p", "l,o", "m,"),
            "part.csv": table("id,at", "a,1999", "b,1999", "c,1999", "d,1999"),
            "e.csv": table("src,dst", "a,l", "b,k", "b,l", "c,l", "c,m"),
            "g.csv": table("id,at", "g,2005-01-01", "h,2006-01-01"),
            "n.csv": table("id,graph", "x,h", "y,g"),
        }
        expected = {"a": [2001, 2001], "b": [2002, 4003], "c": [0, 2001], "d": [0, 0]}
        notes = self.check(program, files, expected)
        self.assertIn("2 of the 4 rows of 'part' inherit no time from 'line.at'", notes)
        outputs = self.outputs(program, self.export(files))
        self.assertEqual(outputs["in_graph"], {"x": 2006, "y": 2005})

    def test_it_bounds_what_a_seed_sees(self):
        program = """
        data {
          nodes n { at: time }, nodes order { at: time }
          nodes line { x: float, at: time = order.at }
          edges of: line -> order { foreign_key = "order" }
          edges e: line -> n { foreign_key = "item" }
        }
        model {
          param w: [1] = 1
          over e { output v = w * sum(line.x[src]) }
          loss v
        }
        train { time = n.at, batch_size = 2 }"""
        files = {
            "n.csv": table("id,at", "a,5", "b,9"),
            "order.csv": table("id,at", "o,4", "p,5"),
            "line.csv": table("order,item,x", "o,a,1", "p,a,2", "o,b,4", "p,b,8"),
        }
        self.check(program, files, {"a": 1, "b": 12})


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
