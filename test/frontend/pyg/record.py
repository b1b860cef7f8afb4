"""Runs PyG's side of each call, in float64, and converts its weights and gradients.

To record them for the tests that have no PyG: scripts/with-python pyg -m frontend.pyg.record
"""

import copy

import torch
from torch_geometric import nn
from torch_geometric.nn.models import schnet

import gnnc.pyg
from e2e import support
from frontend import pyg
from frontend.pyg import papers
from gnnc.pyg.layers import RULES

torch.set_default_dtype(torch.float64)
atom, site, bond, near = (
    {column: torch.tensor(cells) for column, cells in pyg.TABLES[name].items() if column != "split"}
    for name in ("atom", "site", "bond", "near")
)
bonds, nears = (torch.stack([edges["src"], edges["dst"]]) for edges in (bond, near))
graph, e, w = atom["graph"], bond["e"], bond["w"]

RELATIONS = [("atom", "bond", "atom"), ("site", "near", "atom"), ("atom", "back", "site")]
AGGREGATORS = ["mean", "min", "max", "std"]
SCALERS = ["identity", "amplification", "attenuation"]


def alone(m, h):
    return m(h)


def run_hgt(m, h):
    edges = dict(zip(RELATIONS, [bonds, nears, nears.flip(0)], strict=True))
    return m({"atom": h, "site": site["x"]}, edges)["atom"]


def plain(m, h):
    return m(h, bonds)


def weighted(m, h):
    return m(h, bonds, w)


def featured(m, h):
    return m(h, bonds, e)


def bipartite(m, h):
    return m((site["x"], h), nears)


def typed(m, h):
    return m(h, bonds, bond["rel"])


def pooled(m, h):
    return m(h, graph)


def top_k(m, h):
    kept, _, _, _, rows, _ = m(h, bonds, batch=graph)
    return torch.zeros_like(h).index_copy(0, rows, kept)


def top_k_twice(m, h):
    edges, batch = bonds, graph
    for pool in m.values():
        h, edges, _, batch, _, _ = pool(h, edges, batch=batch)
        h = h + nn.SimpleConv()(h, edges)
    return nn.global_mean_pool(h, batch)


def self_attention(m, h):
    return m(h, h, h, attn_mask=graph[:, None] != graph)[0]


def gps(m, h):
    return m(h, bonds, graph)


def gps_edges(m, h):
    return m(h, bonds, graph, edge_attr=e)


def within_2(h):
    """The first three numbers of `h` are the position."""
    close = (torch.cdist(h[:, :3], h[:, :3]) < 2) & (graph[:, None] == graph)
    return close.fill_diagonal_(False).nonzero().T


def interact(m, h):
    src, dst = edges = within_2(h)
    lengths = (h[src, :3] - h[dst, :3]).norm(dim=1)
    return h + m(h, edges, lengths, schnet.GaussianSmearing(0, 2, 5)(lengths))


def painn(m, h):
    return m(0.5 * h, torch.zeros(7, 3, 4), h[:, :3], within_2(h))


def two_painn(m, h):
    s, v = painn(m["PaiNN_0"], h)
    s, v = m["PaiNN_1"](s.tanh(), v.tanh(), h[:, :3], within_2(h))
    return torch.cat([s, v.flatten(1)], dim=1)


def slopes_of(run):
    def slopes(m, h):
        h = h.clone().requires_grad_()
        return torch.autograd.grad(run(m, h).sum(), h, create_graph=True)[0]

    return slopes


def numbered(layer, *modules):
    return torch.nn.ModuleDict({f"{layer}_{i}": module for i, module in enumerate(modules)})


