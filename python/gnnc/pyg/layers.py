"""Where each parameter of a standard layer lies in its PyG counterpart.

A rule returns views of the module's tensors, in the standard layer's layout. Reading a view
converts one way, and writing to it converts the other, so each rule serves both.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import torch
from torch_geometric import nn
from torch_geometric.nn.models.schnet import InteractionBlock

from gnnc.pyg import settings


@dataclass
class Fixed:
    """A parameter that the module lacks, with the value that has the same effect."""

    value: Any


#: A view, a list of views that are stacked, or a `Fixed`.
Views: TypeAlias = dict[str, Any]


@dataclass
class Rule:
    layer: str
    views: Callable[[Any], Views]
    #: Attributes of the module, and the values that the standard layer assumes.
    assumes: dict[str, object] = field(default_factory=dict)
    #: What the standard layer's messages can be combined by. None if its `views` check that.
    aggregations: tuple[str, ...] | None = ("sum",)
    #: The parts of the module whose parameters play no part in its result, or are checked apart.
    idle: Callable[[Any], list[Any]] = lambda module: []


def _under(prefix: str, views: Views) -> Views:
    return {f"{prefix}.{name}": view for name, view in views.items()}


def _or_zeros(view: Any, *shape: int) -> Any:
    return Fixed(torch.zeros(shape)) if view is None else view


def _bias(linear: Any) -> Any:
    return _or_zeros(linear.bias, len(linear.weight))


def _matrix(linear: Any) -> Any:
    return None if linear is None else linear.weight.T


def _linear(m: Any) -> Views:
    return {"W": m.weight.T} | ({} if m.bias is None else {"b": m.bias})


def _linears(**parts: Any) -> Views:
    """Calls of Linear with a bias, inside another layer."""
    views: Views = {}
    for name, linear in parts.items():
        if linear is not None:
            views |= _under(name, {"W": linear.weight.T, "b": _bias(linear)})
    return views


def _norm(m: Any, width: int) -> Views:
    scale = Fixed(torch.ones(width)) if m.weight is None else m.weight
    return {"scale": scale, "shift": _or_zeros(m.bias, width)}


def _batch_norm(m: Any) -> Views:
    if m.running_mean is None:
        raise ValueError("BatchNorm needs track_running_stats=True")
    if m.eps != 1e-5:
        raise ValueError(f"the standard BatchNorm's eps is 1e-5, not {m.eps}")
    settings.require_in_training(m, "momentum", m.momentum, 0.1)
    statistics = {"mean": m.running_mean, "var": m.running_var}
    return _norm(m, m.num_features) | _under("batch_norm_0", statistics)


def _layer_norm(m: Any) -> Views:
    if isinstance(m, nn.LayerNorm):
        return _norm(m, m.in_channels)
    settings.require(m, normalized_shape=m.normalized_shape[-1:])
    return _norm(m, m.normalized_shape[0])


def _embedding(m: Any) -> Views:
    settings.require_in_training(m, "padding_idx", m.padding_idx, None)
    settings.require_in_training(m, "scale_grad_by_freq", m.scale_grad_by_freq, False)
    return {"W": m.weight}


def _stages(m: Any) -> Iterator[Any]:
    """What a network applies, in order. Any other module may do anything with its children."""
    if type(m) is torch.nn.Sequential:
        for part in m:
            yield from _stages(part)
    elif type(m) is nn.MLP:
        for linear, norm in zip(m.lins, m.norms):
            for part in (linear, m.act, norm) if m.act_first else (linear, norm, m.act):
                yield from _stages(part)
        yield from m.lins[len(m.norms) :]
    elif type(m) is nn.BatchNorm:
        yield m.module
    elif m is not None and type(m) not in (torch.nn.Identity, torch.nn.Dropout):
        yield m


def _mlp(m: Any) -> Views:
    """PyG's MLP, or a Sequential of the same form."""
    linears, norms, order = [], [], ""
    for part in _stages(m):
        if type(part) in (torch.nn.Linear, nn.Linear):
            linears.append(part)
            order += "L"
        elif type(part) is torch.nn.BatchNorm1d:
            norms.append(part)
            order += "N"
        elif type(part) is torch.nn.ReLU or part in (torch.relu, torch.nn.functional.relu):
            order += "R"
        else:
            name = getattr(part, "__name__", type(part).__name__)
            raise ValueError(f"the standard MLP has no {name}")
    if not re.fullmatch("(LR)*L|(LNR)*L", order):
        raise ValueError("the standard MLP has Linear, BatchNorm, ReLU in turn and ends in Linear")
    views = _linears(**{f"Linear_{index}": linear for index, linear in enumerate(linears)})
    for index, norm in enumerate(norms):
        views |= _under(f"BatchNorm_{index}", _batch_norm(norm))
    return views


