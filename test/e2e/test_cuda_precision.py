"""What 16 bits buy on the GPU: fewer bytes by the stand-in driver's counts, and tensor cores."""

import json
import math
import random
import re
import unittest

from conformance import test_ptxas as assembler
from e2e import support


def program(features, classes, body):
    return f"""
data {{
  nodes node {{ x: float[{features}], y: category({classes}) }}
  edges link: node -> node {{ rel: category(5) }}
}}
model {{
  {body}
  output logits = h
  loss cross_entropy(logits, node.y)
}}
"""


CONVOLUTION = """
  h = relu(GCN(link, node.x, 128))
  h = GCN(link, relu(GCN(link, h, 128)), 40)
"""
ATTENTION = """
  h = Linear(node.x, 128)
  for i in 0..2 { h = relu(GAT(link, h, 32, heads = 4)) }
  h = Linear(h, 2)
"""
TILED = {
    "edge MLP": """
  h = Linear(node.x, 64)
  over link {
    message m = Linear(tanh(Linear(concat(h[src], h[dst]), 64)), 64)
    reduce s = mean(sigmoid(m))
  }
  h = Linear(s, 3)
""",
    "max": "h = Linear(EdgeConv(link, Linear(node.x, 64), 64), 3)",
    "relations": "h = Linear(RGCN(link, Linear(node.x, 64), link.rel, 64), 3)",
}


class Case(support.TestCase):
    def graph(self, nodes, degree, features, classes):
        """Node 0 is a hub of 300 more edges, in and out."""
        draw = random.Random(1)
        edges = nodes * degree
        return self.tables(
            node={
                "x": [[round(draw.gauss(0, 1), 2) for _ in range(features)] for _ in range(nodes)],
                "y": draw.choices(range(classes), k=nodes),
                "split": ["train"] * nodes,
            },
            link={
                "src": [0] * 300 + draw.choices(range(nodes), k=edges + 300),
                "dst": draw.choices(range(nodes), k=edges + 300) + [0] * 300,
                "rel": draw.choices(range(5), k=edges + 600),
            },
        )

    def simulate(self, trainer, command, *arguments, **settings):
        """Runs a command whose output has a new name. Gives that, and each kernel's counts."""
        out = self.folder / f"out-{len(list(self.folder.iterdir()))}"
        counts = out.with_suffix(".json")
        env = {"GNNC_SIM_COUNTS": str(counts), **settings}
        support.run(trainer, command, "--out", out, *arguments, device="cuda", env=env)
        return out, json.loads(counts.read_text())["kernels"]


class Bytes(Case):
    def measure(self, text, data, precision, *flags):
        """The sectors of one step past an ideal L1, and the planned bytes of activations."""
        trainer = support.compile_program(text, *flags, precision=precision)
        totals = []
        for epochs in (1, 2):
            flags = ("--data", data, "--epochs", epochs, "--eval-every", 0)
            kernels = self.simulate(trainer, "train", *flags)[1].values()
            totals.append(sum(kernel["block_sectors"] for kernel in kernels))
        plan = support.run(trainer, "plan", "--data", data, device="cuda").stdout
        return totals[1] - totals[0], int(re.search(r"activations .*\((\d+) bytes", plan)[1])

    def check(self, body, nodes, degree, features, classes):
        text = program(features, classes, body)
        data = self.graph(nodes, degree, features, classes)
        # A fused product reads an f32 weight, which the stand-in counts anew for each block.
        apart = ("--disable", "fuse-products")
        sectors, activations = self.measure(text, data, "f32", *apart)
        narrow_sectors, narrow_activations = self.measure(text, data, "bf16", *apart)
        self.assertLessEqual(narrow_sectors / sectors, 0.6)
        self.assertLessEqual(narrow_activations / activations, 0.65)

    def test_bf16_convolution(self):
        self.check(CONVOLUTION, nodes=2000, degree=14, features=128, classes=40)

    def test_bf16_attention(self):
        self.check(ATTENTION, nodes=1000, degree=40, features=10, classes=2)


class TensorCores(Case):
    def check(self, precision, tolerance):
        data = self.graph(nodes=40, degree=3, features=8, classes=3)
        for name, body in TILED.items():
            with self.subTest(name):
                text = program(8, 3, body)
                trainer = support.compile_program(text, precision=precision)
                out, kernels = self.simulate(trainer, "grad", "--data", data)
                apart, _ = self.simulate(trainer, "grad", "--data", data, GNNC_SIM_LANES_APART="1")
                self.assertGreater(sum(k["tensor_products"] for k in kernels.values()), 0)
                self.assertEqual(apart.read_bytes(), out.read_bytes())
                got = support.read_tensors(out)
                for key, (_, wanted) in self.grad(support.compile_program(text), data).items():
                    error = math.dist(got[key].values, wanted) / math.hypot(*wanted)
                    self.assertLess(error, tolerance, key)

    def test_f16_agrees_with_the_cpu_in_any_order_of_lanes(self):
        self.check("f16", 0.02)

    def test_bf16_agrees_with_the_cpu_in_any_order_of_lanes(self):
        self.check("bf16", 0.1)

    @unittest.skipUnless(assembler.PTXAS, "there is no ptxas")
    def test_ptxas_keeps_fragments_in_registers(self):
        source, ptx = self.folder / "model.gnn", self.folder / "model.ptx"
        for name, body in TILED.items():
            source.write_text(program(8, 3, body))
            for precision, sm in (("f16", 75), ("bf16", 90)):
                stage = "ptx-sm75" if sm == 75 else "ptx"
                text = support.gnnc("compile", source, "--emit", stage, "--precision", precision)
                self.assertIn("wmma.mma", text.stdout)
                ptx.write_text(text.stdout)
                command = (
                    assembler.PTXAS,
                    "-v",
                    f"-arch=sm_{sm}",
                    ptx,
                    "-o",
                    self.folder / "cubin",
                )
                spills = assembler.SPILLS.findall(support.call(*command).stderr)
                self.assertEqual({size for _, size in spills}, {"0"}, f"{name} in {precision}")
