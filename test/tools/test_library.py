"""`gnnc compile --shared`: the library predicts what the trainer does, and refuses bad input."""

import array
import ctypes
import functools
import os
import random
import re
import shutil
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_float, c_int64, c_size_t, c_void_p
from pathlib import Path

from e2e import support

FAILURE, INVALID = 1, 2
LIBRARIES = Path(tempfile.mkdtemp(prefix="gnnc-test-"))
unittest.addModuleCleanup(shutil.rmtree, LIBRARIES)

MODELS = {
    "communities": (support.ROOT / "examples/communities.gnn").read_text(),
    "molecules": """
        data {
          graphs mol { y: category(2) }
          nodes atom in mol { element: category(3), mass: float[2] = 7, unused: float }
          edges bond: atom -> atom
        }
        model {
          h = batch_norm(concat(Embedding(atom.element, 3), standardize(atom.mass)))
          over reverse(undirected(bond)) { output gap = h[src] - 2 * h[dst] }
          output logits = Linear(SumPool(members(atom), h), 2)
          output guess = argmax(logits)
          loss cross_entropy(logits, mol.y)
        }
        train { batch_size = 2 }
    """,
    "facts": """
        data { nodes entity, edges fact: entity -> entity { rel: category(2) } }
        model {
          param E: entity[4] = normal(1)
          over fact { output embedding = E + sum(E[src]) }
          p = pairs(fact, negatives = 1, hide = false)
          output score = DistMult(p, embedding, fact.rel)
          loss binary_cross_entropy(score, p.label)
        }
    """,
    "orders": """
        data {
          nodes order { key = "no", at: time { column = "Day" } }
          nodes line { at: time = order.at, test_from = "1971-01-01" }
          edges of: line -> order { foreign_key = "order" }
        }
        model { output seen = concat(year(line.at), line.split == "test") }
    """,
    "events": """
        data { nodes v { x: float, at: time }, edges e: v -> v }
        model {
          over e { output earlier = sum(v.x[src]) }
          loss earlier
        }
        train { batch_size = 2, time = v.at }
    """,
}


@functools.cache
def library(name):
    (LIBRARIES / f"{name}.gnn").write_text(MODELS[name])
    support.gnnc("compile", f"{name}.gnn", "--shared", "-o", f"lib{name}.so", cwd=LIBRARIES)
    return LIBRARIES / f"lib{name}.so"


class RefusalError(Exception):
    """Its arguments are the status and the message."""


def to_c(value):
    if isinstance(value, str | Path):
        return os.fsencode(value)
    if isinstance(value, int):
        return c_size_t(value)
    if not isinstance(value, list):
        return value
    if any(isinstance(item, str) for item in value):
        return (c_char_p * len(value))(*map(to_c, value))
    is_float = any(isinstance(item, float) for item in value)
    return ((c_float if is_float else c_int64) * len(value))(*value)


class Model:
    def __init__(self, name, path=None):
        self.library = ctypes.CDLL(path or library(name), mode=ctypes.RTLD_GLOBAL)
        self.prefix = f"gnnc_{name}_"
        self.handle = c_void_p(self.function("new", c_void_p)())

    def function(self, name, result=ctypes.c_int):
        function = self.library[self.prefix + name]
        function.restype = result
        return function

    def free(self):
        self.function("free", None)(self.handle)

    def message(self):
        return self.function("message", c_char_p)(self.handle).decode()

    def call(self, name, *arguments):
        if status := self.function(name)(self.handle, *map(to_c, arguments)):
            raise RefusalError(status, self.message())

    def set(self, what, place, *arrays):
        self.call(f"set_{what}", place, *arrays, len(arrays[0]))

    def output(self, name):
        values, rows, width = POINTER(c_float)(), c_size_t(), c_size_t()
        self.call("output", name, byref(values), byref(rows), byref(width))
        return [values[i * width.value : (i + 1) * width.value] for i in range(rows.value)]

    def predict(self, name):
        self.call("predict")
        return self.output(name)


