"""`gnnc import` and `gnnc init`, on small datasets in each layout."""

import gzip
import os
import re
import sys
import unittest

import numpy as np

from e2e import support

SAMPLES = os.environ.get("GNNC_TEST_FORMATS")
# Prints each set's ids, so that a test sees what a trainer sees.
SHOW = """
data {
  nodes node
  edges edge: node -> node
}
model {
  param w: [1] = 1
  output incoming = w * degree(edge)
  loss incoming
}
"""


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


class ImportCase(support.TestCase):
    def write(self, files, name="data"):
        """Writes {path: text or array}, packing the paths that end in .gz."""
        for path, content in files.items():
            file = self.folder / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, np.ndarray):
                np.save(file, content)
            else:
                file.write_bytes(
                    (gzip.compress if file.suffix == ".gz" else bytes)(content.encode())
                )
        return self.folder / name

    @property
    def store(self):
        return self.folder / "store"

    def convert(self, source, *flags):
        """The report, as {declaration: {item: values}}."""
        done = support.gnnc("import", source, "-o", self.store, *flags)
        self.messages = done.stderr
        report = {}
        for heading, body in re.findall(r"^(\S.*)\n((?:  .*\n)*)", done.stdout, re.M):
            report[heading] = {}
            for item, value in re.findall(r"  (\S+) +(.*)", body):
                report[heading].setdefault(item, []).append(value)
        return report

    def counts(self, report):
        return {name: int(items["count"][0].split()[0]) for name, items in report.items()}

    def refuse(self, source, *flags, status=1):
        done = support.gnnc("import", source, "-o", self.store, *flags, status=status)
        self.assertFalse(self.store.exists())
        self.assertEqual(done.stdout, "")
        return done.stderr

    def in_degrees(self):
        """{id: incoming edges}, as a trainer reads the store."""
        weights = support.write_tensors(self.folder / "w.safetensors", {"w": ([1], [1])})
        out = self.folder / "out"
        trainer = support.compile_program(SHOW)
        support.run(trainer, "predict", "--data", self.store, "--weights", weights, "--out", out)
        rows = support.read_csv(out / "incoming.csv")
        return {row["id"]: float(list(row.values())[-1]) for row in rows}

    def train(self, data, *flags):
        """Trains the model that `init` prints, which must compile with no warning."""
        model = support.gnnc("init", data, *flags).stdout
        (self.folder / "model.gnn").write_text(model)
        self.assertEqual(support.gnnc("check", self.folder / "model.gnn").stderr, "")
        support.gnnc("fmt", "--check", self.folder / "model.gnn")
        run = self.folder / f"run{len(list(self.folder.glob('run*')))}"
        trainer = support.compile_program(re.sub(r"#.*", "", model))
        support.run(trainer, "train", "--data", data, "--out", run, "--epochs", 8)
        losses = [epoch["loss"] for epoch in support.read_log(run)]
        self.assertLess(min(losses[1:]), losses[0])
        return model


TU = {
    "T_A.txt": "1, 2\n2, 1\n3, 4\n3, 4",
    "T_graph_indicator.txt": "1\n1\n2\n2\n3",
    "T_graph_labels.txt": "1\n-1\n1",
    "T_node_attributes.txt": lines(*["0.5, 1"] * 5),
}
OGB = {
    "raw/num-node-list.csv.gz": lines(2, 3, 1),
    "raw/num-edge-list.csv.gz": lines(1, 2, 0),
    "raw/edge.csv.gz": lines("0,1", "0,2", "1,2"),
    "raw/node-feat.csv.gz": lines(*["3,1"] * 6),
    "raw/graph-label.csv.gz": lines(0.5, "", ""),
    "split/a/train.csv.gz": lines(0, 2),
    "split/a/valid.csv.gz": lines(1),
    "split/a/test.csv.gz": "",
}


