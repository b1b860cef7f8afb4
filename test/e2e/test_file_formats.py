"""Each file format gives the tables that it holds, or an error that names it."""

import bz2
import io
import json
import os
import struct
import sys
import zipfile
from datetime import UTC, datetime

import numpy as np

from e2e import support
from e2e.test_doubtful_data import TrainerCase
from e2e.test_import import lines

USERS = lines("id,x", "a,1.5", "b,2.5", "c,4.5")
RECEIVED = {"a": 0, "b": 1.5, "c": 4}
KNOWS = [("a", "b"), ("a", "c"), ("b", "c")]


def micros(text):
    since = datetime.fromisoformat(text).replace(tzinfo=UTC) - datetime.fromtimestamp(0, UTC)
    return (since.days * 86400 + since.seconds) * 10**6 + since.microseconds


def read_store(path):
    """{set: {column: cells}}, with ids for ends and names for categories."""
    raw = path.read_bytes()
    start, size = struct.unpack("<QQ", raw[-32:-16])
    tables = {table["name"]: table for table in json.loads(raw[start : start + size])["tables"]}

    def block(owner, name, dtype):
        at = owner["blocks"][name]
        return np.frombuffer(raw[at["offset"] : at["offset"] + at["bytes"]], dtype)

    def texts(owner, name, count):
        if f"{name}.ends" not in owner["blocks"]:
            return [str(number) for number in range(count)]
        ends, packed = block(owner, f"{name}.ends", "u8"), block(owner, f"{name}.bytes", "u1")
        return [part.tobytes().decode() for part in np.split(packed, ends.astype(int))[:-1]]

    def cells(field):
        if field["kind"] == "time":
            return block(field, "values", "i8").tolist()
        if field["kind"] == "category":
            names = [*texts(field, "names", field["categories"]), None]
            return [names[code] for code in block(field, "values", "i4")]
        values = block(field, "values", "f4")
        if "offsets" in field["blocks"]:
            counts = np.diff(block(field, "offsets", "i8"))
            dense = np.zeros((len(counts), field["width"]))
            dense[np.repeat(range(len(counts)), counts), block(field, "columns", "i4")] = values
            values = dense
        values = values.reshape(-1, field["width"])
        return [None if np.isnan(row).all() else row.squeeze().tolist() for row in values]

    ids = {name: texts(table, "ids", table["rows"]) for name, table in tables.items()}
    result = {}
    for name, table in tables.items():
        columns = result[name] = {field["name"]: cells(field) for field in table["fields"]}
        if "src" not in table["blocks"]:
            columns["id"] = ids[name]
        for column, target in (("src", "source"), ("dst", "destination"), ("graph", "graphs")):
            if column in table["blocks"]:
                columns[column] = [ids[table[target]][row] for row in block(table, column, "i4")]
        if "split" in table["blocks"]:
            splits = (None, "train", "val", "test")
            columns["split"] = [splits[code] for code in block(table, "split", "u1")]
    return result


def pairs(edges):
    return list(zip(edges["src"], edges["dst"], strict=True))


def workbook(sheets, texts=(), book=""):
    """An .xlsx of {name: rows}. A cell is None, text, a number, or (attributes, content)."""

    def cell(place, value):
        if isinstance(value, str):
            value = ('t="inlineStr"', f"<is><t>{value}</t></is>")
        attributes, content = value if isinstance(value, tuple) else ("", f"<v>{value}</v>")
        return f'<c r="{place}" {attributes}>{content}</c>'

    def links(*targets):
        items = (
            f'<Relationship Id="{t}" Type="urn:x/{kind}" Target="{t}"/>' for kind, t in targets
        )
        return f"<Relationships>{''.join(items)}</Relationships>"

    listed = "".join(f'<sheet name="{name}" r:id="{name}.xml"/>' for name in sheets)
    parts = {
        "_rels/.rels": links(("officeDocument", "/xl/workbook.xml")),
        "xl/workbook.xml": f'<workbook xmlns:r="urn:r">{book}<sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": links(
            ("styles", "styles.xml"),
            ("sharedStrings", "texts.xml"),
            *(("worksheet", f"{name}.xml") for name in sheets),
        ),
        "xl/texts.xml": f"<sst>{''.join(f'<si>{text}</si>' for text in texts)}</sst>",
        "xl/styles.xml": """<styleSheet><numFmts>
            <numFmt numFmtId="164" formatCode="dd/mm/yyyy hh:mm"/>
            <numFmt numFmtId="165" formatCode="[Red]0.0 &quot;days&quot;"/></numFmts>
            <cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
            <cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="165"/>
            </cellXfs></styleSheet>""",
    }
    for name, rows in sheets.items():
        body = ""
        for line, row in enumerate(rows, 1):
            filled = (cell(f"{c}{line}", v) for c, v in zip("ABCDEF", row) if v is not None)
            body += f'<row r="{line}">{"".join(filled)}</row>'
        parts[f"xl/{name}.xml"] = f"<worksheet><sheetData>{body}</sheetData></worksheet>"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return packed.getvalue()


