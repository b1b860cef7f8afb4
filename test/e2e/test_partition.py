"""`gnnc partition`. The parts are read back with NumPy, as docs/partition.md describes them."""

import json
import re
import signal
import struct
import subprocess
import time

import numpy as np

from e2e import support

TYPES = {"graph": "i4", "src": "i4", "dst": "i4", "split": "u1", "global": "i8", "owners": "u2"}
TYPES |= {"offsets": "i8", "columns": "i4", "edges": "i4", "ends": "u8", "bytes": "u1"}
# Floats are compared by their bits.
VALUES = {"f32": "u4", "f16": "u2", "bf16": "u2", "category": "i4", "time": "i8"}
TRAIN = 1


def read_file(path, magic):
    """The directory, with the tables by name and each block as an array."""
    raw = path.read_bytes()
    assert raw[:16] == magic + struct.pack("<Q", 1)
    start, size = struct.unpack("<QQ", raw[-32:-16])
    directory = json.loads(raw[start : start + size])

    def load(owner, types):
        for name, block in owner["blocks"].items():
            piece = raw[block["offset"] : block["offset"] + block["bytes"]]
            owner["blocks"][name] = np.frombuffer(piece, types[name.split(".")[-1]])

    for table in directory["tables"]:
        load(table, TYPES)
        for field in table["fields"]:
            kind = field["type" if field["kind"] == "float" else "kind"]
            load(field, TYPES | {"values": VALUES[kind], "rest": "u8"})
    directory["tables"] = {table["name"]: table for table in directory["tables"]}
    return directory


def texts(blocks, role):
    pieces = np.split(blocks[f"{role}.bytes"], blocks[f"{role}.ends"].astype(int))
    return np.array([piece.tobytes() for piece in pieces[:-1]])


def cells(field):
    """The field's numbers, a row for each row."""
    blocks = field["blocks"]
    if "columns" not in blocks:
        return blocks["values"].reshape(-1, field["width"])
    counts = np.diff(blocks["offsets"])
    dense = np.zeros((len(counts), field["width"]), blocks["values"].dtype)
    dense[np.repeat(np.arange(len(counts)), counts), blocks["columns"]] = blocks["values"]
    return dense


def without(entry, *keys):
    return {key: value for key, value in entry.items() if key not in keys}


def mesh(side, draw):
    """A square grid, with its nodes in random order."""
    nodes = draw.permutation(side * side).reshape(side, side)
    return {
        "node.split": np.where(draw.random(side * side) < 0.2, b"train", b"test"),
        "edge.src": np.concatenate([nodes[1:].ravel(), nodes[:, 1:].ravel()]),
        "edge.dst": np.concatenate([nodes[:-1].ravel(), nodes[:, :-1].ravel()]),
    }


same = np.testing.assert_array_equal


