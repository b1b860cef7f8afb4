"""The layers that PyG lacks, from their papers' equations. Parts have the standard names."""

import torch
from torch import nn
from torch.nn.functional import silu


def sum_at(dst, messages, like):
    return messages.new_zeros(len(like), *messages.shape[1:]).index_add(0, dst, messages)


class EGNN(nn.Module):
    """Satorras et al., 2021. The constant before the sum of moves is 1 / the node's degree."""

    def __init__(self, width, hidden, edge_width):
        super().__init__()
        self.Linear_0 = nn.Linear(2 * width + 1 + edge_width, hidden)
        self.Linear_1 = nn.Linear(hidden, hidden)
        self.Linear_2 = nn.Linear(hidden, hidden)
        self.step = nn.Parameter(torch.zeros(hidden))
        self.Linear_3 = nn.Linear(width + hidden, hidden)
        self.Linear_4 = nn.Linear(hidden, width)

    def forward(self, h, x, edges, a):
        j, i = edges
        squared = (x[i] - x[j]).square().sum(dim=1, keepdim=True)
        m = silu(self.Linear_1(silu(self.Linear_0(torch.cat([h[i], h[j], squared, a], dim=1)))))
        phi_x = silu(self.Linear_2(m)) @ self.step[:, None]
        degree = i.bincount(minlength=len(h)).clamp(min=1)[:, None]
        phi_h = self.Linear_4(silu(self.Linear_3(torch.cat([h, sum_at(i, m, h)], dim=1))))
        return h + phi_h, x + sum_at(i, (x[i] - x[j]) * phi_x, x) / degree


class PaiNN(nn.Module):
    """Schütt et al., 2021. The vectors are [nodes, 3, width]."""

    def __init__(self, width, cutoff, basis):
        super().__init__()
        self.cutoff, self.n = cutoff, torch.arange(1, basis + 1)
        self.Linear_0 = nn.Linear(basis, 3 * width)
        self.Linear_1 = nn.Linear(width, width)
        self.Linear_2 = nn.Linear(width, 3 * width)
        self.Linear_3 = nn.Linear(width, width, bias=False)
        self.Linear_4 = nn.Linear(width, width, bias=False)
        self.Linear_5 = nn.Linear(2 * width, width)
        self.Linear_6 = nn.Linear(width, 3 * width)

    def message(self, s, v, pos, edges):
        j, i = edges
        r = pos[j] - pos[i]
        d = r.norm(dim=1, keepdim=True)
        envelope = (torch.cos(torch.pi * d / self.cutoff) + 1) / 2
        filters = self.Linear_0(torch.sin(self.n * d * torch.pi / self.cutoff) / d) * envelope
        phi = self.Linear_2(silu(self.Linear_1(s)))
        m_s, m_vv, m_vs = (phi[j] * filters).chunk(3, dim=1)
        m_v = v[j] * m_vv[:, None] + torch.einsum("ex,ef->exf", r / d, m_vs)
        return s + sum_at(i, m_s, s), v + sum_at(i, m_v, v)

    def forward(self, s, v, pos, edges):
        s, v = self.message(s, v, pos, edges)
        uv, vv = self.Linear_3(v), self.Linear_4(v)
        # The small term gives a node with no neighbours a slope.
        lengths = (vv.square().sum(dim=1) + 1e-8).sqrt()
        a = self.Linear_6(silu(self.Linear_5(torch.cat([s, lengths], dim=1))))
        a_ss, a_sv, a_vv = a.chunk(3, dim=1)
        return s + a_ss + a_sv * (uv * vv).sum(dim=1), v + a_vv[:, None] * uv
