"""The `data` block's keys and foreign keys, and the times that are inherited along them."""

import numpy as np

from e2e.data_block import BlockCase, on_edges, showing, table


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