class PartitionCase(support.TestCase):
    def setUp(self):
        super().setUp()
        self.store, self.out = self.folder / "store", self.folder / "parts"
        self.draw = np.random.default_rng(0)

    def convert(self, arrays, *flags):
        """Imports {"table.column": array}."""
        folder = self.folder / f"arrays{self.draw.integers(1 << 60)}"
        folder.mkdir()
        for name, values in arrays.items():
            np.save(folder / f"{name}.npy", values)
        support.gnnc("import", folder, "-o", self.store, *flags)

    def declare(self, block, tables, *flags):
        """Imports tables as a `data` block declares them, which has the nodes `n` with an `x`."""
        model = self.folder / "model.gnn"
        model.write_text(f"data {{\n{block}\n}}\nmodel {{\noutput o = Linear(n.x, 1)\nloss o\n}}\n")
        support.gnnc("import", self.tables(**tables), "--model", model, "-o", self.store, *flags)

    def partition(self, parts, *flags, **options):
        return support.gnnc(
            "partition", self.store, "--parts", parts, "-o", self.out, *flags, **options
        )

    def refused(self, parts, *flags, status=1):
        """The message. Nothing may be left behind."""
        before = sorted(self.folder.rglob("*"))
        done = self.partition(parts, *flags, status=status)
        self.assertEqual((done.stdout, sorted(self.folder.rglob("*"))), ("", before))
        return done.stderr

    def contents(self):
        return {file.name: file.read_bytes() for file in self.out.iterdir()}

    def cut(self, count, *flags):
        """Checks all of the parts and the report. Gives each set's owners, an edge set's too."""
        done = self.partition(count, *flags)
        self.report, self.messages = done.stdout, done.stderr
        self.whole = read_file(self.store, b"GNNCSTOR")["tables"]
        self.assertEqual(len(list(self.out.iterdir())), count)
        parts = [read_file(self.out / f"part-{n}.gnnpart", b"GNNCPART") for n in range(count)]
        self.hash = parts[0]["part"]["cut"]
        owners = {name: table["blocks"].get("owners") for name, table in parts[0]["tables"].items()}
        self.cut_edges = 0
        for name, table in self.whole.items():
            if table["kind"] == "edges":
                owners[name] = owners[table["destination"]][table["blocks"]["dst"]]
                sources = owners[table["source"]][table["blocks"]["src"]]
                self.cut_edges += np.count_nonzero(sources != owners[name])
            elif table["graphs"]:
                same(owners[name], owners[table["graphs"]][table["blocks"]["graph"]])
            self.assertEqual(np.count_nonzero(owners[name] < count), table["rows"])
        for number, part in enumerate(parts):
            self.assertEqual(part["part"], parts[0]["part"] | {"number": number, "parts": count})
            self.check_part(part["tables"], number, owners)
        self.assertIn(f"cut {self.hash:016x}\n", self.report)
        self.assertIn(f"cut edges    {self.cut_edges} of ", self.report)
        # METIS's complaints would be indented by a tab.
        self.assertRegex(self.report, r"\A(((nodes|edges|graphs|cut) |  \w).*\n)+\Z")
        return owners

    def expected_rows(self, number, owners):
        rows, used = {}, {name: np.zeros(len(each), bool) for name, each in owners.items()}
        order = ["edges", "nodes", "graphs"]
        for name, table in sorted(self.whole.items(), key=lambda e: order.index(e[1]["kind"])):
            blocks, own = table["blocks"], owners[name] == number
            if table["kind"] == "edges":
                held = own | (owners[table["source"]][blocks["src"]] == number)
                rows[name] = np.flatnonzero(held)
                used[table["source"]][blocks["src"][held]] = True
                used[table["destination"]][blocks["dst"][held]] = True
            else:
                rows[name] = np.r_[np.flatnonzero(own), np.flatnonzero(used[name] & ~own)]
            if table["graphs"]:
                used[table["graphs"]][blocks["graph"][rows[name]]] = True
        return rows

    def check_part(self, tables, number, owners):
        self.assertEqual(list(tables), list(self.whole))
        rows = self.expected_rows(number, owners)
        for name, whole in self.whole.items():
            part, held, own = tables[name], rows[name], owners[name] == number
            blocks, source, edges = part["blocks"], whole["blocks"], whole["kind"] == "edges"
            sizes = {"rows": len(held), "owned": own.sum(), "whole_rows": whole["rows"]}
            self.assertEqual(
                without(part, "blocks", "fields"), without(whole, "blocks", "fields") | sizes
            )
            self.assertEqual(set(blocks) - {"owners"}, {*source, "global"})
            same(blocks["global"], held)
            for role, key in ("src", "source"), ("dst", "destination"), ("graph", "graphs"):
                if whole[key]:
                    same(rows[whole[key]][blocks[role]], source[role][held])
            if edges:
                same(blocks["incoming.edges"], np.argsort(blocks["dst"], kind="stable"))
                same(blocks["outgoing.edges"], np.argsort(blocks["src"], kind="stable"))
            else:
                same(blocks["owners"], owners[name])
            if "ids.ends" in source:
                self.assertEqual(list(texts(blocks, "ids")), list(texts(source, "ids")[held]))
            line = f"{own.sum()} owned, "
            if "split" in source:
                same(blocks["split"], source["split"][held])
                line += f"{np.count_nonzero(source['split'][own] == TRAIN)} train, "
            line += f"{len(held) - own.sum()} {'cut' if edges else 'in the halo'}"
            self.assertRegex(
                self.report, rf"(?m)^\w+ {name}\b.*\n(  .*\n)*  part {number} +{line}$"
            )
            for field, original in zip(part["fields"], whole["fields"], strict=True):
                self.check_field(field, original, held if edges else np.flatnonzero(own))

    def check_field(self, field, original, rows):
        self.assertEqual(without(field, "blocks"), without(original, "blocks"))
        blocks, source = field["blocks"], original["blocks"]
        self.assertEqual(set(blocks), set(source))
        same(cells(field), cells(original)[rows])
        if "rest" in source:
            same(blocks["rest"], source["rest"].reshape(-1, field["width"])[rows].ravel())
        if "names.ends" in source:
            same(texts(blocks, "names"), texts(source, "names"))

    def assert_balanced(self, count, *loads):
        """Each load is the owners of some rows."""
        for owners in loads:
            self.assertLessEqual(np.bincount(owners).max(), np.ceil(1.03 * len(owners) / count))

    def training(self, owners, name):
        return owners[name][self.whole[name]["blocks"]["split"] == TRAIN]