CASES = {
    "mlp": (nn.MLP([4, 5, 2]), alone),
    "embedding": (torch.nn.Embedding(3, 2), lambda m, h: m(atom["kind"])),
    "layer_norm": (nn.LayerNorm(4, mode="node"), alone),
    "layer_norm_graph": (nn.LayerNorm(4), pooled),
    "graph_norm": (nn.GraphNorm(4), pooled),
    "sum_pool": (nn.SumAggregation(), pooled),
    "mean_pool": (nn.MeanAggregation(), pooled),
    "max_pool": (nn.MaxAggregation(), pooled),
    "attention_pool": (nn.AttentionalAggregation(nn.Linear(4, 1)), pooled),
    "gcn": (nn.GCNConv(4, 3), plain),
    "gcn_weighted": (nn.GCNConv(4, 5), weighted),
    "gcn_no_loops": (nn.GCNConv(4, 3, add_self_loops=False), weighted),
    "sgc": (nn.SGConv(4, 3, K=2), plain),
    "appnp": (nn.APPNP(3, 0.1), plain),
    "gcnii": (nn.GCN2Conv(4, 0.1, 0.5, 2), lambda m, h: m(h, atom["x"], bonds)),
    "cheb": (nn.ChebConv(4, 3, 4), plain),
    "sage": (nn.SAGEConv((3, 4), 3), bipartite),
    "graph_conv": (nn.GraphConv(4, 3), weighted),
    "gin": (nn.GINConv(nn.MLP([4, 3, 3]), train_eps=True), plain),
    "gine": (nn.GINEConv(nn.MLP([4, 3, 3], norm=None), 0.5, edge_dim=2), featured),
    "edge_conv": (nn.EdgeConv(nn.MLP([8, 3, 3], norm=None)), plain),
    "gated": (nn.ResGatedGraphConv(4, 3, edge_dim=2), featured),
    "nn_conv": (nn.NNConv(4, 3, nn.MLP([2, 5, 12], norm=None)), featured),
    "pna": (nn.PNAConv(4, 3, AGGREGATORS, SCALERS, torch.tensor([0, 0, 1]), edge_dim=2), featured),
    "gat": (nn.GATConv(4, 3, 2, edge_dim=2), featured),
    "gat_bipartite": (nn.GATConv((3, 4), 3, 2, concat=False, add_self_loops=False), bipartite),
    "gatv2": (nn.GATv2Conv(4, 3, 2, edge_dim=2), featured),
    "transformer": (nn.TransformerConv(4, 3, 2, edge_dim=2), featured),
    "rgcn": (nn.RGCNConv(4, 2, 3), typed),
    "rgcn_bases": (nn.RGCNConv(4, 2, 3, num_bases=2), typed),
    "rgcn_blocks": (nn.RGCNConv(4, 6, 3, num_blocks=2), typed),
    "hgt": (nn.HGTConv({"atom": 4, "site": 3}, 4, (["atom", "site"], RELATIONS), 2), run_hgt),
    "gru": (torch.nn.GRUCell(4, 3), lambda m, h: m(h, h[:, 1:])),
    "lstm": (torch.nn.LSTMCell(4, 3), lambda m, h: torch.cat(m(h, (h[:, :3], h[:, 1:])), dim=1)),
    "set2set": (nn.Set2Set(4, 3), pooled),
    "top_k": (nn.TopKPooling(4), top_k),
    "top_k_twice": (numbered("TopKPool", nn.TopKPooling(4, 0.6), nn.TopKPooling(4)), top_k_twice),
    "self_attention": (torch.nn.MultiheadAttention(4, 2), self_attention),
    "gps": (nn.GPSConv(4, nn.GCNConv(4, 4), heads=2), gps),
    "gps_edges": (nn.GPSConv(4, nn.GINEConv(nn.MLP([4, 4, 4]), edge_dim=2)), gps_edges),
    "schnet": (schnet.InteractionBlock(4, 5, 3, 2), interact),
    "schnet_slopes": (schnet.InteractionBlock(4, 5, 4, 2), slopes_of(interact)),
    "egnn": (papers.EGNN(4, 5, 2), lambda m, h: torch.cat(m(h, h[:, :3], bonds, e), dim=1)),
    "painn": (numbered("PaiNN", papers.PaiNN(4, 2, 3), papers.PaiNN(4, 2, 3)), two_painn),
    "painn_slopes": (papers.PaiNN(4, 2, 3), slopes_of(lambda m, h: painn(m, h)[0])),
}


def randomize(module):
    # PaiNN multiplies many learned factors. From weights of up to 1 its results reach 50, where
    # the sine in the loss makes even PyTorch's f32 gradients miss the comparison's bound.
    bound = 0.5 if any(isinstance(part, papers.PaiNN) for part in module.modules()) else 1
    for weight in module.parameters():
        weight.data = ((torch.rand_like(weight) * 2 - 1) * bound).float().double()


def parts(name, module):
    """A module that has no rule names its parts as the layer does."""
    if type(module) in RULES or torch.is_tensor(module):
        return {name: module}
    children = (*module.named_children(), *module.named_parameters(recurse=False))
    return {k: part for key, child in children for k, part in parts(f"{name}.{key}", child).items()}


def learned(name, module):
    weights = gnnc.pyg.get_weights(parts(name, module))
    return {key: array for key, array in weights.items() if ".batch_norm_" not in key}


def run_case(name, module, run):
    module = copy.deepcopy(module)
    randomize(module)
    shift = torch.zeros(7, 4, requires_grad=True)
    output = run(module, atom["x"] + shift)
    output.sin().mean().backward()
    yield f"output.{name}", output
    yield f"weight.{name}", shift
    yield f"grad.{name}", torch.zeros_like(shift) if shift.grad is None else shift.grad
    yield from ((f"weight.{key}", array) for key, array in learned(name, module).items())
    # A gradient has its weight's layout, so it converts in the same way.
    for weight in module.parameters():
        weight.data = torch.zeros_like(weight) if weight.grad is None else weight.grad
    yield from ((f"grad.{key}", array) for key, array in learned(name, module).items())


def results(seed):
    """Every case's weights, outputs and gradients."""
    torch.manual_seed(seed)
    found = (item for name, case in CASES.items() for item in run_case(name, *case))
    return {key: support.Tensor(list(t.shape), t.flatten().tolist()) for key, t in found}


if __name__ == "__main__":
    support.write_tensors(pyg.RECORDED, results(0))
