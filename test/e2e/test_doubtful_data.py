"""Data that can be read in two ways is refused, with a way to choose; the rest is read rightly."""

import os
import random
import subprocess
import sys

import numpy as np

from e2e import support
from e2e.test_import import OGB, ImportCase, lines

RECEIVE = """
data {
  nodes user { x: float }
  edges knows: user -> user
}
model {
  over knows { reduce total = sum(user.x[src]) }
  output got = total
}
"""


class TrainerCase(ImportCase):
    def received(self, data, *flags):
        """{id: the sum of x over its incoming edges}, from a run that prints no warning."""
        done = self.attempt(data, *flags)
        self.assertNotIn("warning", done.stderr)
        return {row["id"]: float(row["got"]) for row in support.read_csv(self.out / "got.csv")}

    def attempt(self, data, *flags, status=0):
        self.out = self.folder / f"out{len(list(self.folder.glob('out*')))}"
        trainer = support.compile_program(RECEIVE)
        return support.run(
            trainer, "predict", "--data", data, "--out", self.out, *flags, status=status
        )

    def refusal(self, data, *flags):
        return self.attempt(data, *flags, status=1).stderr


class KeyTest(TrainerCase):
    def users(self, heading, keys, edges):
        rows = (f"{key},{10 * (row + 1)}.5" for row, key in enumerate(keys))
        return self.write(
            {"user.csv": lines(f"{heading},x", *rows), "knows.csv": lines("src,dst", *edges)}
        )

    def test_a_key_by_another_name_is_never_joined_on_position(self):
        for heading in ("user_id", "userId", "uid", "Cust No", "pmid", "", "Unnamed: 0"):
            for keys in ((2, 0, 1), (1, 2, 3), ("a", "b", "c")):
                with self.subTest(heading=heading, keys=keys):
                    data = self.users(heading, keys, [f"{keys[0]},{keys[1]}"])
                    cure = f"user.{heading}=id"
                    self.assertIn(cure, self.refusal(data))
                    # `import` takes a key that is named for its table, or that edges can only mean.
                    is_index = heading in ("", "Unnamed: 0")
                    if heading.startswith("user") or (keys[0] == "a" and not is_index):
                        self.convert(data)
                    else:
                        self.assertIn(cure, self.refuse(data, "--drop-dangling"))
                        self.convert(data, "--rename", cure)
                    got = self.received(self.store)
                    self.store.unlink()
                    self.assertEqual(got[str(keys[1])], 10.5)

    def test_row_numbers_stand_where_the_data_shows_them(self):
        for heading, keys in (
            ("user_id", (0, 1, 2)),
            ("", (1, 2, 3)),
            ("name", "abc"),
            ("uid", (7, 9, 8)),
        ):
            with self.subTest(heading):
                data = self.users(heading, keys, ["0,2"])
                self.assertEqual(self.received(data), {"0": 0, "1": 0, "2": 10.5})
                self.assertIn("edges knows: user -> user", self.convert(data))

    def test_a_declared_field_is_no_key(self):
        data = self.write({"user.csv": lines("x", 2, 0, 1), "knows.csv": lines("src,dst", "0,1")})
        self.assertEqual(self.received(data), {"0": 0, "1": 2, "2": 0})

    def test_keys_in_column_files_of_graphs_and_of_foreign_keys(self):
        files = {"user.x.npy": np.ones(3), "user.key.npy": np.array([1, 2, 0])}
        self.assertIn(
            "'user.key=id'",
            self.refusal(self.write(files | {"knows.csv": lines("src,dst", "0,1")})),
        )
        files = {
            "mol.csv": lines("mol_id,y", "1,0.5", "0,1.5"),
            "atom.csv": lines("id,graph", "a,0", "b,1"),
        }
        self.convert(self.write(files, "graphs"))
        self.assertIn("the key of 'mol' is 'mol_id'", self.messages)
        self.store.unlink()
        files = {"shop.csv": lines("no", 1, 0), "sale.csv": lines("id,shop", "a,0", "b,1")}
        message = self.refuse(self.write(files, "sales"), "--foreign-key", "sale.shop=shop")
        self.assertIn("'shop.no=id'", message)

    def test_a_range_index_in_parquet_is_a_column(self):
        if not (support.BUILD / "arrow").exists():
            self.skipTest("this build has no Arrow")
        script = """
import json, pyarrow as pa, pyarrow.parquet as pq
index = {"kind": "range", "name": "id", "start": 1, "stop": 6, "step": 2}
saved = {"pandas": json.dumps({"index_columns": [index]})}
pq.write_table(pa.table({"x": [10.5, 20.5, 30.5]}, metadata=saved), "user.parquet")
"""
        data = self.write({"knows.csv": lines("src,dst", "1,3")})
        path = os.pathsep.join([str(support.BUILD / "arrow"), os.environ.get("PYTHONPATH", "")])
        support.call(sys.executable, "-c", script, cwd=data, env={"PYTHONPATH": path})
        self.convert(data)
        self.assertEqual(self.received(self.store), {"1": 0, "3": 10.5, "5": 0})


