"""The C library on a store. test/python/test_serving.py compares many more models with predict."""

import array
import json
import shutil
import sys
from ctypes import POINTER, byref, c_char_p, c_int64, c_size_t

from e2e import support
from tools import test_library as base

PEOPLE = 40
X = [[((16 * row + i) % 7 - 3) / 4 for i in range(16)] for row in range(PEOPLE)]
SOURCES, DESTINATIONS = [*range(PEOPLE)], [(7 * i + 1) % PEOPLE for i in range(PEOPLE)]

base.MODELS["ratings"] = """
    data {
      nodes user { x: float }
      nodes film { x: float }
      edges rated: user -> film { stars: float }
      edges rated_by: film -> user { copy: float }
    }
    model {
      over rated_by { taste = sum(rated_by.copy * film.x[src]) }
      over rated { output guess = Linear(taste[src] + film.x[dst], 1) }
      loss (guess - rated.stars) ^ 2
    }
"""


class Serving(base.LibraryTest):
    def store_of(self, data):
        support.gnnc("import", data, "-o", self.folder / "store")
        return self.folder / "store"

    def served(self, name, data, weights):
        model = self.open(name)
        model.call("load_weights", weights)
        model.call("open_store", data)
        return model

    def score(self, model, table, rows, output):
        model.call("score", table, rows, len(rows))
        return model.output(output)

    def assert_same_rows(self, actual, expected):
        self.assertEqual(len(actual), len(expected))
        for row, wanted in zip(actual, expected):
            self.assert_close(row, wanted)


class Nodes(Serving):
    def people(self, name, ids, x, sources, destinations):
        return self.tables(
            name,
            person={"id": ids, "x": x, "community": [i % 5 for i in range(len(x))]},
            knows={"src": sources, "dst": destinations},
        )

    def setUp(self):
        super().setUp()
        data = self.people("data", range(PEOPLE), X, SOURCES, DESTINATIONS)
        self.weights, self.store = self.trained("communities", data), self.store_of(data)

    def with_newcomer(self, friend, *flags):
        """What the trainer predicts for the newcomer of examples/serve.c."""
        x, sources = [*X, [1] + [0] * 15], [*SOURCES, friend]
        data = self.people("more", range(PEOPLE + 1), x, sources, [*DESTINATIONS, PEOPLE])
        (self.folder / "ids").write_text(str(PEOPLE))
        return self.expected("communities", data, self.weights, "--ids", self.folder / "ids")

    def test_the_c_example_gives_the_bits_of_predict(self):
        compiler = shutil.which("cc") or shutil.which("clang-22")
        shutil.copy(base.library("communities"), self.folder)
        flags = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{base.LIBRARIES}")
        linking = ("-L.", "-lcommunities", "-pthread", "-Wl,-rpath,$ORIGIN", "-o", "serve")
        support.call(compiler, *flags, support.ROOT / "examples/serve.c", *linking, cwd=self.folder)
        command = self.folder / "serve", self.store, self.weights
        done = support.call(*command, 3, 17, 3)
        rows = [array.array("f", map(float, line.split())) for line in done.stdout.splitlines()]
        expected = [self.with_newcomer(friend)["logits"][0] for friend in (3, 17, 3)]
        self.assertEqual([row.tolist() for row in rows], expected)
        self.assertEqual(done.stderr, "")
        self.assertIn("the id 'nobody'", support.call(*command, "nobody", status=1).stderr)

    def test_added_rows_are_numbered_on_and_stay_until_they_are_cleared(self):
        opener, model = base.Model("communities"), self.open("communities")
        opener.call("load_weights", self.weights)
        opener.call("open_store", self.store)
        model.call("share_store", opener.handle)
        opener.free()
        alone = self.score(model, "person", [3], "logits")
        count, found, name = c_size_t(), (c_int64 * 2)(), c_char_p()
        model.call("stored_rows", "person", byref(count))
        model.call("set_rows", "person", 1)
        model.set("floats", "person.x", [1.0] + [0.0] * 15)
        model.call("find_rows", "person", [str(PEOPLE), "3"], 2, found)
        model.call("row_id", "person", PEOPLE, byref(name))
        self.assertEqual((count.value, list(found), int(name.value)), (PEOPLE, [PEOPLE, 3], PEOPLE))
        model.set("edges", "knows", [3], [PEOPLE])
        expected = self.with_newcomer(3)["logits"]
        self.assertEqual(self.score(model, "person", [PEOPLE], "logits"), expected)
        self.assertNotEqual(self.score(model, "person", [3], "logits"), alone)
        model.call("clear")
        model.call("set_option", "threads", "2")
        self.assertEqual(self.score(model, "person", [3], "logits"), alone)

    def test_bad_calls_change_nothing(self):
        model, other = self.open("communities"), self.open("communities")
        self.refuses("no weights", model.call, "open_store", self.store)
        model.call("load_weights", self.weights)
        for call in ("score", "person", [0], 1), ("find_rows", "person", None, 0, None):
            self.refuses("no store is open", model.call, *call)
        model.call("open_store", self.store)
        before = self.score(model, "person", [3], "logits")
        for message, *call in (
            ("person has 40 rows, and so no row 40", "score", "person", [40], 1),
            ("and so no row -1", "row_id", "person", -1, None),
            ("`rows` is NULL", "score", "person", None, 1),
            ("`rows` is NULL", "find_rows", "person", ["3"], 1, None),
            ("edges have no ids", "row_id", "knows", 0, None),
            ("no output is on knows", "score", "knows", [0], 1),
            ("did not give the output 'logits'", "output", "logits", None, None, None),
            ("scores no pairs", "score_pairs"),
            ("scores no pairs", "top_k", [0], 1, 1),
            ("a store is open; call score", "predict"),
            ("before the store is opened", "load_weights", self.weights),
            ("before the store is opened", "set_option", "time", "none"),
            ("fewer than 2^31", "set_rows", "person", (1 << 31) - 1),
            ("`other` is NULL", "share_store", None),
            ("has no open store", "share_store", other.handle),
        ):
            self.refuses(message, model.call, *call)
        self.refuses("absent", model.call, "open_store", "absent", status=base.FAILURE)
        model.set("edges", "knows", [0], [PEOPLE])
        message = "knows: the destination of row 0 is 40, but person has 40 rows"
        self.refuses(message, model.call, "score", "person", [3], 1)
        model.call("clear")
        self.assertEqual(self.score(model, "person", [3], "logits"), before)

    def test_simulated_cuda(self):
        code = (
            "import sys; from tools.test_library import *\n"
            "m = Model('communities', sys.argv[1]); m.call('set_option', 'device', 'cuda')\n"
            "m.call('load_weights', sys.argv[2]); m.call('open_store', sys.argv[3])\n"
            "m.call('score', 'person', [0, 1], 2); m.call('set_rows', 'person', 1)\n"
            "m.set('floats', 'person.x', [1.0] + [0.0] * 15); m.set('edges', 'knows', [3], [40])\n"
            "m.call('score', 'person', [40], 1)\n"
            "print(m.output('logits')); m.free(); LIBRARIES.rmdir()"
        )
        command = (*support.launcher("cuda"), sys.executable, "-c", code)
        files = base.library("communities"), self.weights, self.store
        done = support.call(*command, *files, cwd=support.ROOT / "test")
        self.assert_same_rows(json.loads(done.stdout), self.with_newcomer(3)["logits"])


