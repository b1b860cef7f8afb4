"""`gnnc.torch.fuse` on PyG's own layers, and in the ways that models are used."""

import contextlib
import copy
import io
import pickle
import re
import tempfile
import threading

import torch
import torch_geometric.nn as gnn
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch_geometric import EdgeIndex
from torch_geometric.utils import to_torch_csr_tensor

import gnnc.torch
from e2e.support import ROOT
from gnnc.torch import graphs
from python import convolutions, fusing, manual
from python.convolutions import WIDTH as W
from python.convolutions import graph, mlp, plain, with_features
from python.fusing import outputs_and_gradients


def largest_allocation(work):
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    events = profile.profiler.kineto_results.events()
    return max(each.nbytes() for each in events if each.name() == "[memory]")


class Network(nn.Module):
    def __init__(self, dropout=0.0):
        super().__init__()
        self.first = gnn.GATv2Conv(
            W, W // 2, heads=2, edge_dim=3, dropout=dropout, add_self_loops=False
        )
        self.second = gnn.TransformerConv(W, W // 2, heads=2, edge_dim=3)
        self.third = gnn.EdgeConv(gnn.MLP([2 * W, W, W]), aggr="mean")

    def forward(self, x, ends, e):
        return self.third(self.second(self.first(x, ends, e).tanh(), ends, e).tanh(), ends)


class Convolutions(fusing.TestCase):
    def test_every_one_gives_the_outputs_and_gradients_of_pyg(self):
        self.assertEqual(convolutions.all_names(), {*convolutions.USES, *convolutions.UNAVAILABLE})
        left = set(convolutions.UNAVAILABLE)
        for name, (make, call) in convolutions.USES.items():
            with self.subTest(name):
                if self.compare(make(), call, graph(), graph(57, 312, seed=1))[1] != "fused":
                    left.add(name)
        self.assertGreaterEqual(len(convolutions.all_names() - left), 48)
        page = (ROOT / "docs/torch.md").read_text()
        self.assertEqual(left, set(re.findall(r"^\| `(\w+Conv)` \|", page, re.MULTILINE)))
        self.assertIn(
            f"{len(convolutions.all_names() - left)} of the {len(convolutions.all_names())}", page
        )

    def test_none_has_a_tensor_of_edges_by_width(self):
        edges = 60_000
        large, limit = graph(30, edges), edges * W * 4
        for name, (make, call) in convolutions.USES.items():
            # These two make one themselves, before they pass any message.
            if name in ("GravNetConv", "MeshCNNConv", "SuperGATConv"):
                continue
            with self.subTest(name):
                layer = gnnc.torch.fuse(make())
                size = largest_allocation(lambda: outputs_and_gradients(layer, call, large))  # noqa: B023
                self.assertLess(size, limit)
        unfused = gnn.SAGEConv(W, W)
        self.assertGreaterEqual(largest_allocation(lambda: plain(unfused, large)), limit)

    def test_options(self):
        aggregations = gnn.aggr
        ways = {
            "the other flow": (gnn.GATConv(W, W, flow="target_to_source"), plain),
            "a batch of signals": (
                gnn.GCNConv(W, W),
                lambda f, g: f(torch.stack([g.x, g.x.sin()]), g.ends),
            ),
            "two node sets": (
                gnn.GATv2Conv(W, W),
                lambda f, g: f((g.x, torch.cat([g.x, g.x])), g.ends),
            ),
            "a size": (
                gnn.SAGEConv(W, W, "max"),
                lambda f, g: f((g.x, None), g.ends, size=(40, 45)),
            ),
            "attention weights": (
                gnn.GATConv(W, W, 2),
                lambda f, g: f(g.x, g.ends, return_attention_weights=True),
            ),
            "kept weights": (
                gnn.TransformerConv(W, W, 2),
                lambda f, g: f(g.x, g.ends, return_attention_weights=True),
            ),
            "an EdgeIndex": (
                gnn.GraphConv(W, W),
                lambda f, g: f(g.x, EdgeIndex(g.ends, sparse_size=(40, 40))),
            ),
            "32-bit edges": (
                gnn.GraphConv(W, W),
                lambda f, g: f(g.x, g.ends.int().T.contiguous().T),
            ),
            "blocks": (gnn.FastRGCNConv(W, W, 3, num_blocks=2), convolutions.with_relations),
            "scaled": (
                gnn.RGATConv(W, W, 3, mod="scaled", num_blocks=2),
                convolutions.with_relations,
            ),
            "separate Gaussians": (gnn.GMMConv(W, 4, 3, 2, separate_gaussians=True), with_features),
            "powers": (
                gnn.GENConv(W, W, aggr="powermean", p=2.0, learn_p=True, norm="layer"),
                plain,
            ),
            "a held softmax": (
                gnn.SAGEConv(W, W, aggregations.SoftmaxAggregation(2.0, semi_grad=True)),
                plain,
            ),
            "several": (
                gnn.SAGEConv(
                    W,
                    W,
                    ["sum", "var", "min"],
                    aggr_kwargs={
                        "mode": "attn",
                        "mode_kwargs": {"in_channels": W, "out_channels": W, "num_heads": 2},
                    },
                ),
                plain,
            ),
            "a gate": (
                gnn.SAGEConv(W, W, aggregations.AttentionalAggregation(mlp(W, 1), mlp(W))),
                plain,
            ),
            "variance preserving": (
                gnn.SAGEConv(W, W, aggregations.VariancePreservingAggregation()),
                plain,
            ),
            "statistics of edges": (
                gnn.PointTransformerConv(W, W, gnn.MLP([3, 8, W])),
                convolutions.with_points,
            ),
        }
        # PyG leaves this one uninitialised.
        nn.init.normal_(ways["scaled"][0].l2)
        for title, (layer, call) in ways.items():
            with self.subTest(title):
                self.assertEqual(self.compare(layer, call, graph(), graph(seed=1))[1], "fused")

    def test_as_many_edges_as_nodes_or_hardly_any(self):
        sizes = ((30, 30), (30, 0), (30, 1), (3, 3), (24, 24), (30, 90))
        layer = gnn.TransformerConv(W, W, edge_dim=3)
        self.assertEqual(
            self.compare(layer, with_features, *(graph(*n) for n in sizes))[1], "fused"
        )


class Use(fusing.TestCase):
    def test_training_takes_the_same_steps(self):
        plain_one = Network()
        fused = gnnc.torch.fuse(copy.deepcopy(plain_one))
        self.assertEqual(list(fused.state_dict()), list(plain_one.state_dict()))
        for network in (plain_one, fused):
            optimizer = torch.optim.SGD(network.parameters(), 0.05)
            for step in range(6):
                optimizer.zero_grad()
                with_features(
                    network, graph(30 + step, 100 + step, step)
                ).square().mean().backward()
                optimizer.step()
        self.assert_close(fused.state_dict(), plain_one.state_dict())
        self.assert_same(fused.eval(), plain_one.eval(), with_features, graph())
        self.assertEqual(
            gnnc.torch.report(fused), dict.fromkeys(("first", "second", "third"), "fused")
        )
        texts = gnnc.torch.programs(fused)
        self.assertEqual(list(texts)[:2], ["first.edge_updater", "first.propagate"])
        self.assertIn("softmax(", texts["first.edge_updater"])

    def test_second_derivatives(self):
        def slope(network, g):
            energy = with_features(network, g).square().sum()
            return torch.autograd.grad(energy, (g.x, g.e), create_graph=True)

        self.compare(Network(), slope, graph())
        self.compare(
            gnn.GraphConv(W, W),
            lambda f, g: torch.autograd.grad(
                f(g.x, g.ends, g.w).sin().sum(), (g.x, g.w), create_graph=True
            ),
            graph(),
        )

    def test_copies_are_fused_and_have_their_own_parameters(self):
        plain_one = Network()
        fused = gnnc.torch.fuse(gnnc.torch.fuse(copy.deepcopy(plain_one)))
        with_features(fused.eval(), graph())
        file = io.BytesIO()
        torch.save(fused, file)
        copies = [copy.deepcopy(fused), pickle.loads(pickle.dumps(fused))]
        copies.append(torch.load(io.BytesIO(file.getvalue()), weights_only=False))
        for each in fused.parameters():
            each.data.zero_()
        for each in copies:
            self.assert_same(each, plain_one.eval(), with_features, graph())
            self.assertEqual(set(gnnc.torch.report(each).values()), {"fused"})

    def test_compiling_needs_no_graph_break(self):
        for backend, dynamic in (("aot_eager", True), ("inductor", None)):
            with self.subTest(backend):
                torch._dynamo.reset()
                plain_one = Network()
                fused = gnnc.torch.fuse(copy.deepcopy(plain_one))
                fused.compile(backend=backend, fullgraph=True, dynamic=dynamic)
                for each in (graph(), graph(50, 260, 1), graph(61, 333, 2)):
                    self.assert_same(fused, plain_one, with_features, each)
                self.assertEqual(set(gnnc.torch.report(fused).values()), {"fused"})
                for network in (fused, plain_one):
                    network.first.negative_slope = 0.7
                self.assert_same(fused.eval(), plain_one.eval(), with_features, graph())

    def test_autocast(self):
        plain_one = Network()
        fused, g = gnnc.torch.fuse(copy.deepcopy(plain_one)), graph()

        def in_half(network, g):
            with torch.autocast("cpu", torch.bfloat16):
                return with_features(network, g)

        self.assertEqual(in_half(fused, g).dtype, in_half(plain_one, g).dtype)
        exact = outputs_and_gradients(plain_one, with_features, g)
        errors = [
            sum(
                float((found[name].float() - exact[name]).detach().norm())
                for name in exact
                if "gradient" in str(name)
            )
            for found in (outputs_and_gradients(each, in_half, g) for each in (fused, plain_one))
        ]
        self.assertLess(errors[0], 1.5 * errors[1])
        self.assertEqual(set(gnnc.torch.report(fused).values()), {"fused"})

    def test_dropout_follows_the_seed_and_a_checkpoint(self):
        network, g = gnnc.torch.fuse(Network(dropout=0.5)), graph()
        network.third.eval()
        once = outputs_and_gradients(network, with_features, g)
        again = outputs_and_gradients(
            network, lambda f, g: checkpoint(f, g.x, g.ends, g.e, use_reentrant=False), g
        )
        self.assert_close(again, once, 0)
        self.assertFalse(torch.equal(with_features(network, g), with_features(network, g)))
        self.assertEqual(set(gnnc.torch.report(network).values()), {"fused"})
        many = graph(100, 50_000)
        weights = network.first(many.x, many.ends, many.e, return_attention_weights=True)[1][1]
        self.assertAlmostEqual(float((weights == 0).float().mean()), 0.5, delta=0.01)
        self.assertAlmostEqual(float(weights.detach().sum()) / (2 * 99), 1, delta=0.02)

    def test_lazy_layers_inference_and_threads(self):
        layer, g = gnn.EdgeConv(gnn.Linear(-1, W)), graph()
        gnnc.torch.fuse(layer)
        outside = gnnc.torch.fuse(gnn.SAGEConv(-1, W))
        plain(outside, g)
        self.assertEqual(gnnc.torch.report(outside), {"": "fused"})
        first, found = plain(layer, g), []

        def work():
            with torch.inference_mode():
                found.extend(layer(g.x, g.ends.clone()) for _ in range(20))

        threads = [threading.Thread(target=work) for _ in range(3)]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
        self.assert_close(dict(enumerate(found)), dict.fromkeys(range(60), first.detach()))
        self.assertEqual(gnnc.torch.report(layer), {"": "fused"})

    def test_an_index_is_built_once_and_is_never_stale(self):
        plain_one = gnn.Sequential("x, e", [(gnn.GCNConv(W, W), "x, e -> x") for _ in range(2)])
        fused, g = gnnc.torch.fuse(copy.deepcopy(plain_one)), graph()
        gnnc.torch.forget_graphs()
        known = graphs.device_of(g.x.device)._graphs
        for _ in range(3):
            self.assert_same(fused, plain_one, plain, g)
        self.assertEqual([len(each._blocks) for each in known.values()], [1])
        for change in (lambda e: e[0].add_(1), lambda e: e.numpy().__setitem__((1, 7), 39)):
            change(g.ends)
            self.assert_same(fused, plain_one, plain, g)
        self.assertEqual(len(known), 3)

    def test_a_wrong_index_is_pygs_own_error(self):
        layer, g = gnnc.torch.fuse(gnn.SAGEConv(W, W)), graph()
        for wrong, said in ((40, "larger than 39"), (-1, "negative"), (2**32, "larger than 39")):
            g.ends[0, 5] = wrong
            self.assertRaisesRegex(IndexError, said, plain, layer, g)

    def test_the_manuals_example(self):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            manual.run("Fusing a PyG model", ".", "torch.md")
        self.assertIn("sigmoid(", printed.getvalue())

    def test_the_readmes_examples(self):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for language, code in manual.blocks("../README.md", "Start")[:2]:
                with contextlib.redirect_stdout(io.StringIO()) as printed:
                    exec(code, {})
                self.assertEqual(language, "python")
                self.assertRegex(printed.getvalue(), r"'convs.1': 'fused'|'test_accuracy': 0?[.1]")

    def test_what_stays_says_why(self):
        g = graph()
        hooked = gnn.SAGEConv(W, W)
        hooked.register_message_forward_hook(lambda *seen: 2 * seen[-1])
        ways = {
            "sparse matrix": (
                gnn.SAGEConv(W, W),
                lambda f, g: f(g.x, to_torch_csr_tensor(g.ends, size=40)),
            ),
            "float64": (gnn.SAGEConv(W, W).double(), lambda f, g: f(g.x.double(), g.ends)),
            "hook": (hooked, plain),
            "depends on the numbers": (gnn.SAGEConv(W, W, "median"), plain),
            "reducer `prod`": (gnn.SAGEConv(W, W, "mul"), plain),
            "decomposed_layers": (gnn.GCNConv(W, W, decomposed_layers=2), plain),
            "torch.func": (
                gnn.GraphConv(W, W),
                lambda f, g: torch.func.vmap(lambda x: f(x, g.ends))(g.x[None]),
            ),
        }
        for reason, (layer, call) in ways.items():
            with self.subTest(reason):
                self.assertRegex(
                    self.compare(layer, call, g)[1], f"^left as it is, because .*{reason}"
                )