class LayoutTest(ImportCase):
    def test_tu_ids_are_global_and_nothing_is_lost(self):
        report = self.convert(self.write(TU))
        self.assertEqual(list(self.counts(report).values()), [3, 5, 4])
        self.assertEqual(report["nodes node in graph"]["field"], ["x: float[2]"])
        self.assertEqual(report["edges edge: node -> node"]["duplicates"], ["1"])
        self.assertEqual(self.in_degrees(), {"1": 1, "2": 1, "3": 0, "4": 2, "5": 0})
        self.assertIn("y: category(2, names)", support.gnnc("init", self.store).stdout)

    def test_ogb_edges_are_local_and_empty_labels_are_missing(self):
        graphs = self.convert(self.write(OGB), "--directed")["graphs graph"]
        self.assertEqual(graphs["field"], ["y: float, some empty"])
        self.assertEqual(graphs["split"], ["2 train, 1 val, 0 test, 0 in none"])
        self.assertEqual(list(self.in_degrees().values()), [0, 1, 0, 0, 2, 0])

    def test_ogb_files_must_agree(self):
        wrong = self.write(OGB | {"raw/edge.csv.gz": lines("0,2", "0,2", "1,2")})
        self.assertIn("edge.csv.gz:1: column 2: '2' is not a node of this", self.refuse(wrong))
        short = self.write(OGB | {"raw/node-feat.csv.gz": lines("3,1")})
        self.assertIn("node-feat.csv.gz has 1 rows", self.refuse(short, "--directed"))

    def test_heterogeneous_ogb(self):
        relation = "raw/relations/author___writes___paper/"
        files = {
            "raw/num-node-dict.csv.gz": lines("author,paper", "2,3"),
            "raw/triplet-type-list.csv.gz": lines("author,writes,paper"),
            relation + "edge.csv.gz": lines("1,2", "0,2"),
            relation + "num-edge-list.csv.gz": lines(2),
            "raw/node-feat/paper/node-feat.csv.gz": lines(*["0.5,1"] * 3),
            "raw/node-feat/paper/node_year.csv.gz": lines(2001, 2002, 2003),
            "raw/node-label/paper/node-label.csv.gz": lines(0, 1, 0),
        } | {
            f"split/t/paper/{n}.csv.gz": lines(i) for i, n in enumerate(["train", "valid", "test"])
        }
        report = self.convert(self.write(files))
        expected = {"nodes author": 2, "nodes paper": 3, "edges writes: author -> paper": 2}
        self.assertEqual(self.counts(report), expected)
        paper = report["nodes paper"]
        self.assertEqual(paper["field"], ["x: float[2]", "year: category(2004)", "y: category(2)"])
        self.assertEqual(paper["split"], ["1 train, 1 val, 1 test, 0 in none"])

    def test_dgl_ids_are_local_and_masks_are_a_split(self):
        files = {
            "meta.yaml": "node_data:\n- {file_name: n.csv, node_id_field: key}\n"
            "edge_data:\n- file_name: e.csv\n",
            "n.csv": lines(
                "graph_id,key,feat,train_mask,test_mask",
                '0,0,"1,0",True,False',
                '1,0,"0,1",False,True',
                '1,5,"0,1",False,False',
            ),
            "e.csv": lines("graph_id,src_id,dst_id", "1,5,0"),
        }
        nodes = self.convert(self.write(files))["nodes node in graph"]
        self.assertEqual(nodes["field"], ["feat: float[2]"])
        self.assertEqual(nodes["split"], ["1 train, 0 val, 1 test, 1 in none"])
        self.assertEqual(self.in_degrees(), {"0/0": 0, "1/0": 1, "1/5": 0})

    def test_graphbolt(self):
        files = {
            "metadata.yaml": """
graph:
  nodes: [{num: 3}, {type: shop, num: 2}]
  edges:
  - {format: numpy, path: e.npy}
  - {type: "shop:sells:node", format: csv, path: sells.csv}
feature_data: [{domain: node, name: feat, format: numpy, path: x.npy}]
tasks:
- train_set:
  - data: [{name: seeds, format: numpy, path: s.npy}, {name: labels, format: numpy, path: y.npy}]
""",
            "e.npy": np.asfortranarray([[0, 1, 2], [2, 2, 0]]),
            "sells.csv": lines("1,2"),
            "x.npy": np.ones((3, 4)),
            "s.npy": np.array([2, 0]),
            "y.npy": np.array([4, 1]),
        }
        report = self.convert(self.write(files))
        self.assertEqual(self.counts(report)["edges sells: shop -> node"], 1)
        fields = report["nodes node"]["field"]
        self.assertEqual(fields, ["feat: float[4]", "y: category(5), some empty"])
        self.assertEqual(self.in_degrees(), {"0": 1, "1": 0, "2": 2})

    def test_triples_keep_their_names_with_any_line_end(self):
        stores = []
        for end in ("\n", "\r\n"):
            train = f'New York\tis in\tU.S., the{end}"Al" Jr\tlives in\tNew York{end}'
            report = self.convert(self.write({"train.txt": train, "test.txt": "a\tis in\ta"}))
            self.assertEqual(list(self.counts(report).values()), [4, 3])
            stores.append(self.store.read_bytes())
        self.assertEqual(*stores)
        self.convert(self.folder / "data/train.txt", "--rename-table", "fact=edge")
        self.assertEqual(self.in_degrees(), {"New York": 1, "U.S., the": 1, '"Al" Jr': 0})

    def test_symmetric_matrix_market(self):
        text = lines("%%MatrixMarket matrix coordinate pattern symmetric", "4 4 3")
        self.convert(self.write({"m.mtx": text + lines("2 1", "2 2", "3 2")}) / "m.mtx")
        self.assertEqual(self.in_degrees(), {"1": 1, "2": 3, "3": 1, "4": 0})

    def test_edge_lists(self):
        for text in (
            "# From\tTo\n007\t7\n7\t7\n",
            "% comment\n007  7 0.5\n7 7 1.5",
            "A title\nTarget;Weight;Source\n7;0,5;007\n7;1,5;7\n",
            "left,right\r\n007,7\r\n7,7\r\n",
        ):
            with self.subTest(text):
                self.convert(self.write({"e.txt.gz": text}) / "e.txt.gz")
                self.assertEqual(self.in_degrees(), {"007": 0, "7": 2})

    def test_other_columns_are_not_taken_for_ends(self):
        for text in (
            lines("from,to,target", "a,b,0", "b,c,1"),
            lines("source,from,to", "x,a,b", "y,b,c"),
            lines("a b 2024-01-01", "b c 2024-01-02"),
            lines("a,b,friend", "b,c,friend"),
            lines("a b {'w': 3, 'c': 1}", "b c {'w': 2, 'c': 1}"),
        ):
            with self.subTest(text):
                self.convert(self.write({"e.txt": text}) / "e.txt")
                self.assertEqual(self.in_degrees(), {"a": 0, "b": 1, "c": 1})
        self.convert(self.write({"e.txt": lines("0 1 0,5", "1 2 1,5")}) / "e.txt")
        self.assertEqual(self.in_degrees(), {"0": 0, "1": 1, "2": 1})

    def test_files_of_splits_need_not_be_triples(self):
        self.convert(self.write({"train.txt": lines("u i 5", "v i 3"), "test.txt": "v j 1"}))
        self.assertEqual(self.in_degrees(), {"u": 0, "i": 2, "v": 0, "j": 1})
        tables = {"edge.csv": lines("src,dst", "a,b", "b,a"), "train.txt": lines("a", "b")}
        self.convert(self.write(tables, "tables"))
        self.assertEqual(self.in_degrees(), {"a": 1, "b": 1})

    def test_names_beyond_ascii(self):
        files = {
            "用户.csv": lines("id,年龄", "a,1.5", "b,2.5"),
            "商品.csv": lines("id", "x"),
            "购买.csv": lines("src,dst", "a,x", "b,x", "a,x"),
        }
        report = self.convert(self.write(files))
        expected = {"nodes 用户": 2, "nodes 商品": 1, "edges 购买: 用户 -> 商品": 3}
        self.assertEqual(self.counts(report), expected)
        self.assertEqual(report["nodes 用户"]["field"], ["年龄: float"])

    def test_a_table_needs_a_header(self):
        edge = {"edge.csv": lines("src,dst", "0,1")}
        headless = self.write(edge | {"node.csv": lines("0.5,1.5", "2.5,3.5", "4.5,5.5")})
        self.assertIn("needs a header", self.refuse(headless))

    def test_codes_keep_their_leading_zeros(self):
        self.convert(self.write({"node.csv": lines("id,zip", "a,02134", "b,90210", "c,2134")}))
        self.assertIn("category(3, names)", support.gnnc("import", self.store).stdout)

    def test_wide_keys_do_not_collide(self):
        files = {"node.y.npy": np.zeros(70000), "edge.csv": lines("src,dst", "61356,47296", "0,0")}
        report = self.convert(self.write(files))
        self.assertEqual(report["edges edge: node -> node"]["duplicates"], ["0"])

    def test_parquet_files_and_parts(self):
        if not (support.BUILD / "arrow").exists():
            self.assertIn("without Apache Arrow", self.refuse(self.write({"node.parquet": ""})))
            self.skipTest("this build has no Arrow")
        script = """
import datetime, os, pyarrow as pa, pyarrow.parquet as pq
day = datetime.date(2024, 1, 1)
nodes = {"id": ["007", "7", "NA"], "x": [[1, 2.5], None, [3, 4]], "t": [day] * 3,
         "kind": pa.array(["a", "b", "a"]).dictionary_encode(), "more": [{"a": 1}] * 3}
pq.write_table(pa.table(nodes), "node.parquet", row_group_size=2)
edges = {"src": ["007", "7", "NA"], "dst": ["7", "7", "NA"], "split": ["train", "test", "train"]}
pq.write_to_dataset(pa.table(edges), "edge", partition_cols=["split"])
"""
        data = self.write({"README": ""})
        path = os.pathsep.join([str(support.BUILD / "arrow"), os.environ.get("PYTHONPATH", "")])
        support.call(sys.executable, "-c", script, cwd=data, env={"PYTHONPATH": path})
        report = self.convert(data)
        expected = ["x: float[2], some empty", "t: time", "kind: category(2, names)"]
        self.assertEqual(report["nodes node"]["field"], expected)
        split = report["edges edge: node -> node"]["split"]
        self.assertEqual(split, ["2 train, 0 val, 1 test, 0 in none"])
        self.assertEqual(self.in_degrees(), {"007": 0, "7": 2, "NA": 1})
        self.store.unlink()
        (data / "node.parquet").write_bytes((data / "node.parquet").read_bytes()[:-9])
        self.assertIn("node.parquet: cannot read it as Parquet", self.refuse(data))