def npz(**arrays):
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)
    return packed.getvalue()


class FormatCase(TrainerCase):
    def save(self, files):
        """Writes {path: text or bytes} in a new folder."""
        name = f"data{len(list(self.folder.glob('data*')))}"
        data = self.write({p: "" if isinstance(c, bytes) else c for p, c in files.items()}, name)
        for path, content in files.items():
            if isinstance(content, bytes):
                (data / path).write_bytes(content)
        return data

    def file(self, name, content):
        return self.save({name: content}) / name

    def read(self, source, *flags):
        self.convert(source, *flags)
        tables = read_store(self.store)
        self.store.unlink()
        return tables


class FolderTest(FormatCase):
    def test_text_tables_in_every_form_reach_a_trainer(self):
        rows = [",".join(pair) for pair in KNOWS]
        objects = [json.dumps({"src": src, "dst": dst}) for src, dst in KNOWS]
        plain = lines("src,dst", *rows)
        for files in (
            {"knows.txt": plain.replace(",", "\t")},
            {"knows.txt": "# " + plain.replace(",", " ")},
            {"knows.tsv": "#" + plain.replace(",", "\t")},
            {"knows.dat": plain.replace(",", "::")},
            {"knows.jsonl": lines(*objects, "")},
            {"knows.ndjson.gz": "\r\n".join(objects)},
            {"knows.jsonl": "\r".join(objects)},
            {"knows.json": lines(*objects)},
            {"knows/part-0.json": lines(*objects[:2]), "knows/part-1.json": objects[2]},
            {
                "knows.csv/_SUCCESS": "",
                "knows.csv/.part-00000-c000.csv.crc": "crc",
                "knows.csv/part-00000-c000.csv": "",
                "knows.csv/part-00001-c000.csv.gz": lines("src,dst", *rows[:2]),
                "knows.csv/part-00002-c000.csv": lines("dst,src", "c,b"),
            },
            {
                "knows/src=%61/part-00000-c000.csv": lines("dst", "b", "c"),
                "knows/src=b/part-00000-c000.csv": lines("dst", "c"),
            },
        ):
            with self.subTest(list(files)):
                data = self.save({"user.csv": USERS, **files})
                self.assertEqual(self.received(data), RECEIVED)
                self.assertEqual(pairs(self.read(data)["knows"]), KNOWS)

    def test_a_folder_of_txt_files_alone_is_tables(self):
        files = {"user.txt": "id size\na 1.5\nb 2.5\n", "knows.txt": "src dst\na b\n"}
        self.assertEqual(self.read(self.save(files))["user"]["size"], [1.5, 2.5])

    def test_a_comment_is_the_header_only_if_nothing_else_is(self):
        for top in ("#name,size", "# saved, today\nname,size", "#saved,today\nname,size"):
            tables = self.read(self.save({"t.csv": lines(top, "a,1.5", "b,2.5")}))
            self.assertEqual(tables["t"]["size"], [1.5, 2.5], top)

    def test_no_part_is_passed_over(self):
        data = self.save({"t/part-0.csv": USERS, "t/part-1.parquet": "", "t/part-0.csv.bak": ""})
        self.assertIn("part-1.parquet are parts of one table", self.refuse(data))

    def test_sparks_backslashes(self):
        text = lines("id,word", r'a,"say \"hi\", \\o/"', r"b,c:\d")
        tables = self.read(self.save({"t/part-00000-c000.csv": text, "u.csv": "id\na\n"}))
        self.assertEqual(tables["t"]["word"], ['say "hi", \\o/', "c:\\d"])

    def test_formats_with_libraries_are_for_import(self):
        src, dst = map(np.array, zip(*KNOWS, strict=True))
        for name, content in (
            ("knows.xlsx", workbook({"Sheet1": [("src", "dst"), *KNOWS], "Sheet2": []})),
            ("knows.npz", npz(src=src, dst=dst)),
        ):
            data = self.save({"user.csv": USERS, name: content})
            self.assertRegex(self.refusal(data), f"{name}: a trainer does not read .*gnnc import")
            self.assertEqual(pairs(self.read(data)["knows"]), KNOWS)

    def test_what_cannot_be_read_stops_the_import_until_it_is_skipped(self):
        for name, table, cure in (
            ("pays.csv.bz2", "pays", "bunzip2"),
            ("pays.csv.zip", "pays", "unzip"),
            ("pays.feather", "pays", "read_feather"),
            ("pays/part-00000.orc", "pays", "read_orc"),
            ("pays.xlsx", "pays", "not an .xlsx workbook"),
            ("pays.npy", "pays", "TABLE.COLUMN.npy"),
            ("pays.odd", "pays_odd", "no known format"),
        ):
            with self.subTest(name):
                data = self.save({"user.csv": USERS, name: bz2.compress(b"src,dst\na,b\n")})
                self.assertRegex(self.refuse(data), f"{name}: .*{cure}")
                self.assertEqual(list(self.read(data, "--skip", table)), ["user"])

    def test_other_files_are_named_in_a_note(self):
        others = ("README.txt", "LICENSE", "load.py", "old/user.csv", "user.csv.zip")
        data = self.save({"user.csv": USERS, **dict.fromkeys(others, "words, words\n")})
        self.assertEqual(list(self.read(data)), ["user"])
        self.assertIn("not read: 'LICENSE', 'README.txt', 'load.py', 'old/'", self.messages)
        self.assertIn("user.csv.zip is not read, because", self.messages)


