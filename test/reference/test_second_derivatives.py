"""Every op, function and reducer is differentiated twice, and checked against finite differences.

A case is a joint program. The compiler differentiates it, its gradients then become the outputs
of a program whose seeds are parameters, and the compiler differentiates that.
"""

import json
import re

import numpy as np

from e2e import support
from reference.dataset import Dataset
from reference.entries import Run, parse_entries

SCHEMA = """
data {
  nodes n { x: float[3], class: category(3) }
  edges e: n -> n { w: float, rel: category(2) }
}
"""
NAMES = """
#n = #gnn.set<nodes "n">
#e = #gnn.set<edges "e", #n, #n>
#src = #gnn.map<src #e>
#dst = #gnn.map<dst #e>
#kinds = #gnn.set<range 2>
#rel = #gnn.map<field "rel", #e, #kinds>
#looped = #gnn.set<self_loops #e>
#origin = #gnn.map<origin #looped>
"""
RECORDS = (support.ROOT / "runtime/abi/Functions.def").read_text()
FUNCTIONS = dict(re.findall(r'^GNNC_FUNCTION\(\w+, "(\w+)", "([^"]+)"', RECORDS, re.MULTILINE))
REDUCERS = dict(re.findall(r'^GNNC_REDUCER\(\w+, "(\w+)", .*, (\S+)\)', RECORDS, re.MULTILINE))

# `%a:n.3` is a value with 3 numbers for each node. One that no line defines is a parameter, and
# those whose names start with y are the outputs.
CASES = {
    "gather": "%y:e.3 = gather %a:n.3 by #src",
    "gather by a category": "%t:kinds.3 = regroup %a:.2x3; %y:e.3 = gather %t by #rel",
    "a partial map": "%m:looped.3 = gather %a:e.3 by #origin; %i:looped.1 = index #origin;"
    "%z:.1 = constant [0.0]; %c:looped.1 = apply ge %i, %z; %y:looped.3 = apply where %c, %m, %z",
    "a sum by a partial map": "%y:e.3 = reduce sum %a:looped.3 by #origin",
    "softmax": "%y:e.2 = softmax %a:e.2 by #dst",
    "total": "%y:.3 = total %a:n.3",
    "regroup": "%y:.6 = regroup %a:kinds.3",
    "contract": "%y:n.2x4 = contract %a:n.2x3 [0, 1], %b:.3x4 [1, 2] to [0, 2]",
    "contract rows": "%y:n.1 = contract %a:n.3 [0], %b:n.3 [0] to []",
    "reshape": "%y:n.6 = reshape %a:n.2x3",
    "transpose": "%y:n.3x4x2 = transpose %a:n.2x3x4 [1, 2, 0]",
    "broadcast": "%y:n.2x3 = broadcast %a:.3",
    "concat": "%y:n.5 = concat %a:n.3, %b:.2 axis 0",
    "slice": "%y:n.2 = slice %a:n.5 axis 0 from 1",
    "store": '%y:e.3 = store %a:e.3 "it is a test"',
    "product": "%y:n.2x2x4 = product %a:n.2x2x3, %b:.2x3x4",
    "picked product": "%y:e.2x1x4 = product %a:e.2x1x3, %b:kinds.1x3x4 by #rel",
    "outer_sum": "%y:.2x3x4 = outer_sum %a:n.2x2x3, %b:n.2x2x4",
    "picked outer_sum": "%y:kinds.1x3x4 = outer_sum %a:e.2x1x3, %b:e.2x1x4 by #rel",
    "softmax_sum": "%y:n.2x1, %y2:n.2x1, %y3:n.2x3 ="
    "softmax_sum %a:e.2x1 [%b:e.1, %c:e.2x3] by #dst",
    "leaves": '%x:n.3 = field "x"; %s:.3 = statistic "s"; %k:n.1 = count #dst;'
    "%m:n.3 = mask rate 0.5 stream 0; %t:n.3 = apply mul %x, %m; %u:n.3 = apply mul %s, %k;"
    "%y:n.3 = apply mul %t, %u",
}
for name, operands in FUNCTIONS.items():
    each = ["%a:n.3", "%b:n.3", "%c:n.3"][: len(operands.split())]
    CASES[f"function {name}"] = f"%y:n.3 = apply {name} {', '.join(each)}"
    if len(each) > 1:
        spread = ", ".join([*each[:-1], "%d:.1"])
        CASES[f"function {name}, broadcast"] = f"%y:n.3 = apply {name} {spread}"
for name, comparison in REDUCERS.items():
    CASES[f"reduce {name}"] = f"%y:n.3 = reduce {name} %a:e.3 by #dst"
    CASES[f"fold {name}"] = f"%y:n.2x1 = fold {name} %a:n.2x3 axis 1"
    if comparison != "std::nullopt":
        CASES[f"extremum {name}"] = (
            f"%v:n.3, %i:n.3i = extremum {name} %a:e.3 by #dst; %w:e.3 = won %i by #dst;"
            "%y:e.3 = apply mul %w, %a; %y2:n.3 = apply neg %v"
        )

