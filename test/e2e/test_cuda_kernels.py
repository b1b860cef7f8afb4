"""Each shape of CUDA kernel gives the CPU's gradients, and the same bytes however it is run."""

import json
import os
import random
from unittest import mock

from e2e import support

NODES, KINDS = 50, 5

MODEL = f"""
data {{
  nodes n {{ x: float[6], y: category(3) }}
  edges e: n -> n {{ w: float, kind: category({KINDS}) }}
}}
model {{
  h = Linear(n.x, WIDTH)
  LAYER
  loss cross_entropy(Linear(flatten(s), 3), n.y)
}}
"""


def messages(*lines):
    return "\n".join(["over e {", *lines, "}"])


def attention(heads, size):
    return messages(
        f"left = reshape(h[src], [{heads}, {size}])",
        f"score = sum(tanh(left + reshape(h[dst], [{heads}, {size}])), axis = -1)",
        "s = sum(softmax(score * e.w) * left)",
    )


class Kernels(support.TestCase):
    def graph(self, edges):
        """Node 0 and kind 0 take most edges, and the last nodes and the last kind take none."""
        draw = random.Random(2)

        def skewed(count):
            return [draw.randrange(count) * (draw.random() < 0.2) for _ in range(edges)]

        nodes = {
            "x": [[draw.gauss(0, 1) for _ in range(6)] for _ in range(NODES)],
            "y": [draw.randrange(3) for _ in range(NODES)],
            "split": ["train"] * NODES,
        }
        links = {
            "src": [draw.randrange(NODES) for _ in range(edges)],
            "dst": skewed(NODES - 3),
            "w": [draw.random() for _ in range(edges)],
            "kind": skewed(KINDS - 1),
        }
        return self.tables(f"graph{edges}", n=nodes, e=links)

    def check(self, width, layer, edges=1500):
        """A row of over 1,024 edges is merged in two rounds."""
        text = MODEL.replace("WIDTH", str(width)).replace("LAYER", layer)
        trainer, data = support.compile_program(text), self.graph(edges)
        first = self.grad(trainer, data, device="cuda")
        self.assert_same_gradients(first, self.grad(trainer, data))
        for variant in (1, 2):
            settings = {"GNNC_CUDA_VARIANT": str(variant), "GNNC_SIM_SEED": str(variant + 1)}
            if variant == 2:
                settings["GNNC_SIM_LANES_APART"] = "1"
            with mock.patch.dict(os.environ, settings):
                self.assertEqual(self.grad(trainer, data, device="cuda"), first)


class Packs(Kernels):
    def test_attention_with_any_number_of_heads(self):
        for heads, size in ((1, 128), (4, 32), (3, 12), (8, 2), (16, 8)):
            with self.subTest(heads=heads):
                self.check(heads * size, attention(heads, size))

    def test_narrow_reducers_beside_wide_ones(self):
        self.check(
            64,
            messages(
                "d = sum((h[src] - h[dst]) * (h[src] - h[dst]), axis = -1) * e.w",
                "s = mean(h[src] * exp(-d)) * max(d) + min(d) + mean(sqrt(d + 1))",
            ),
        )


class WeightGradients(Kernels):
    def test_shared_by_a_block_or_too_large_for_its_registers(self):
        for width, hidden in ((64, 64), (35, 70), (160, 144)):
            with self.subTest(width=width):
                layer = messages(f"s = mean(tanh(Linear(tanh(h[src] - h[dst]), {hidden})) * e.w)")
                self.check(width, layer, edges=300)

    def test_of_a_maximum(self):
        for width, hidden in ((64, 64), (33, 50), (12, 160), (128, 128), (160, 144)):
            with self.subTest(width=width):
                layer = messages(f"s = max(Linear(tanh(h[src] - h[dst]), {hidden}))")
                self.check(width, layer, edges=300)

    def test_for_each_relation_beside_a_shared_one(self):
        for width in (32, 80):
            with self.subTest(width=width):
                layer = f"param W: [{KINDS}, {width}, {width}] = glorot\n" + messages(
                    f"m = tanh(Linear(tanh(h[src] - h[dst]), {width}))",
                    's = mean(einsum("i,io->o", m, W[e.kind]))',
                )
                self.check(width, layer, edges=300)

    def test_for_each_relation_beside_its_other_sums(self):
        for width, out in ((128, 128), (40, 33), (160, 144)):
            with self.subTest(width=width):
                layer = f"param W: [{KINDS}, {width}, {out}] = glorot\n"
                layer += f"param b: [{KINDS}, {out}] = normal(1)\n"
                layer += messages("s = mean(tanh(tanh(h[src] - h[dst]) @ W[e.kind] + b[e.kind]))")
                self.check(width, layer, edges=500)


class Parameters(support.TestCase):
    def test_a_kernel_with_more_buffers_than_fit_in_its_parameters(self):
        count = 300
        fields = ", ".join(f"c{i}: category(2)" for i in range(count))
        terms = " + ".join(f"Embedding(n.c{i}, 2)" for i in range(count))
        text = f"data {{ nodes n {{ {fields} }} }}\nmodel {{\n loss sin({terms})\n}}\n"
        columns = {f"c{i}": [i % 2, 1, 0] for i in range(count)}
        trainer = support.compile_program(text)
        data = self.tables(n=columns | {"split": ["train"] * 3})
        (self.folder / "model.gnn").write_text(text)
        plan = json.loads(support.gnnc("compile", self.folder / "model.gnn", "--emit=plan").stdout)
        self.assertGreater(max(len(s["Buffers"]) for s in plan["OnCuda"][0]["Steps"]), 512)
        self.assert_same_gradients(
            self.grad(trainer, data, device="cuda"), self.grad(trainer, data)
        )
