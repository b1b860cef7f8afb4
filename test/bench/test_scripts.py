"""The benchmarks' data and reports. No test looks at how long anything took.

GNNC_PYTHON_PYG and GNNC_PYTHON_DGL name interpreters in which to test the peers too.
"""

import json
import math
import os
import sys
import unittest
from xml.etree import ElementTree

import generate
import numpy as np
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


class Reports(support.TestCase):
    def test_the_ratio_is_over_the_fastest_peer_that_ran(self):
        def ran(seconds):
            return {"epoch_seconds": seconds, "peak_mib": 10}

        workloads = {
            "gat": {"gnnc": ran(0.5), "pyg": ran(8), "dgl": ran(4)},
            "gin": {"gnnc": ran(2), "pyg": ran(1), "dgl": {"error": "no dgl"}},
        }
        file, picture = self.folder / "results.json", self.folder / "plot.svg"
        file.write_text(json.dumps({"device": "cpu", "workloads": workloads}))
        table = script("compare", "--load", file, "--plot", picture).stdout
        self.assertIn(
            "| `gat` | 500 ms, 10 MiB | 8,000 ms, 10 MiB | 4,000 ms, 10 MiB | 8.0 |", table
        )
        self.assertIn("| not run | 0.5 |", table)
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


class SameModels(support.TestCase):
    def check(self, peer, variable):
        if not (python := os.environ.get(variable)):
            raise unittest.SkipTest(f"{variable} is not set")
        for name, workload in WORKLOADS.items():
            with self.subTest(model=name):
                data = generate.write(workload.dataset, generate.Recipe(0.01), self.folder)
                figures = Peers(python, python).train(peer, workload, data, "--epochs", 12)
                self.assertLess(figures["least_loss"], figures["first_loss"])
                own = self.grad(support.compile_program(workload.model.read_text()), data)
                weights = [own[key].shape for key in own if key.startswith("grad.")]
                # DGL's GATv2 adds no bias to its result.
                absent = 2 * 128 if (peer, name) == ("dgl", "gatv2") else 0
                self.assertEqual(figures["parameters"], sum(map(math.prod, weights)) - absent)

    def test_pyg_has_as_many_weights_and_learns(self):
        self.check("pyg", "GNNC_PYTHON_PYG")

    def test_dgl_has_as_many_weights_and_learns(self):
        self.check("dgl", "GNNC_PYTHON_DGL")
