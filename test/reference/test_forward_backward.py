"""`gnnc compile --forward-backward`: its plan, and its C functions against the evaluator."""

import json
import sys

import numpy as np

from e2e import support
from reference.evaluator import Step, with_statistics
from reference.program import load_program
from reference.test_second_derivatives import SCHEMA, write_graph

sys.path.append(str(support.ROOT / "bench"))
from kit import layers, native

MODELS = {
    "attention with edge fields": "output y = GATv2(e, n.x, 8, heads = 2, e = e.w)",
    "maximum": "output y = tanh(EdgeConv(e, n.x, 32))",
    "relations": "output y = RGCN(e, relu(Linear(n.x, 16)), e.rel, 16)",
    "statistics": "h = batch_norm(Linear(n.x, 64))\n"
    "output y = GCN(e, silu(h), 16)\nloss cross_entropy(Linear(y, 3), n.class)",
    "several outputs": "param W: [3, 4] = zeros\nh = exp(n.x @ W)\noutput same = n.x\n"
    "output a = h\noutput b = h\noutput shared = W * W\noutput best = argmax(h)\n"
    "over undirected(e) { output m = h[src] * e.w }",
    "edges that are kept": "g = keep(e, e.w > -0.5)\n"
    "over g { output y = sum(sin(n.x[src] * e.w)) }",
}
EDGES = {"e.(src)": [0, 1, 2, 3, 4, 4, 2, 1, 0], "e.(dst)": [1, 0, 0, 0, 1, 2, 3, 3, 3]}
# In runtime/abi/Plan.h.
FIELD, PARAMETER, SAVED, SEED, INPUT_GRADIENT = 2, 3, 16, 17, 18


def _source(body):
    return f"{SCHEMA}model {{\n{body}\n}}"


def _compile(model, folder, *flags):
    layer = folder / f"{model.stem}.layer"
    interface = support.gnnc("compile", model, "--forward-backward", "--interface").stdout
    layer.with_suffix(".json").write_text(interface)
    support.gnnc("compile", model, "--forward-backward", "-o", layer, *flags)
    return layer, json.loads(interface)


