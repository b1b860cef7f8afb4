"""The standard layers compute what the installed PyG does, from converted weights."""

import copy

import numpy as np
import torch
from torch_geometric import nn

import gnnc.pyg
from e2e import support
from frontend import pyg
from frontend.pyg import record
from gnnc.pyg.layers import RULES

ONE_WAY = record.RELATIONS[1]


def sequential():
    parts = torch.nn
    return parts.Sequential(parts.Linear(4, 3), nn.BatchNorm(3), parts.ReLU(), parts.Linear(3, 3))


def one_way(m, h):
    return m({"atom": h, "site": record.site["x"]}, {ONE_WAY: record.nears})["atom"]


# Other forms of the modules, which are compared in evaluation.
VARIANTS = {
    "linear": ("Linear(h, 2)", torch.nn.Linear(4, 2), record.alone),
    "no_bias": ("Linear(h, 2, bias = false)", nn.Linear(4, 2, bias=False), record.alone),
    "batch": ("BatchNorm(h)", nn.BatchNorm(4), record.alone),
    "not_affine": ("BatchNorm(h)", torch.nn.BatchNorm1d(4, affine=False), record.alone),
    "layer": ("LayerNorm(h)", torch.nn.LayerNorm(4), record.alone),
    "gcn": ("GCN(bond, h, 3)", nn.GCNConv(4, 3, bias=False), record.plain),
    "sage": ("SAGE(bond, h, 3)", nn.SAGEConv(4, 3, root_weight=False, bias=False), record.plain),
    "deviation": ('SAGE(bond, h, 3, aggr = "std")', nn.SAGEConv(4, 3, aggr="std"), record.plain),
    "cached": ("GCN(bond, h, 3)", nn.GCNConv(4, 3, cached=True, aggr="sum"), record.plain),
    "unfilled": ("GAT(bond, h, 3)", nn.GATConv(4, 3, dropout=0.5, fill_value=0.0), record.plain),
    "gin": ("GIN(bond, h, 3)", nn.GINConv(sequential()), record.plain),
    "gated": ("GatedGCN(bond, h, 3)", nn.ResGatedGraphConv(4, 3, root_weight=False), record.plain),
    "gat": ("GAT(bond, h, 3)", nn.GATConv(4, 3, bias=False), record.plain),
    "tied": ("GATv2(bond, h, 3)", nn.GATv2Conv(4, 3, share_weights=True), record.plain),
    "former": (
        "Transformer(bond, h, 3)",
        nn.TransformerConv(4, 3, root_weight=False),
        record.plain,
    ),
    "fast": ("RGCN(bond, h, bond.rel, 2)", nn.FastRGCNConv(4, 2, 3), record.typed),
    "hgt": (
        "HGT([near], [h, site.x], 6, heads = 2)[0]",
        nn.HGTConv({"atom": 4, "site": 3}, 6, (["atom", "site"], [ONE_WAY]), 2),
        one_way,
    ),
    "cell": ("GRU(h, h)", torch.nn.GRUCell(4, 4, bias=False), lambda m, h: m(h, h)),
    "set2set": ("Set2Set(members(atom), h, 1)", nn.Set2Set(4, 1, bias=False), record.pooled),
    "attention": (
        "SelfAttention(complete(atom), h)",
        torch.nn.MultiheadAttention(4, 4, dropout=0.5, bias=False),
        record.self_attention,
    ),
    "gps": (
        "GPS(bond, h, dropout = 0.5, attention_dropout = 0.5)",
        nn.GPSConv(4, nn.GINConv(nn.MLP([4, 4, 4])), heads=4, dropout=0.5),
        record.gps,
    ),
    "gps_gated": (
        "GPS(bond, h, GatedGCN, heads = 2, e = bond.e)",
        nn.GPSConv(4, nn.ResGatedGraphConv(4, 4, edge_dim=2), heads=2),
        record.gps_edges,
    ),
    "gps_former": (
        "GPS(bond, h, Transformer, heads = 1)",
        nn.GPSConv(4, nn.TransformerConv(4, 4, root_weight=False)),
        record.gps,
    ),
}
EVERY = [*record.CASES.values(), *(variant[1:] for variant in VARIANTS.values())]


def used(module, run):
    """A copy with random weights and running statistics, in evaluation mode."""
    module = copy.deepcopy(module)
    record.randomize(module)
    run(module, record.atom["x"])
    return module.eval()


class Layers(pyg.Comparison):
    def test_every_rule_has_a_case(self):
        self.assertLessEqual(set(RULES), {type(module) for module, _ in EVERY})

    def test_outputs_and_gradients(self):
        self.compare(record.results(seed=1))

    def test_other_forms(self):
        torch.manual_seed(0)
        modules = {name: used(module, run) for name, (_, module, run) in VARIANTS.items()}
        shifts = {name: torch.zeros(7, 4) for name in modules}
        program = pyg.program({name: call for name, (call, _, _) in VARIANTS.items()})
        outputs = gnnc.Trainer(support.compile_program(program)).predict(
            pyg.TABLES, gnnc.pyg.get_weights(modules) | shifts, device="cpu"
        )
        for name, (_, _, run) in VARIANTS.items():
            expected = run(modules[name], record.atom["x"]).detach().numpy()
            bound = 1e-6 + 2e-5 * np.abs(expected).max()
            np.testing.assert_allclose(outputs[name], expected, 0, bound, err_msg=name)

    def test_back_again(self):
        for module, run in EVERY:
            if type(module) in RULES:
                with self.subTest(module):
                    source, target = used(module, run), used(module, run)
                    gnnc.pyg.set_weights({"L": target}, gnnc.pyg.get_weights({"L": source}))
                    self.assertTrue(
                        run(target, record.atom["x"]).equal(run(source, record.atom["x"]))
                    )


