"""The benchmarks' data and reports. No test looks at how long anything took.

GNNC_PYTHON_PYG and GNNC_PYTHON_DGL name interpreters in which to test the peers too.
"""

import json
import math
import os
import shutil
import sys
import unittest
from xml.etree import ElementTree

import generate
import numpy as np
import publish
from modes import MODES
from peer_runs import Peers
from workloads import WORKLOADS

from e2e import support


def script(name, *arguments, **options):
    return support.call(sys.executable, support.ROOT / "bench" / name, *arguments, **options)


def columns(dataset, **recipe):
    recipe = generate.Recipe(**recipe)
    return generate.DATASETS[dataset](np.random.default_rng(recipe.seed), recipe)


class Data(support.TestCase):
    def test_the_seed_decides_the_bytes(self):
        def contents(dataset, seed, parent):
            folder = generate.write(dataset, generate.Recipe(0.01, seed=seed), self.folder / parent)
            return {file.name: file.read_bytes() for file in folder.iterdir()}

        for dataset in generate.DATASETS:
            with self.subTest(dataset=dataset):
                self.assertEqual(contents(dataset, 1, "a"), contents(dataset, 1, "b"))
                self.assertNotEqual(contents(dataset, 1, "a"), contents(dataset, 2, "a"))

    def test_citations_are_as_sparse_as_cora(self):
        data = columns("citations")
        self.assertEqual(data["paper.x"].shape, (2708, 1433))
        self.assertAlmostEqual(data["paper.x"].sum() / 49_216, 1, delta=0.01)
        self.assertEqual(len(set(zip(data["cites.src"], data["cites.dst"]))), 5278)
        self.assertAlmostEqual((data["paper.split"] == b"train").sum(), 140, delta=1)

    def test_typed_edges_share_their_relations_as_in_fb15k(self):
        data = columns("typed")
        for end, pairs in (("src", 93_372), ("dst", 56_317)):
            distinct = np.unique(data[f"link.{end}"] * 237 + data["link.rel"])
            self.assertAlmostEqual(len(distinct) / pairs, 1, delta=0.1)

    def test_a_hub_holds_half_of_as_many_edges(self):
        even, hub = (
            np.bincount(columns("typed", scale=0.1, edges=2, degrees=degrees)["link.dst"])
            for degrees in ("even", "hub")
        )
        self.assertEqual((even.sum(), hub.sum()), (54_423, 54_423))
        self.assertAlmostEqual(hub.max() / hub.sum(), 0.5, delta=0.01)
        self.assertLess(even.max(), 3 * even.mean())


def ran(seconds, **notes):
    return {"epoch_seconds": seconds, "peak_mib": 10, **notes}


class Reports(support.TestCase):
    def report(self, workloads, *flags):
        file = self.folder / "results.json"
        file.write_text(json.dumps({"device": "cpu", "workloads": workloads}))
        return script("compare", "--load", file, *flags).stdout

    def test_a_peer_without_its_extension_is_left_out_of_the_mean(self):
        workloads = {
            "gat": {"gnnc": ran(1), "pyg": ran(3)},
            "rgcn": {"gnnc": ran(1), "pyg": ran(60, lacks="pyg-lib"), "dgl": ran(50)},
        }
        table = self.report(workloads, "--plot", self.folder / "plot.svg")
        self.assertIn("| at most 50.0 | DGL |", table)
        self.assertIn("geometric mean of 1 is 3.0", table)
        self.assertIn("leaves out rgcn: PyG ran without pyg-lib", table)
        self.assertNotIn("rgcn", (self.folder / "plot.svg").read_text())

    def test_the_ratio_is_over_the_fastest_mode_that_ran(self):
        workloads = {
            "gat": {"gnnc": ran(0.5), "pyg": ran(9), "pyg-compile": ran(8), "dgl": ran(4)},
            "gin": {"gnnc": ran(2), "pyg": ran(3), "pyg-csr": ran(1), "dgl": {"error": "no dgl"}},
        }
        picture = self.folder / "plot.svg"
        table = self.report(workloads, "--plot", picture)
        self.assertIn(
            "| `gat` | 500 ms, 10 MiB | 8,000 ms, 10 MiB | 4,000 ms, 10 MiB | 8.0 | DGL |", table
        )
        self.assertIn("| 1,000 ms, 10 MiB | not run | 0.5 | PyG, CSR |", table)
        self.assertIn("geometric mean of 2 is 2.0", table)
        self.assertIn("Not run (gin): DGL: no dgl", table)
        _, gain, loss = ElementTree.parse(picture).iterfind("{*}rect")
        self.assertAlmostEqual(float(gain.get("width")) / float(loss.get("width")), 3, places=2)
        self.assertAlmostEqual(
            float(loss.get("x")) + float(loss.get("width")), float(gain.get("x")), 0
        )

    def test_a_comparison_with_no_peer_fails(self):
        flags = ("--gnnc", support.GNNC, "--scale", 0.02, "--json", self.folder / "results.json")
        script("compare", "gcn-cora", *flags, "--peers", "dgl", "--dgl-python", "false", status=1)
        systems = json.loads((self.folder / "results.json").read_text())["workloads"]["gcn-cora"]
        self.assertEqual(list(systems["gnnc"]), ["epoch_seconds", "peak_mib"])
        self.assertEqual(list(systems["dgl"]), ["error"])


