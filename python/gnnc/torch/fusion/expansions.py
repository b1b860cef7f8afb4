"""Operators that are recorded as simpler ones."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions

from gnnc.torch.fusion import graph_rules  # noqa: F401 (it adds its rules)
from gnnc.torch.fusion.recording import aten
from gnnc.torch.fusion.rules import RULES


def _split(x: Tensor, sizes: Sequence[int], dim: int = 0) -> list[Tensor]:
    ends = itertools.accumulate(sizes)
    return [aten.slice.Tensor(x, dim, end - size, end) for size, end in zip(sizes, ends)]


def _split_evenly(x: Tensor, size: int, dim: int = 0) -> list[Tensor]:
    return [aten.slice.Tensor(x, dim, at, at + size) for at in range(0, x.shape[dim], size)]


def _stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return torch.cat([each.unsqueeze(dim) for each in tensors], dim)


def _repeat(x: Tensor, times: Sequence[int]) -> Tensor:
    shape = (1,) * (len(times) - x.dim()) + tuple(x.shape)
    apart = x.reshape([n for size in shape for n in (1, size)])
    repeated = apart.expand([n for pair in zip(times, shape) for n in pair])
    return repeated.clone().reshape([count * size for count, size in zip(times, shape)])


def _add_product(
    product: Callable[..., Tensor],
    x: Tensor,
    a: Tensor,
    b: Tensor,
    beta: float = 1,
    alpha: float = 1,
) -> Tensor:
    scaled = product(a, b) if alpha == 1 else alpha * product(a, b)
    return scaled if beta == 0 else torch.add(scaled, x, alpha=beta)


def _moments(x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    mean = x.float().mean(axes, keepdim=True)
    return mean, ((x - mean) * (x - mean)).mean(axes, keepdim=True)


def _variance(
    x: Tensor,
    dim: Sequence[int] | None = None,
    correction: float | None = None,
    keepdim: bool = False,
) -> Tensor:
    axes = list(dim or range(x.dim()))
    spread = _moments(x, axes)[1].to(x.dtype)
    count = x.numel() // spread.numel()
    spread = spread * (count / (count - (1 if correction is None else correction)))
    return spread if keepdim else spread.squeeze(axes)


def _scale_and_shift(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, shape: Sequence[int]
) -> Tensor:
    x = x if weight is None else x * weight.reshape(shape)
    return x if bias is None else x + bias.reshape(shape)


def _layer_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, ...]:
    mean, variance = _moments(x, list(range(-len(shape), 0)))
    scale = torch.rsqrt(variance + eps)
    return _scale_and_shift((x - mean) * scale, weight, bias, shape).to(x.dtype), mean, scale


def _batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Any,
    running_variance: Any,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Tensor, ...]:
    shape = [-1, *[1] * (x.dim() - 2)]
    if not training:
        mean, variance = running_mean.reshape(shape), running_variance.reshape(shape)
    else:
        mean, variance = _moments(x, [0, *range(2, x.dim())])
    if training and running_mean is not None:
        count = x.new_ones(x.numel() // x.shape[1], dtype=torch.float32).sum()
        for running, seen in (
            (running_mean, mean),
            (running_variance, variance * count / (count - 1)),
        ):
            running.copy_(running + momentum * (seen.detach().reshape(-1) - running))
    scale = torch.rsqrt(variance + eps)
    scaled = _scale_and_shift((x - mean) * scale, weight, bias, shape)
    return scaled.to(x.dtype), mean.reshape(-1), scale.reshape(-1)


def _cudnn_batch_norm(*arguments: Any) -> tuple[Tensor, ...]:
    return *_batch_norm(*arguments), arguments[0].new_empty(0, dtype=torch.uint8)


def _dropout(x: Tensor, p: float, train: bool | None) -> Any:
    if train is False or p >= 1:
        return NotImplemented
    kept = aten.bernoulli.p(x, 1 - p)
    return x * (kept / (1 - p)), kept > 0


def _pad(x: Tensor, pad: Sequence[int], value: float = 0) -> Any:
    if min(pad) < 0:
        return NotImplemented
    for axis, sides in enumerate(zip(pad[::2], pad[1::2]), 1):
        shapes = ([*x.shape[:-axis], n, *x.shape[x.dim() - axis + 1 :]] for n in sides)
        before, after = (x.new_full(shape, value) for shape in shapes)
        x = torch.cat([before, x, after], -axis)
    return x


def _put(x: Tensor, indices: Sequence[Any], values: Tensor, accumulate: bool = False) -> Any:
    mask = indices[0]
    if accumulate or values.dim() or len(indices) != 1 or mask.dtype != torch.bool:
        return NotImplemented
    return torch.where(mask.reshape(*mask.shape, *[1] * (x.dim() - mask.dim())), values, x)


def _add_at(x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: float = 1) -> Any:
    return NotImplemented if alpha == 1 else x.index_add(dim, index, alpha * source)


def _glu(x: Tensor, dim: int = -1) -> Tensor:
    value, gate = _split_evenly(x, x.shape[dim] // 2, dim)
    return value * gate.sigmoid()


@functools.cache
def expansions() -> dict[Any, Callable[..., Any]]:
    """PyTorch's own serve for the operators that have neither a rule nor one of these."""
    usual = core_aten_decompositions().items()
    return {op: each for op, each in usual if op.__name__.partition(".")[0] not in RULES} | {
        aten.addmm.default: functools.partial(_add_product, torch.mm),
        aten.baddbmm.default: functools.partial(_add_product, torch.bmm),
        aten.constant_pad_nd.default: _pad,
        aten.cudnn_batch_norm.default: _cudnn_batch_norm,
        aten.glu.default: _glu,
        aten.index_add.default: _add_at,
        aten.index_put.default: _put,
        aten.mv.default: lambda a, b: (a * b).sum(-1),
        aten.native_batch_norm.default: _batch_norm,
        aten.native_dropout.default: _dropout,
        aten.native_layer_norm.default: _layer_norm,
        aten.repeat.default: _repeat,
        aten.split.Tensor: _split_evenly,
        aten.split_with_sizes.default: _split,
        aten.stack.default: _stack,
        aten.std.correction: lambda *args, **kwargs: _variance(*args, **kwargs).sqrt(),
        aten.unbind.int: lambda x, dim=0: [x.select(dim, at) for at in range(x.shape[dim])],
        aten.var.correction: _variance,
    }
