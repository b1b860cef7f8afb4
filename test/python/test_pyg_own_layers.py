"""`gnnc.torch.fuse` on layers that users write."""

import collections
import functools
import random
from types import SimpleNamespace

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import degree, scatter, softmax

import gnnc.torch
from python import fusing
from python.convolutions import graph

W = 8
SCALE = 2.0
LIBRARY = torch.library.Library("own", "DEF")
LIBRARY.define("double(Tensor x) -> Tensor")
LIBRARY.impl("double", lambda x: x + x, "CompositeImplicitAutograd")


class Own(MessagePassing):
    """Its message is a function of itself and of a namespace of its arguments."""

    def __init__(self, function, aggr="sum"):
        super().__init__(aggr)
        self.function, self.settings, self.log = function, SimpleNamespace(shift=0.5), []
        self.lin, self.table = nn.Linear(W, W), nn.Embedding(3, W)
        self.weight = nn.Parameter(torch.randn(3, W, W) / W)
        self.norm, self.slope, self.rate = nn.LayerNorm(W), nn.PReLU(W), 0.25
        self.register_buffer("offsets", torch.linspace(0, 2, W))

    def forward(self, g):
        return self.propagate(
            g.ends,
            x=g.x,
            pos=g.pos,
            kind=g.kind[:, None],
            e=g.e,
            w=g.w,
            relation=g.relation,
            whole=g.x,
        )

    def message(
        self,
        x_i,
        x_j,
        pos_i,
        pos_j,
        kind_i,
        kind_j,
        e,
        w,
        relation,
        whole,
        edge_index_j,
        index,
        size_i,
    ):
        return self.function(
            self, SimpleNamespace(**{k: v for k, v in locals().items() if k != "self"})
        )


class Equivariant(MessagePassing):
    """Two messages with their own aggregations, and an update that has state."""

    def __init__(self):
        super().__init__(aggr=None, node_dim=0)
        self.edge = nn.Sequential(nn.Linear(2 * W + 1, W), nn.BatchNorm1d(W), nn.SiLU(inplace=True))
        self.pull, self.cell = nn.Linear(W, 1), nn.GRUCell(W, W)

    def forward(self, g):
        return self.propagate(g.ends, h=g.x, pos=g.pos)

    def message(self, h_i, h_j, pos_i, pos_j):
        between = pos_i - pos_j
        m = self.edge(torch.cat([h_i, h_j, between.pow(2).sum(-1, keepdim=True)], 1))
        return m, between * self.pull(m)

    def aggregate(self, inputs, index, dim_size):
        return [
            scatter(each, index, 0, dim_size, how) for each, how in zip(inputs, ("sum", "mean"))
        ]

    def update(self, sums, h, pos):
        return self.cell(sums[0], h), pos + sums[1]


class Tail(Own):
    def aggregate(self, inputs, index, dim_size):
        start = inputs.new_full((dim_size, W), 0.25)
        largest = start.index_reduce(0, index, inputs, "amax")
        return (largest + start.index_add(0, index, inputs, alpha=2)).cumsum(1).sort(1).values


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return x * 1

    @staticmethod
    def backward(_, gradient):
        return -gradient


def held(_, m):
    with torch.no_grad():
        weight = m.x_i.sigmoid()
    return weight * m.x_j + (m.x_i * m.x_j).detach() + m.x_j.data