def _lone_mlp(m: Any) -> Views:
    # The standard MLP has one rate, for all but the last layer.
    even = [*m.dropout[:1] * (len(m.dropout) - 1), 0]
    settings.require_in_training(m, "dropout", list(m.dropout), even)
    return _mlp(m)


def _inner_mlp(m: Any, *, norm: bool) -> Views:
    """A convolution's network. `norm` says whether its standard one can have BatchNorm."""
    views = _mlp(m)
    if "Linear_1.W" not in views or "Linear_2.W" in views:
        raise ValueError("the standard layer's network has two Linear layers")
    if "BatchNorm_0.scale" in views and not norm:
        raise ValueError("the standard layer's network has no BatchNorm; give its MLP norm=None")
    for part in m.modules():
        if type(part) in (nn.MLP, torch.nn.Dropout):
            rate = max(part.dropout) if type(part) is nn.MLP else part.p
            settings.require_in_training(part, "dropout", rate, 0)
    return _under("MLP_0", views)


def _appnp(m: Any) -> Views:
    settings.require_in_training(m, "dropout", m.dropout, 0)
    return {}


def _gcn(m: Any) -> Views:
    return {"W": m.lin.weight.T, "b": _or_zeros(m.bias, m.out_channels)}


def _cheb(m: Any) -> Views:
    return {"W": [lin.weight.T for lin in m.lins], "b": _or_zeros(m.bias, m.out_channels)}


def _root(m: Any, view: Any) -> Any:
    if view is not None:
        return view
    width = m.in_channels if isinstance(m.in_channels, int) else m.in_channels[1]
    if width <= 0:
        raise ValueError("with root_weight=False, in_channels must be given")
    return Fixed(torch.zeros(width, m.out_channels))


def _sage(m: Any) -> Views:
    root = _root(m, _matrix(getattr(m, "lin_r", None)))
    return {"W": m.lin_l.weight.T, "U": root, "b": _bias(m.lin_l)}


def _graph_conv(m: Any) -> Views:
    return {"W": m.lin_rel.weight.T, "U": m.lin_root.weight.T, "b": _bias(m.lin_rel)}


def _gin(m: Any) -> Views:
    eps = {"eps": m.eps} if isinstance(m.eps, torch.nn.Parameter) else {}
    edge = getattr(m, "lin", None)
    if edge is not None and edge.in_channels == edge.out_channels:
        raise ValueError(
            f"edge_dim={edge.in_channels} does not carry over: the standard layer has no Linear "
            "for edges that are as wide as the nodes"
        )
    return _inner_mlp(m.nn, norm=True) | eps | _linears(edge=edge)


def _gated(m: Any) -> Views:
    settings.require_activation(m.act, "act", torch.nn.Sigmoid, torch.sigmoid)
    views = _linears(key=m.lin_key, query=m.lin_query, value=m.lin_value)
    return views | {"skip.W": _root(m, _matrix(m.lin_skip)), "b": _or_zeros(m.bias, m.out_channels)}


def _nn_conv(m: Any) -> Views:
    root = _root(m, _matrix(getattr(m, "lin", None)))
    return _inner_mlp(m.nn, norm=False) | {"U": root, "b": _or_zeros(m.bias, m.out_channels)}


def _pna(m: Any) -> Views:
    if list(m.aggr_module.scaler) != ["identity", "amplification", "attenuation"]:
        raise ValueError("the standard PNA's scalers are identity, amplification and attenuation")
    for each in m.aggr_module.aggr.aggrs:
        settings.require_aggregation(each, "aggregators", settings.EVERY_AGGREGATION)
    edge = getattr(m, "edge_encoder", None)
    return _linears(edge=edge, pre=m.pre_nns[0][0], post=m.post_nns[0][0], out=m.lin)


def _merged_width(m: Any) -> int:
    return int(m.out_channels * (m.heads if m.concat else 1))


def _check_loops(m: Any) -> None:
    if m.add_self_loops and m.lin_edge is not None:
        settings.require(m, fill_value="mean")


def _gat(m: Any) -> Views:
    _check_loops(m)
    views = {"a_src": m.att_src[0], "a_dst": m.att_dst[0], "b": _or_zeros(m.bias, _merged_width(m))}
    if m.lin is not None:
        views["W"] = m.lin.weight.T
    else:
        views |= {"W": m.lin_src.weight.T, "U": m.lin_dst.weight.T}
    if m.lin_edge is not None:
        views |= {"V": m.lin_edge.weight.T, "a_edge": m.att_edge[0]}
    return views