class OptionTest(ImportCase):
    def test_renames_and_foreign_keys(self):
        data = self.write({"Staff List.csv": lines("No.,Boss,Pay", "a,,1", "b,a,2", "c,a,x")})
        flags = ["--rename-table", "Staff List=node", "--rename", "node.No.=id"]
        report = self.convert(
            data, *flags, "--foreign-key", "edge:node.boss=node", "--skip", "node.pay"
        )
        self.assertNotIn("field", report["nodes node"])
        self.assertEqual(self.in_degrees(), {"a": 2, "b": 0, "c": 0})
        self.store.unlink()
        self.assertIn("no table has a column 'key'", self.refuse(data, "--rename", "key=id"))
        self.assertIn("[TABLE.]OLD=NEW", self.refuse(data, "--rename", "key", status=2))

    def test_dangling_ids_are_refused_or_counted(self):
        edges = lines("src,dst,w", "a,b,1", "a,z,2.5", "y,z,3")
        data = self.write({"node.csv": lines("id", "a", "b"), "edge.csv": edges})
        self.assertRegex(self.refuse(data), r"edge.csv:3: column 'dst': 'z' .* 2 of the edges")
        items = self.convert(data, "--drop-dangling")["edges edge: node -> node"]
        self.assertEqual((items["count"], items["dangling"]), (["1 edges"], ["2"]))
        self.assertEqual(items["in-degree"], ["min 0, 25% 0, median 0, 75% 1, 99% 1, max 1"])

    def test_ambiguous_ends_are_not_guessed_silently(self):
        ids = lines("id", 0, 1)
        data = self.write({"a.csv": ids, "b.csv": ids, "e.csv": lines("src,dst", "0,1")})
        self.assertIn("--ends e=SOURCE:DESTINATION", self.refuse(data))
        self.assertIn("edges e: b -> a", self.convert(data, "--ends", "e=b:a"))

    def test_numbers_in_other_spellings_are_not_misread(self):
        data = self.write({"n.csv": lines("id;x", "a;1.234,5", "b;2.345,6")})
        self.assertIn("thousands separators", self.refuse(data))

    def test_a_model_names_the_sets_and_checks_the_data(self):
        model = self.folder / "m.gnn"
        source = """const n = 2
data {
  graphs mol { y: category(2, names) }
  nodes atom in mol { x: float[n] }
  edges bond: atom -> atom
}
model { loss cross_entropy(Linear(SumPool(members(atom), atom.x), 2), mol.y) }
"""
        model.write_text(source)
        data = self.write(TU)
        self.assertIn("declares `x: float[3]`", self.refuse(data, "--model", model, "-D", "n=3"))
        report = self.convert(data, "--model", model, "--features", "f16")
        self.assertEqual(report["nodes atom in mol"]["field"], ["x: float[2], f16"])

    def test_only_a_store_is_replaced_and_damage_is_found(self):
        data = self.write(TU)
        done = support.gnnc("import", data, "-o", data / "T_A.txt", status=1)
        self.assertIn("is not a store", done.stderr)
        self.assertEqual((data / "T_A.txt").read_text(), TU["T_A.txt"])
        self.convert(data)
        self.assertIn("intact", support.gnnc("import", "--verify", self.store).stdout)
        damaged = bytearray(self.store.read_bytes())
        damaged[512] ^= 1
        self.store.write_bytes(damaged)
        self.assertIn("3 graphs", support.gnnc("import", self.store).stdout)
        self.assertIn("checksum", support.gnnc("import", "--verify", self.store, status=1).stderr)

    def test_data_bigger_than_the_budget(self):
        data = self.write({"edge.csv": lines("src,dst", "0,1")})
        np.lib.format.open_memmap(data / "node.x.npy", "w+", np.int8, (400_000, 128))[:] = 1
        self.convert(data, "--memory-limit", "128MiB")
        self.assertGreater(self.store.stat().st_size, 190 << 20)
        self.assertLessEqual(float(re.search(r"at most (\S+) MiB", self.messages)[1]), 128)


