"""A small graph, and a call of each standard layer on it. `record.py` has PyG's side."""

import math
from pathlib import Path

from e2e import support

RECORDED = Path(__file__).with_name("recorded.safetensors")

DATA = """
data {
  graphs mol
  nodes atom in mol { x: float[4], kind: category(3) }
  nodes site { x: float[3] }
  edges bond: atom -> atom { w: float, e: float[2], rel: category(3) }
  edges near: site -> atom
}
"""

# The second call of each takes the results of the first.
LAYERS = """
layer PoolTwice(g: edges, h: float[4]) {
  g, h, kept = TopKPool(g, h, 0.6)
  g, h, kept = TopKPool(g, h + SumPool(g, h), 0.5, kept)
  return MeanPool(kept, h + SumPool(g, h))
}
layer TwoPaiNN(h: float[4]) {
  g = radius(slice(h, 0, 3), 2)
  s, v = PaiNN(g, 0.5 * h, cutoff = 2, basis = 3)
  s, v = PaiNN(g, tanh(s), tanh(v), cutoff = 2, basis = 3)
  return concat(s, flatten(v))
}
"""


def _rows(count, width, phase):
    return [
        [round(math.sin(phase + 1.7 * r * r + c * c + r * c), 3) for c in range(width)]
        for r in range(count)
    ]


# There is a duplicate edge, a loop, a node with no incoming edge and one with no edge.
_BONDS = [(0, 1), (0, 1), (1, 0), (2, 0), (2, 1), (3, 1), (1, 2), (2, 2), (4, 5), (5, 4), (0, 2)]
TABLES = {
    "mol": {"id": [0, 1], "split": ["train"] * 2},
    "atom": {
        "graph": [0, 0, 0, 0, 1, 1, 1],
        "x": _rows(7, 4, 0),
        "kind": [0, 2, 1, 1, 0, 2, 2],
    },
    "site": {"x": _rows(3, 3, 1), "split": ["train"] * 3},
    "bond": {
        "src": [s for s, _ in _BONDS],
        "dst": [d for _, d in _BONDS],
        "w": [0.25 * (i + 1) for i in range(len(_BONDS))],
        "e": _rows(len(_BONDS), 2, 2),
        "rel": [0, 1, 2, 0, 1, 1, 2, 0, 0, 1, 0],
    },
    "near": {"src": [0, 1, 1, 2, 2], "dst": [0, 0, 3, 3, 5]},
}