# What the frontend and the passes make of these must be right to the second order too.
MODELS = {
    "dropout and batch_norm": "output y = batch_norm(dropout(n.x @ W, 0.3))",
    "cross_entropy": "output y = cross_entropy(n.x @ W, n.class)",
    "binary_cross_entropy": "output y = binary_cross_entropy(n.x @ W, sigmoid(n.x))",
    "log_softmax": "output y = log_softmax(n.x @ W, axis = 0)",
    "attention": "over self_loops(e) {\n"
    "output y = sum(softmax(dot(n.x[src], (n.x @ W)[dst]) * on_loops(e.w, 1)) * n.x[src])\n}",
    "mean and max": "over e { output y = mean(n.x[src] * e.w) * max((n.x @ W)[src] * e.w) }",
    "gradient": "h = n.x @ W\nover e { reduce s = sum(tanh(h[src] * h[dst]) * e.w) }\n"
    "output y = gradient(s, n.x)",
    "rank": "over e { output y = sum(sin(n.x @ W)[src] / (1 + rank(e.w))) }",
    "draws and phases": "output y = sin(n.x @ W) * uniform(n.x) * (training + epoch)",
}


def _type(short):
    rows, shape = short.split(".")
    element = shape[:-1] + "xi32" if shape.endswith("i") else shape + "xf32"
    return f"!gnn.rows<{f'#{rows}, ' if rows else ''}{element}>"


def program_of(title, case):
    """Each output goes through `sin`, so that even a linear op has a second derivative."""
    types = {name: _type(short) for name, short in re.findall(r"(%\w+):(\w*\.\w+)", case)}
    lines, defined = [], []
    for statement in re.sub(r"(%\w+):\w*\.\w+", r"\1", case).split(";"):
        left, right = (side.strip() for side in statement.split("="))
        results, operands = (re.findall(r"%\w+", side) for side in (left, right))
        for new in dict.fromkeys(name for name in operands if name not in defined):
            lines.append(f'{new} = gnn.param "{new[1:]}" : {types[new]}')
        defined += results + operands
        taken, made = (", ".join(types[name] for name in names) for names in (operands, results))
        lines.append(f"{left} = gnn.{right} : " + (f"({taken}) -> ({made})" if operands else made))
    for name, rows in types.items():
        if name.startswith("%y"):
            lines.append(f"{name}_bent = gnn.apply sin {name} : ({rows}) -> {rows}")
            lines.append(f'gnn.result output "{name[1:]}" {name}_bent : {rows}')
    return f'gnn.program joint whole "{title}" {{\n' + "\n".join(lines) + "\n}\n"


def source_of(body):
    return f"{SCHEMA}model {{\nparam W: [3, 3] = zeros\n{body}\n}}"


def with_gradients_as_outputs(text):
    text = re.sub(r".*gnn\.result output.*\n", "", text)
    text = re.sub(r'gnn\.result input_gradient "', 'gnn.result output "in ', text)
    return text.replace('gnn.input seed "', 'gnn.param "seed of ')


def write_graph(test, source):
    """Five nodes, of which the last has no edge into it."""
    model = test.folder / "model.gnn"
    model.write_text(source)
    declared = json.loads(support.gnnc("compile", model, "--emit", "schema").stdout)["Declared"]
    random = np.random.default_rng(1)
    folder = test.tables(
        n={"x": random.normal(size=(5, 3)).tolist(), "class": [0, 2, 1, 1, 0]},
        e={
            "src": [0, 1, 2, 3, 4, 4, 2, 1, 0],
            "dst": [1, 0, 0, 0, 1, 2, 3, 3, 3],
            "w": random.normal(size=9).tolist(),
            "rel": [0, 1, 1, 0, 1, 0, 0, 1, 1],
        },
    )
    return model, Dataset(folder, declared)