class LibraryTest(support.TestCase):
    def open(self, name):
        model = Model(name)
        self.addCleanup(model.free)
        return model

    def expected(self, name, data, weights, *flags):
        """The trainer's outputs, which it writes with all their digits."""
        trainer = support.compile_program(MODELS[name])
        outputs = self.predict(trainer, data, "--weights", weights, *flags)
        return {k: [array.array("f", row).tolist() for row in rows] for k, rows in outputs.items()}

    def trained(self, name, data):
        return self.train(support.compile_program(MODELS[name]), data, "--epochs", 2)

    def refuses(self, message, function, *arguments, status=INVALID):
        with self.assertRaises(RefusalError) as caught:
            function(*arguments)
        self.assertIn(message, caught.exception.args[1])
        self.assertEqual(caught.exception.args[0], status)


def set_ring(model, people=8):
    """The data of examples/predict.c."""
    model.call("set_rows", "person", people)
    model.set("floats", "person.x", [(i % 7 - 3) / 4 for i in range(16 * people)])
    model.set("edges", "knows", [*range(people)], [(i + 1) % people for i in range(people)])


class Nodes(LibraryTest):
    def setUp(self):
        super().setUp()
        x = [[((16 * row + i) % 7 - 3) / 4 for i in range(16)] for row in range(8)]
        self.data = self.tables(
            person={"x": x, "community": [i % 5 for i in range(8)]},
            knows={"src": range(8), "dst": [(i + 1) % 8 for i in range(8)]},
        )
        self.weights = self.trained("communities", self.data)
        self.logits = self.expected("communities", self.data, self.weights)["logits"]

    def ready(self):
        model = self.open("communities")
        model.call("load_weights", self.weights)
        set_ring(model)
        return model

    def test_the_c_example_with_a_stripped_library(self):
        compiler = shutil.which("cc") or shutil.which("clang-22")
        support.call("strip", library("communities"), "-o", self.folder / "libcommunities.so")
        flags = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{LIBRARIES}")
        source = support.ROOT / "examples/predict.c"
        linking = ("-L.", "-lcommunities", "-Wl,-rpath,$ORIGIN", "-o", "predict")
        support.call(compiler, *flags, source, *linking, cwd=self.folder)
        done = support.call(self.folder / "predict", self.weights)
        rows = [array.array("f", map(float, line.split())) for line in done.stdout.splitlines()]
        self.assertEqual([row.tolist() for row in rows], self.logits)
        self.assertEqual(done.stderr, "")
        failed = support.call(self.folder / "predict", "absent", status=1)
        self.assertIn("cannot read absent", failed.stderr)

    def test_simulated_cuda(self):
        code = (
            "import sys; from tools.test_library import *\n"
            "m = Model('communities', sys.argv[1]); m.call('set_option', 'device', 'cuda')\n"
            "m.call('load_weights', sys.argv[2]); set_ring(m, 50); m.call('predict'); set_ring(m)\n"
            "print(*(x for row in m.predict('logits') for x in row)); m.free(); LIBRARIES.rmdir()"
        )
        command = (*support.launcher("cuda"), sys.executable, "-c", code, library("communities"))
        done = support.call(*command, self.weights, cwd=support.ROOT / "test")
        trainer = support.compile_program(MODELS["communities"])
        rows = self.predict(trainer, self.data, "--weights", self.weights, device="cuda")["logits"]
        self.assertEqual(
            array.array("f", map(float, done.stdout.split())),
            array.array("f", [x for row in rows for x in row]),
        )

    def test_a_handle_serves_graphs_of_any_size(self):
        model = self.ready()
        for people in 0, 1, 3000:
            set_ring(model, people)
            self.assertEqual(len(model.predict("logits")), people)
        set_ring(model)
        self.assertEqual(model.predict("logits"), self.logits)

    def test_handles_on_threads_with_small_stacks(self):
        def predict(threads):
            model = self.ready()
            model.call("set_option", "threads", str(threads))
            return [model.predict("logits") for _ in range(5)]

        library("communities")
        self.addCleanup(threading.stack_size, threading.stack_size(128 << 10))
        with ThreadPoolExecutor(3) as pool:
            self.assertEqual(list(pool.map(predict, (1, 2, 3))), [[self.logits] * 5] * 3)

    def test_weights_are_copied(self):
        model, file = self.ready(), self.weights / "best.safetensors"
        saved = file.read_bytes()
        file.write_bytes(b"")
        self.assertEqual(model.predict("logits"), self.logits)
        other = self.open("communities")
        other.call("set_weights", saved, len(saved))
        set_ring(other)
        self.assertEqual(other.predict("logits"), self.logits)

    def test_a_forked_child_gets_an_error_and_can_start_again(self):
        model = self.ready()
        model.call("predict")
        if (child := os.fork()) == 0:
            try:
                self.refuses("before a fork", model.call, "predict")
                model.free()
                os._exit(int(self.ready().predict("logits") != self.logits))
            finally:
                os._exit(2)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_bad_calls_change_nothing(self):
        model = self.ready()
        for message, *call in (
            ("no set 'people'; it has person, knows", "set_rows", "people", 1),
            ("`set` is NULL", "set_rows", None, 1),
            ("fewer than 2^31", "set_rows", "person", 1 << 31),
            ("knows is an edge set", "set_rows", "knows", 1),
            ("person is not an edge set", "set_edges", "person", [0], [0], 1),
            ("the destination of row 1 is -1", "set_edges", "knows", [0, 0], [0, -1], 2),
            ("is 4294967296", "set_edges", "knows", [1 << 32], [0], 1),
            ("`sources` is NULL", "set_edges", "knows", None, [0], 1),
            ("3 values were given, but 8 rows of 16", "set_floats", "person.x", [1.0] * 3, 3),
            ("too large", "set_floats", "person.x", [1.0], (1 << 64) - 1),
            ("row 1 has a NaN", "set_floats", "person.x", [0] * 16 + [float("nan")] * 112, 128),
            ("no field 'z'; it has x, community", "set_floats", "person.z", [1.0], 1),
            ("SET.NAME", "set_floats", "x", [1.0], 1),
            ("cannot be given as integers", "set_integers", "person.x", [1] * 128, 128),
            ("not a category", "set_names", "person.x", ["a"] * 8, 8),
            ("not declared as `nodes ... in`", "set_graphs", "person", [0] * 8, 8),
            ("rows 0 and 1 both have the id 'a'", "set_ids", "person", ["a"] * 8, 8),
            ("call predict", "output", "logits", None, None, None),
            ("no output 'y'; it has logits", "output", "y", None, None, None),
            ("no option 'speed'", "set_option", "speed", "1"),
            ("not '2x'", "set_option", "threads", "2x"),
            ("not 'gpu'", "set_option", "device", "gpu"),
        ):
            self.refuses(message, model.call, *call)
        other = support.write_tensors(self.folder / "other", {"W": ([1], [1])})
        for message, *call in (
            ("is missing", "load_weights", other),
            ("holds no best.safetensors", "load_weights", self.data),
            ("the weights", "set_weights", random.Random(0).randbytes(64), 64),
        ):
            self.refuses(message, model.call, *call, status=FAILURE)
        self.assertEqual(model.predict("logits"), self.logits)
        self.assertEqual(model.message(), "")
        self.assertEqual(model.function("predict")(None), INVALID)

    def test_each_missing_step_is_named(self):
        model = self.open("communities")
        self.refuses("first call set_rows", model.set, "floats", "person.x", [1.0])
        for message, *cure in (
            ("no weights", "load_weights", self.weights),
            ("`nodes person` has not been given", "set_rows", "person", 1),
            ("call set_edges", "set_edges", "knows", [0], [1], 1),
            ("person.x has not been given", "set_floats", "person.x", [1.0] * 16, 16),
            ("row 0 is 1, but person has 1 rows", "set_edges", "knows", None, None, 0),
        ):
            self.refuses(message, model.call, "predict")
            model.call(*cure)
        model.call("predict")
        model.call("set_rows", "person", 1)
        self.refuses("person.x has not been given", model.call, "predict")
        self.refuses("call predict", model.output, "logits")