CALLS = {
    "dense": {
        "mlp": "MLP(h, [5, 2])",
        "embedding": "Embedding(atom.kind, 2)",
        "layer_norm": "LayerNorm(h)",
        "layer_norm_graph": "LayerNorm(h, members(atom))",
        "graph_norm": "GraphNorm(members(atom), h)",
        "sum_pool": "SumPool(members(atom), h)",
        "mean_pool": "MeanPool(members(atom), h)",
        "max_pool": "MaxPool(members(atom), h)",
        "attention_pool": "AttentionPool(members(atom), h)",
    },
    "gcn": {
        "gcn": "GCN(bond, h, 3)",
        "gcn_weighted": "GCN(bond, h, 5, weight = bond.w)",
        "gcn_no_loops": "GCN(bond, h, 3, weight = bond.w, loops = false)",
        "sgc": "SGC(bond, h, 3, steps = 2)",
        "appnp": "APPNP(bond, h, 3)",
        "gcnii": "GCNII(bond, h, atom.x, theta = 0.5, depth = 2)",
        "cheb": "ChebConv(bond, h, 3, 4)",
    },
    "conv": {
        "sage": "SAGE(near, site.x, 3, root = h)",
        "graph_conv": "GraphConv(bond, h, 3, bond.w)",
        "gin": "GIN(bond, h, 3, train_eps = true)",
        "gine": "GINE(bond, h, bond.e, 3, eps = 0.5, norm = false)",
        "edge_conv": "EdgeConv(bond, h, 3)",
        "gated": "GatedGCN(bond, h, 3, bond.e)",
        "nn_conv": "NNConv(bond, h, bond.e, 3, hidden = 5)",
        "pna": "PNA(bond, h, 3, log(3), bond.e)",
    },
    "attention": {
        "gat": "GAT(bond, h, 3, heads = 2, e = bond.e)",
        "gat_bipartite": "GAT(near, site.x, 3, heads = 2, root = h, concat = false)",
        "gatv2": "GATv2(bond, h, 3, heads = 2, e = bond.e)",
        "transformer": "Transformer(bond, h, 3, heads = 2, e = bond.e)",
    },
    "relational": {
        "rgcn": "RGCN(bond, h, bond.rel, 2)",
        "rgcn_bases": "RGCN(bond, h, bond.rel, 2, bases = 2)",
        "rgcn_blocks": "RGCN(bond, h, bond.rel, 6, blocks = 2)",
        "hgt": "HGT([bond, near, reverse(near)], [h, site.x], 4, heads = 2)[0]",
    },
    "recurrent": {
        "gru": "GRU(h, slice(h, 1, 4))",
        "lstm": 'h, c = LSTM(h, slice(h, 0, 3), slice(h, 1, 4), name = "lstm"); concat(h, c)',
        "set2set": "Set2Set(members(atom), h)",
    },
    "whole_graphs": {
        "top_k": 'g, h, kept = TopKPool(bond, h, name = "top_k"); h',
        "top_k_twice": "PoolTwice(bond, h)",
        "self_attention": "SelfAttention(complete(atom), h, heads = 2)",
        "gps": "GPS(bond, h, GCN, heads = 2)",
        "gps_edges": "GPS(bond, h, GINE, heads = 1, e = bond.e)",
    },
    "geometric": {
        "schnet": "SchNet(radius(slice(h, 0, 3), 2), h, 2, gaussians = 5, filters = 3)",
        "schnet_slopes": (
            'gradient(SchNet(radius(slice(h, 0, 3), 2), h, 2, 5, name = "schnet_slopes"), h)'
        ),
        "egnn": 'h, x = EGNN(bond, h, slice(h, 0, 3), 5, bond.e, name = "egnn"); concat(h, x)',
        "painn": "TwoPaiNN(h)",
        "painn_slopes": (
            "s, v = PaiNN(radius(slice(h, 0, 3), 2), 0.5 * h, cutoff = 2, basis = 3,"
            ' name = "painn_slopes"); gradient(s, h)'
        ),
    },
}


def program(calls):
    """Each call has an input of its own, whose learned shift shows the input's gradient."""
    lines = []
    for name, call in calls.items():
        if "name = " not in call:
            head, _, tail = call.rpartition(")")
            call = f'{head}, name = "{name}"){tail}'
        *statements, result = call.split("; ")
        lines += [
            f"param {name}: atom[4] = zeros",
            f"h = atom.x + {name}",
            *statements,
            f"output {name} = {result}",
            f"loss sin({name})",
        ]
    return DATA + LAYERS + "model {\n" + "\n".join(lines) + "\n}\n"


class Comparison(support.TestCase):
    def compare(self, results):
        """Every call gives the outputs and gradients in `results`, from the weights there."""
        for group, calls in CALLS.items():
            with self.subTest(group):
                self._compare(calls, {k: t for k, t in results.items() if k.split(".")[1] in calls})

    def _compare(self, calls, recorded):
        weights = {k[len("weight.") :]: t for k, t in recorded.items() if k.startswith("weight.")}
        trainer = support.compile_program(program(calls))
        result = self.grad(trainer, self.tables(**TABLES), weights=weights)
        del result["loss"]
        self.assertEqual(len(result) + len(weights), len(recorded))
        for key, actual in result.items():
            with self.subTest(key):
                expected = recorded[key]
                self.assertEqual(actual.shape, expected.shape)
                bound = 1e-6 + 2e-5 * max(map(abs, expected.values))
                for a, e in zip(actual.values, expected.values, strict=True):
                    self.assertAlmostEqual(a, e, delta=bound)
