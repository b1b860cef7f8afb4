"""The programs that `cliffs` tries: families of models, each at any width and depth, and in
several spellings that compute the same."""

from collections.abc import Callable
from typing import NamedTuple

# What every program reads. One graph holds all the nodes.
DATA = """
data {{
  graphs g
  nodes n in g {{ x: float[16], pos: float[3], c: category({categories}), y: category({classes}) }}
  edges e: n -> n {{ w: float[4] }}
}}
"""
MODEL = """
model {{
  h = relu(Linear(n.x, W))
{start}
  for i in 0..D {{
{layer}
  }}
  output out = Linear(h, {classes})
  loss cross_entropy(out, n.y)
}}
train {{ lr = 0.0001 }}
"""


class Need(NamedTuple):
    """Of one layer's forward pass, in the cheapest order that is known."""

    # Multiply-adds, and numbers that are read or written, for each node and for each edge.
    node_products: float
    edge_products: float
    node_numbers: float
    edge_numbers: float
    parameters: float


class Family(NamedTuple):
    name: str
    # Each is the body of a layer that takes `h` of width `W` to another.
    spellings: dict[str, str]
    need: Callable[[int], Need]
    widths: tuple[int, ...]
    start: str = ""
    # The width of `h`, if `W` is that of something else.
    inner: int | None = None


class Program(NamedTuple):
    family: Family
    spelling: str
    width: int
    depth: int
    classes: int = 4
    categories: int = 1000

    def __str__(self) -> str:
        return f"{self.family.name}, {self.spelling}, {self.depth} x {self.width}"

    def text(self) -> str:
        model = MODEL.format(
            start=self.family.start,
            layer=self.family.spellings[self.spelling],
            classes=self.classes,
        )
        if self.family.inner:
            model = model.replace("n.x, W", f"n.x, {self.family.inner}")
        constants = f"const W = {self.width}\nconst D = {self.depth}\n"
        return constants + DATA.format(categories=self.categories, classes=self.classes) + model


def over(*lines: str, then: str = "h = s") -> str:
    return "over e {\n" + "\n".join(lines) + "\n}\n" + then


POOLED = "kv = MeanPool(members(n), {})\nh = h + {}"
QKV = "q, k, v = sigmoid(Linear(h, W)), sigmoid(Linear(h, W)), Linear(h, W)\n"
OUTER = 'einsum("d,m->dm", k, v)'
NEIGHBOURS = 'einsum("d,m->dm", k[src], v[src])'
SPREAD = "reshape(k, [W, 1]) * reshape(v, [1, W])"
MATRIX = "message m = MLP(e.w, [32, W * W], norm = false)"
DISTANCE = "over e {\nmessage r = n.pos[src] - n.pos[dst]\nmessage d = sqrt(dot(r, r) + 1e-8)\n}"
BLOCK = "LayerNorm(MLP(concat({}), [W, W, W], norm = false))"