class OtherModels(LibraryTest):
    def test_graphs_names_fills_and_edge_outputs(self):
        graphs, elements = [0, 1, 0, 2, 1, 2], ["O", "C", "H", "C", "O", "O"]
        mass = [[1.0, 2.0], [float("nan"), 3.0], [4.0, 1.0], [0.5, 2.0], [3.0, 3.0], [2.0, 8.0]]
        sources, destinations = [3, 0, 1, 4], [5, 2, 4, 1]
        data = self.tables(
            mol={"y": ["sweet", "sour", "sour"], "split": ["train"] * 3},
            atom={"graph": graphs, "element": elements, "mass": mass},
            bond={"src": sources, "dst": destinations},
        )
        weights, out = self.trained("molecules", data), self.folder / "out"
        trainer = support.compile_program(MODELS["molecules"])
        support.run(trainer, "predict", "--data", data, "--weights", weights, "--out", out)

        model = self.open("molecules")
        model.call("set_rows", "mol", 3)
        model.call("set_rows", "atom", 6)
        self.refuses("load them first", model.set, "names", "atom.element", elements)
        model.call("load_weights", weights)
        model.set("names", "atom.element", elements)
        model.set("floats", "atom.mass", [x for row in mass for x in row])
        model.set("edges", "bond", sources, destinations)
        self.refuses("call set_graphs", model.call, "predict")
        model.set("graphs", "atom", [0, 1, 0, 2, 1, 3])
        self.refuses("the graph of row 5 is 3", model.call, "predict")
        model.set("graphs", "atom", [0, 1, 0, 2, 1, 0])
        self.refuses("bond: row 0: this edge joins", model.call, "predict")
        model.set("graphs", "atom", graphs)
        model.call("predict")

        for name in "logits", "gap":
            rows = support.read_csv(out / f"{name}.csv")
            cells = [[float(v) for k, v in row.items() if k.startswith(name)] for row in rows]
            self.assertEqual(model.output(name), [array.array("f", row).tolist() for row in cells])
        ends = POINTER(c_int64)(), POINTER(c_int64)()
        model.call("output_edges", "gap", *map(byref, ends))
        for end, column in zip(ends, ("src", "dst")):
            self.assertEqual(end[:6], [int(row[column]) for row in rows])
        self.refuses("not on edges", model.call, "output_edges", "logits", None, None)
        name = c_char_p()
        for [guess], row in zip(model.output("guess"), support.read_csv(out / "guess.csv")):
            model.call("category_name", "mol.y", int(guess), byref(name))
            self.assertEqual(name.value.decode(), row["guess"])

        strange = ["Xe", "C", "Ar", "C", "O", "Xe"]
        self.tables(atom={"graph": graphs, "element": strange, "mass": mass})
        support.run(trainer, "predict", "--data", data, "--weights", weights, "--out", out)
        rows = support.read_csv(out / "logits.csv")
        cells = [array.array("f", [float(row[f"logits_{i}"]) for i in (0, 1)]) for row in rows]
        for what, values in ("names", strange), ("integers", [3, 0, -1, 0, 2, 1 << 40]):
            model.set(what, "atom.element", values)
            model.call("predict")
            self.assertIn("atom.element: 3 of the 6 rows", model.message())
            self.assertEqual(model.output("logits"), [row.tolist() for row in cells])

        file = weights / "best.safetensors"
        saved = file.read_bytes()
        file.write_bytes(saved[:-1] + bytes([saved[-1] ^ 1]))
        damaged = f"{file}: the file is damaged"
        self.refuses(damaged, model.call, "load_weights", weights, status=FAILURE)

    def test_links_and_ids(self):
        data = self.tables(
            fact={"src": "abc", "dst": "bca", "rel": [0, 1, 1], "split": ["train"] * 3}
        )
        weights = self.trained("facts", data)
        asked = self.tables("asked", pairs={"src": "ac", "dst": "cc", "rel": [1, 0]}) / "pairs.csv"
        expected = self.expected("facts", data, weights)

        model = self.open("facts")
        model.call("load_weights", weights)
        model.call("set_rows", "entity", 4)
        model.set("edges", "fact", [2, 1, 0], [1, 0, 2])
        model.set("integers", "fact.rel", [0, 1, 1])
        self.refuses("call set_ids", model.call, "predict")
        model.set("ids", "entity", ["c", "b", "a", "new"])
        model.call("predict")
        self.assertRegex(model.message(), r"^warning: 1 of the 4 ids of entity, such as 'new'")
        self.assertEqual(model.output("score"), expected["score"])
        self.assertEqual(model.output("embedding"), [*expected["embedding"][::-1], [0] * 4])

        model.set("edges", "pairs(fact)", [2, 0], [0, 0])
        self.refuses("pairs(fact).rel has not been given", model.call, "predict")
        model.set("integers", "pairs(fact).rel", [1, 0])
        expected = self.expected("facts", data, weights, "--pairs", asked)
        self.assertEqual(model.predict("score"), expected["score"])
        model.set("integers", "pairs(fact).rel", [1 << 30, -7])
        self.assertEqual(model.predict("score"), [[0], [0]])
        model.set("edges", "pairs(fact)", [], [])
        model.set("integers", "pairs(fact).rel", [])
        self.assertEqual(model.predict("score"), [])
        self.assertEqual(model.output("embedding")[:3], expected["embedding"][::-1])

    def test_a_time_bound_holds_and_no_weights_are_needed(self):
        model = self.open("events")
        model.call("set_rows", "v", 3)
        model.set("floats", "v.x", [1.0, 10.0, 100.0])
        model.set("integers", "v.at", [1 << 40, (1 << 40) + 1, (1 << 40) + 2])
        model.set("edges", "e", [0, 2, 1, 0], [1, 1, 0, 2])
        self.assertEqual(model.predict("earlier"), [[0], [1], [1]])
        model.set("integers", "v.at", [-(1 << 63), 1, 0])
        self.assertEqual(model.predict("earlier"), [[0], [100], [0]])

    def test_times_are_inherited_and_split_unless_they_are_given(self):
        year = 366 * 86400 * 10**6
        model = self.open("orders")
        model.call("set_rows", "order", 2)
        model.set("integers", "order.at", [0, 2 * year])
        model.call("set_rows", "line", 2)
        model.set("edges", "of", [0, 1], [1, 0])
        self.assertEqual(model.predict("seen"), [[1972, 1], [1970, 0]])
        model.set("integers", "line.at", [0, year])
        self.assertEqual(model.predict("seen"), [[1970, 0], [1971, 1]])
        model.set("split", "line", ["test", "train"])
        self.assertEqual(model.predict("seen"), [[1970, 1], [1971, 0]])

    def test_weights_carry_their_time_bound_until_an_option_replaces_it(self):
        tables = {"x": [1, 10], "at": [0, 1], "split": ["train"] * 2}
        data = self.tables(v=tables, e={"src": [1], "dst": [0]})
        run = self.train(support.compile_program(MODELS["events"]), data, "--time", "none")
        model = self.open("events")
        model.call("load_weights", str(run))
        model.call("set_rows", "v", 2)
        model.set("floats", "v.x", [1.0, 10.0])
        model.set("integers", "v.at", [0, 1])
        model.set("edges", "e", [1], [0])
        self.assertEqual(model.predict("earlier"), [[10], [0]])
        model.call("set_option", "time", "at")
        self.assertEqual(model.predict("earlier"), [[0], [0]])
        self.refuses("time is a time field", model.call, "set_option", "time", "x")


