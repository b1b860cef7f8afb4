"""Other tools' conventions, and data that is very wide or very sparse."""

import json
import os
import resource
import subprocess
import sys

from e2e import support
from e2e.test_import import OGB, TU, ImportCase, lines

ONE_SET = "edges edge: node -> node"
MATRIX = "%%MatrixMarket matrix coordinate real general"


class LayoutCase(ImportCase):
    def file(self, name, *rows):
        return self.write({name: lines(*rows)}) / name

    def edges(self, report):
        """The declaration, count and fields of the only edge set."""
        ((name, items),) = (each for each in report.items() if each[0].startswith("edges"))
        return name, int(items["count"][0].split()[0]), items.get("field", [])

    def sizes(self, report):
        return list(self.counts(report).values())

    def outputs(self, program, data):
        """{id: got}, from a program with no parameters."""
        out = self.folder / f"out{len(list(self.folder.glob('out*')))}"
        support.run(support.compile_program(program), "predict", "--data", data, "--out", out)
        return {row["id"]: float(row["got"]) for row in support.read_csv(out / "got.csv")}


class CliffTest(LayoutCase):
    def limited(self, *command, memory=1 << 30):
        """Runs a command that may write 64 MiB to a file, and use a minute of one core."""

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (64 << 20,) * 2)
            resource.setrlimit(resource.RLIMIT_DATA, (memory,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

        done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def imported(self, data, *flags):
        return self.limited(support.GNNC, "import", data, "-o", self.store, *flags)

    def test_many_columns_with_names_of_their_own(self):
        # A scan of the headings for each column would be 4e9 comparisons.
        count = 65536
        rows = [",".join(["id", *(f"c{i}q" for i in range(count))])]
        rows += [",".join([str(row), *(f"{i}.{row + 1}" for i in range(count))]) for row in (0, 1)]
        data = self.write({"n.csv": lines(*rows), "e.csv": lines("src,dst", "0,1")})
        self.assertEqual(self.imported(data).count(": float"), count)
        program = (
            "data { nodes n { C7Q: float, c900q: float } }\nmodel { output got = n.C7Q + n.c900q }"
        )
        for source in (data, self.store):
            got = self.outputs(program, source)
            self.assertEqual([round(value, 2) for value in got.values()], [907.2, 907.4])

    def test_a_sparse_field_is_never_made_dense(self):
        field = lines(MATRIX, "100000 100000 2", "1 1 1", "99999 100000 2")
        data = self.write({"n.x.mtx": field, "e.csv": lines("src,dst", "0,1")})
        for flags in ([], ["--verify", "--features", "f16"]):
            self.assertRegex(self.imported(data, *flags), r"x: float\[100000\], (f16, )?sparse")
            self.assertLess(self.store.stat().st_size, 4 << 20)

    def test_the_limit_on_matrices_covers_fields(self):
        data = self.write({"n.x.mtx": lines(MATRIX, "2000000000 4 1", "1 1 1")})
        self.assertIn("n.x.mtx:2: the size line gives 2000000000 rows", self.refuse(data))

    def test_sparse_values_arrive_whole(self):
        entries = ["3 40 5", "1 2 1.5", "3 40 2", "2 7 8", "3 1 -1"]
        files = {
            "n.csv": lines("id", "a", "b", "c"),
            "e.csv": lines("src,dst", "a,b", "a,z", "b,c"),
            "e.x.mtx": lines(MATRIX, "3 40 5", *entries),
        }
        self.convert(self.write(files), "--drop-dangling")
        program = """
data {
  nodes n
  edges e: n -> n { x: float[40] }
}
model {
  over e { reduce total = sum(e.x) }
  output got = dot(total, total)
}"""
        self.assertEqual(self.outputs(program, self.store), {"a": 0, "b": 2.25, "c": 50})
        self.store.unlink()
        self.write({"e.x.mtx": lines(MATRIX, "3 40 1", "2 1 1e300")})
        self.assertIn("e.x.mtx: row 2", self.refuse(self.folder / "data", "--drop-dangling"))


class SnapTest(LayoutCase):
    def test_a_comment_is_the_header(self):
        banner = ["# Directed graph: g.txt", "# Nodes: 3 Edges: 2"]
        for header, fields in (
            ("# FromNodeId\tToNodeId\tSign", ["sign: float"]),
            ("# SrcNId DstNId km", ["km: float"]),
            ("# Three plain words", ["weight: float"]),
        ):
            with self.subTest(header):
                report = self.convert(self.file("g.txt", *banner, header, "1\t2\t-1", "3\t2\t1"))
                self.assertEqual(self.edges(report), (ONE_SET, 2, fields))
                self.assertEqual(self.in_degrees(), {"1": 0, "2": 2, "3": 0})

    def test_an_undirected_graph_has_both_directions_once(self):
        banner = "# Undirected graph (each unordered pair of nodes is saved once): g.txt"
        for rows in (["1 2", "2 3", "3 3"], ["1 2", "2 1", "2 3", "3 2", "3 3"]):
            self.convert(self.file("g.txt", banner, *rows))
            self.assertEqual(self.in_degrees(), {"1": 1, "2": 2, "3": 2})
        self.convert(self.file("g.txt", banner, "1 2"), "--directed")
        self.assertEqual(self.in_degrees(), {"1": 0, "2": 1})
        self.convert(self.file("g.txt", "1 2"), "--undirected")
        self.assertEqual(self.in_degrees(), {"1": 1, "2": 1})

    def test_seconds_since_1970_are_a_time(self):
        integers = "time: time or integer"
        for rows, fields in (
            (["1 2 1082040961", "3 4 1082155839"], [integers]),
            (["1 2 315532800", "3 4 347155200"], [integers]),
            (["1 2 1082040961 0.5", "3 4 1082155839 2"], [integers, "weight: float"]),
            (["7,1,-10,1407470400", "4,1,10,1376539200"], ["weight: float", integers]),
            (["6,2,-4,1289241911.72836", "6,5,2,1289241941.5"], ["weight: float", "time: time"]),
        ):
            with self.subTest(rows):
                self.assertEqual(self.edges(self.convert(self.file("e.csv", *rows)))[2], fields)
        self.assertIn((1289241941_500000).to_bytes(8, "little"), self.store.read_bytes())


class KonectTest(LayoutCase):
    def test_each_kind(self):
        rows = ["% 2 2 2", "1 1 0.5 1082040961 ", "1\t2 2 1082040962"]
        fields = ["weight: float", "time: time or integer"]
        for kind, name, sizes in (
            ("asym", ONE_SET, [2, 2]),
            ("sym", ONE_SET, [2, 3]),
            ("bip", "edges edge: left -> right", [1, 2, 2]),
        ):
            with self.subTest(kind):
                files = {"out.net-1": lines(f"% {kind} posweighted", *rows), "README.net-1": "x"}
                data = self.write(files | {"meta.net-1": "name: x"})
                for source in (data / "out.net-1", data):
                    report = self.convert(source)
                    self.assertEqual(self.edges(report), (name, sizes[-1], fields))
                    self.assertEqual(self.sizes(report), sizes)
                self.assertRegex(self.messages, "left out.*: 'meta.net-1'\n")


class MovieLensTest(LayoutCase):
    RATINGS = (("1", "1", "5", "978300760"), ("2", "1", "3.5", "978301968"))
    EDGES = ("edges edge: user -> movie", 2, ["rating: float", "timestamp: time or integer"])

    def ratings(self, separator):
        return [separator.join(row) for row in self.RATINGS]

    def test_user_1_is_not_movie_1(self):
        for name, rows in (
            ("ratings.csv", ["userId,movieId,rating,timestamp", *self.ratings(",")]),
            ("ratings.dat", self.ratings("::")),
            ("u.data", self.ratings("\t")),
        ):
            with self.subTest(name):
                report = self.convert(self.file(name, *rows))
                self.assertEqual((self.edges(report), self.sizes(report)), (self.EDGES, [2, 1, 2]))

    def test_ratings_with_no_names_are_in_doubt(self):
        data = self.file("r.tsv", *self.ratings("\t"))
        self.assertIn("--ends edge=user:item or --ends edge=node:node", self.refuse(data))
        self.assertEqual(self.sizes(self.convert(data, "--ends", "edge=user:item")), [2, 1, 2])

    def test_folders(self):
        flags = "|0" * 19
        million = {
            "ratings.dat": lines(*self.ratings("::")),
            "users.dat": lines("1::F::1::10::48067", "2::M::56::16::T8H1N", "3::M::25::15::02460"),
            "movies.dat": lines("1::Trek: The Film (1979)::Action", "5::Heat, The (1995)::Drama"),
        }
        small = {
            "u.data": lines(*self.ratings("\t")),
            "u.user": lines("1|24|M|writer|85711", "2|53|F|other|T8H1N", "3|23|M|writer|02460"),
            "u.item": lines(*(f"{i}|Film (1995)|01-Jan-1995||http://x{flags}" for i in (1, 5))),
        }
        for name, files in (("1m", million), ("100k", small)):
            with self.subTest(name):
                report = self.convert(self.write(files, name))
                self.assertEqual((self.edges(report), self.sizes(report)), (self.EDGES, [3, 2, 2]))
                self.assertIn("zip: category(3, names)", report["nodes user"]["field"])
                self.store.unlink()
        self.assertIn("the folder that holds it", self.refuse(self.folder / "1m/movies.dat"))


class HeadingTest(LayoutCase):
    def test_string(self):
        rows = ["#node1\tnode2\tnode1_id\tscore", "A\tB\tpa\t0.9", "B\tC\tpb\t0.7", "A\tC\tpa\t0.4"]
        for flags in ([], ["--header"]):
            report = self.convert(self.file("links.tsv", *rows), *flags)
            fields = ["node1_id: category(2, names)", "score: float"]
            self.assertEqual(self.edges(report), (ONE_SET, 3, fields))
        for header, values in (("protein1 protein2 combined_score", "490"), ("p_a p_b mode", "x")):
            self.convert(
                self.file("l.txt", header, f"9606.A 9606.B {values}", f"9606.C 9606.B {values}")
            )
            self.assertEqual(self.in_degrees(), {"9606.A": 0, "9606.B": 2, "9606.C": 0})

    def test_ends_are_found_by_name_and_can_be_picked(self):
        data = self.file("t.csv", "id,sender,receiver,amount", "1,101,102,5.5", "2,103,102,6.5")
        for flags in ([], ["--rename", "sender=src", "--rename", "edge.receiver=dst"]):
            self.convert(data, *flags)
            self.assertIn("from column 'sender' to column 'receiver'", self.messages)
            self.assertEqual(self.in_degrees(), {"101": 0, "102": 2, "103": 0})
        self.convert(data, "--rename", "sender=dst", "--rename", "receiver=src")
        self.assertEqual(self.in_degrees(), {"101": 1, "102": 0, "103": 1})

    def test_headings_name_one_set_or_two(self):
        for header, ends in (
            ("user_id,item_id", "user -> item"),
            ("userid,trackid", "user -> track"),
            ("Author,Paper", "author -> paper"),
            ("drug,target", "drug -> target"),
            ("src_account,dst_shop", "account -> shop"),
            ("u,i", "user -> item"),
            ("user_id,friend_id", "node -> node"),
            ("to_account,from_account", "node -> node"),
            ("citing_paper_id,cited_paper_id", "node -> node"),
            ("winner,loser", "node -> node"),
            ("nameOrig,nameDest", "node -> node"),
            ("V1,V2", "node -> node"),
        ):
            with self.subTest(header):
                report = self.convert(self.file("e.csv", header, "1,1", "1,2"))
                self.assertEqual(self.edges(report), (f"edges edge: {ends}", 2, []))
                self.assertEqual(self.sizes(report)[:-1], [2] if "node" in ends else [1, 2])

    def test_two_sets_with_the_same_names_are_in_doubt(self):
        data = self.file("e.csv", "actor,director,weight", "ann,bo,1.5", "bo,cy,2")
        self.assertIn("--ends edge=node:node or --ends edge=actor:director", self.refuse(data))
        self.assertEqual(self.sizes(self.convert(data, "--ends", "edge=node:node")), [3, 2])

    def test_an_edge_that_looks_like_a_header(self):
        for name in ("node", "user"):
            self.convert(self.file("e.txt", f"{name}1 {name}2", f"{name}3 {name}2"))
            self.assertEqual(self.in_degrees(), {f"{name}1": 0, f"{name}2": 2, f"{name}3": 0})

    def test_a_column_of_values_makes_no_triples(self):
        data = self.file("r.csv", "User-ID;ISBN;Book-Rating", "1;034X;0.5", "2;015X;5")
        expected = ("edges edge: user -> isbn", 2, ["book_rating: float"])
        self.assertEqual(self.edges(self.convert(data)), expected)

    def test_a_key_and_a_field_are_no_edge(self):
        self.assertIn("node table", self.refuse(self.file("n.csv", "node,age", "1,30", "2,41")))

    def test_smiles_are_named(self):
        for header in ("name,solubility,smiles", "name,logp,canonical_SMILES"):
            data = self.file("mols.csv", header, "ethanol,1.1,CCO", "benzene,-1.6,c1ccccc1")
            self.assertRegex(self.refuse(data), "SMILES.* RDKit")


class HeaderlessTest(LayoutCase):
    PAGES = ("p1\t0\t1\tstaff", "p2\t1\t0\tstudent", "p3\t1\t1\tstaff")

    def test_a_node_table_is_no_edge_list(self):
        for name, rows in (
            ("pages.content", self.PAGES),
            ("pages.txt", self.PAGES),
            ("pages.csv", ("31336,0,1,0,2", "1061127,1,0,0,1", "13195,0,0,1,2")),
            ("points.txt", ("0 0.5 1.5", "1 0.25 2")),
        ):
            with self.subTest(name):
                message = self.refuse(self.file(name, *rows))
                self.assertRegex(message, r"node table with no header.*columns = \[\.\.\.\]")

    def test_planetoid(self):
        files = {"w.content": lines(*self.PAGES), "w.cites": lines("p1 p2", "p1 p3")}
        nodes = self.convert(self.write(files))["nodes node"]
        self.assertEqual(nodes["field"], ["x: float[2]", "y: category(2, names)"])
        self.assertEqual(self.in_degrees(), {"p1": 2, "p2": 0, "p3": 0})

    def test_adjacency_lists(self):
        rows = ("0 5 6", "1 5", "9")
        expected = {"0": 0, "5": 2, "6": 1, "1": 0, "9": 0}
        data = self.file("adjacency.txt", *rows)
        self.assertIn("--format adjacency-list", self.refuse(data))
        regular = self.file("knn.txt", "0 1 2 3", "1 0 2 3", "2 0 1 3", "3 0 1 2")
        self.assertIn("--format adjacency-list", self.refuse(regular))
        self.convert(data, "--format", "adjacency-list")
        self.assertEqual(self.in_degrees(), expected)
        self.convert(self.file("g.adjlist", "# GMT", *rows))
        self.assertEqual(self.in_degrees(), expected)
        splits = self.write({"train.txt": lines("0 0 1 2", "1 0"), "test.txt": "1 2"}, "splits")
        report = self.convert(splits, "--format", "adjacency-list", "--ends", "edge=user:item")
        self.assertEqual(self.sizes(report), [2, 3, 5])

    def test_networkx_attributes_are_fields(self):
        rows = ["a b {'weight': 1.5, 'kind': 'x, y: z'}", "c b {'weight': np.float64(2.25)}"]
        self.assertIn("g.txt:3: a line of NetworkX", self.refuse(self.file("g.txt", *rows, "a c")))
        report = self.convert(self.file("g.txt", *rows))
        fields = ["weight: float", "kind: category(1, names), some empty"]
        self.assertEqual(self.edges(report), (ONE_SET, 2, fields))
        program = lines(
            "data {\nnodes node\nedges edge: node -> node { weight: float }\n}",
            "model {\nover edge { reduce total = sum(edge.weight) }\noutput got = total\n}",
        )
        self.assertEqual(self.outputs(program, self.store), {"a": 0, "b": 3.75, "c": 0})
        self.assertEqual(self.edges(self.convert(self.file("g.txt", "1 2 {}"))), (ONE_SET, 1, []))

    def test_openke(self):
        facts = ("2", "0 1 0", "2 1 1")
        self.assertIn("--format openke", self.refuse(self.file("facts.txt", *facts)))
        self.assertIn("counts 3", self.refuse(self.file("train2id.txt", "3", *facts[1:])))
        as_nodes = ["--rename-table", "entity=node", "--rename-table", "fact=edge"]
        self.convert(self.file("train2id.txt", *facts), *as_nodes)
        self.assertEqual(self.in_degrees(), {"0": 0, "1": 2, "2": 0})
        files = {
            "test2id.txt": lines(1, "1 0 1"),
            "entity2id.txt": lines(4, "b\t1", "New York\t0", "c\t2", "d\t3"),
            "relation2id.txt": lines(2, "in\t0", "near\t1"),
        }
        items = self.convert(self.write(files), *as_nodes)[ONE_SET]
        self.assertEqual(items["field"], ["rel: category(2, names)"])
        self.assertEqual(items["split"], ["2 train, 0 val, 1 test, 0 in none"])
        self.assertEqual(self.in_degrees(), {"b": 2, "New York": 1, "c": 0, "d": 0})


class BenchmarkTest(LayoutCase):
    LINKS = {  # noqa: RUF012
        "raw/num-node-list.csv.gz": lines(3),
        "raw/num-edge-list.csv.gz": lines(2),
        "raw/edge.csv.gz": lines("0,1", "2,2"),
    }

    def test_ogb_edges_are_those_of_its_loader(self):
        for name, files, degrees in (
            ("ogbl_ddi", {}, [1, 1, 2]),
            ("collab", {"raw/edge_year.csv.gz": lines(2001, 2002)}, [1, 1, 2]),
            ("ogbn-products", {}, [1, 1, 2]),
            ("renamed", {"mapping/mol.csv.gz": ""}, [1, 1, 2]),
            ("ogbn_arxiv", {}, [0, 1, 1]),
        ):
            with self.subTest(name):
                self.convert(self.write(self.LINKS | files, name))
                self.assertEqual(list(self.in_degrees().values()), degrees)

    def test_ogb_directions_are_never_guessed(self):
        data = self.write(OGB)
        self.assertIn("pass --undirected or --directed", self.refuse(data))
        self.convert(data, "--undirected")
        self.assertEqual(list(self.in_degrees().values()), [1, 1, 1, 1, 2, 0])
        both = self.write(self.LINKS | {"raw/edge.csv.gz": lines("0,1", "1,0")}, "both")
        self.assertEqual(self.sizes(self.convert(both)), [3, 2])

    def test_ogb_relations_are_no_label(self):
        data = self.write(self.LINKS | {"raw/edge_reltype.csv.gz": lines(0, 1)})
        self.assertEqual(self.edges(self.convert(data)), (ONE_SET, 2, ["rel: category(2)"]))

    def test_dgl_separator_and_overlapping_masks(self):
        rows = ["node_id:train_mask:val_mask:test_mask:feat"]
        rows += ["0:True:False:False:1,2", "1:True:True:False:3,4", "2:True:True:True:5,6"]
        files = {
            "meta.yaml": "separator: ':'\nnode_data: [{file_name: n.csv}]\n"
            "edge_data: [{file_name: e.csv}]",
            "n.csv": lines(*rows),
            "e.csv": lines("src_id:dst_id", "0:1"),
        }
        nodes = self.convert(self.write(files))["nodes node"]
        self.assertEqual(nodes["split"], ["1 train, 1 val, 1 test, 0 in none"])
        self.assertIn("n.csv:3: this row is in more than one mask", self.messages)
        nodes = self.convert(self.write(files), "--split", "none")["nodes node"]
        self.assertEqual(nodes, {"count": ["3 nodes"], "field": ["feat: float[2]"]})

    def test_tu_graph_attributes_are_a_target(self):
        data = self.write(TU | {"T_graph_attributes.txt": lines(0.5, 1.5, 2.5)})
        self.assertEqual(self.convert(data)["graphs graph"]["field"], ["y: float", "target: float"])
        self.assertNotIn(
            "graph.target", support.gnnc("init", data, "--label", "y").stdout.split("model {")[1]
        )


class GraphStormTest(LayoutCase):
    def dataset(self, label=(), edge=(), files=()):
        paper = {
            "node_type": "paper",
            "format": {"name": "csv", "separator": ";"},
            "files": "./data/nodes/paper-*.csv",
            "node_id_col": "key",
            "features": [
                {"feature_col": ["a", "b"], "feature_name": "size"},
                {"feature_col": "venue", "transform": {"name": "to_categorical"}},
                {"feature_col": "topic"},
            ],
            "labels": [{"label_col": "topic", "task_type": "classification", **dict(label)}],
        }
        author = {
            "node_type": "author",
            "format": {"name": "json"},
            "files": ["author.json"],
            "node_id_col": "name",
            "features": [{"feature_col": "feat"}],
        }
        writes = {
            "relation": ["author", "writes", "paper"],
            "format": {"name": "csv"},
            "files": ["writes.csv"],
            "source_id_col": "who",
            "dest_id_col": "what",
            **dict(edge),
        }
        config = {"version": "gconstruct-v0.1", "nodes": [paper, author], "edges": [writes]}
        rows = [f"{i};{i}.5;2;{i % 3};{i % 2};x" for i in range(200)]
        header = "key;a;b;venue;topic;notes"
        tables = {
            "config.json": json.dumps(config, indent="\t"),
            "nodes/paper-0.csv": lines(header, *rows[:50]),
            "nodes/paper-1.csv": lines(header, *rows[50:]),
            "author.json": lines('{"name": 1, "feat": [1, 2.5]}', '{"name": 2, "feat": [3, 4]}'),
            "writes.csv": lines("what,who", "7,1", "199,2", "1,2"),
        }
        return self.write(tables | dict(files))

    def test_the_configuration_names_everything(self):
        for source in (self.dataset(), self.dataset() / "config.json"):
            report = self.convert(source)
            expected = {"nodes paper": 200, "nodes author": 2, "edges writes: author -> paper": 3}
            self.assertEqual(self.counts(report), expected)
            fields = ["y: category(2)", "size: float[2]", "venue: category(3, names)"]
            self.assertEqual(report["nodes paper"]["field"], fields)
            self.assertEqual(report["nodes author"]["field"], ["feat: float[2]"])
            self.assertIn("does not list them: 'notes'", self.messages)

    def test_splits(self):
        lists = {"custom_split_filenames": {"train": "train.json", "test": "test.json"}}
        data = self.dataset(lists, files={"train.json": lines(0, 1, 2), "test.json": '"2"\n9'})
        self.assertEqual(
            self.convert(data)["nodes paper"]["split"], ["2 train, 0 val, 2 test, 196 in none"]
        )
        split = self.convert(self.dataset({"split_pct": [0.25, 0, 0.75]}))["nodes paper"]["split"]
        train, val, _, none = (int(part.split()[0]) for part in split[0].split(", "))
        self.assertEqual((val, none), (0, 0))
        self.assertAlmostEqual(train, 50, delta=20)

    def test_one_of_several_tasks_is_chosen(self):
        task = {"task_type": "link_prediction", "custom_split_filenames": {"test": "test.json"}}
        data = self.dataset(edge={"labels": [task]}, files={"test.json": "[2, 199]"})
        self.assertIn("the splits are 'paper.topic', 'writes'", self.refuse(data))
        report = self.convert(data, "--split", "writes")
        split = report["edges writes: author -> paper"]["split"]
        self.assertEqual(split, ["0 train, 0 val, 1 test, 2 in none"])
        self.assertEqual(len(report["nodes paper"]["field"]), 2)

    def test_faults_name_their_place(self):
        for edge, message in (
            ({"files": "gone.csv"}, r"config.json:\d+: there is no file 'gone.csv'"),
            ({"format": {"name": "hdf5"}}, r"config.json:\d+: the format 'hdf5' cannot be read"),
            ({"dest_id_col": "to"}, "writes.csv: there is no column 'to'"),
        ):
            self.assertRegex(self.refuse(self.dataset(edge=edge)), message)

    def test_parquet_and_a_type_in_two_entries(self):
        if not (support.BUILD / "arrow").exists():
            self.skipTest("this build has no Arrow")
        script = """
import pyarrow as pa, pyarrow.parquet as pq
pq.write_table(pa.table({"n": ["a", "b"], "label": [0.5, 1.5]}), "ids.parquet")
pq.write_table(pa.table({"feat": [[1.0, 2.0], [3.0, 4.0]]}), "feat.parquet")
pq.write_table(pa.table({"s": ["a", "b"], "d": ["b", "b"]}), "edge.parquet")
pq.write_table(pa.table({"n": ["b"]}), "valid.parquet")
"""
        node = {"node_type": "node", "format": {"name": "parquet"}}
        lists = {"valid": "valid.parquet", "column": "n"}
        label = {"label_col": "label", "task_type": "regression", "custom_split_filenames": lists}
        edge = {"relation": ["node", "edge", "node"], "source_id_col": "s", "dest_id_col": "d"}
        config = {
            "nodes": [
                node | {"files": "ids.parquet", "node_id_col": "n", "labels": [label]},
                node | {"files": "feat.parquet", "features": [{"feature_col": "feat"}]},
            ],
            "edges": [edge | {"format": {"name": "parquet"}, "files": "edge.parquet"}],
        }
        data = self.write({"g.json": json.dumps(config, separators=",:")})
        path = os.pathsep.join([str(support.BUILD / "arrow"), os.environ.get("PYTHONPATH", "")])
        support.call(sys.executable, "-c", script, cwd=data, env={"PYTHONPATH": path})
        nodes = self.convert(data)["nodes node"]
        self.assertEqual(nodes["field"], ["y: float", "feat: float[2]"])
        self.assertEqual(nodes["split"], ["0 train, 1 val, 0 test, 1 in none"])
        self.assertEqual(self.in_degrees(), {"a": 0, "b": 2})