FAMILIES = [
    Family(
        "mlp",
        {
            "linear": "h = h + Linear(gelu(Linear(LayerNorm(h), W)), W)",
            "halves": "a, b = slice(LayerNorm(h), 0, W / 2), slice(h, W / 2, W)\n"
            "h = h + Linear(gelu(Linear(concat(a, b), W)), W)",
        },
        lambda w: Need(2 * w * w, 0, 6 * w, 0, 2 * w * w),
        (16, 64, 250, 256, 258, 512, 1024, 1026, 2048),
    ),
    Family(
        "sum",
        {
            "after": over("reduce s = mean(h[src])", then="h = relu(Linear(s, W))"),
            "before": over("reduce s = mean(Linear(h[src], W))", then="h = relu(s)"),
            "heads": over(
                "reduce s = sum(reshape(h, [1, W])[src]) / maximum(count(), 1)",
                then="h = relu(flatten(Linear(s, W)))",
            ),
        },
        lambda w: Need(w * w, 0, 4 * w, w, w * w),
        (7, 64, 128, 500, 1024, 1025, 2048),
    ),
    Family(
        "attention",
        {
            "gatv2": "h = GATv2(e, Linear(h, 16), W / 16, heads = 16)",
            "one head": "h = GATv2(e, Linear(h, 16), W)",
        },
        lambda w: Need(48 * w, 0, 8 * w, 4 * w, 48 * w),
        (64, 256, 512, 1024, 1040, 2048, 4112),
    ),
    Family(
        "edge mlp",
        {
            reducer: over(f"reduce s = {reducer}(MLP(h[src] * h[dst], [W, 64], norm = false))")
            for reducer in ("max", "sum")
        },
        lambda w: Need(64 * w, 64 * w, 2 * w, w + 64, 128 * w),
        (32, 128, 512, 1024, 1025, 4096, 4097),
        inner=64,
    ),
    Family(
        "egnn",
        {
            "concat": over(
                "message m = silu(Linear(silu(Linear(concat(h[dst], h[src], d), W)), W))",
                "reduce s = sum(m)",
                "reduce shift = mean((x[dst] - x[src]) * Linear(silu(Linear(m, W)), 1))",
                then="x = x + shift\nh = h + Linear(silu(Linear(concat(h, s), W)), W)",
            ).replace(
                "message m", "message d = dot(x[dst] - x[src], x[dst] - x[src])\nmessage m", 1
            )
        },
        lambda w: Need(5 * w * w, 2 * w * w, 8 * w, 6 * w, 7 * w * w),
        (32, 64, 128, 256, 320),
        start="x = n.pos",
    ),
    Family(
        "schnet",
        {
            "filter": "z = Linear(h, W, bias = false)\n"
            + over(
                "message f = Linear(softplus(Linear(basis, W)) - 0.693147, W) * fade",
                "reduce s = sum(z[src] * f)",
                then="h = h + Linear(softplus(Linear(s, W)) - 0.693147, W)",
            )
        },
        lambda w: Need(3 * w * w, (50 + w) * w, 8 * w, 4 * w, 5 * w * w),
        (32, 64, 128, 256),
        start=DISTANCE + "\nover e {\nmessage basis = exp(-10 * (d - linspace(0, 5, 50)) ^ 2)\n"
        "message fade = 0.5 * (cos(d * 0.6283185) + 1)\n}",
    ),
    Family(
        "edge state",
        {
            "mesh": over(
                f"message m = {BLOCK.format('state, h[src], h[dst]')}",
                "reduce s = sum(m)",
                then=f"h, state = h + {BLOCK.format('h, s')}, state + m",
            )
        },
        lambda w: Need(6 * w * w, 3 * w * w, 10 * w, 8 * w, 9 * w * w),
        (16, 64, 128, 256),
        start="state = Linear(e.w, W)",
    ),
    Family(
        "nnconv",
        {
            "standard": "h = NNConv(e, h, e.w, W)",
            "einsum": over(MATRIX, 'reduce s = sum(einsum("i,io->o", h[src], reshape(m, [W, W])))'),
            "folded": over(
                MATRIX,
                "message terms = reshape(m, [W, W]) * reshape(h[src], [1, W])",
                "reduce s = sum(flatten(sum(terms, axis = -1)))",
            ),
        },
        lambda w: Need(34 * w * w, 33 * w, 66 * w, w + 32, 34 * w * w),
        (8, 32, 64, 65, 128),
    ),
    Family(
        "linear attention",
        {
            "einsum": QKV + POOLED.format(OUTER, "q @ Unpool(members(n), kv)"),
            "broadcast": QKV
            + POOLED.format(
                SPREAD, "flatten(sum(reshape(q, [W, 1]) * Unpool(members(n), kv), axis = 0))"
            ),
            "flat": QKV
            + POOLED.format(f"flatten({OUTER})", "q @ reshape(Unpool(members(n), kv), [W, W])"),
        },
        lambda w: Need(5 * w * w, 0, 12 * w, 0, 3 * w * w),
        (16, 32, 64, 128, 256),
    ),
    Family(
        "neighbours' outer products",
        {
            "contracted": QKV + over(f"reduce s = sum({NEIGHBOURS})", then="h = h + q @ s"),
            "scores": QKV + over("reduce s = sum(dot(q[dst], k[src]) * v[src])", then="h = h + s"),
        },
        lambda w: Need(3 * w * w, 0, 10 * w, 3 * w, 3 * w * w),
        (16, 64, 128),
    ),
    Family(
        "two sums of outer products",
        {
            "contracted": QKV
            + over(
                f"reduce s = sum({NEIGHBOURS})",
                'reduce t = mean(einsum("d,m->dm", v[src], k[dst]))',
                then="h = tanh(h + q @ s @ t)",
            ),
        },
        lambda w: Need(3 * w * w, 0, 14 * w, 6 * w, 3 * w * w),
        (16, 64, 128),
    ),
    Family(
        "one-hot",
        {
            "embedding": "h = h + Embedding(n.c, W)",
            "linear": "h = h + Linear(one_hot(n.c), W)",
            "concat": "h = h + Linear(concat(one_hot(n.c), n.pos), W)",
            "chosen": "a, b = slice(one_hot(n.c), 0, 200), slice(one_hot(n.c), 99, 299)\n"
            "h = h + Linear(where(n.x[0] > 0, a, b), W)",
            "sliced": "h = h + Linear(slice(one_hot(n.c), 1, 290), W)",
            "summed": over("reduce s = mean(one_hot(n.c)[src])", then="h = h + Linear(s, W)"),
        },
        lambda w: Need(0, 0, 3 * w, w, 1000 * w),
        (8, 64),
    ),
]
BY_NAME = {family.name: family for family in FAMILIES}