class EncodingTest(TrainerCase):
    def saved(self, names, encoding, padding=0):
        rows = [f"{name},1" for name in [*map(str, range(padding)), *names]]
        data = self.write({"knows.csv": ""})
        (data / "user.csv").write_bytes(lines("id,x", *rows).encode(encoding))
        (data / "knows.csv").write_bytes(lines("src,dst", ",".join(names[:2])).encode(encoding))
        return data

    def test_other_encodings_are_named_and_never_guessed(self):
        for encoding, names, line in (
            ("cp1251", ["Иван", "Пётр"], 2),
            ("gbk", ["学", "北京"], 3),
            ("cp1252", ["Ann", "Zoë"], 3),
            ("utf-16le", ["a", "𝄞"], 1),
        ):
            with self.subTest(encoding):
                data = self.saved(names, encoding)
                self.assertRegex(self.refusal(data), f"user.csv:{line}: .* --encoding")
                self.assertRegex(self.refuse(data), r"\.csv:\d: .* --encoding")
                expected = dict(zip(names, (0, 1), strict=True))
                self.assertEqual(self.received(data, "--encoding", encoding), expected)
                self.convert(data, "--encoding", encoding)
                self.assertEqual(self.received(self.store), expected)
                self.store.unlink()

    def test_a_byte_order_mark_wins(self):
        for encoding in ("utf-8-sig", "utf-16", "utf-32"):
            data = self.saved(["é", "学"], encoding)
            self.assertEqual(self.received(data, "--encoding", "cp1251"), {"é": 0, "学": 1})

    def test_characters_may_straddle_the_read_buffer(self):
        names = [f"{'北京' * 9}{i}" for i in range(20000)]
        self.assertEqual(list(self.received(self.saved(names, "gbk"), "--encoding", "gbk")), names)

    def test_a_wrong_encoding_is_an_error_at_its_line(self):
        data = self.saved(["a", "é"], "cp1252", padding=30000)
        self.assertIn("user.csv:30003: the text is not UTF-8", self.refusal(data))
        self.assertIn(
            "user.csv:30003: the text is not ascii", self.refusal(data, "--encoding", "ascii")
        )
        self.assertIn("iconv -l", self.attempt(data, "--encoding", "elvish", status=2).stderr)

    def test_lists_of_ids(self):
        self.convert(self.saved(["Ann", "Иван"], "utf-8"))
        listed = self.folder / "ids.txt"
        listed.write_bytes("\r\n".join(["Ann", "Иван"]).encode("cp1251"))
        self.assertRegex(self.refusal(self.store, "--ids", listed), "ids.txt:2: .* --encoding")
        got = self.received(self.store, "--ids", listed, "--encoding", "cp1251")
        self.assertEqual(got, {"Ann": 0, "Иван": 1})
        command = [
            support.compile_program(RECEIVE),
            "predict",
            "--device",
            "cpu",
            "--data",
            self.store,
        ]
        command += ["--ids", "/dev/stdin", "--out", self.folder / "piped"]
        subprocess.run(command, input="Иван".encode("utf-16"), capture_output=True, check=True)
        self.assertEqual(
            [row["id"] for row in support.read_csv(self.folder / "piped/got.csv")], ["Иван"]
        )