class Contents(PartitionCase):
    def test_every_kind_of_set_and_field(self):
        draw, count = self.draw, 120
        ids = [f"n{row * 7 % count}" for row in range(count)]
        graphs = draw.permutation(count) % 15
        inside = [draw.choice(np.flatnonzero(graphs == row % 15), 2) for row in range(200)]
        # Dense as a whole, but all zeros in most parts.
        patchy = np.where(graphs[:, None] < 2, 1.5, np.zeros(32))
        tables = {
            "g": {"id": [f"g{row}" for row in range(16)], "split": ["train", "val"] * 8},
            "n": {
                "id": ids,
                "graph": [f"g{graph}" for graph in graphs],
                "x": draw.normal(size=(count, 3)).tolist(),
                "sparse": ((draw.random((count, 40)) < 0.02) * 0.3).tolist(),
                "patchy": patchy.tolist(),
                "large": [2**40 + 1, *range(count - 1)],
                "colour": ["rare", *draw.choice(["red", "blue"], count - 1)],
                "born": [None, *(f"2020-01-{day % 28 + 1:02}" for day in range(count - 1))],
            },
            "bond": {"src": [ids[a] for a, _ in inside], "dst": [ids[b] for _, b in inside]},
            "tagged": {
                "src": draw.choice(ids, 90),
                "dst": [f"t{tag}" for tag in draw.integers(20, size=90)],
                "w": draw.random(90),
                "at": draw.integers(10**12, size=90),
                "split": draw.choice(["train", "test"], 90),
            },
            "unused": {"src": [], "dst": []},
        }
        block = """graphs g
            nodes n in g {
              x: float[3], sparse: float[40], patchy: float[32], large: float
              colour: category(3, names), born: time
            }
            nodes tag
            edges bond: n -> n
            edges tagged: n -> tag { w: float, at: time }
            edges unused: tag -> tag"""
        for features, parts in ("f32", 1), ("f16", 3), ("bf16", 7), ("f32", 40):
            with self.subTest(features=features, parts=parts):
                self.declare(block, tables, "--features", features)
                self.cut(parts)
                self.assertEqual(self.cut_edges > 0, parts > 1)
        fields = {field["name"]: field["blocks"] for field in self.whole["n"]["fields"]}
        self.assertIn("columns", fields["sparse"])
        self.assertNotIn("columns", fields["patchy"])
        self.assertIn("rest", fields["large"])
        self.assertTrue(self.whole["tag"]["implied"])
        self.assertRegex(self.messages, r"warning: \d+ of the 40 parts own nothing")
        verified = support.gnnc("import", "--verify", self.out / "part-0.gnnpart").stdout
        self.assertIn("every block is intact", verified)

    def test_degenerate_graphs(self):
        block = "nodes n { x: float }\nedges e: n -> n"
        star, everything = ([0] * 30, range(1, 31)), np.indices((9, 9)).reshape(2, -1)
        for nodes, (src, dst) in [
            (1, ([], [])),
            (2, ([0], [1])),
            (20, ([], [])),
            (20, (range(20), range(20))),
            (20, ([3] * 50, [4] * 50)),
            (31, star),
            (31, star[::-1]),
            (9, everything),
        ]:
            self.declare(block, {"n": {"x": [1] * nodes}, "e": {"src": src, "dst": dst}})
            for parts in 2, 3, 10:
                with self.subTest(nodes=nodes, edges=len(src), parts=parts):
                    self.assert_balanced(parts, self.cut(parts)["n"])