class Files(support.TestCase):
    def test_it_exports_its_header_and_needs_only_the_system(self):
        symbols = support.call("nm", "-D", "--defined-only", library("events")).stdout.split()[2::3]
        declared = re.findall(r"(gnnc_\w+)\(", (LIBRARIES / "events.h").read_text())
        self.assertIn("gnnc_events_predict", declared)
        self.assertCountEqual(symbols, declared)
        dynamic = support.call("readelf", "-d", library("events")).stdout
        for needed in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
            self.assertRegex(needed, r"^(lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so|ld-linux)")

    def test_two_headers_in_one_cpp_file(self):
        source = self.folder / "both.cpp"
        source.write_text('#include "events.h"\n#include "facts.h"\ngnnc_facts_t *a;\n')
        library("events"), library("facts")
        compiler = shutil.which("c++") or shutil.which("clang++-22")
        done = support.call(compiler, "-fsyntax-only", "-Wall", f"-I{LIBRARIES}", source)
        self.assertEqual(done.stderr, "")

    def test_names_with_no_tools_on_the_path(self):
        def compile_to(*flags, status=0):
            command = ("compile", "events.gnn", "--shared", *flags)
            return support.gnnc(*command, cwd=self.folder, env={"PATH": ""}, status=status).stderr

        (self.folder / "events.gnn").write_text(MODELS["events"])
        (self.folder / "model.h").write_text("mine")
        self.assertIn("would overwrite 'model.h'", compile_to(status=1))
        (self.folder / "model.h").unlink()
        compile_to()
        compile_to("-o", "lib2 x;y.so.1")
        for name, file in ("model", "libmodel.so"), ("2_x_y", "lib2 x;y.so.1"):
            model = Model(name, self.folder / file)
            model.call("set_rows", "v", 1)
            model.free()
        self.assertIn("gnnc_2_x_y_new", (self.folder / "2 x;y.h").read_text())
        self.assertIn("named like libNAME.so", compile_to("-o", "model", status=1))