def in_place(f, m):
    out = f.lin(m.x_j).view(-1, 2, W // 2)
    out += m.x_i.view(-1, 2, W // 2)
    return out.flatten(1).unsqueeze_(1).squeeze_(1).relu_()


def filled(_, m):
    out = m.x_j.new_empty(m.x_j.shape)
    out[:, :3], out[:, 3], out[:, 4:] = m.e, m.w, m.x_i[:, 4:]
    out[:, 1:5] *= 2
    return out


def masked(_, m):
    out = m.x_j * m.x_i
    out[m.w < 1] = 0.5
    return out


def keeping(f, m):
    f.alpha = softmax((m.x_i * m.x_j).sum(1), m.index, num_nodes=m.size_i)
    return m.x_j * f.alpha[:, None]


class Slotted:
    __slots__ = ("value",)


def stale(_, m):
    out = m.x_j * 2
    other = out.view(-1, 2, W // 2).permute(0, 2, 1)
    other.mul_(m.w[:, None, None])
    return out


FUSED = {
    "activations": lambda f, m: sum(
        act(m.x_j - m.x_i)
        for act in (
            F.elu,
            F.selu,
            F.celu,
            F.gelu,
            F.mish,
            F.relu6,
            F.hardswish,
            F.hardsigmoid,
            F.softsign,
            F.logsigmoid,
            F.tanhshrink,
            torch.abs,
            torch.atan,
            f.slope,
            nn.GELU("tanh"),
            nn.Softplus(2),
            nn.Hardtanh(0, 1),
        )
    ),
    "functions": lambda _, m: (
        (m.x_j.square() + 1).log2()
        + m.x_i.abs().log1p()
        + (m.x_j / 3).expm1()
        + 2**m.x_i
        + torch.maximum(m.x_i, m.x_j)
        + m.x_j.clamp(-1, m.x_i.size(1) / 9)
        + (1 - m.x_j).lerp(m.x_i, 0.3)
    ),
    "radial basis": lambda f, m: (
        f.lin(torch.exp(-(((m.pos_i - m.pos_j).norm(dim=-1, keepdim=True) - f.offsets) ** 2)))
        * m.x_j
        * (m.w < 1.2).view(-1, 1)
    ),
    "norms": lambda f, m: (
        f.norm(m.x_j + m.x_i)
        + F.normalize(m.x_j) * F.cosine_similarity(m.x_i, m.x_j)[:, None]
        + m.x_j.std(1, keepdim=True)
        + m.x_j.max(1, keepdim=True)[0]
        + m.x_j.logsumexp(-1)[:, None]
    ),
    "shapes": lambda _, m: torch.cat(
        [
            *m.x_j.chunk(2, 1)[::-1],
            m.x_i.view(-1, 2, 4).transpose(1, 2).flatten(1)[:, ::2],
            m.e.repeat(1, 2),
            torch.stack(m.e.unbind(1), 0).sum(0)[:, None],
            F.glu(m.x_j),
            F.pad(m.e, (1, 2)),
            m.x_j.flip(1),
            m.x_j[:, [0, 5]],
        ],
        1,
    ),
    "products": lambda f, m: (
        torch.einsum("ei,kio,ek->eo", m.x_j, f.weight, m.e)
        + (m.x_i[:, :, None] @ m.x_j[:, None]).mean(1)
        + (f.weight[0] @ m.x_j.T).T
        + (m.x_j @ f.offsets)[:, None]
    ),
    "relations": lambda f, m: (
        f.table(m.relation) * (m.x_j[:, None] @ f.weight[m.relation])[:, 0]
        + f.table(m.kind_j[:, 0])
        + F.one_hot(m.relation, W)
    ),
    "integers": lambda _, m: (
        m.x_j * (m.kind_i == m.kind_j)
        + m.x_i * (m.relation % 2)[:, None]
        + (m.index != m.edge_index_j)[:, None]
    ),
    "own gathers": lambda _, m: (
        m.whole[m.edge_index_j]
        * degree(m.edge_index_j, m.size_i).clamp(min=1).rsqrt()[m.index, None]
    ),
    "softmax by source": lambda _, m: softmax(m.x_i, m.edge_index_j, num_nodes=m.size_i) * m.x_j,
    "softmax over all edges": lambda _, m: m.x_j * m.w.softmax(0)[:, None] - m.x_i.mean(0),
    "a constant": lambda _, m: torch.ones_like(m.x_j) * torch.tensor([0.5] * W) + 0 * m.w[:, None],
    "unknown work on weights": lambda f, m: (
        m.x_j @ torch.linalg.matrix_exp(f.weight[0]) * m.w.erf()[:, None]
    ),
    "padding": lambda f, m: F.embedding(m.relation, f.table.weight, padding_idx=1) * m.x_j,
    "no number of nodes": lambda _, m: (
        softmax(m.x_j, m.index) * degree(m.edge_index_j)[m.edge_index_j, None]
    ),
    "a mask": masked,
    "no gradient": held,
    "in place": in_place,
    "filled in": filled,
}
LEFT = {
    "operator `cumsum`": lambda _, m: m.x_j.cumsum(1),
    "autograd.Function": lambda _, m: Reversed.apply(m.x_j),
    "depends on the numbers": lambda _, m: m.x_j if m.x_j.sum() > 0 else -m.x_j,
    "computes with the number of": lambda _, m: m.x_j / m.x_j.size(0),
    "depends on the number of": lambda _, m: m.x_j * (2 if len(m.x_j) > 1000 else 3),
    "depends on the number of nodes": lambda _, m: m.x_j / m.size_i**0.5,
    "pair of rows": lambda _, m: (m.x_j @ m.x_i.T).softmax(1) @ m.x_j,
    "random numbers in Python": lambda _, m: m.x_j * (random.random() >= 0),
    "Python state": lambda f, m: f.log.append(m.x_j) or m.x_j * len(f.log),
    "another view": stale,
    "operator `own.double`": lambda _, m: torch.ops.own.double(m.x_j),
    "only some of": lambda _, m: torch.cat([m.x_j[1:], m.x_i[:1]]),
    "largest index": lambda _, m: m.x_j - scatter(m.x_j, m.index).mean(0),
    "watches": lambda _, m: (m.x_j.register_hook(lambda gradient: 2 * gradient), m.x_j)[1],
    "mixes the numbers": lambda _, m: m.x_j.view(W, -1).T,
}


def call(layer, g):
    return layer(g)


class Layers(fusing.TestCase):
    def check(self, layer):
        return self.compare(layer, call, graph(width=W), graph(33, 150, 1, W))

    def test_these_fuse(self):
        for title, function in FUSED.items():
            with self.subTest(title):
                self.assertEqual(self.check(Own(function))[1], "fused")

    def test_own_aggregations(self):
        for layer in (Equivariant(), Equivariant().eval(), Tail(lambda _, m: m.x_j)):
            self.assertEqual(self.check(layer)[1], "fused")

    def test_an_aggregation_with_no_size_stays(self):
        class Unsized(Own):
            def aggregate(self, inputs, index):
                return scatter(inputs, index)

        self.assertIn("give `scatter` a `dim_size`", self.check(Unsized(lambda _, m: m.x_j))[1])

    def test_these_stay_and_say_why(self):
        for reason, function in LEFT.items():
            with self.subTest(reason):
                self.assertRegex(
                    self.check(Own(function))[1], f"^left as it is, because .*{reason}"
                )

    def test_a_kept_tensor_has_its_gradient(self):
        def saliency(layer, g):
            out = layer(g)
            return out, torch.autograd.grad(out.sin().sum(), layer.alpha, create_graph=True)

        self.assertEqual(self.compare(Own(keeping), saliency, graph(width=W))[1], "fused")

    def test_a_draw_is_the_same_before_and_after_a_kept_tensor(self):
        def message(f, m):
            mask = F.dropout(torch.ones_like(m.x_j), 0.5)
            f.kept = mask * m.x_j
            return f.kept - mask * m.x_j

        layer = gnnc.torch.fuse(Own(message))
        self.assertFalse(layer(graph(width=W)).any())
        self.assertTrue(layer.kept.any())
        self.assertEqual(gnnc.torch.report(layer), {"": "fused"})

    def test_a_change_inside_any_object_takes_effect(self):
        slotted, deep = Slotted(), SimpleNamespace(value=1)
        slotted.value = 1
        nested = functools.reduce(lambda inner, _: SimpleNamespace(a=inner), range(6), deep)
        optimizer = torch.optim.SGD([nn.Parameter(torch.ones(1))], 1)
        for state, read, write in (
            (np.ones(2), lambda s: s[0], lambda s: s.fill(2)),
            (collections.deque([1]), lambda s: s[0], lambda s: s.appendleft(2)),
            (collections.UserDict(a=1), lambda s: s["a"], lambda s: s.update(a=2)),
            (slotted, lambda s: s.value, lambda s: setattr(s, "value", 2)),
            (nested, lambda s: s.a.a.a.a.a.a.value, lambda _: setattr(deep, "value", 2)),
            (
                optimizer,
                lambda s: s.param_groups[0]["lr"],
                lambda s: s.param_groups[0].update(lr=2),
            ),
        ):
            with self.subTest(type(state).__name__):
                layer, g = (
                    gnnc.torch.fuse(Own(lambda f, m: m.x_j * f.read(f.state))),
                    graph(width=W),
                )
                layer.state, layer.read = state, read
                before = layer(g)
                write(state)
                self.assert_close({0: layer(g)}, {0: 2 * before})
                self.assertEqual(gnnc.torch.report(layer), {"": "fused"})

    def test_a_change_to_what_a_message_reads_takes_effect(self):
        power = 1

        def message(f, m):
            return (
                f.lin(m.x_j) ** power * f.rate + f.settings.shift * SCALE + f.offsets + f.training
            )

        layer = Own(message)
        fused, _ = self.check(layer)
        changes = [
            lambda f: setattr(f, "rate", 3),
            lambda f: setattr(f.settings, "shift", -1.0),
            lambda f: setattr(f, "offsets", torch.arange(W) / 3),
            lambda f: setattr(f.lin, "bias", None),
            lambda f: setattr(f.lin, "weight", nn.Parameter(torch.eye(W))),
            lambda f: setattr(f, "lin", nn.Tanh()),
            lambda f: globals().update(SCALE=5.0),
            nn.Module.eval,
            lambda f: f.lin.register_forward_hook(lambda *seen: seen[-1] + 1),
        ]
        for change in [None, *changes]:
            power = 2
            for each in (fused, layer) if change else ():
                change(each)
            self.assert_same(fused, layer, call, graph(width=W))
