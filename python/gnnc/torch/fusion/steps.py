"""The PyTorch calls that a fused method makes, one after another.

`torch.compile` follows `Steps.run`, which therefore keeps to plain Python.
"""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from gnnc.torch.fusion.recording import PRIMES, Node, Unfusable, aten, refuse_span, set_in

_OPTIONS = (torch.dtype, torch.device, torch.layout, torch.memory_format)


class Held:
    """Stands for the tensor at a place in the list that a run fills."""

    def __init__(self, place: int) -> None:
        self.place = place


class _Count:
    """Stands for a multiple of a set's rows."""

    def __init__(self, of: str, times: int) -> None:
        self.of, self.times = of, times


def fill(form: Any, held: list[Any], rows: dict[str, Any]) -> Any:
    kind = type(form)
    if kind is Held:
        return held[form.place]
    if kind is list or kind is tuple:
        items = [held[e.place] if type(e) is Held else fill(e, held, rows) for e in form]
        return items if kind is list else tuple(items)
    if kind is _Count:
        return rows[form.of] * form.times
    return {key: fill(each, held, rows) for key, each in form.items()} if kind is dict else form


def _itself(value: Any) -> Any:
    return value


def item(values: Any, at: int) -> Any:
    return values[at]


class Steps:
    """Each adds one value to a list that starts with the call's `tensors`."""

    def __init__(self, tensors: int, owners: Mapping[int, tuple[Module, str]]) -> None:
        self._first, self._owners = tensors, owners
        self._calls: list[tuple[Callable[..., Any], Any, Any]] = []
        #: The nodes that a step gives.
        self.places: dict[Node, Held] = {}

    def add(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Held:
        self._calls.append((function, self.form(args), self.form(kwargs)))
        return Held(self._first + len(self._calls) - 1)

    def form(self, given: Any) -> Any:
        """What `fill` makes a value of. This adds the steps that its nodes need."""
        if isinstance(given, Node):
            return self.give(given)
        if type(given) is dict:
            return {key: self.form(each) for key, each in given.items()}
        if type(given) in (tuple, list, torch.Size):
            items = [self.form(each) for each in given]
            return items if isinstance(given, list) else tuple(items)
        if name := set_in(given):
            refuse_span(name)
            return _Count(name, given // PRIMES[name])
        if not isinstance(given, (Held, int, float, str, Module, Tensor, type(None), *_OPTIONS)):
            raise Unfusable(f"it gives a {type(given).__name__}")
        return given

    def give(self, node: Node) -> Held:
        if node not in self.places:
            self.places[node] = self._compute(node)
        return self.places[node]

    def _compute(self, node: Node) -> Held:
        if isinstance(node.leaf, int):
            return Held(node.leaf)
        if node.leaf is not None:
            owner = self._owners.get(id(node.leaf))
            return self.add(getattr, *owner) if owner else self.add(_itself, node.leaf)
        # The real tensors may have other strides than their stand-ins had.
        is_view = node.op in (aten.view.default, aten._unsafe_view.default)
        op = aten.reshape.default if is_view else node.op
        op = aten.clone.default if node.name == "lift_fresh" else op
        held = self.add(op, *node.args, **node.kwargs)
        if node.pick is not None:
            held = self.add(item, held, node.pick)
        return held if node.passes_gradients else self.add(aten.detach.default, held)

    def run(self, tensors: list[Tensor], rows: dict[str, Any]) -> list[Any]:
        held: list[Any] = list(tensors)
        for function, args, kwargs in self._calls:
            named = fill(kwargs, held, rows) if kwargs else kwargs
            held.append(function(*fill(args, held, rows), **named))
        return held
