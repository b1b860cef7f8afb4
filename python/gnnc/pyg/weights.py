"""Copies weights between PyG's modules and the standard layers."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from torch_geometric import nn

from gnnc.columns import to_numpy
from gnnc.pyg.layers import RULES, Fixed, Views, tensors_of, views_of
from gnnc.weights import Arrays, Weights, read_weights

#: A network, or its modules and tensors under their names in the gnnc model.
Layers: TypeAlias = torch.nn.Module | Mapping[str, Any]


def _has_weights(module: Any) -> bool:
    """Of its own. Running statistics are learned too."""
    statistics = getattr(module, "running_mean", None)
    return statistics is not None or bool(list(module.parameters(recurse=False)))


def _find_layers(path: str, module: Any) -> Iterator[Any]:
    if type(module) in RULES:
        yield module
        return
    if not any(type(part) in RULES or _has_weights(part) for part in module.modules()):
        return
    if isinstance(module, nn.MessagePassing) or _has_weights(module):
        raise ValueError(
            f"{path}: a {type(module).__name__} has parameters, and is no standard layer; "
            "pass a dictionary that names each module or tensor"
        )
    for name, child in module.named_children():
        yield from _find_layers(f"{path}.{name}", child)


def name_layers(network: torch.nn.Module) -> dict[str, Any]:
    """Names a network's layers as gnnc would, if they are called in the order they were added."""
    counts: Counter[str] = Counter()
    named = {}
    for module in _find_layers(type(network).__name__, network):
        layer = RULES[type(module)].layer
        named[f"{layer}_{counts[layer]}"] = module
        counts[layer] += 1
    return named


def _module_views(name: str, module: Any) -> Views:
    return {f"{name}.{key}": view for key, view in views_of(module).items()}


def _views(layers: Layers) -> Views:
    views: Views = {}
    for name, part in (layers if isinstance(layers, Mapping) else name_layers(layers)).items():
        try:
            views |= {name: part} if torch.is_tensor(part) else _module_views(name, part)
        except ValueError as problem:
            raise ValueError(f"{name}: {problem}") from None
    return views


def _read(view: Any) -> Any:
    if isinstance(view, Fixed):
        return view.value
    return torch.stack(view) if isinstance(view, list) else view.clone()


def _write(view: Any, value: Any) -> None:
    for tensor, part in zip(tensors_of(view), value if isinstance(view, list) else [value]):
        tensor.copy_(part)


def get_weights(layers: Layers) -> Arrays:
    """Copies of the modules' weights, with the standard layers' names and layouts."""
    with torch.no_grad():
        return {name: to_numpy(_read(view).contiguous()) for name, view in _views(layers).items()}


def _find_unused(layers: Layers, left: set[str]) -> list[str]:
    """Only a dictionary may leave weights out, and only those of layers that it does not name."""
    unused = sorted(key for key in left if not key.startswith("gnnc."))
    for key in unused:
        if not isinstance(layers, Mapping):
            raise ValueError(
                f"no module takes {key!r}, so the network is not the model; to load some layers "
                "only, pass a dictionary of them, such as name_layers(network)"
            )
        for name in layers:
            if key.startswith(f"{name}."):
                raise ValueError(f"{name}: the module has nothing like {key!r}")
    return unused


def set_weights(layers: Layers, weights: Weights) -> None:
    """Loads gnnc's weights into the modules. After an error, they are as they were."""
    arrays = weights if isinstance(weights, Mapping) else read_weights(weights)
    with torch.no_grad():
        views = _views(layers)
        old = {name: _read(view) for name, view in views.items()}
        new = {}
        for name, tensor in old.items():
            if name not in arrays:
                raise ValueError(f"the weights have no {name!r}; they have {sorted(arrays)}")
            new[name] = torch.tensor(np.array(to_numpy(arrays[name]))).to(tensor)
            if new[name].shape != tensor.shape:
                shapes = f"{list(new[name].shape)}, but the module needs {list(tensor.shape)}"
                raise ValueError(f"{name!r} has the shape {shapes}")
        unused = _find_unused(layers, arrays.keys() - views.keys())
        for name, view in views.items():
            _write(view, new[name])
        lost = [n for n, v in views.items() if not _read(v).allclose(new[n], 0, 0, equal_nan=True)]
        if lost:
            for name, view in views.items():
                _write(view, old[name])
            raise ValueError(
                f"the module cannot hold {lost[0]!r}: it was made without that parameter "
                "(bias=False or root_weight=False), or shares it with another"
            )
    if unused:
        message = f"no module takes {len(unused)} of the weights, such as {unused[0]!r}"
        warnings.warn(message, stacklevel=2)
