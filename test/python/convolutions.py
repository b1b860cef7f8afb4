"""A small use of every convolution of PyG that passes messages."""

import inspect
from types import SimpleNamespace

import torch
import torch_geometric.nn as gnn
from torch import nn

WIDTH = 24
METADATA = (["a", "b"], [("a", "to", "b"), ("b", "to", "a")])


def graph(nodes=40, edges=200, seed=0, width=WIDTH):
    """The last node has no edges. There are loops and repeated edges."""
    bits = torch.Generator().manual_seed(seed)
    ends = torch.randint(nodes - 1, (2, edges), generator=bits)

    def floats(*shape):
        return torch.randn(*shape, generator=bits).requires_grad_()

    return SimpleNamespace(
        ends=ends,
        x=floats(nodes, width),
        pos=floats(nodes, 3),
        normal=floats(nodes, 3),
        e=floats(edges, 3),
        w=(0.5 + torch.rand(edges, generator=bits)).requires_grad_(),
        relation=torch.randint(3, (edges,), generator=bits),
        kind=torch.randint(2, (nodes,), generator=bits),
    )


def mlp(first, last=WIDTH):
    return nn.Sequential(nn.Linear(first, WIDTH), nn.ReLU(), nn.Linear(WIDTH, last))


def plain(layer, g):
    return layer(g.x, g.ends)


def weighted(layer, g):
    return layer(g.x, g.ends, g.w)


def with_features(layer, g):
    return layer(g.x, g.ends, g.e)


def with_relations(layer, g):
    return layer(g.x, g.ends, g.relation)


def with_points(layer, g):
    return layer(g.x, g.pos, g.ends)


def heterogeneous(layer, g):
    ends = {kind: g.ends.flip(0) if kind[0] == "b" else g.ends for kind in METADATA[1]}
    return torch.cat(list(layer({"a": g.x, "b": torch.cat([g.x, g.x[:5]]) / 2}, ends).values()))


def given_neighbours(layer, g):
    """The search needs torch-cluster, and has no part in the messages."""
    module = inspect.getmodule(gnn.conv.__dict__[type(layer).__name__])
    module.knn = lambda *_, **__: g.ends
    return layer(g.x)


def needing_search(make):
    def made():
        gnn.conv.edge_conv.knn = gnn.conv.gravnet_conv.knn = given_neighbours
        return make()

    return made


