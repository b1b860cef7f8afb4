"""Records PyG's weights, outputs and gradients, in float64, under the standard layers' names.

It needs PyTorch Geometric: cd test && python -m frontend.pyg.record
"""

import torch
from torch_geometric import nn

from e2e import support
from frontend import pyg

torch.set_default_dtype(torch.float64)
atom, site, bond, near = (
    {column: torch.tensor(cells) for column, cells in pyg.TABLES[name].items() if column != "split"}
    for name in ("atom", "site", "bond", "near")
)
bonds, nears = (torch.stack([edges["src"], edges["dst"]]) for edges in (bond, near))
graph, e, w = atom["graph"], bond["e"], bond["w"]


def same(t):
    return t


def turned(t):
    return t.T


def heads(t):
    return t[0]


def linear(ours, theirs):
    """Maps our names to PyG's, each with the change from PyG's layout to ours."""
    return {f"{ours}.W": (f"{theirs}.weight", turned), f"{ours}.b": (f"{theirs}.bias", same)}


def linears(**names):
    return {k: v for ours, theirs in names.items() for k, v in linear(ours, theirs).items()}


def mlp(ours, theirs, norm):
    names = linear(f"{ours}Linear_0", f"{theirs}lins.0") | linear(
        f"{ours}Linear_1", f"{theirs}lins.1"
    )
    if norm:
        names[f"{ours}BatchNorm_0.scale"] = f"{theirs}norms.0.module.weight"
        names[f"{ours}BatchNorm_0.shift"] = f"{theirs}norms.0.module.bias"
    return names


NORM = {"scale": "weight", "shift": "bias"}
GCN = {"W": ("lin.weight", turned), "b": "bias"}
GAT = {"a_src": ("att_src", heads), "a_dst": ("att_dst", heads), "b": "bias"}
RGCN = {"U": "root", "b": "bias"}
EDGE = {"V": ("lin_edge.weight", turned)}
RELATIONS = [("atom", "bond", "atom"), ("site", "near", "atom"), ("atom", "back", "site")]


def hgt_names():
    names = linears(Linear_0="kqv_lin.lins.atom", Linear_1="kqv_lin.lins.site")
    names |= linear("HGTUpdate_0.Linear_0", "out_lin.lins.atom") | {"HGTUpdate_0.skip": "skip.atom"}
    names |= linear("HGTUpdate_1.Linear_0", "out_lin.lins.site")
    for r, relation in enumerate(RELATIONS):
        names[f"HGTRelation_{r}.K"] = ("k_rel.weight", lambda t, r=r: t[r::3])
        names[f"HGTRelation_{r}.V"] = ("v_rel.weight", lambda t, r=r: t[r::3])
        names[f"HGTRelation_{r}.prior"] = ("p_rel." + "__".join(relation), turned)
    return names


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