class JsonLinesTest(FormatCase):
    def test_keys_lists_and_inner_objects(self):
        rows = (
            {"id": 2**63, "at": {"x": 0.5}, "v": [1, 2.5], "on": True, "items": [{"a": 1}]},
            {"v": None, "id": "é\n", "on": False, "late": "2024-01-31"},
        )
        table = self.read(self.save({"t.jsonl": lines(*map(json.dumps, rows))}))["t"]
        self.assertEqual(table.pop("late")[1], micros("2024-01-31"))
        expected = {"at_x": [0.5, None], "v": [[1, 2.5], None], "on": ["1", "0"]}
        self.assertEqual(table, {"id": [str(2**63), "é\n"], **expected})
        self.assertIn("'items' is left out", self.messages)

    def test_a_list_of_texts_is_joined(self):
        data = self.save({"t.jsonl": lines('{"id": 1, "tags": ["a", null, "b"]}')})
        self.assertEqual(self.read(data, "--names", "t.tags")["t"]["tags"], ["a|b"])

    def test_line_ends_may_straddle_the_read_buffer(self):
        for padding in range(3):
            first = b'{"id": 1}'.ljust(2**16 - 2 + padding)
            data = self.save({"t.jsonl": first + b'\r\n{"id": 2}\r\n?'})
            self.assertIn("t.jsonl:3: ", self.refuse(data))

    def test_a_lone_file_is_an_edge_list(self):
        text = lines(*(json.dumps({"target": dst, "source": src}) for src, dst in KNOWS))
        self.assertEqual(pairs(self.read(self.file("e.jsonl", text))["edge"]), KNOWS)

    def test_errors_name_the_line(self):
        for line, cause in (
            (b'{"id": 2', "not one JSON object"),
            (b'{"id": NaN}', "write null for NaN"),
            (b"[2]", "must be an object"),
            (b'{"id": 2, "id": 3}', "appears twice"),
            (b'{"id": "\xe9"}', "--encoding"),
        ):
            data = self.save({"t.jsonl": b'{"id": 1}\n\n' + line})
            self.assertRegex(self.refuse(data), f"t.jsonl:3: .*{cause}")