def _gatv2(m: Any) -> Views:
    _check_loops(m)
    views = {"W": m.lin_l.weight.T, "U": m.lin_r.weight.T, "a": m.att[0]}
    views |= {"b_src": _bias(m.lin_l), "b_dst": _bias(m.lin_r)}
    views["b"] = _or_zeros(m.bias, _merged_width(m))
    return views | ({} if m.lin_edge is None else {"V": m.lin_edge.weight.T})


def _transformer(m: Any) -> Views:
    views = _linears(query=m.lin_query, key=m.lin_key, value=m.lin_value)
    skip = _linears(skip=m.lin_skip)
    if not m.root_weight:
        skip = {"skip.W": Fixed(torch.zeros(m.lin_skip.weight.T.shape))}
        skip["skip.b"] = Fixed(torch.zeros(_merged_width(m)))
    return views | skip | ({} if m.lin_edge is None else {"edge.W": m.lin_edge.weight.T})


def _rgcn(m: Any) -> Views:
    views = {"W": m.weight} if m.num_bases is None else {"mix": m.comp, "basis": m.weight}
    return views | {"U": _root(m, m.root), "b": _or_zeros(m.bias, m.out_channels)}


def _has_skip(m: Any, kind: str) -> bool:
    return bool(kind in m.dst_node_types and m.kqv_lin.lins[kind].weight.shape[1] == m.out_channels)


def _hgt(m: Any) -> Views:
    views: Views = {}
    for t, kind in enumerate(m.node_types):
        views |= _linears(**{f"Linear_{t}": m.kqv_lin.lins[kind]})
        if kind in m.dst_node_types:
            views |= _linears(**{f"HGTUpdate_{t}.Linear_0": m.out_lin.lins[kind]})
        if _has_skip(m, kind):
            views[f"HGTUpdate_{t}.skip"] = m.skip[kind]
    count = len(m.edge_types)
    for r, kind in enumerate(m.edge_types):
        # PyG's matrices are in order of head, then relation.
        relation = {"K": m.k_rel.weight[r::count], "V": m.v_rel.weight[r::count]}
        views |= _under(f"HGTRelation_{r}", relation | {"prior": m.p_rel["__".join(kind)].T})
    return views


def _hgt_idle(m: Any) -> list[Any]:
    unreached = [m.out_lin.lins[kind] for kind in m.node_types if kind not in m.dst_node_types]
    return unreached + [m.skip[kind] for kind in m.node_types if not _has_skip(m, kind)]


def _attention_pool(m: Any) -> Views:
    if type(m.gate_nn) not in (torch.nn.Linear, nn.Linear):
        raise ValueError("the standard AttentionPool's gate is one Linear")
    return _linears(gate=m.gate_nn)


def _cell(m: Any, suffix: str = "") -> Views:
    views: Views = {}
    for name, side in (("input", "ih"), ("hidden", "hh")):
        weight = getattr(m, f"weight_{side}{suffix}")
        bias = _or_zeros(getattr(m, f"bias_{side}{suffix}", None), len(weight))
        views |= _under(name, {"W": weight.T, "b": bias})
    return views


def _top_k(m: Any) -> Views:
    settings.require(m, min_score=None, multiplier=1)
    settings.require_activation(m.select.act, "nonlinearity", torch.nn.Tanh, torch.tanh)
    if m.ratio >= 1:
        raise ValueError(f"ratio={m.ratio} counts nodes, and the standard layer keeps a share")
    return {"p": m.select.weight[0]}


def _self_attention(m: Any) -> Views:
    settings.require(m, kdim=m.embed_dim, vdim=m.embed_dim, add_zero_attn=False)
    qkv = {"W": m.in_proj_weight.T, "b": _or_zeros(m.in_proj_bias, 3 * m.embed_dim)}
    return _under("qkv", qkv) | _linears(out=m.out_proj)


def _gps(m: Any) -> Views:
    settings.require(m, attn_type="multihead")
    if m.conv is None:
        raise ValueError("conv=None does not carry over: the standard GPS has a local layer")
    if type(m.norm1) is not nn.BatchNorm:
        raise ValueError(f"norm={m.norm1!r} does not carry over: the standard GPS has BatchNorm")
    local = views_of(m.conv)
    views = _under(f"{RULES[type(m.conv)].layer}_0", local)
    views |= _under("SelfAttention_0", _self_attention(m.attn)) | _under("MLP_0", _mlp(m.mlp))
    for index, norm in enumerate((m.norm1, m.norm2, m.norm3)):
        views |= _under(f"BatchNorm_{index}", _batch_norm(norm.module))
    return views


def _schnet(m: Any) -> Views:
    views = _linears(Linear_0=m.mlp[0], Linear_1=m.mlp[2], Linear_3=m.conv.lin2, Linear_4=m.lin)
    return views | _under("Linear_2", _linear(m.conv.lin1))


