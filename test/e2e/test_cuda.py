"""What a trainer asks of the GPU, by the stand-in driver's counts."""

import json
import random
from pathlib import Path

from e2e import support

LAYERS = """
layer Linear(h: float[I], O: int) {
  param W: [I, O] = glorot
  param b: [O] = zeros
  return h @ W + b
}

layer Attend(g: edges, h: float[I]) {
  param a: [2, I] = glorot
  over g {
    message score = leaky_relu(dot(h[src], a[0]) + dot(h[dst], a[1]), 0.2)
    reduce s = sum(softmax(score) * h[src])
  }
  update out = relu(Linear(h + s, I))
}
"""

NODES = f"""
data {{
  nodes node {{ x: float[16], y: category(3) }}
  edges link: node -> node
}}
{LAYERS}
model {{
  h = Attend(link, dropout(Linear(node.x, 64), 0.25))
  output logits = Linear(h, 3)
  loss cross_entropy(logits, node.y)
}}
"""

GRAPHS = f"""
data {{
  graphs item {{ y: category(3) }}
  nodes node in item {{ x: float[16] }}
  edges link: node -> node
}}
{LAYERS}
model {{
  h = Attend(link, Linear(node.x, 64))
  over members(node) {{
    reduce pooled = mean(h[src])
  }}
  output logits = Linear(pooled, 3)
  loss cross_entropy(logits, item.y)
}}
"""

GRAPH_COUNT = 48


def tables(graphs):
    """Graphs of 2 to 14 nodes. Without `graphs` they are parts of one."""
    draw = random.Random(1)
    owners, sources, destinations = [], [], []
    for graph in range(GRAPH_COUNT):
        nodes = range(len(owners), len(owners) + draw.randint(2, 14))
        owners += [graph] * len(nodes)
        sources += draw.choices(nodes, k=3 * len(nodes))
        destinations += draw.choices(nodes, k=3 * len(nodes))

    def labels(count):
        return {"y": draw.choices(range(3), k=count), "split": ["train"] * count}

    node = {"x": [[round(draw.gauss(0, 1), 3) for _ in range(16)] for _ in owners]}
    link = {"src": sources, "dst": destinations}
    if graphs:
        return {"item": labels(GRAPH_COUNT), "node": node | {"graph": owners}, "link": link}
    return {"node": node | labels(len(owners)), "link": link}


class Counts(support.TestCase):
    def train(self, program, epochs, *flags, precision="f32", **settings):
        """The counts of a run, and its last weights."""
        out = self.folder / f"run-{len(list(self.folder.iterdir()))}"
        counts = out.with_suffix(".json")
        support.run(
            support.compile_program(program, precision=precision),
            *("train", "--data", self.tables(**tables(program is GRAPHS)), "--out", out),
            *("--epochs", epochs, "--eval-every", 0, *flags),
            device="cuda",
            env={"GNNC_SIM_COUNTS": str(counts), **settings},
        )
        return json.loads(counts.read_text()), support.read_tensors(out / "last.safetensors")

    def test_a_whole_graph_step_is_one_replay(self):
        for precision in support.PRECISIONS:
            with self.subTest(precision=precision):
                short, _ = self.train(NODES, 2, precision=precision)
                long, _ = self.train(NODES, 5, precision=precision)
                self.assertEqual(long["graph_launches"] - short["graph_launches"], 3)
                for key in ("allocations", "peak_bytes", "graphs", "direct_launches"):
                    self.assertEqual(long[key], short[key], key)
                # Only the step's key and its rate go up; the data stays there.
                self.assertLess(long["bytes_to_device"] - short["bytes_to_device"], 3 * 256)
                self.assertEqual({k["float_atomics"] for k in long["kernels"].values()}, {0})

    def test_more_batches_cost_no_wait_or_allocation(self):
        few, _ = self.train(GRAPHS, 2, "--batch-size", 24)
        many, _ = self.train(GRAPHS, 2, "--batch-size", 3)
        self.assertEqual(many["kernels"]["gnncDecideUpdate"]["launches"], 2 * GRAPH_COUNT // 3)
        self.assertGreaterEqual(many["graph_launches"], 2 * GRAPH_COUNT // 3)
        self.assertLessEqual(many["graphs"], 8)
        for key in ("allocations", "direct_launches"):
            self.assertEqual(many[key], few[key], key)
        self.assertEqual({k["float_atomics"] for k in many["kernels"].values()}, {0})
        # Between two epochs the clock decides on a checkpoint, which waits too.
        few, many = (self.train(GRAPHS, 1, "--batch-size", size)[0] for size in (24, 3))
        self.assertEqual(many["host_synchronizations"], few["host_synchronizations"])

    def test_weights_do_not_depend_on_the_order_of_blocks_warps_or_lanes(self):
        for program, flags in ((NODES, ()), (GRAPHS, ("--batch-size", 20))):
            _, in_order = self.train(program, 1, *flags, GNNC_SIM_SEED="0")
            _, apart = self.train(program, 1, *flags, GNNC_SIM_SEED="5", GNNC_SIM_LANES_APART="1")
            self.assertEqual(apart, in_order)

    def test_f32_and_f16_run_on_a_v100(self):
        # These are the latest cards that multiply as it does, without TF32.
        for precision, sm in (("f32", "89"), ("f16", "75")):
            _, newest = self.train(NODES, 1, precision=precision, GNNC_SIM_SM=sm)
            _, oldest = self.train(
                NODES, 1, precision=precision, GNNC_SIM_SM="70", GNNC_SIM_DRIVER="12000"
            )
            self.assertEqual(oldest, newest)

    def test_bf16_is_refused_below_sm_80(self):
        with self.assertRaisesRegex(support.CommandError, "sm_75, but bf16 .*--precision f16"):
            self.train(NODES, 1, precision="bf16", GNNC_SIM_SM="75")

    def blackwell_with_cublas_12(self, minor):
        """Settings for a machine whose loader finds only the driver and that cuBLAS."""
        folder = self.folder / "machine/cuda-sim"
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("libcuda.so.1", "libcublas.so.12"):
            if not (folder / name).exists():
                (folder / name).symlink_to(support.BUILD / "cuda-sim" / name)
        # The loader stops at a broken library, and so does not reach the system's.
        (folder / "libcublas.so.13").touch()
        return {
            "GNNC_BUILD_DIR": str(folder.parent),
            "GNNC_SIM_SM": "120",
            "GNNC_SIM_CUBLAS_12": str(minor),
            "LD_LIBRARY_PATH": "",
            "CUDA_HOME": "",
        }

    def test_blackwell_takes_a_cublas_13_over_an_old_12(self):
        (self.folder / "lib64").symlink_to(support.BUILD / "cuda-sim")
        settings = self.blackwell_with_cublas_12(4) | {"CUDA_HOME": str(self.folder)}
        _, expected = self.train(NODES, 1, GNNC_SIM_SM="89")
        self.assertEqual(self.train(NODES, 1, **settings)[1], expected)

    def test_blackwell_needs_cublas_12_8(self):
        if Path("/usr/local/cuda/lib64/libcublas.so.12").exists():
            self.skipTest("the trainer would find NVIDIA's cuBLAS 12")
        self.train(NODES, 1, **self.blackwell_with_cublas_12(8), GNNC_SIM_DRIVER="12080")
        with self.assertRaisesRegex(support.CommandError, "needs cuBLAS 12.8 .*so.12 is 12.6"):
            self.train(NODES, 1, **self.blackwell_with_cublas_12(6), GNNC_SIM_DRIVER="12080")