class Derivatives(support.TestCase):
    def opt(self, text, *passes):
        file = self.folder / "input.mlir"
        file.write_text(text)
        return support.call(support.BUILD / "bin/gnnc-opt", file, *passes).stdout

    def point(self, entry, data):
        """Arguments of both signs, if the entry is defined there."""
        random = np.random.default_rng(2)
        given = {}
        for key, rows in sorted(entry.arguments.items()):
            shape = (data.size(rows.set), *rows.shape)
            given[key] = random.uniform(0.2, 0.9, shape) * random.choice([-1, 1], shape)
        if all(np.isfinite(v).all() for v in Run(entry, data, given).results.values()):
            return given
        return {key: abs(value) for key, value in given.items()}

    def check(self, entry, data, given, holds):
        """Compares each gradient along a random direction. Gives the sum of their sizes."""
        random = np.random.default_rng(3)
        exact = Run(entry, data, given)
        outputs = {name: v for (kind, name), v in exact.results.items() if kind == "output"}
        # An output to which the compiler gives no seed must not change at all.
        seeds = {
            name: given.get(("seed", name), random.normal(size=value.shape))
            for name, value in outputs.items()
        }

        def weighted(key, step):
            moved = Run(entry, data, given | {key: given[key] + step}, exact if holds else None)
            return sum((seed * moved.results["output", n]).sum() for n, seed in seeds.items())

        size = 0.0
        for kind, name in given:
            if kind not in ("param", "field"):
                continue
            along = random.normal(size=given[kind, name].shape)
            above, below = (weighted((kind, name), step * along) for step in (1e-6, -1e-6))
            key = re.compile(f"{kind} {'[^ ]+[.]' * (kind == 'field')}{re.escape(name)}")
            gradients = (
                v
                for (of, n), v in exact.results.items()
                if of == "input_gradient" and key.fullmatch(n)
            )
            found = (next(gradients, 0) * along).sum()
            self.assertTrue(np.isfinite(found), name)
            expected = (above - below) / 2e-6
            np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6, err_msg=name)
            size += abs(found)
        return size

    def check_twice(self, once, data, holds):
        """`once` has been differentiated. Gives the titles that had a second derivative."""
        twice = self.opt(with_gradients_as_outputs(once), "--differentiate")
        curved = set()
        for first, second in zip(
            *(parse_entries(t, ["joint"]) for t in (once, twice)), strict=True
        ):
            with self.subTest(first.title, order=1):
                self.check(first, data, self.point(first, data), holds)
            with self.subTest(first.title, order=2):
                given = self.point(second, data)
                if self.check(second, data, given, holds) > 1e-3:
                    curved.add(first.title)
                # A gradient of 0 has a derivative too.
                zeros = {key: 0 * v for key, v in given.items() if key[1].startswith("seed of")}
                self.check(second, data, given | zeros, holds)
        self.check_kernels(twice, data)
        return curved

    def check_kernels(self, twice, data):
        """The later passes accept a second derivative, and keep its numbers."""
        passes = "expand-softmax drop-gradient-marks simplify tile-edge-products select-products "
        passes += "fuse-softmax save-edge-scalars fuse-kernels split-backward plan-buffers"
        programs = [each for each in parse_entries(twice, ["joint"]) if each.arguments]
        fused = self.opt(twice, *(f"--{name}" for name in passes.split()))
        # A case with no gradient leaves a function with no signature.
        fused = re.sub(r"gnn\.function .* \(\) -> \(\)", "", fused)
        functions = parse_entries(fused, ["forward", "backward"])
        for program in programs:
            with self.subTest(program.title, order="kernels"):
                given, found = self.point(program, data), {}
                for function in (each for each in functions if each.title == program.title):
                    found |= Run(function, data, given | found).results
                for key, expected in Run(program, data, given).results.items():
                    np.testing.assert_allclose(found[key], expected, rtol=1e-6, atol=1e-6)

    def test_every_op_function_and_reducer(self):
        _, data = write_graph(self, SCHEMA + "model { output x = n.x\noutput rel = e.rel }")
        text = NAMES + "".join(program_of(*case) for case in CASES.items())
        curved = self.check_twice(self.opt(text, "--differentiate"), data, holds=True)
        flat = re.findall(r'"(\w+)", "[^"]+", [^,]*Comparison', RECORDS)
        flat = {f"function {name}" for name in (*flat, "sign", "stop_gradient")}
        self.assertEqual({title for title in CASES if title.split(",")[0] not in flat}, curved)

    def test_models(self):
        for title, body in MODELS.items():
            with self.subTest(title):
                model, data = write_graph(self, source_of(body))
                flags = ("--forward-backward", "--emit", "differentiate")
                once = support.gnnc("compile", model, *flags).stdout
                self.assertTrue(self.check_twice(once, data, holds=False))

    def test_no_op_is_left_out(self):
        files = sorted((support.ROOT / "dialect").glob("*.td"))
        records = "".join(file.read_text() for file in files)
        ops = set(re.findall(r'Gnn_(?:Value|Leaf|Pure)Op<"(\w+)"', records))
        text = "".join(program_of(*case) for case in CASES.items())
        for body in MODELS.values():
            model = self.folder / "model.gnn"
            model.write_text(source_of(body))
            text += support.gnnc("compile", model, "--emit", "gnn").stdout
        # A seed is an `input`. A joint program has no built set, and so no `images`.
        covered = {*re.findall(r"= gnn\.(\w+)", text), "input", "images"}
        self.assertEqual(ops, covered)
        self.assertEqual(len(FUNCTIONS), len(re.findall("^GNNC_FUNCTION", RECORDS, re.MULTILINE)))
        self.assertEqual(len(REDUCERS), len(re.findall("^GNNC_REDUCER", RECORDS, re.MULTILINE)))
