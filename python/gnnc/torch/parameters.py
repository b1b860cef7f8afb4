"""The parameters and statistics that a program declares, under the names of a weights file."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnc.weights import Weights, read_weights

_CONSTANT, _GLOROT, _NORMAL = 0, 1, 2


def first_values(declared: dict[str, Any], rows: int | None) -> Tensor:
    """`rows` is for a parameter that has some for each row of a table."""
    shape = [*([rows or 0] if declared["Table"] else []), *declared["Shape"]]
    kind, scale = declared["Init"], declared["InitValue"]
    if kind == _CONSTANT:
        return torch.full(shape, float(scale))
    if kind == _NORMAL:
        return torch.empty(shape).normal_(0, scale)
    if kind == _GLOROT:
        scale = math.sqrt(6 / sum([1, *shape][-2:]))
    return torch.empty(shape).uniform_(-scale, scale)


def add(root: torch.nn.Module, name: str, values: Tensor, is_learned: bool) -> None:
    # `register_parameter` would refuse such names as `type`, which a module has a method of.
    *path, last = name.split(".")
    for part in path:
        root = root._modules.setdefault(part, torch.nn.Module())
    if is_learned:
        root._parameters[last] = torch.nn.Parameter(values)
    else:
        root._buffers[last] = values


def find(root: torch.nn.Module, name: str) -> Any:
    parts = name.split(".")
    for part in parts[:-1]:
        root = root._modules[part]
    return (
        root._parameters[parts[-1]] if parts[-1] in root._parameters else root._buffers[parts[-1]]
    )


def read(weights: Weights, declared: dict[str, Any]) -> dict[str, Tensor]:
    """All tensors of a trainer's weights, changed so that a layer gives what `predict` does."""
    arrays: Any = weights if hasattr(weights, "items") else read_weights(weights)
    meanings = getattr(arrays, "meanings", {})
    found = {
        name: each.clone() if isinstance(each, Tensor) else torch.from_numpy(np.array(each))
        for name, each in {**arrays, **meanings}.items()
    }
    if epoch := getattr(arrays, "metadata", {}).get("gnnc.epoch_value"):
        found["gnnc.epoch"] = torch.tensor([float(epoch)])
    for each in declared["Standardizations"]:
        field = each["Field"].partition(" (")[0]
        centre = found.get(f"gnnc.centres.{each['Table']}.{field}{'.log' * each['Log']}")
        if centre is not None and each["Mean"] in found:
            found[each["Mean"]] = found[each["Mean"]] + centre.reshape(found[each["Mean"]].shape)
    labels = {(t["Name"], f["Name"]) for t in declared["Tables"] for f in t["Fields"] if f["Label"]}
    for each in declared["Parameters"]:
        if each["Name"] in found:
            parts = [p for p in each["Categories"] if (p["Table"], p["Field"]) not in labels]
            _clear_untrained(found, each, parts)
    return found


def _clear_untrained(
    found: dict[str, Tensor], parameter: dict[str, Any], parts: Sequence[dict[str, Any]]
) -> None:
    """A category that training has not met picks zeros."""
    values = found[parameter["Name"]]
    for part in parts:
        trained = found.get(f"gnnc.categories.{part['Table']}.{part['Field']}.trained")
        if trained is not None and list(values.shape) == parameter["Shape"]:
            places = (trained == 0).repeat_interleave(part["Unit"]).nonzero().flatten()
            values.index_fill_(part["Axis"], places + part["Offset"], 0)