class Quality(PartitionCase):
    def check_mesh(self, side, *flags):
        self.convert(mesh(side, self.draw))
        owners = self.cut(4, *flags)
        self.assert_balanced(4, owners["node"], owners["edge"], self.training(owners, "node"))
        # Two straight lines are the best.
        self.assertLess(self.cut_edges, 1.3 * 2 * side)

    def test_a_mesh_with_metis(self):
        self.check_mesh(60)
        self.assertIn("method       METIS\n", self.report)

    def test_a_mesh_streamed_within_the_budget(self):
        self.check_mesh(700, "--memory-limit", "128MiB")
        self.assertIn("after streaming", self.report)
        self.assertLess(float(re.search(r"at most (\S+) MiB", self.messages)[1]), 128)

    def test_streaming_finds_communities_and_survives_a_hub(self):
        draw, size, count = self.draw, 8000, 600_000
        src = draw.integers(8 * size, size=count)
        dst = draw.integers(size, size=count) * 8 + src % 8
        stray = draw.random(count) < 0.2
        dst[stray] = draw.integers(8 * size, size=stray.sum())
        # A hub with many leaves, and then nodes with no edge.
        src, dst = np.r_[src, [0] * 50_000], np.r_[dst, 8 * size + np.arange(50_000)]
        self.convert({"node.x": np.ones(8 * size + 80_000), "edge.src": src, "edge.dst": dst})
        owners = self.cut(4, "--memory-limit", "128MiB")
        self.assertIn("after streaming", self.report)
        self.assert_balanced(4, owners["node"], owners["edge"])
        self.assertLess(self.cut_edges, 1.1 * np.count_nonzero(src % 4 != dst % 4))

    def test_loads_that_disagree_are_all_balanced(self):
        # The first nodes have most of the edges, and the last ones all the training rows.
        src, dst = (self.draw.random((2, 20_000)) ** 2 * 3000).astype(int)
        self.convert(
            {
                "node.split": np.where(np.arange(3000) < 2600, b"test", b"train"),
                "edge.src": src,
                "edge.dst": dst,
                "edge.split": np.where(dst % 5 == 0, b"train", b"val"),
            }
        )
        owners = self.cut(8)
        training = [self.training(owners, name) for name in owners]
        self.assert_balanced(8, *owners.values(), *training)

    def test_graphs_of_all_sizes_are_balanced(self):
        # Dealing them out in turn would give one part all the large ones.
        graph = np.repeat(np.arange(600), np.where(np.arange(600) % 3 == 0, 30, 3))
        chain = np.flatnonzero(np.diff(graph) == 0)
        tables = {
            "g": {"split": self.draw.choice(["train", "test"], 600)},
            "n": {"graph": graph, "x": graph},
            "e": {"src": chain, "dst": chain + 1},
        }
        self.declare("graphs g\nnodes n in g { x: float }\nedges e: n -> n", tables)
        owners = self.cut(3)
        self.assertEqual(self.cut_edges, 0)
        self.assert_balanced(3, np.r_[owners["g"], owners["n"]], owners["e"])
        self.assert_balanced(3, self.training(owners, "g"))

    def test_the_seed_and_the_store_decide_the_bytes(self):
        arrays = mesh(20, self.draw)
        self.convert(arrays)
        self.cut(3)
        first, hashes = self.contents(), {self.hash}
        self.cut(3, "--seed", 0)
        self.assertEqual(self.contents(), first)
        for flags in (3, "--seed", 1), (2,), (1,):
            self.cut(*flags)
            hashes.add(self.hash)
        self.convert(arrays | {"node.x": np.ones(400)})
        self.cut(1)
        self.assertEqual(len(hashes | {self.hash}), 5)


class Columns(PartitionCase):
    def nodes(self, kind, values):
        tables = {"n": {"id": "abcd", "x": ["1 2"] * 4, "p": values}}
        tables["e"] = {"src": "abc", "dst": "bcd"}
        self.declare(f"nodes n {{ x: float[2], p: {kind} }}\nedges e: n -> n", tables)

    def test_each_kind_of_column(self):
        for kind, values in [
            ("category(3)", [2, 0, 2, 1]),
            ("float", [2, 0, 2, 1]),
            ("time", [2, 0, 2, 1]),
            ("category(3, names)", ["west", "east", "west", "north"]),
        ]:
            with self.subTest(kind=kind):
                self.nodes(kind, values)
                same(self.cut(3, "--by", "p")["n"], [2, 0, 2, 1])
        self.nodes("category(3, names)", [10, 2, 10, 0])
        same(self.cut(11, "--by", "n.p")["n"], [10, 2, 10, 0])

    def test_bad_values(self):
        for kind, values, message in [
            ("category(4)", [0, 1, 3, 0], "'n.p' is 3 for id 'c', but a part is a whole number"),
            ("float", [0, -1, 0, 0], "'n.p' is -1 for id 'b'"),
            ("float", [0, 0, 0, 0.5], "'n.p' is 0.5 for id 'd'"),
            ("float", [0, 0, 0, "inf"], "'n.p' is inf for id 'd'"),
            ("time", [None, 0, 0, 0], "'n.p' is empty for id 'a'"),
            ("time", ["2020-01-01"] * 4, "'n.p' holds dates"),
            ("category(4, names)", "wxyz", "4 different names, such as 'w', but --parts is 3"),
        ]:
            self.nodes(kind, values)
            self.assertIn(message, self.refused(3, "--by", "p"))
        self.assertIn("'n.x' holds lists", self.refused(3, "--by", "x"))
        self.assertIn("no node or graph set has the field 'q'", self.refused(3, "--by", "q"))
        self.assertIn("names both 'p' and 'x'", self.refused(4, "--by", "p", "--by", "x"))

    def test_graphs_stay_whole_and_every_set_needs_parts(self):
        block = """graphs g { p: float }
            nodes n in g { x: float, mixed: float }
            nodes m { q: float }"""
        tables = {
            "g": {"id": "uv", "p": [0, 1]},
            "n": {"id": "abc", "graph": "uvu", "x": [1, 0, 1], "mixed": [0, 0, 1]},
            "m": {"q": [1, 1]},
        }
        self.declare(block, tables)
        self.assertIn("no part to id '0' of 'm'", self.refused(2, "--by", "p"))
        message = self.refused(2, "--by", "mixed", "--by", "q")
        self.assertIn("puts id 'c' in part 1, but its graph 'u' is in part 0", message)
        self.assertIn("never cut", self.refused(2, "--by", "p", "--by", "x", "--by", "q"))
        same(self.cut(2, "--by", "g.p", "--by", "q")["n"], [0, 1, 0])
        same(self.cut(2, "--by", "x", "--by", "q")["g"], [1, 0])