class WorkbookTest(FormatCase):
    def test_sheets_dates_formulas_and_shared_texts(self):
        users = [
            ["Our users"],
            [],
            ["id", "born", "seen", "wait", "twice"],
            [('t="s"', "<v>0</v>"), ('s="1"', "<v>45322</v>"), ('s="2"', "<v>45322.75</v>")],
            [],
            ["1.2E+3", ('s="1"', "<v>1</v>"), ('s="2"', "<v>61</v>"), ('s="3"', "<v>2.5</v>")],
            [("", "<v>1.2E+3</v>"), None, None, ('t="e"', "<v>#N/A</v>"), ("", "<f/><v>.5</v>")],
        ]
        sheets = {"user": users, "knows": [(None, "src", "dst"), (None, "Ann", 1200)], "none": []}
        texts = ["<r><t>A</t></r><r><t>n_x006E_</t></r><rPh><t>an</t></rPh>"]
        tables = self.read(self.file("book.xlsx", workbook(sheets, texts)))
        self.assertEqual(pairs(tables.pop("knows")), [("Ann", "1200")])
        user = tables.pop("user")
        self.assertEqual(tables, {})
        self.assertEqual(user["id"], ["Ann", "1.2E+3", "1200"])
        self.assertEqual(user["born"][:2], [micros("2024-01-31"), micros("1900-01-01")])
        self.assertEqual(user["seen"][:2], [micros("2024-01-31T18:00"), micros("1900-03-01")])
        self.assertEqual((user["wait"], user["twice"]), ([None, 2.5, None], [None, None, 0.5]))

    def test_dates_may_count_from_1904(self):
        rows = [("from", "to", "day"), ("a", "b", ('s="1"', "<v>1</v>"))]
        content = workbook({"S": rows}, book='<workbookPr date1904="1"/>')
        edges = self.read(self.file("e.xlsx", content))["edge"]
        self.assertEqual(edges, {"src": ["a"], "dst": ["b"], "day": [micros("1904-01-02")]})

    def test_what_would_be_misread_is_refused(self):
        stale = '<calcPr fullCalcOnLoad="1"/>'
        for rows, book, cause in (
            ([["x"], [1], [("", "<f>A2</f><v/>")]], "", "never been calculated"),
            ([["x"], [1], [("", "<f>A2</f><v>0</v>")]], stale, "never been calculated"),
            ([["x"], [], [2]], "", "the row above is empty"),
            ([["id", "x"], [1, 2], [2, 3, 4]], "", "no heading"),
        ):
            data = self.save({"t.xlsx": workbook({"S": rows}, book=book)})
            self.assertRegex(self.refuse(data), rf"t.xlsx\[S\]:3: .*{cause}")


