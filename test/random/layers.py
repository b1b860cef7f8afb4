"""Calls of the standard layers."""

# In these, {h} is on the sources, {root} on the destinations and {e} on the edges, all of any
# width, and {rel} is a category of the edges. The result has the width {O}, or {heads} * {D}.
BETWEEN_SETS = [
    'SAGE({g}, {h}, {O}, root = {root}, aggr = "{aggr}"',
    'GraphConv({g}, {h}, {O}, {weight}, root = {root}, aggr = "{aggr}"',
    "GAT({g}, {h}, {D}, {heads}, e = {e}, root = {root}",
    "GATv2({g}, {h}, {O}, 2, root = {root}, concat = false, dropout = 0.2",
    "Transformer({g}, {h}, {D}, {heads}, e = {e}, root = {root}",
    "GatedGCN({g}, {h}, {O}, e = {e}, root = {root}",
    "NNConv({g}, {h}, {e}, {O}, hidden = 3, root = {root}",
    "RGCN({g}, {h}, {rel}, {O}, root = {root}",
    'RGCN({g}, {h}, {rel}, {O}, bases = 2, root = {root}, aggr = "sum"',
    "AttentionPool({g}, {same}",
]
WITHIN_A_SET = [
    "GCN({g}, {h}, {O}",
    "GCN({g}, {h}, {O}, weight = {weight}",
    "SGC({g}, {h}, {O}, 2",
    "APPNP({g}, {same}, 3",
    "GCNII({g}, {same}, tanh({same}), theta = 0.5, depth = 2",
    "ChebConv({g}, {h}, {O}, 3",
    "GAT({g}, {h}, {D}, {heads}, dropout = 0.3",
    "GATv2({g}, {h}, {D}, {heads}, e = {e}",
    "GIN({g}, {h}, {O}, train_eps = true",
    "GINE({g}, {h}, {e}, {O}",
    'EdgeConv({g}, {h}, {O}, aggr = "{aggr}"',
    "PNA({g}, {h}, {O}, 1.5",
    "RGCN({g}, {same}, {rel}, {O}, blocks = {heads}",
    "LayerNorm({same}",
    "MLP({h}, [7, {O}], dropout = 0.2",
]
FROM_GRAPHS = ["GraphNorm(reverse({g}), {own}", "LayerNorm({own}, reverse({g})"]
# Only some samples call the rest. {v} has three rows of the result's width, and {x} is a position.
MORE_BETWEEN_SETS = ["GRU({root}, {own}", "{name}, {name}_c = LSTM({root}, {own}, tanh({own})"]
MORE_WITHIN_A_SET = [
    "SelfAttention({g}, {same}, {heads}, dropout = 0.2",
    "{name}, {name}_x = EGNN({g}, {same}, {x}, 5, e = {e}",
    "{name}_h, {name} = EGNN({g}, {h}, {same}, 4",
]
WITH_ALL_PAIRS = [
    "GPS({g}, {same}, heads = {heads}",
    "GPS({g}, {same}, GCN, {heads}, attention_dropout = 0.2",
    "GPS({g}, {same}, local = GINE, heads = {heads}, e = {e}",
]
IN_SPACE = ["SchNet({g}, {same}, 2.5, gaussians = 6, filters = 5"]
# It divides by each edge's length, which is 0 on a loop.
APART = [
    "{name}, {name}_v = PaiNN({g}, {same}, cutoff = 2.5, basis = 4",
    "{name}, {name}_v = PaiNN({g}, {same}, {v}, 3, 5",
]


def _more_calls(maker, edges, nodes, width):
    calls = MORE_BETWEEN_SETS + ["Set2Set({g}, {half}, 2"] * (width % 2 == 0)
    if edges.source == nodes:
        pairs = not nodes.source and maker.affords(nodes, nodes.size, 20, width)
        calls += (
            MORE_WITHIN_A_SET + WITH_ALL_PAIRS * pairs + IN_SPACE * 4 * (len(edges.points) == 1)
        )
        calls += APART * 3 * (edges.points == (3,) and "self_loops" not in edges.text)
    return calls


def call_layer(maker, nodes, width, fuel, every=False):
    """A node value of that width, or None."""
    random, inner = maker.random, maker.width()
    if not (edges := maker.into(nodes, (2 * max(inner, width),))):
        return None
    calls = BETWEEN_SETS + WITHIN_A_SET * (edges.source == nodes)
    if every and maker.chance(0.5):
        calls = _more_calls(maker, edges, nodes, width)
    call = random.choice(calls + FROM_GRAPHS * 3 * edges.text.startswith("reverse(members"))
    if not maker.affords(edges, 3, max(inner, width), max(inner, width)):
        return None
    if call.startswith(("NNConv", "RGCN")) and not maker.fits(edges, (max(inner, width), width)):
        return None
    makers = {
        "h": lambda: maker.grow(edges.source, (inner,), fuel),
        "same": lambda: maker.grow(edges.source, (width,), fuel),
        "own": lambda: maker.grow(nodes, (width,), fuel),
        "half": lambda: maker.grow(edges.source, (width // 2,), fuel),
        "x": lambda: maker.grow(nodes, (3,), 0),
        "v": lambda: maker.grow(nodes, (3, width), 0),
        "root": lambda: maker.grow(nodes, (maker.small(),), 0),
        "e": lambda: maker.grow(edges, (maker.small(),), 0),
        "weight": lambda: maker.bind(edges, (1,), "sigmoid({0})", maker.grow(edges, (1,), 0)),
        "rel": lambda: maker.category(edges, 4, 0),
    }
    used = [name for name in makers if f"{{{name}}}" in call]
    heads = random.choice([heads for heads in (1, 2, 3, 4, 8) if width % heads == 0])
    text = call.format(
        **{name: f"{{{place}}}" for place, name in enumerate(used)},
        name="{name}",
        g=edges.text,
        O=width,
        D=width // heads,
        heads=heads,
        aggr=random.choice(["sum", "mean", "max", "min", "logsumexp", "std"]),
    )
    # A name of its own keeps the layer's weights the same while a sample shrinks.
    text = ("" if text.startswith("{name}") else "{name} = ") + text + ', name = "{name}")'
    return maker.statement(nodes, (width,), text, *(makers[name]() for name in used))