class Naming(support.TestCase):
    def test_a_network_is_numbered_by_kind(self):
        parts = [nn.GCNConv(2, 2), torch.nn.ReLU(), nn.Linear(2, 2), nn.GCNConv(2, 2)]
        names = gnnc.pyg.name_layers(torch.nn.ModuleList(parts))
        self.assertEqual(names, {"GCN_0": parts[0], "Linear_0": parts[2], "GCN_1": parts[3]})

    def test_a_tensor_is_copied_as_it_is(self):
        table = torch.nn.Parameter(torch.zeros(1, 2))
        gnnc.pyg.set_weights({"E": table}, {"E": [[1, 2]]})
        self.assertEqual(gnnc.pyg.get_weights({"E": table})["E"].tolist(), [[1, 2]])


class Mistakes(support.TestCase):
    def test_modules_with_no_counterpart(self):
        for module, message in (
            (nn.GATConv(2, 2, residual=True), "GAT_0: .* 'res.weight'"),
            (nn.SAGEConv(2, 2, project=True), "SAGE_0: .* 'lin.weight'"),
            (nn.GCN2Conv(2, 0.1, shared_weights=False), "'weight2'"),
            (nn.GINConv(nn.MLP([2, 2, 2], act="gelu")), "MLP has no GELU"),
            (nn.GINConv(nn.MLP([2, 2, 2], act_first=True)), "in turn"),
            (nn.GINConv(torch.nn.Sequential(nn.Linear(2, 2), torch.nn.ReLU())), "ends in Linear"),
            (nn.Set2Set(2, 2, num_layers=2), "'lstm.weight_ih_l1'"),
            (torch.nn.MultiheadAttention(2, 1, add_bias_kv=True), "'bias_k'"),
            (nn.GPSConv(2, nn.TAGConv(2, 2)), "GPS_0: a TAGConv is no standard layer"),
            (nn.GPSConv(2, nn.GATConv(2, 2, residual=True)), "GPS_0: .* 'res.weight'"),
            (nn.GCNConv(-1, 2), "call it once first"),
            (nn.TAGConv(2, 2), r"ModuleList\.0: a TAGConv .* no standard layer"),
        ):
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                gnnc.pyg.get_weights(torch.nn.ModuleList([module]))

    def test_settings_with_no_counterpart(self):
        parts, backwards = torch.nn, {"flow": "target_to_source"}

        class Residual(parts.Sequential):
            def forward(self, x):
                return x + super().forward(x)

        def mlp(*widths, norm=None):
            return nn.MLP([2, 2, *widths, 2], norm=norm)

        def pna(aggregators, scalers=record.SCALERS):
            return nn.PNAConv(2, 2, aggregators, scalers, torch.tensor([0, 1]))

        for module, message in (
            (nn.GCNConv(2, 2, improved=True), "GCN_0: improved=True .* improved=False"),
            (nn.GCNConv(2, 2, normalize=False), "normalize=False"),
            (nn.GCNConv(2, 2, node_dim=1), "node_dim=1"),
            (nn.GCNConv(2, 2, aggr="mean"), "aggr='mean'"),
            (nn.GINConv(mlp(), aggr="max"), "aggr='max'"),
            (nn.GATConv(2, 2, aggr="mean"), "aggr='mean'"),
            (nn.APPNP(2, 0.1, aggr="min"), "aggr='min'"),
            (nn.RGCNConv(2, 2, 2, aggr="max"), "aggr='max'"),
            (nn.SAGEConv(2, 2, aggr="median"), "aggr=MedianAggregation"),
            (nn.SAGEConv(2, 2, aggr=["sum", "max"]), "aggr=MultiAggregation"),
            (nn.SAGEConv(2, 2, normalize=True), "normalize=True"),
            (nn.SAGEConv(2, 2, **backwards), "flow="),
            (parts.Sequential(nn.APPNP(2, 0.1, **backwards)), "flow="),
            (nn.SGConv(2, 2, add_self_loops=False), "add_self_loops=False"),
            (nn.ChebConv(2, 2, 2, normalization="rw"), "normalization='rw'"),
            (nn.ResGatedGraphConv(2, 2, act=parts.Tanh()), "act=Tanh"),
            (nn.GATv2Conv(2, 2, edge_dim=1, fill_value=0.0), "fill_value=0.0"),
            (nn.GATConv(2, 2, edge_dim=1, fill_value=torch.ones(1)), "fill_value=tensor"),
            (nn.GINEConv(mlp(), edge_dim=2), "edge_dim=2"),
            (nn.GINConv(mlp(2)), "two Linear"),
            (nn.GINConv(Residual(*sequential())), "no Residual"),
            (nn.GINConv(parts.Sequential(nn.Linear(2, 2), nn.MLP([2, 2]))), "in turn"),
            (nn.EdgeConv(mlp(norm="batch_norm")), "no BatchNorm"),
            (pna(["mean", "median"]), "aggregators=MedianAggregation"),
            (pna(["mean"], ["linear"]), "scalers"),
            (nn.AttentionalAggregation(nn.Linear(2, 1), parts.ReLU()), "nn=ReLU"),
            (nn.TopKPooling(2, ratio=3), "ratio=3 counts nodes"),
            (nn.TopKPooling(2, min_score=0.1), "min_score=0.1"),
            (nn.TopKPooling(2, multiplier=2), "multiplier=2"),
            (nn.TopKPooling(2, nonlinearity="sigmoid"), "nonlinearity=Sigmoid"),
            (parts.MultiheadAttention(2, 1, kdim=3), "kdim=3"),
            (parts.MultiheadAttention(2, 1, add_zero_attn=True), "add_zero_attn=True"),
            (nn.GPSConv(2, None), "conv=None"),
            (nn.GPSConv(2, nn.GCNConv(2, 2, improved=True)), "improved=True"),
            (nn.GPSConv(2, nn.GCNConv(2, 2), norm="layer_norm"), "norm=LayerNorm"),
            (nn.GPSConv(2, nn.GCNConv(2, 2), act="gelu"), "no GELU"),
            (nn.GPSConv(2, nn.GCNConv(2, 2), attn_type="performer"), "attn_type='performer'"),
            (parts.LayerNorm([3, 2], elementwise_affine=False), "normalized_shape"),
            (parts.Embedding(2, 2, max_norm=1), "max_norm=1"),
            (nn.InstanceNorm(2, track_running_stats=True), "no standard layer"),
        ):
            for move in (gnnc.pyg.get_weights, lambda module: gnnc.pyg.set_weights(module, {})):
                with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                    move(module.eval())

    def test_every_convolution_refuses_the_other_flow(self):
        for module, _ in EVERY:
            if isinstance(module, nn.MessagePassing):
                backwards = copy.deepcopy(module)
                backwards.flow = "target_to_source"
                with self.subTest(module), self.assertRaisesRegex(ValueError, "flow="):
                    gnnc.pyg.get_weights(backwards)

    def test_a_setting_of_training_matters_only_there(self):
        for module, key in (
            (nn.APPNP(2, 0.1, dropout=0.5), "dropout"),
            (nn.GINConv(nn.MLP([2, 2, 2], dropout=0.5)), "dropout"),
            (nn.MLP([2, 2, 2, 2], dropout=[0.1, 0.2, 0.0]), "dropout"),
            (nn.BatchNorm(2, momentum=0.5), "momentum"),
            (torch.nn.Embedding(2, 2, padding_idx=0), "padding_idx"),
            (nn.SAGEConv(2, 2, aggr="std", aggr_kwargs={"semi_grad": True}), "semi_grad"),
        ):
            with self.subTest(module):
                with self.assertRaisesRegex(ValueError, f"{key}=.*eval"):
                    gnnc.pyg.get_weights(module)
                gnnc.pyg.get_weights(module.eval())

    def test_weights_that_no_module_takes(self):
        layer = nn.Linear(2, 2, bias=False)
        weights = {"Linear_0.W": np.ones((2, 2))}
        with self.assertRaisesRegex(ValueError, "nothing like 'Linear_0.b'"):
            gnnc.pyg.set_weights({"Linear_0": layer}, weights | {"Linear_0.b": np.ones(2)})
        with self.assertRaisesRegex(ValueError, "no module takes 'head.W'"):
            gnnc.pyg.set_weights(layer, weights | {"head.W": np.ones(2)})
        self.assertFalse(layer.weight.eq(1).all())
        with self.assertWarnsRegex(UserWarning, "'head.W'"):
            gnnc.pyg.set_weights({"Linear_0": layer}, weights | {"head.W": np.ones(2)})
        self.assertTrue(layer.weight.eq(1).all())

    def test_weights_that_do_not_fit_change_nothing(self):
        plain, tied = nn.GCNConv(2, 3, bias=False), nn.GATv2Conv(2, 3, share_weights=True)
        for module, weights, message in (
            (plain, {"GCN_0.W": np.ones((2, 3))}, "no 'GCN_0.b'"),
            (plain, {"GCN_0.W": np.ones((3, 2))}, r"\[3, 2\], but the module needs \[2, 3\]"),
            (plain, {"GCN_0.W": np.ones((2, 3)), "GCN_0.b": np.ones(3)}, "cannot hold 'GCN_0.b'"),
            (tied, gnnc.pyg.get_weights(nn.GATv2Conv(2, 3)), "cannot hold 'GATv2_0.W'"),
        ):
            before = copy.deepcopy(module.state_dict())
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                gnnc.pyg.set_weights(module, weights)
            torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