class NpzTest(FormatCase):
    EDGES = (("0", "1"), ("0", "2"), ("2", "1"))

    def csr(self, prefix=""):
        parts = {"data": [0.5, 2, 3], "indices": [1, 2, 1], "indptr": [0, 2, 2, 3], "shape": [3, 3]}
        return {prefix + name: values for name, values in parts.items()}

    def edges(self, **arrays):
        return self.read(self.file("g.npz", npz(**arrays)))["edge"]

    def test_scipy_matrices(self):
        expected = dict(zip(self.EDGES, (0.5, 2, 3), strict=True))
        for arrays in (
            {**self.csr(), "format": b"csr"},
            {"data": [0.5, 3, 2], "indices": [0, 2, 0], "indptr": [0, 0, 2, 3], "format": b"csc"},
            {"data": [0.5, 2, 3], "row": [0, 0, 2], "col": [1, 2, 1], "format": b"coo"},
        ):
            edges = self.edges(**{"shape": [3, 3], **arrays})
            self.assertEqual(dict(zip(pairs(edges), edges["weight"], strict=True)), expected)

    def test_pygs_names(self):
        arrays = {
            "edge_index": [[0, 0, 2], [1, 2, 1]],
            "edge_attr": [0.5, 1.5, 2.5],
            "x": np.eye(4)[:, :2],
            "y": [1, 0, 1, 0],
            "train_mask": [True, False, False, False],
            "test_idx": [3, 1],
            "classes": ["no", "yes"],
        }
        tables = self.read(self.file("g.npz", npz(**arrays)))
        self.assertEqual(pairs(tables["edge"]), list(self.EDGES))
        self.assertEqual(tables["edge"]["edge_attr"], arrays["edge_attr"])
        self.assertEqual(tables["node"]["x"], arrays["x"].tolist())
        self.assertEqual(tables["node"]["split"], ["train", "test", None, "test"])
        self.assertIn("'classes' is left out", self.messages)

    def test_sparse_features_and_several_splits(self):
        masks = np.array([[1, 0, 0], [0, 0, 1]], bool)
        arrays = {**self.csr("adj_"), **self.csr("attr_"), "labels": [2, 0, 1], "names": {0: "a"}}
        file = self.file("g.npz", npz(**arrays, train_masks=masks, val_masks=~masks.T))
        self.assertIn("--split NAME", self.refuse(file))
        node = self.read(file, "--split", "1")["node"]
        self.assertEqual(node["x"], [[0, 0.5, 2], [0, 0, 0], [0, 3, 0]])
        self.assertEqual((node["y"], node["split"]), (["2", "0", "1"], ["val", "val", "train"]))

    def test_edges_as_rows(self):
        edges = self.edges(edges=[[0, 1], [0, 2]], node_labels=[0, 1, 1])
        self.assertEqual(pairs(edges), list(self.EDGES[:2]))

    def test_a_matrix_as_a_column_of_a_table(self):
        data = self.save({"user.csv": "id\na\nb\nc\n", "user.x.npz": npz(**self.csr())})
        self.assertEqual(self.read(data)["user"]["x"], [[0, 0.5, 2], [0, 0, 0], [0, 3, 0]])

    def test_refusals(self):
        for arrays, cause in (
            ({"a": [1]}, "no array holds edges"),
            ({**self.csr(), "indices": [1, 3, 1]}, "3 is not a whole number below 3"),
            ({**self.csr(), "indptr": [0, 2, 1, 3]}, "less than the number before"),
            ({**self.csr(), "shape": [3, 2**30]}, "the limit is"),
            ({**self.csr(), "format": b"bsr"}, r"\.tocsr\(\)"),
            ({**self.csr(), "x": [1, 2]}, "'x' is for 2 nodes"),
            ({**self.csr(), "age": [1, 2, 3]}, "node_age or edge_age"),
            ({**self.csr(), "y": np.array([1, None, 2])}, "Python objects"),
        ):
            self.assertRegex(self.refuse(self.file("g.npz", npz(**arrays))), cause)


def graphml(body):
    return f"""<?xml version="1.0" encoding="ISO-8859-1"?>
        <graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="w" for="edge" attr.name="weight" attr.type="double"><default>0.5</default></key>
        <key id="z" for="node" attr.name="zip" attr.type="string"/>
        <key id="i" for="node" attr.name="id" attr.type="double"/>
        <key id="y" for="graph" attr.name="y" attr.type="double"/>
        {body}</graphml>""".encode("latin-1")


class GraphMlTest(FormatCase):
    def test_keys_defaults_and_directions(self):
        body = """<graph edgedefault="undirected">
            <edge source="é" target="a&amp;b"><data key="w">2.5</data></edge>
            <edge source="é" target="é"/> <edge source="c" target="é" directed="true"/>
            <node id="é"><data key="z">90210</data><data key="i">1.5</data></node>
            <node id="a&amp;b"><graph><node id="c"><data key="z"><b/></data></node></graph></node>
            </graph>"""
        tables = self.read(self.file("g.graphml", graphml(body)))
        nodes = {"id": ["é", "a&b", "c"], "zip": ["90210", None, None]}
        self.assertEqual(tables["node"], {**nodes, "data_id": [1.5, None, None]})
        edges = [("é", "a&b"), ("a&b", "é"), ("é", "é"), ("c", "é")]
        self.assertEqual(pairs(tables["edge"]), edges)
        self.assertEqual(tables["edge"]["weight"], [2.5, 2.5, 0.5, 0.5])
        self.assertIn("'zip' is left out: it holds XML", self.messages)

    def test_several_graphs(self):
        def graph(name, y):
            members = '<node id="a"/><node id="b"/><edge source="b" target="a"/>'
            members += f'<data key="y">{y}</data>'
            return f'<graph id="{name}" edgedefault="directed">{members}</graph>'

        files = {"p.graphml": graphml(graph("G", 0.5)), "q.graphml": graphml(graph("G", 1.5))}
        both = self.file("g.graphml", graphml(graph("p", 0.5) + graph("q", 1.5)))
        for source in (both, self.save(files)):
            tables = self.read(source)
            self.assertEqual(tables["graph"], {"id": ["p", "q"], "y": [0.5, 1.5]})
            self.assertEqual(tables["node"]["graph"], ["p", "p", "q", "q"])
            self.assertEqual(pairs(tables["edge"]), [("p/b", "p/a"), ("q/b", "q/a")])

    def test_errors_name_the_line(self):
        for body, cause in (
            ("<graph><node/></graph>", "has no id"),
            ("<graph><hyperedge/></graph>", "hyperedge"),
            ('<graph><node id="a"><data key="q"/></node></graph>', "no <key> above"),
            ('<graph><node id="a"/><edge source="a" target="b"/></graph>', "unknown id"),
            ("<graph>", "mismatched tag"),
        ):
            message = self.refuse(self.file("g.graphml", graphml(body)))
            self.assertRegex(message, f"g.graphml:7: .*{cause}")