class Publishing(support.TestCase):
    PAGES = ("README.md", "docs/performance.md")

    def setUp(self):
        super().setUp()
        (self.folder / "docs").mkdir()
        for page in self.PAGES:
            shutil.copy(support.ROOT / page, self.folder / page)
        self.workloads = {
            name: {"gnnc": ran(1)}
            | {
                mode.name: ran(32, version="1.2", torch="3.4")
                for mode in MODES.values()
                if mode.suits(workload, "cpu", "f32")
            }
            for name, workload in WORKLOADS.items()
        }

    def publish(self, status=0, **changes):
        found = {"device": "cpu", "processor": "an abacus", "precision": "f32", "scale": 1}
        found |= {"peers_keep_memory": True, "workloads": self.workloads, **changes}
        file = self.folder / "results.json"
        file.write_text(json.dumps(found))
        return script("compare", "--load", file, "--publish", self.folder, status=status).stderr

    def pages(self, root):
        return [(root / page).read_text() for page in self.PAGES]

    def test_only_the_marked_places_change(self):
        self.workloads["gin"]["pyg-csr"] = ran(0.125)
        self.publish()
        readme, performance = self.pages(self.folder)
        self.assertRegex(readme, r"(?s)about 20 times as fast.*least is 0\.1 times")
        self.assertIn("| 125 ms, 10 MiB | 32,000 ms, 10 MiB | 0.1 | PyG, CSR |", performance)
        self.assertRegex(performance, r"(?s)an abacus.*DGL 1\.2 on PyTorch 3\.4")
        self.assertIn("PyG, CSR", (self.folder / "docs/speed.svg").read_text())
        for old, new in zip(self.pages(support.ROOT), (readme, performance)):
            self.assertEqual(publish.REGION.sub("", old), publish.REGION.sub("", new))

    def test_a_run_that_may_flatter_gnnc_is_refused(self):
        self.assertIn("at scale 1", self.publish(1, scale=0.5))
        self.workloads["rgcn"]["pyg"]["lacks"] = "pyg-lib"
        self.workloads["gat"]["dgl"] = {"error": "out of memory"}
        del self.workloads["gin"]["pyg-csr"]
        reasons = self.publish(1)
        for reason in ("rgcn ran without pyg-lib", "out of memory", "gin did not run in pyg-csr"):
            self.assertIn(reason, reasons)
        self.assertEqual(self.pages(self.folder), self.pages(support.ROOT))


# Prints the operators of a step that would make the host wait for a GPU.
HOST_READS = """
import json, sys, torch
from pathlib import Path
from torch.utils._python_dispatch import TorchDispatchMode
from modes import MODES
from peers import with_pyg
from workloads import WORKLOADS

WAITING = {"_local_scalar_dense", "is_nonzero", "nonzero", "masked_select", "repeat_interleave"}

class Watch(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        name = operator.overloadpacket.__name__
        masks = name == "index" and any(i is not None and i.dtype == torch.bool for i in args[1])
        if name in WAITING or masks:
            found.add(name)
        return operator(*args, **(kwargs or {}))

reads = {}
for mode, name, data in json.loads(sys.argv[1]):
    job, found = with_pyg.make_job(WORKLOADS[name], Path(data), "cpu", MODES[mode]), set()
    with Watch():
        for logits, _ in job.epoch():
            logits.sum().backward()
    reads[f"{mode} {name}"] = sorted(found)
print(json.dumps(reads))
"""