RULES: dict[type, Rule] = {
    torch.nn.Linear: Rule("Linear", _linear),
    nn.Linear: Rule("Linear", _linear),
    nn.MLP: Rule("MLP", _lone_mlp),
    torch.nn.Embedding: Rule("Embedding", _embedding, {"max_norm": None}),
    torch.nn.BatchNorm1d: Rule("BatchNorm", _batch_norm),
    nn.BatchNorm: Rule("BatchNorm", lambda m: _batch_norm(m.module)),
    torch.nn.LayerNorm: Rule("LayerNorm", _layer_norm),
    nn.LayerNorm: Rule("LayerNorm", _layer_norm),
    nn.GraphNorm: Rule("GraphNorm", lambda m: _norm(m, m.in_channels) | {"alpha": m.mean_scale}),
    nn.GCNConv: Rule("GCN", _gcn, {"improved": False, "normalize": True}),
    nn.SGConv: Rule("SGC", lambda m: _linears(Linear_0=m.lin), {"add_self_loops": True}),
    nn.APPNP: Rule("APPNP", _appnp, {"add_self_loops": True, "normalize": True}),
    nn.GCN2Conv: Rule(
        "GCNII", lambda m: {"W": m.weight1}, {"add_self_loops": True, "normalize": True}
    ),
    nn.ChebConv: Rule("ChebConv", _cheb, {"normalization": "sym"}),
    nn.SAGEConv: Rule("SAGE", _sage, {"normalize": False}, aggregations=settings.EVERY_AGGREGATION),
    nn.GraphConv: Rule("GraphConv", _graph_conv, aggregations=settings.EVERY_AGGREGATION),
    nn.GINConv: Rule("GIN", _gin),
    nn.GINEConv: Rule("GINE", _gin),
    nn.EdgeConv: Rule(
        "EdgeConv", lambda m: _inner_mlp(m.nn, norm=False), aggregations=settings.EVERY_AGGREGATION
    ),
    nn.ResGatedGraphConv: Rule("GatedGCN", _gated),
    nn.NNConv: Rule("NNConv", _nn_conv, aggregations=settings.EVERY_AGGREGATION),
    nn.PNAConv: Rule("PNA", _pna, aggregations=None),
    nn.GATConv: Rule("GAT", _gat),
    nn.GATv2Conv: Rule("GATv2", _gatv2),
    nn.TransformerConv: Rule(
        "Transformer", _transformer, idle=lambda m: [] if m.root_weight else [m.lin_skip]
    ),
    nn.RGCNConv: Rule("RGCN", _rgcn, aggregations=("sum", "mean")),
    nn.FastRGCNConv: Rule("RGCN", _rgcn, aggregations=("sum", "mean")),
    nn.HGTConv: Rule("HGT", _hgt, idle=_hgt_idle),
    nn.AttentionalAggregation: Rule("AttentionPool", _attention_pool, {"nn": None, "mlp": None}),
    torch.nn.GRUCell: Rule("GRU", _cell),
    torch.nn.LSTMCell: Rule("LSTM", _cell),
    nn.Set2Set: Rule("Set2Set", lambda m: _under("lstm", _cell(m.lstm, "_l0"))),
    nn.TopKPooling: Rule("TopKPool", _top_k),
    torch.nn.MultiheadAttention: Rule("SelfAttention", _self_attention),
    nn.GPSConv: Rule("GPS", _gps, idle=lambda m: [m.conv]),
    InteractionBlock: Rule("SchNet", _schnet),
}


def tensors_of(view: Any) -> list[Any]:
    if isinstance(view, Fixed):
        return []
    return view if isinstance(view, list) else [view]


def views_of(module: Any) -> Views:
    """Refuses a module that its standard layer cannot stand for."""
    kind = type(module).__name__
    if type(module) not in RULES:
        raise ValueError(f"a {kind} is no standard layer; name its modules or tensors one by one")
    rule = RULES[type(module)]
    if any(map(torch.nn.parameter.is_lazy, module.parameters())):
        raise ValueError(f"the {kind} has no shapes yet; call it once first")
    settings.require(module, **rule.assumes)
    if isinstance(module, nn.MessagePassing):
        settings.require_plain_messages(module)
        if rule.aggregations:
            settings.require_aggregation(module.aggr_module, "aggr", rule.aggregations)

    views = rule.views(module)
    placed = [tensor for view in views.values() for tensor in tensors_of(view)]
    for part in rule.idle(module):
        placed += [part] if torch.is_tensor(part) else part.parameters()
    known = {id(tensor if tensor._base is None else tensor._base) for tensor in placed}
    for key, parameter in module.named_parameters():
        if id(parameter) not in known:
            raise ValueError(f"the standard {rule.layer} has nothing like this {kind}'s {key!r}")
    return views