class NTriplesTest(FormatCase):
    def test_links_are_facts_and_literals_are_fields(self):
        text = lines(
            "# People",
            "<urn:x:ann> <urn:x:knows> <urn:x:b\\u00F6b> .",
            "<urn:x:böb> <urn:x:knows> _:b1 . # a stranger",
            '_:b1 <urn:x:age> "41.5"^^<http://www.w3.org/2001/XMLSchema#decimal> .',
            '<urn:x:ann> <urn:x:name> "A. \\"Ann\\""@en .',
            '<urn:x:ann> <urn:x:tag> "b" .',
            '<urn:x:ann> <urn:x:tag> "a" .',
        )
        names = ("--names", "entity.name_en", "--names", "entity.tag")
        tables = self.read(self.file("facts.nt.gz", text), *names)
        ids = ["urn:x:ann", "urn:x:böb", "_:b1"]
        self.assertEqual(
            tables["fact"], {"src": ids[:2], "rel": ["urn:x:knows"] * 2, "dst": ids[1:]}
        )
        fields = {"name_en": ['A. "Ann"', None, None], "tag": ["a|b", None, None]}
        self.assertEqual(tables["entity"], {"id": ids, "age": [None, None, 41.5], **fields})

    def test_files_of_splits(self):
        line = "<urn:a> <urn:p> <urn:b> .\n"
        tables = self.read(self.save({"test.nt": line, "train.nt": line * 2}))
        self.assertEqual(tables["fact"]["split"], ["test", "train", "train"])

    def test_a_bad_line_is_named(self):
        for line in ("<urn:a> <urn:p> <urn:b>", "a p b .", '<urn:a> <urn:p> "b .', "<urn:a> ."):
            text = lines("<urn:a> <urn:p> <urn:b> .", line, "<urn:b> <urn:p> <urn:a> .")
            self.assertIn("f.nt:2: the line is not N-Triples", self.refuse(self.file("f.nt", text)))