class EndsTest(ImportCase):
    def file(self, *rows):
        return self.write({"e.txt": lines(*rows)}) / "e.txt"

    def test_numbers_that_two_sets_could_share(self):
        draw = random.Random(0).randint
        ratings = {
            "ratings.csv": lines("src,dst", *(f"{draw(1, 40)},{draw(1, 100)}" for _ in range(600)))
        }
        movies = {"movies.csv": lines("id", *range(1, 101))}
        users = {"users.csv": lines("id", *range(1, 201))}
        for number, files in enumerate((ratings, ratings | movies, ratings | movies | users)):
            with self.subTest(list(files)):
                data = self.write(files, f"data{number}")
                self.assertIn("--ends ratings=SOURCE:DESTINATION", self.refuse(data))
                report = self.convert(data, "--ends", "ratings=users:movies")
                self.assertIn("edges ratings: users -> movies", report)
                self.store.unlink()
        alone = self.folder / "data0/ratings.csv"
        self.assertIn("stop at 40 and the others at 100", self.refuse(alone))
        counts = self.counts(self.convert(alone, "--ends", "edge=user:movie"))
        self.assertEqual(list(counts.values()), [40, 100, 600])
        self.assertEqual(
            self.counts(self.convert(alone, "--ends", "edge=node:node"))["nodes node"], 100
        )
        named = self.write(
            {"user_rates_movie.csv": ratings["ratings.csv"]} | movies | users, "named"
        )
        self.assertIn("edges user_rates_movie: users -> movies", self.convert(named))

    def test_an_end_that_names_every_row_of_a_table(self):
        for count in (20, 9000):
            files = {
                "shop.csv": lines("id", *range(count)),
                "sale.csv": lines("id", *range(2 * count)),
                "at.csv": lines("src,dst", *(f"{i},{i % count}" for i in range(2 * count))),
            }
            self.assertIn("edges at: sale -> shop", self.convert(self.write(files)))

    def test_one_set_at_both_ends(self):
        draw = random.Random(0).randint
        tree = [f"{i},{i // 3}" for i in range(100)]
        for edges in (tree, [f"{draw(0, 99)},{draw(0, 99)}" for _ in range(600)]):
            data = self.write(
                {"page.csv": lines("id", *range(100)), "link.csv": lines("src,dst", *edges)}
            )
            self.assertIn("edges link: page -> page", self.convert(data))

    def test_edges_are_not_taken_for_nodes(self):
        for key, ends in (
            ("Id", "Source,Target"),
            ("id", "from,to"),
            ("id", "id_1,id_2"),
            ("~id", "~from,~to"),
            ("personId:ID", ":START_ID,:END_ID"),
        ):
            with self.subTest(ends):
                files = {"nodes.csv": lines(key, *"abc"), "edges.csv": lines(ends, "a,b", "c,b")}
                self.assertIn("edges edges: nodes -> nodes", self.convert(self.write(files)))
                self.convert(
                    self.write(files),
                    "--rename-table",
                    "nodes=node",
                    "--rename-table",
                    "edges=edge",
                )
                self.assertEqual(self.in_degrees(), {"a": 0, "b": 2, "c": 0})

    def test_headings_that_leave_the_ends_in_doubt(self):
        for heading in ("id,payer,payee", "batch,payer,payee", "id,Payer,Payee,amount"):
            with self.subTest(heading):
                extra = ",5" * (heading.count(",") - 2)
                data = self.file(heading, f"7,1,2{extra}", f"8,3,2{extra}")
                self.assertIn("--rename OLD=src --rename OLD=dst", self.refuse(data))
                self.convert(data, "--rename", "payer=src", "--rename", "payee=dst")
                self.assertEqual(self.in_degrees(), {"1": 0, "2": 2, "3": 0})
                self.store.unlink()
        self.assertIn("--rename OLD=src", self.refuse(self.file("name,weight", "a,0.5", "b,1.5")))
        data = self.file("from,to,source,target", "x,y,a,b")
        self.assertIn("--rename OLD=src", self.refuse(data))
        self.convert(data, "--rename", "source=src", "--rename", "target=dst")
        self.assertEqual(self.in_degrees(), {"a": 0, "b": 1})

    def test_a_first_line_is_settled_by_the_rest(self):
        for rows in (
            ("u,v,weight", "a,b,1", "c,b,2"),
            ("u,v,km", "a,b,0.5", "c,b,1.5"),
            ("a,b", "c,b"),
        ):
            with self.subTest(rows):
                self.convert(self.file(*rows))
                self.assertEqual(self.in_degrees(), {"a": 0, "b": 2, "c": 0})

    def test_a_first_line_in_doubt(self):
        data = self.file("one,other", "a,b", "b,a")
        self.assertIn("--header or --no-header", self.refuse(data))
        self.convert(data, "--header")
        self.assertEqual(self.in_degrees(), {"a": 1, "b": 1})
        self.convert(data, "--no-header")
        self.assertEqual(self.in_degrees(), {"one": 0, "other": 1, "a": 1, "b": 1})

    def test_the_relation_is_found_in_either_column(self):
        for form, edges in (
            ("u{0} i{0} {1}", "edge: node -> node"),
            ("u{0} {1} i{0}", "fact: entity -> entity"),
        ):
            report = self.convert(self.file(*(form.format(i, "buys") for i in range(30))))
            self.assertEqual(self.counts(report)[f"edges {edges}"], 30)
            self.assertEqual(next(iter(self.counts(report).values())), 60)
        self.store.unlink()
        self.assertIn("--format triples or", self.refuse(self.file("a b c", "d e f")))


