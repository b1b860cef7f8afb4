"""`gnnc compile --forward-backward`: its kernels against the evaluator, and its plan."""

import json

import numpy as np

from e2e import support
from reference.entries import Run, parse_entries
from reference.evaluator import Step, with_statistics
from reference.program import load_program
from reference.test_second_derivatives import SCHEMA, write_graph

MODELS = {
    "attention with edge fields": "output y = GATv2(e, n.x, 8, heads = 2, e = e.w)",
    "maximum": "output y = tanh(EdgeConv(e, n.x, 32))",
    "relations": "output y = RGCN(e, relu(Linear(n.x, 16)), e.rel, 16)",
    "statistics and dropout": "h = dropout(batch_norm(Linear(n.x, 64)), 0.5)\n"
    "output y = GCN(e, silu(h), 16)\nloss cross_entropy(Linear(y, 3), n.class)",
    "several outputs": "param W: [3, 4] = zeros\nh = exp(n.x @ W)\noutput same = n.x\n"
    "output a = h\noutput b = h\noutput shared = W * W\noutput best = argmax(h)\n"
    "over undirected(e) { output m = h[src] * e.w }",
}
# In runtime/abi/Plan.h.
FIELD, PARAMETER, GRADIENT, SAVED, SEED, FIELD_GRADIENT = 2, 3, 4, 16, 17, 18


def _source(body):
    return f"{SCHEMA}model {{\n{body}\n}}"


def _compile(model, *flags):
    return support.gnnc("compile", model, "--forward-backward", *flags).stdout


class Kernels(support.TestCase):
    def check(self, body):
        model, data = write_graph(self, _source(body))
        program, random = load_program(model), np.random.default_rng(0)
        learned = [each for each in program.declared["Parameters"] if each["Learned"]]
        weights = {each["Name"]: random.normal(0, 0.5, each["Shape"]) for each in learned}
        owners = {"x": data.tables["n"].fields, "w": data.tables["e"].fields}
        given = {("field", name): fields[name] for name, fields in owners.items() if name in fields}
        for name, value in with_statistics(program, data, weights).items():
            given["param" if name in weights else "statistic", name] = value

        text = _compile(model, "--emit", "kernels")
        forward, backward = parse_entries(text, ["forward", "backward"])
        self.assertNotIn("seed", [kind for kind, _ in forward.arguments])
        found = Run(forward, data, given).results
        seeds = {}
        for name, expected in Step(program, data, weights).outputs().items():
            output = found["output", name].reshape(expected.shape)
            np.testing.assert_allclose(output, expected, rtol=1e-5, atol=1e-6)
            seeds["seed", name] = random.normal(size=expected.shape)
        saved = {key: value for key, value in found.items() if key[0] == "saved"}
        gradients = Run(backward, data, given | saved | seeds).results

        def weighted(kind, name, step):
            holder = weights if kind == "param" else owners[name]
            holder[name] = given[kind, name] + step
            outputs = Step(program, data, weights).outputs()
            holder[name] = given[kind, name]
            return sum((seeds["seed", each] * value).sum() for each, value in outputs.items())

        for kind, name in (key for key in given if key[0] != "statistic"):
            along = random.normal(size=given[kind, name].shape)
            above, below = (weighted(kind, name, step * along) for step in (1e-6, -1e-6))
            gradient = gradients.get(("gradient" if kind == "param" else "field_gradient", name), 0)
            slope = (np.ravel(gradient) * along.ravel()).sum()
            np.testing.assert_allclose(slope, (above - below) / 2e-6, 1e-5, 1e-5, err_msg=name)

    def test_outputs_and_gradients(self):
        for title, body in MODELS.items():
            with self.subTest(title):
                self.check(body)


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
        self.assertTrue(self.buffers(forward, SAVED))
        self.assertEqual(self.buffers(forward, SAVED), self.buffers(backward, SAVED))
        self.assertFalse(self.buffers(forward, SEED, GRADIENT, FIELD_GRADIENT))
        self.assertFalse(backward["Results"])
        read = self.buffers(forward, FIELD, PARAMETER)
        self.assertLessEqual(self.buffers(backward, FIELD, PARAMETER).items(), read.items())
        for name, (element, *rows) in self.buffers(backward, GRADIENT, FIELD_GRADIENT).items():
            self.assertEqual((element, rows), (0, list(read[name][1:])))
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

    def test_both_targets_compile_and_the_trainer_is_as_before(self):
        for title in ("attention with edge fields", "several outputs"):
            source = _source(MODELS[title])
            write_graph(self, source)
            found = []
            for flags in ((), ("--forward-backward",)):
                trainer, data = support.compile_program(source, *flags), self.folder / "data"
                found.append(self.predict(trainer, data, *self.untrained(trainer, data)))
            self.assertEqual(*found)