class Files(PartitionCase):
    def setUp(self):
        super().setUp()
        self.convert(mesh(30, self.draw))

    def hidden(self):
        return list(self.folder.glob(".*"))

    def test_wrong_usage(self):
        for flags in (0,), (4097,), ("two",), (2, "--memory-limit", "1MiB"), (2, "--seed", -1):
            self.assertIn("error: ", self.refused(*flags, status=2))

    def test_only_a_whole_store_is_cut(self):
        good = self.store.read_bytes()
        self.partition(2)
        for content, message in [
            (b"src,dst\n", "is not a store"),
            (good[:-9], "cut short"),
            (good[:600] + b"\x03" * 9 + good[609:], "fails its checksum"),
            ((self.out / "part-0.gnnpart").read_bytes(), "is a part"),
        ]:
            self.store.write_bytes(content)
            self.assertIn(message, self.refused(3))
        self.store = next(self.folder.glob("arrays*"))
        self.assertIn("make one with `gnnc import`", self.refused(2))
        self.store = self.folder / "absent"
        self.assertIn("No such file", self.refused(2))

    def test_too_many_nodes_for_the_budget(self):
        self.convert({"node.y": np.zeros(4_000_000, np.int8)})
        self.assertIn("give --memory-limit 153MiB", self.refused(2, "--memory-limit", "128MiB"))

    def test_only_an_older_cut_is_replaced(self):
        self.out.mkdir(0o750)
        self.cut(5)
        self.cut(2)
        self.assertEqual((self.hidden(), self.out.stat().st_mode & 0o777), ([], 0o750))
        self.assertIn("working folder", self.partition(2, cwd=self.out, status=1).stderr)
        (self.out / "notes.txt").write_text("mine")
        self.assertIn("other files in it, such as 'notes.txt'", self.refused(3))
        self.out /= "notes.txt"
        self.assertIn("is not a folder; it was left alone", self.refused(3))
        self.out = self.store
        self.assertIn("would overwrite the store", self.refused(3))

    def test_a_link_and_new_parents(self):
        self.out.symlink_to("far/away")
        for parts in 3, 2:
            self.cut(parts)
            self.assertTrue(self.out.is_symlink())
        self.assertEqual([path.name for path in (self.folder / "far").iterdir()], ["away"])

    def test_a_failed_write_keeps_the_older_cut(self):
        self.partition(9)
        older = self.contents()
        command = (support.GNNC, "partition", self.store, "--parts", 2, "-o", self.out)
        done = support.call("sh", "-c", 'ulimit -f 8; exec "$@"', "sh", *command, status=1)
        self.assertIn("cannot write", done.stderr)
        self.assertEqual((self.contents(), self.hidden()), (older, []))

    def test_a_killed_run_loses_nothing_and_a_second_run_waits_its_turn(self):
        self.partition(2)
        older = self.contents()
        command = (support.GNNC, "partition", self.store, "--parts", "4096", "-o", self.out)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as job:
            try:
                while not list(self.folder.glob(".*/part-1.gnnpart")):
                    self.assertIsNone(job.poll())
                    time.sleep(0.001)
                job.send_signal(signal.SIGSTOP)
                self.assertIn("in use by another process", self.partition(3, status=1).stderr)
            finally:
                job.kill()
        self.assertEqual(self.contents(), older)
        self.cut(3)
        self.assertEqual(self.hidden(), [])