W = WIDTH
SCALERS = ["identity", "amplification", "attenuation", "linear", "inverse_linear"]
#: By class: how to make one, and how to call it.
USES = {
    "AGNNConv": (gnn.AGNNConv, plain),
    "APPNP": (lambda: gnn.APPNP(2, 0.1), weighted),
    "ARMAConv": (lambda: gnn.ARMAConv(W, W, num_stacks=2, num_layers=2), weighted),
    "CGConv": (lambda: gnn.CGConv(W, 3, batch_norm=True), with_features),
    "ChebConv": (lambda: gnn.ChebConv(W, W, 3), plain),
    "ClusterGCNConv": (lambda: gnn.ClusterGCNConv(W, W, 0.5), plain),
    "DNAConv": (
        lambda: gnn.DNAConv(W, heads=2, groups=2),
        lambda layer, g: layer(torch.stack([g.x, g.x.tanh()], 1), g.ends),
    ),
    "DynamicEdgeConv": (
        needing_search(lambda: gnn.DynamicEdgeConv(mlp(2 * W), 3)),
        given_neighbours,
    ),
    "EGConv": (lambda: gnn.EGConv(W, W, ["symnorm", "max", "std"], 4, 2), plain),
    "EdgeConv": (lambda: gnn.EdgeConv(mlp(2 * W)), plain),
    "FAConv": (lambda: gnn.FAConv(W), lambda layer, g: layer(g.x, g.x / 2, g.ends)),
    "FastRGCNConv": (lambda: gnn.FastRGCNConv(W, W, 3, num_bases=2), with_relations),
    "FeaStConv": (lambda: gnn.FeaStConv(W, W, heads=2), plain),
    "FiLMConv": (lambda: gnn.FiLMConv(W, W, num_relations=3), with_relations),
    "GATConv": (lambda: gnn.GATConv(W, W, heads=2, edge_dim=3), with_features),
    "GATv2Conv": (lambda: gnn.GATv2Conv(W, W, heads=2, edge_dim=3), with_features),
    "GCN2Conv": (lambda: gnn.GCN2Conv(W, 0.1), lambda layer, g: layer(g.x, g.x / 2, g.ends)),
    "GCNConv": (lambda: gnn.GCNConv(W, W), weighted),
    "GENConv": (lambda: gnn.GENConv(W, W, learn_t=True, edge_dim=3, norm="layer"), with_features),
    "GINConv": (lambda: gnn.GINConv(mlp(W), train_eps=True), plain),
    "GINEConv": (lambda: gnn.GINEConv(mlp(W), edge_dim=3), with_features),
    "GMMConv": (lambda: gnn.GMMConv(W, W, 3, 2), with_features),
    "GatedGraphConv": (lambda: gnn.GatedGraphConv(W, 2), weighted),
    "GeneralConv": (lambda: gnn.GeneralConv(W, W, 3, heads=2, attention=True), with_features),
    "GraphConv": (lambda: gnn.GraphConv(W, W), weighted),
    "GravNetConv": (needing_search(lambda: gnn.GravNetConv(W, W, 3, W, 3)), given_neighbours),
    "HANConv": (lambda: gnn.HANConv(W, W, METADATA, heads=2), heterogeneous),
    "HEATConv": (
        lambda: gnn.HEATConv(W, W, 2, 3, 4, 3, 4, heads=2),
        lambda layer, g: layer(g.x, g.ends, g.kind, g.relation, g.e),
    ),
    "HGTConv": (lambda: gnn.HGTConv(W, W, METADATA, heads=2), heterogeneous),
    "HypergraphConv": (lambda: gnn.HypergraphConv(W, W), plain),
    "LEConv": (lambda: gnn.LEConv(W, W), weighted),
    "LGConv": (gnn.LGConv, weighted),
    "MFConv": (lambda: gnn.MFConv(W, W), plain),
    "MeshCNNConv": (lambda: gnn.MeshCNNConv(W, W), plain),
    "MixHopConv": (lambda: gnn.MixHopConv(W, W), weighted),
    "NNConv": (lambda: gnn.NNConv(W, W, nn.Linear(3, W * W)), with_features),
    "PDNConv": (lambda: gnn.PDNConv(W, W, 3, 4), with_features),
    "PNAConv": (
        lambda: gnn.PNAConv(
            W, W, ["mean", "min", "max", "std"], SCALERS, torch.arange(6), edge_dim=3, towers=2
        ),
        with_features,
    ),
    "PPFConv": (
        lambda: gnn.PPFConv(mlp(W + 4)),
        lambda layer, g: layer(g.x, g.pos.detach(), g.normal.detach(), g.ends),
    ),
    "PointGNNConv": (lambda: gnn.PointGNNConv(mlp(W, 3), mlp(W + 3), mlp(W)), with_points),
    "PointNetConv": (lambda: gnn.PointNetConv(mlp(W + 3), mlp(W)), with_points),
    "PointTransformerConv": (lambda: gnn.PointTransformerConv(W, W, attn_nn=mlp(W)), with_points),
    "RGATConv": (lambda: gnn.RGATConv(W, W, 3, heads=2), with_relations),
    "RGCNConv": (lambda: gnn.RGCNConv(W, W, 3), with_relations),
    "ResGatedGraphConv": (lambda: gnn.ResGatedGraphConv(W, W, edge_dim=3), with_features),
    "SAGEConv": (lambda: gnn.SAGEConv(W, W), plain),
    "SGConv": (lambda: gnn.SGConv(W, W, 2), weighted),
    "SSGConv": (lambda: gnn.SSGConv(W, W, 0.1, 2), weighted),
    "SignedConv": (
        lambda: gnn.SignedConv(W, W, first_aggr=True),
        lambda layer, g: layer(g.x, g.ends[:, ::2], g.ends[:, 1::2]),
    ),
    "SimpleConv": (lambda: gnn.SimpleConv(["mean", "max"], combine_root="cat"), weighted),
    "SuperGATConv": (lambda: gnn.SuperGATConv(W, W, heads=2), plain),
    "TAGConv": (lambda: gnn.TAGConv(W, W, 2), weighted),
    "TransformerConv": (
        lambda: gnn.TransformerConv(W, W, heads=2, edge_dim=3, beta=True),
        with_features,
    ),
    "WLConvContinuous": (gnn.WLConvContinuous, weighted),
}

#: These cannot be called without a further library, which is also why they stay as they are.
UNAVAILABLE = {"FusedGATConv": "dgNN", "PANConv": "torch-sparse", "SplineConv": "torch-spline-conv"}


def all_names():
    classes = (each for each in vars(gnn.conv).values() if inspect.isclass(each))
    return {c.__name__ for c in classes if issubclass(c, gnn.MessagePassing)} - {"MessagePassing"}