CASES = {
    "mlp": (nn.MLP([4, 5, 2]), lambda m, h: m(h), mlp("", "", True)),
    "embedding": (torch.nn.Embedding(3, 2), lambda m, h: m(atom["kind"]), {"W": "weight"}),
    "layer_norm": (nn.LayerNorm(4, mode="node"), lambda m, h: m(h), NORM),
    "layer_norm_graph": (nn.LayerNorm(4), pooled, NORM),
    "graph_norm": (nn.GraphNorm(4), pooled, NORM | {"alpha": "mean_scale"}),
    "sum_pool": (nn.SumAggregation(), pooled, {}),
    "mean_pool": (nn.MeanAggregation(), pooled, {}),
    "max_pool": (nn.MaxAggregation(), pooled, {}),
    "attention_pool": (nn.AttentionalAggregation(nn.Linear(4, 1)), pooled, linears(gate="gate_nn")),
    "gcn": (nn.GCNConv(4, 3), plain, GCN),
    "gcn_weighted": (nn.GCNConv(4, 5), weighted, GCN),
    "gcn_no_loops": (nn.GCNConv(4, 3, add_self_loops=False), weighted, GCN),
    "sgc": (nn.SGConv(4, 3, K=2), plain, linears(Linear_0="lin")),
    "appnp": (nn.APPNP(3, 0.1), plain, {}),
    "gcnii": (nn.GCN2Conv(4, 0.1, 0.5, 2), lambda m, h: m(h, atom["x"], bonds), {"W": "weight1"}),
    "cheb": (
        nn.ChebConv(4, 3, 4),
        plain,
        {"W": ([f"lins.{k}.weight" for k in range(4)], lambda t: t.mT), "b": "bias"},
    ),
    "sage": (
        nn.SAGEConv((3, 4), 3),
        bipartite,
        {"W": ("lin_l.weight", turned), "U": ("lin_r.weight", turned), "b": "lin_l.bias"},
    ),
    "graph_conv": (
        nn.GraphConv(4, 3),
        weighted,
        {"W": ("lin_rel.weight", turned), "U": ("lin_root.weight", turned), "b": "lin_rel.bias"},
    ),
    "gin": (
        nn.GINConv(nn.MLP([4, 3, 3]), train_eps=True),
        plain,
        mlp("MLP_0.", "nn.", True) | {"eps": "eps"},
    ),
    "gine": (
        nn.GINEConv(nn.MLP([4, 3, 3], norm=None), 0.5, edge_dim=2),
        featured,
        mlp("MLP_0.", "nn.", False) | linears(edge="lin"),
    ),
    "edge_conv": (nn.EdgeConv(nn.MLP([8, 3, 3], norm=None)), plain, mlp("MLP_0.", "nn.", False)),
    "gated": (
        nn.ResGatedGraphConv(4, 3, edge_dim=2),
        featured,
        linears(key="lin_key", query="lin_query", value="lin_value")
        | {"skip.W": ("lin_skip.weight", turned), "b": "bias"},
    ),
    "nn_conv": (
        nn.NNConv(4, 3, nn.MLP([2, 5, 12], norm=None)),
        featured,
        mlp("MLP_0.", "nn.", False) | {"U": ("lin.weight", turned), "b": "bias"},
    ),
    "pna": (
        nn.PNAConv(
            4,
            3,
            ["mean", "min", "max", "std"],
            ["identity", "amplification", "attenuation"],
            torch.tensor([0, 0, 1]),
            edge_dim=2,
        ),
        featured,
        linears(edge="edge_encoder", pre="pre_nns.0.0", post="post_nns.0.0", out="lin"),
    ),
    "gat": (
        nn.GATConv(4, 3, 2, edge_dim=2),
        featured,
        GAT | EDGE | {"W": ("lin.weight", turned), "a_edge": ("att_edge", heads)},
    ),
    "gat_bipartite": (
        nn.GATConv((3, 4), 3, 2, concat=False, add_self_loops=False),
        bipartite,
        GAT | {"W": ("lin_src.weight", turned), "U": ("lin_dst.weight", turned)},
    ),
    "gatv2": (
        nn.GATv2Conv(4, 3, 2, edge_dim=2),
        featured,
        EDGE
        | {"W": ("lin_l.weight", turned), "U": ("lin_r.weight", turned), "a": ("att", heads)}
        | {"b_src": "lin_l.bias", "b_dst": "lin_r.bias", "b": "bias"},
    ),
    "transformer": (
        nn.TransformerConv(4, 3, 2, edge_dim=2),
        featured,
        linears(query="lin_query", key="lin_key", value="lin_value", skip="lin_skip")
        | {"edge.W": ("lin_edge.weight", turned)},
    ),
    "rgcn": (nn.RGCNConv(4, 2, 3), typed, RGCN | {"W": "weight"}),
    "rgcn_bases": (
        nn.RGCNConv(4, 2, 3, num_bases=2),
        typed,
        RGCN | {"mix": "comp", "basis": "weight"},
    ),
    "rgcn_blocks": (nn.RGCNConv(4, 6, 3, num_blocks=2), typed, RGCN | {"W": "weight"}),
    "hgt": (
        nn.HGTConv({"atom": 4, "site": 3}, 4, (["atom", "site"], RELATIONS), 2),
        run_hgt,
        hgt_names(),
    ),
}


def convert(tensors, source):
    theirs, change = (source, same) if isinstance(source, str) else source
    if isinstance(theirs, list):
        return change(torch.stack([tensors[name] for name in theirs]))
    return change(tensors[theirs])


def record(name, module, run, names):
    weights = dict(module.named_parameters())
    for weight in weights.values():
        weight.data = (torch.rand_like(weight) * 2 - 1).float().double()
    weights["input"] = torch.zeros(7, 4, requires_grad=True)
    output = run(module, atom["x"] + weights["input"])
    output.sin().mean().backward()
    grads = {k: torch.zeros_like(v) if v.grad is None else v.grad for k, v in weights.items()}
    yield f"output.{name}", output
    for ours, source in {name: "input", **{f"{name}.{k}": v for k, v in names.items()}}.items():
        yield f"weight.{ours}", convert(weights, source)
        yield f"grad.{ours}", convert(grads, source)


if __name__ == "__main__":
    torch.manual_seed(0)
    recorded = dict(item for name, case in CASES.items() for item in record(name, *case))
    support.write_tensors(
        pyg.RECORDED, {k: (t.shape, t.flatten().tolist()) for k, t in recorded.items()}
    )