class SplitTest(ImportCase):
    def test_an_ogb_split_is_never_replaced(self):
        raw = {name: text for name, text in OGB.items() if name.startswith("raw")}
        data = self.write(raw | {"split/a/train.pt": "PK"}, "ogbg_code2")
        self.assertRegex(self.refuse(data), "split/a: .* train.csv, .* --split none")
        self.assertNotIn("split", self.convert(data, "--split", "none")["graphs graph"])
        self.assertEqual(
            self.convert(self.write(OGB, "ogbg_code2"))["graphs graph"]["split"],
            ["2 train, 1 val, 0 test, 0 in none"],
        )
        self.store.unlink()
        self.write(
            {f"split/b/{name}.csv": lines(i) for i, name in enumerate(["train", "valid", "test"])},
            "ogbg_code2",
        )
        self.assertIn("--split NAME; the splits are 'a', 'b'", self.refuse(data))
        self.assertEqual(
            self.convert(data, "--split", "b")["graphs graph"]["split"],
            ["1 train, 1 val, 1 test, 0 in none"],
        )

    def test_a_graphbolt_task_is_never_dropped(self):
        task = "- {{name: {}, train_set: [{{data: [{{name: seeds, path: {}}}]}}]}}"
        graph = "graph: {nodes: [{num: 3}], edges: [{format: numpy, path: e.npy}]}"
        links, nodes = task.format("links", "e.npy"), task.format("nodes", "s.npy")
        arrays = {"e.npy": np.array([[0, 1], [2, 2]]), "s.npy": np.array([2, 0])}
        data = self.write(arrays | {"metadata.yaml": lines(graph, "tasks:", links)})
        self.assertRegex(self.refuse(data), "metadata.yaml:3: a set of links .* --split none")
        self.write({"metadata.yaml": lines(graph, "tasks:", links, nodes)})
        self.assertIn("the splits are 'links', 'nodes'", self.refuse(data))
        self.assertNotIn("split", self.convert(data, "--split", "none")["nodes node"])
        split = self.convert(data, "--split", "nodes")["nodes node"]["split"]
        self.assertEqual(split, ["2 train, 0 val, 0 test, 1 in none"])