class XyzTest(FormatCase):
    WATER = lines(
        2,
        'Lattice="9 0 0 0 8 0 0 1 7" Properties=species:S:1:pos:R:3:forces:R:3:fixed:L:1 '
        'energy = -1.5 kind="a b" dipole=[0.5, 1, 2]',
        "O 0 0 0.5 1 200 300 T",
        "H\t1 0 0  -1 0 0 F",
    )

    def test_frames_keys_and_properties(self):
        second = self.WATER.replace("-1.5", '-2.5 pbc="T T F"')
        tables = self.read(self.file("w.extxyz", self.WATER + "\n" + second))
        mol = {"id": ["0", "1"], "energy": [-1.5, -2.5], "pbc": [[1, 1, 1], [1, 1, 0]]}
        same = {"cell": [9, 0, 0, 0, 8, 0, 0, 1, 7], "kind": "a b", "dipole": [0.5, 1, 2]}
        self.assertEqual(tables["mol"], mol | {name: [value] * 2 for name, value in same.items()})
        atom = tables["atom"]
        self.assertEqual((atom["graph"], atom["element"]), (list("0011"), list("OHOH")))
        self.assertEqual(atom["pos"][:2], [[0, 0, 0.5], [1, 0, 0]])
        self.assertEqual(atom["force"][:2], [[1, 200, 300], [-1, 0, 0]])
        self.assertEqual(atom["fixed"], list("1010"))

    def test_plain_files_of_splits(self):
        frame = lines(1, "", "H 0 0 0.5")
        files = {"train.xyz": frame * 2, "test_MD.xyz": frame}
        mol = {"id": ["test_MD/0", "train/0", "train/1"], "split": ["test", "train", "train"]}
        self.assertEqual(self.read(self.save(files))["mol"], mol)
        self.assertIn("--split none", self.refuse(self.save({**files, "more.xyz": frame})))

    def test_errors_name_the_line(self):
        for old, new, cause in (
            ("2\n", "3\n", "4: the file ends inside"),
            ("2\n", "1\n", "4: a frame of XYZ starts with"),
            (" 7", "", "2: Lattice must have nine"),
            ("L:1", "L", "2: Properties must be"),
            ('a b"', "a b", "2: a quote or a bracket"),
            (" F\n", "\n", "4: this atom has 7 values"),
            ("200", "2D2", "3: 'force' must be numbers"),
        ):
            file = self.file("w.xyz", self.WATER.replace(old, new, 1))
            self.assertIn(f"w.xyz:{cause}", self.refuse(file))


class OtherFormatsTest(FormatCase):
    def test_each_is_named_with_a_way_to_convert_it(self):
        for name, content, words in (
            ("g.gml", "graph\n[\n  node [ id 1 ]\n]\n", "GML; .*write_graphml"),
            ("g.net", "*Vertices 2\n", "Pajek.*read_pajek"),
            ("g.txt", "*Vertices 2\n", "Pajek.*read_pajek"),
            ("g.json", '{"nodes": [], "links": []}\n', "node-link JSON"),
            ("g.ttl.gz", "<a> <b> <c> .\n", "Turtle.*N-Triples"),
            ("g.sdf", "\n\n\n", "SDF.*RDKit"),
            ("g.pt", b"PK\3\4", "PyTorch.*numpy.savez"),
            ("g.edges", b"\x89HDF\r\n\x1a\n", "HDF5.*h5py"),
            ("g.tar.gz", "", "tar -xf"),
        ):
            self.assertRegex(self.refuse(self.file(name, content)), f"{name}: .*{words}")

    def test_the_format_flag_overrides_the_name(self):
        tables = self.read(self.file("g.net", "1 2\n2 3\n"), "--format", "edge-list")
        self.assertEqual(pairs(tables["edge"]), [("1", "2"), ("2", "3")])


class SparkParquetTest(FormatCase):
    def test_old_times_lists_of_texts_and_vectors(self):
        if not (support.BUILD / "arrow").exists():
            self.skipTest("this build has no Arrow")
        script = """
import datetime, pyarrow as pa, pyarrow.parquet as pq
vector = pa.struct({"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32()),
                    "values": pa.list_(pa.float64())})
rows = pa.table({
    "id": ["a", "b"],
    "until": [datetime.datetime(9999, 12, 31), datetime.datetime(1600, 1, 1)],
    "v": pa.array([(1, None, None, [1, 2, 3.5]), (0, 3, [2], [0.5])], vector),
    "tags": [["x", None, "y"], []],
})
pq.write_table(rows, "t/part-00000-c000.snappy.parquet", use_deprecated_int96_timestamps=True)
pq.write_metadata(rows.schema, "t/_metadata")
"""
        data = self.save({"t/_SUCCESS": ""})
        path = os.pathsep.join([str(support.BUILD / "arrow"), os.environ.get("PYTHONPATH", "")])
        support.call(sys.executable, "-c", script, cwd=data, env={"PYTHONPATH": path})
        table = self.read(data, "--names", "t.tags")["t"]
        self.assertEqual(table["until"], [micros("9999-12-31"), micros("1600-01-01")])
        self.assertEqual((table["v"], table["tags"]), ([[1, 2, 3.5], [0, 0, 0.5]], ["x|y", None]))
        (data / "t/_delta_log").mkdir()
        self.assertIn("Delta Lake", self.refuse(data))