class InitTest(ImportCase):
    def shop(self):
        users = [
            f"u{i},{i * 7 % 50}.5,{'' if i % 9 else 'north'}{'s' * (i % 3)},{i % 2}"
            for i in range(60)
        ]
        return self.write(
            {
                "user.csv": lines("ID,Age in years,region,churned", *users),
                "buys.csv": lines(
                    "src,dst,stars", *(f"u{i % 60},p{i % 7},{i % 9 / 2}" for i in range(90))
                ),
            }
        )

    def test_a_label_is_never_guessed(self):
        done = support.gnnc("init", self.shop(), status=1)
        self.assertIn("among 'user.churned', 'buys.stars' with --label", done.stderr)
        model = self.train(self.shop(), "--skip", "buys.stars")
        self.assertIn("# The label is user.churned, by its name", model)

    def test_label_sets_the_task(self):
        model = self.train(self.shop(), "--label", "stars")
        self.assertIn("metric rmse(predicted, buys.stars)", model)
        done = support.gnnc("init", self.shop(), "--label", "price", status=1)
        self.assertIn("'user.churned'", done.stderr)

    def test_a_missing_class_and_sets_with_the_names_of_values(self):
        rows = (f"{i},{i % 2}.5,{'NA' if i == 3 else i % 2 * 2 - 1}" for i in range(40))
        edges = lines("src,dst", *(f"{i},{(i + 2) % 40}" for i in range(40)))
        model = self.train(self.write({"hidden.csv": lines("id,x,y", *rows), "rounds.csv": edges}))
        self.assertIn("y: category(2, names)", model)

    def test_a_store_takes_no_edits(self):
        self.convert(self.shop())
        support.gnnc("init", self.store, "--skip", "user.region", status=2)

    def test_a_graph_with_no_fields(self):
        self.convert(self.write({"e.txt": lines(*(f"{i} {i // 3}" for i in range(40)))}))
        self.assertIn("predicts links", self.train(self.store))

    @unittest.skipUnless(SAMPLES, "GNNC_TEST_FORMATS is not set")
    def test_public_samples(self):
        for name, counts in {
            "tu-mutag": [188, 3371, 7442],
            "ogb-molesol": [1128, 14991, 30856],
            "triples-umls": [135, 6529],
            "matrix-market/karate.mtx": [34, 156],
            "matrix-market/west0067.mtx": [67, 294],
            "matrix-market/jagmesh7.mtx": [1138, 7450],
            "dgl-csv-floorplans": [200, 8647, 17614],
        }.items():
            with self.subTest(name):
                report = self.convert(f"{SAMPLES}/{name}")
                self.assertEqual(list(self.counts(report).values()), counts)
                self.train(self.store)