class CellTest(TrainerCase):
    def column(self, *cells):
        return self.write(
            {"n.csv": lines("id,v", *(f'r{i},"{cell}"' for i, cell in enumerate(cells)))}
        )

    def test_a_row_of_totals(self):
        edges = {"knows.csv": lines("src,dst", "a,b")}
        data = self.write(edges | {"user.csv": lines("id,x", "a,1.5", "b,2", "Total,3.5")})
        self.assertIn("user.csv:4: the last row, 'Total', is the sum", self.refusal(data))
        self.assertIn("user.csv:4: the last row", self.refuse(data))
        self.write({"user.csv": lines("id,x", "a,1.5", "b,2", "Total,9")})
        self.assertEqual(self.received(data), {"a": 0, "b": 1.5, "Total": 0})

    def test_amounts_and_dates_do_not_become_names(self):
        for cells in (
            ("12 kg", "3 kg"),
            ("$1,200.50", "$3"),
            ("5 %", "7.5%"),
            ("€5", "€6"),
            ("1'200", "3'400"),
            ("31/01/24", "01/02/24"),
        ):
            with self.subTest(cells):
                data = self.column(*cells)
                self.assertIn("--names", self.refuse(data))
                fields = self.convert(data, "--names", "n.v")["nodes n"]["field"]
                self.assertEqual(fields, [f"v: category({len(cells)}, names)"])
                self.store.unlink()

    def test_mysqls_null_is_a_missing_number(self):
        fields = self.convert(self.column("1.5", "2", "\\N"))["nodes n"]["field"]
        self.assertEqual(fields, ["v: float, some empty"])

    def test_names_with_digits_are_names(self):
        for cells in (
            ("18-25", "26-35"),
            ("1st", "2nd"),
            ("2B", "4C"),
            ("A1", "B2"),
            ("1 High Street", "2 Low Road"),
        ):
            with self.subTest(cells):
                self.assertEqual(
                    self.convert(self.column(*cells))["nodes n"]["field"], ["v: category(2, names)"]
                )

    def test_thousands_do_not_become_lists(self):
        for cells in (("1,234,567", "2,345,678"), ("12 345", "7 000")):
            self.assertIn("thousands separators", self.refuse(self.column(*cells)))
        self.assertEqual(
            self.convert(self.column("[12 345]", "[7 100]"))["nodes n"]["field"], ["v: float[2]"]
        )

    def test_a_header_that_is_one_name_short(self):
        users = {"user.csv": lines("id,x", "1,1", "2,2", "3,4")}
        data = self.write(users | {"knows.tsv": lines("src\tdst", "1\t2\t3", "2\t3\t1")})
        self.assertIn("knows.tsv:1: the header is one name short", self.refusal(data))
        self.write({"knows.tsv": lines('"src"\t"dst"', '"4"\t2\t3', '"9"\t3\t1')})
        self.assertEqual(self.received(data), {"1": 4, "2": 0, "3": 2})

    def test_a_store_without_its_label_does_not_train(self):
        text = lines(
            "data { nodes n { v: float, y: float } }", "model { loss (Linear(n.v, 1) - n.y)^2 }"
        )
        (self.folder / "m.gnn").write_text(text)
        self.convert(self.column(1, 2), "--model", self.folder / "m.gnn")
        flags = ("--data", self.store, "--out", self.folder / "run")
        done = support.run(support.compile_program(text), "train", *flags, status=1)
        self.assertIn("there is no column 'y'", done.stderr)