class Layers(support.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.device = native.Device(support.BUILD / "bin")

    def bind(self, model, data, **changed):
        file, interface = _compile(model, self.folder, "--only", "cpu")
        indexes = EDGES | {"e.rel": data.tables["e"].fields.get("rel")} | changed
        indexes = {k: np.array(v, np.int64).ravel() for k, v in indexes.items() if v is not None}
        layer = native.Layer(self.device, file)
        return layers.Call(layer, layers.HostMemory(), interface, {"n": 5, "e": 9}, indexes)

    def check(self, body):
        model, data = write_graph(self, _source(body))
        program, random = load_program(model), np.random.default_rng(0)
        learned = [each for each in program.declared["Parameters"] if each["Learned"]]
        weights = {each["Name"]: random.normal(0, 0.5, each["Shape"]) for each in learned}
        owners = {f"param {name}": (weights, name) for name in weights}
        for table, name in (("n", "x"), ("e", "w")):
            if name in data.tables[table].fields:
                owners[f"field {table}.{name}"] = data.tables[table].fields, name
        given = {f"param {k}": v for k, v in with_statistics(program, data, weights).items()}
        given |= {key: holder[name] for key, (holder, name) in owners.items()}

        call, seeds = self.bind(model, data), {}
        found = call.run(0, given)
        for name, expected in Step(program, data, weights).outputs().items():
            output = found[f"output {name}"].reshape(expected.shape)
            np.testing.assert_allclose(output, expected, rtol=1e-4, atol=1e-5)
            seeds[f"seed {name}"] = random.normal(size=expected.shape)
        gradients = call.run(1, given | seeds)

        def weighted(key, step):
            holder, name = owners[key]
            holder[name] = given[key] + step
            outputs = Step(program, data, weights).outputs()
            holder[name] = given[key]
            return sum((seeds[f"seed {each}"] * value).sum() for each, value in outputs.items())

        for key in owners:
            along = random.normal(size=given[key].shape)
            above, below = (weighted(key, step * along) for step in (1e-6, -1e-6))
            slope = (np.ravel(gradients.get(f"gradient {key}", 0)) * along.ravel()).sum()
            np.testing.assert_allclose(slope, (above - below) / 2e-6, 1e-4, 1e-4, err_msg=key)

    def test_outputs_and_gradients(self):
        for title, body in MODELS.items():
            with self.subTest(title):
                self.check(body)

    def test_an_index_out_of_range_is_named(self):
        model, data = write_graph(self, _source(MODELS["relations"]))
        for name, wrong, said in (
            ("e.(src)", 5, r"e.\(src\) is 5 in row 8, but n has 5 rows"),
            ("e.(dst)", -1, r"e.\(dst\) is -1 in row 8"),
            ("e.(dst)", 2**32, "is 4294967296 in row 8"),
            ("e.rel", 2, r"e.rel is 2 in row 8, but it is a category\(2\)"),
        ):
            with self.assertRaisesRegex(IndexError, said):
                self.bind(model, data, **{name: [0] * 8 + [wrong]})

    def test_cuda_gives_what_the_cpu_does(self):
        models = sorted((support.ROOT / "bench/layers").glob("*.gnn"))
        files = [_compile(model, self.folder)[0] for model in models]
        script = (sys.executable, "-m", "kit.layers", support.BUILD / "bin", *files)
        on_sim = ("env", f"PYTHONPATH={support.ROOT / 'bench'}", *support.launcher("cuda"))
        self.assertEqual(len(files), 2)
        support.call(*on_sim, *script)


class Plan(support.TestCase):
    def plan(self, body, *flags):
        model = self.folder / "model.gnn"
        model.write_text(_source(body))
        return json.loads(support.gnnc("compile", model, "--emit", "plan", *flags).stdout)

    @staticmethod
    def buffers(program, *kinds):
        return {
            each["Name"]: (each["Type"], each["Set"], each["Width"])
            for each in program["Buffers"]
            if each["Kind"] in kinds
        }

    def halves(self, body, precision):
        plan = self.plan(body, "--forward-backward", "--precision", precision)
        for device in ("OnCpu", "OnCuda"):
            programs = {each["Role"]: each for each in plan[device] if each["Mode"] == "whole"}
            yield programs["forward"], programs["backward"]

    def test_the_two_programs_agree_on_their_buffers(self):
        for title, body in MODELS.items():
            for precision in ("f32", "bf16"):
                with self.subTest(title, precision=precision):
                    for forward, backward in self.halves(body, precision):
                        self.check_halves(forward, backward)

    def check_halves(self, forward, backward):
        self.assertEqual(self.buffers(forward, SAVED), self.buffers(backward, SAVED))
        self.assertFalse(self.buffers(forward, SEED, INPUT_GRADIENT))
        self.assertFalse(backward["Results"])
        read = self.buffers(forward, FIELD, PARAMETER)
        self.assertLessEqual(self.buffers(backward, FIELD, PARAMETER).items(), read.items())
        for key, (element, _, width) in self.buffers(backward, INPUT_GRADIENT).items():
            name = key.partition("." if key.startswith("field") else " ")[2]
            self.assertEqual((element, width), (0, read[name][2]))
        outputs = {r["Name"]: (0, r["Set"], np.prod(r["Shape"])) for r in forward["Results"]}
        outputs.pop("best", None)
        self.assertEqual(self.buffers(backward, SEED), outputs)
        written = {b for step in backward["Steps"] for b in step["Buffers"][step["Inputs"] :]}
        self.assertFalse({backward["Buffers"][b]["Kind"] for b in written} & {SAVED, SEED})

    def test_an_ordinary_trainer_has_neither(self):
        plan = self.plan(MODELS["maximum"])
        roles = {each["Role"] for each in plan["OnCpu"] + plan["OnCuda"]}
        self.assertIn("predict", roles)
        self.assertFalse(roles & {"forward", "backward"})