class SameModels(support.TestCase):
    def python(self, library):
        variable = f"GNNC_PYTHON_{library.upper()}"
        if not os.environ.get(variable):
            raise unittest.SkipTest(f"{variable} is not set")
        return os.environ[variable]

    def data(self, name):
        return generate.write(WORKLOADS[name].dataset, generate.Recipe(0.01), self.folder)

    def train_peer(self, mode, name, *flags):
        """It fails unless the loss falls."""
        python = self.python(MODES[mode].library)
        return Peers(python, python, threads=1).train(
            mode, WORKLOADS[name], self.data(name), *flags
        )

    def check(self, peer):
        self.python(peer)
        for name, workload in WORKLOADS.items():
            if not MODES[peer].suits(workload, "cpu", "f32"):
                continue
            with self.subTest(model=name):
                figures = self.train_peer(peer, name)
                self.assertLess(figures["least_loss"], figures["first_loss"])
                trainer = support.compile_program(workload.model.read_text())
                own = self.grad(trainer, self.data(name))
                weights = [own[key].shape for key in own if key.startswith("grad.")]
                # DGL's GATv2 adds no bias to its result.
                absent = 2 * 128 if (peer, name) == ("dgl", "gatv2") else 0
                self.assertEqual(figures["parameters"], sum(map(math.prod, weights)) - absent)

    def test_pyg_has_as_many_weights_and_learns(self):
        self.check("pyg")

    def test_dgl_has_as_many_weights_and_learns(self):
        self.check("dgl")

    def test_the_modes_of_pyg_give_the_same_losses(self):
        self.python("pyg")
        # The loader draws other neighbours, and autocast rounds.
        cases = [
            ("gcn-large", {"pyg-csr": 1e-4}),
            ("sage-sampled", {"pyg-csr": 1e-4, "pyg-loader-csr": 0.1}),
            ("gin", {"pyg-csr": 1e-3}),
            ("rgcn", {"pyg-split": 1e-3}),
            ("gat", {"pyg-autocast": 0.02}),
            # Compiling takes half a minute. It changes the layer of this workload alone.
            *([("rgcn", {"pyg-compile": 1e-3})] if support.FULL else []),
        ]
        for name, tolerances in cases:
            eager = self.train_peer("pyg", name)
            for mode, tolerance in tolerances.items():
                with self.subTest(model=name, mode=mode):
                    if MODES[mode].has("loader") and "lacks" in eager:
                        self.skipTest("pyg-lib is not installed")
                    figures = self.train_peer(mode, name, "--turns", self.folder / "turns")
                    for key in ("first_loss", "least_loss"):
                        self.assert_close([figures[key]], [eager[key]], tolerance)

    def test_a_hopeless_mode_is_timed_once(self):
        counts = [
            self.train_peer("pyg", "gcn-cora", "--give-up", seconds)["timed_epochs"]
            for seconds in (0, "inf")
        ]
        self.assertEqual(counts, [1, 3])

    def test_steps_for_a_cuda_graph_read_nothing_on_the_host(self):
        runs = [
            (mode, name, str(self.data(name)))
            for mode in ("pyg-graph", "pyg-csr-graph", "pyg-split-graph")
            for name, workload in WORKLOADS.items()
            if MODES[mode].suits(workload, "cuda", "f32")
        ]
        runs.append(("pyg", "sage-sampled", str(self.data("sage-sampled"))))
        env = {"PYTHONPATH": str(support.ROOT / "bench")}
        done = support.call(self.python("pyg"), "-c", HOST_READS, json.dumps(runs), env=env)
        reads = {run: found for run, found in json.loads(done.stdout).items() if found}
        self.assertEqual(list(reads), ["pyg sage-sampled"], reads)
