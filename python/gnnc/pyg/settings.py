"""Refuses a module whose result no call of its standard layer can give."""

from collections.abc import Collection
from typing import Any

import torch
from torch_geometric import nn

_AGGREGATIONS = {
    nn.SumAggregation: "sum",
    nn.MeanAggregation: "mean",
    nn.MaxAggregation: "max",
    nn.MinAggregation: "min",
    nn.VarAggregation: "var",
    nn.StdAggregation: "std",
}
EVERY_AGGREGATION = tuple(_AGGREGATIONS.values())


def _difference(key: str, found: object, wanted: object) -> str:
    return f"{key}={found!r} does not carry over: the standard layer acts as {key}={wanted!r}"


def require(module: Any, **assumed: object) -> None:
    for key, value in assumed.items():
        found = getattr(module, key)
        if found is not value and found != value:
            raise ValueError(_difference(key, found, value))


def require_in_training(module: Any, key: str, found: object, wanted: object) -> None:
    """For a setting that has no effect on a module in evaluation mode."""
    if module.training and found != wanted:
        raise ValueError(
            f"{_difference(key, found, wanted)}; it acts only in training, so call .eval() to "
            "move the weights without it"
        )


def require_activation(found: Any, key: str, kind: type, function: Any) -> None:
    """An activation may be a module or a function."""
    functions = (function, getattr(torch.nn.functional, function.__name__))
    if type(found) is not kind and found not in functions:
        raise ValueError(_difference(key, found, kind()))


def require_aggregation(module: Any, key: str, allowed: Collection[str]) -> None:
    name = _AGGREGATIONS.get(type(module))
    if name not in allowed:
        raise ValueError(
            f"{key}={name or module!r} does not carry over: the standard layer has only "
            + ", ".join(allowed)
        )
    semi_grad = getattr(getattr(module, "var_aggr", module), "semi_grad", False)
    require_in_training(module, "semi_grad", semi_grad, False)


def require_plain_messages(module: Any) -> None:
    """The settings that every `MessagePassing` takes, but for `aggr`."""
    require(module, flow="source_to_target")
    # Both name the rows of a matrix.
    if module.node_dim != 0:
        require(module, node_dim=-2)
    if module.explain:
        require(module, explain=False)