class Edges(Serving):
    def test_pairs_top_k_and_the_description(self):
        facts = {"src": "abcd", "dst": "bcda", "rel": [0, 1, 1, 0], "split": ["train"] * 4}
        data = self.tables(fact=facts)
        weights = self.trained("facts", data)
        model, text = self.served("facts", data, weights), c_char_p()
        model.call("describe", byref(text))
        edges = {"src": "entity", "dst": "entity", "fields": {"rel": "category"}}
        self.assertEqual(
            json.loads(text.value),
            {
                "sets": {"entity": {"fields": {}}, "fact": edges, "pairs(fact)": edges},
                "outputs": {
                    "embedding": {"set": "entity", "shape": [4]},
                    "score": {"set": "pairs(fact)", "shape": [1]},
                },
            },
        )
        self.refuses("first call set_edges for pairs(fact)", model.call, "score_pairs")
        self.refuses("scored as pairs", model.call, "score", "fact", [0], 1)
        model.call("top_k", [0, 1, 2, 3], 4, 2)
        scores, kinds = model.output("score"), model.output("pairs(fact).rel")
        self.assert_same_rows(scores, self.expected("facts", data, weights, "--top-k", 2)["score"])
        ends = POINTER(c_int64)(), POINTER(c_int64)()
        model.call("output_edges", "score", *map(byref, ends))
        model.set("edges", "pairs(fact)", ends[0][:8], ends[1][:8])
        model.set("integers", "pairs(fact).rel", [int(kind) for [kind] in kinds])
        model.call("score_pairs")
        self.assertEqual(model.output("score"), scores)

    def test_a_mirror_that_hides_labels_takes_no_rows(self):
        users, films, stars = [0, 1, 2, 3], [1, 2, 3, 0], [1, 2, 3, 4]
        data = self.tables(
            user={"x": stars},
            film={"x": stars},
            rated={"src": users, "dst": films, "stars": stars, "split": ["train", "test"] * 2},
            rated_by={"src": films, "dst": users, "copy": stars},
        )
        weights = self.trained("ratings", data)
        model = self.served("ratings", data, weights)
        expected = self.expected("ratings", data, weights)["guess"]
        self.assert_same_rows(self.score(model, "rated", users, "guess"), expected)
        model.set("edges", "rated_by", [0], [0])
        model.set("floats", "rated_by.copy", [5.0])
        self.refuses("rated_by mirrors rated", model.call, "score", "rated", [0], 1)
