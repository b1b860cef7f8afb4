"""Traces one of a layer's methods, and leaves the layer as it was."""

import contextlib
import random
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_flatten, tree_map

from gnnc.torch.fusion.expansions import expansions
from gnnc.torch.fusion.graph_rules import end_in
from gnnc.torch.fusion.guards import ABSENT, Guards
from gnnc.torch.fusion.recording import (
    PRIMES,
    SPANS,
    Node,
    Recorder,
    StandIn,
    Unfusable,
    aten,
    in_order,
    set_in,
)
from gnnc.torch.fusion.signature import stand_ins

_SMALL = {"edge": 7, "node": 3, "source": 3, "target": 5} | dict(zip(SPANS, (11, 13)))
_ONE_AT_A_TIME = threading.RLock()


@dataclass
class Trace:
    #: What the method returns, with nodes for tensors. If `updates`, it is what `update` gets.
    result: Any
    updates: bool
    #: The tensors that it leaves in attributes.
    attributes: list[tuple[Module, str, Node]]
    #: The leaves that it changes in place, with their last values.
    changes: list[tuple[Node, Node]]
    #: Of the call's tensors.
    names: list[str]

    def outline(self, rows: Mapping[str, int]) -> list[Any]:
        """A value to compare, with these rows in place of the primes."""
        kept = (self.result, [each[1:] for each in self.attributes], self.changes)
        roots = [each for each in tree_flatten(kept)[0] if isinstance(each, Node)]
        numbers = {node: number for number, node in enumerate(in_order(roots))}

        def plain(value: Any) -> Any:
            if isinstance(value, Node):
                return "node", numbers[value]
            name = set_in(value)
            return (
                value // PRIMES[name] * rows[name]
                if name
                else repr(value)
                if type(value) is float
                else value
            )

        # The numbers of a tensor that is written in the code are part of that code.
        literals = {n.args[0] for n in numbers if n.name == "lift_fresh"}

        def leaf(node: Node) -> Any:
            if not isinstance(node.leaf, Tensor):
                return node.leaf
            return repr(node.leaf.tolist()) if node in literals else id(node.leaf)

        nodes = [(n.op, n.pick, leaf(n), tree_map(plain, (n.args, n.kwargs))) for n in numbers]
        return [tree_map(plain, kept), nodes]


@contextlib.contextmanager
def _tracing_state(precision: str, device: torch.device) -> Iterator[None]:
    """Whatever the caller has turned on would keep stand-ins, or hide operators."""
    import torch_geometric

    half = {"bf16": torch.bfloat16, "f16": torch.float16}.get(precision)
    with (
        _ONE_AT_A_TIME,
        _disable_current_modes(),
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autograd.forward_ad._set_fwd_grad_enabled(True),
        torch.autograd.graph.saved_tensors_hooks(lambda t: t, lambda t: t),
        torch.autocast(device.type, half, enabled=bool(half), cache_enabled=False),
        mock.patch.object(torch_geometric.typing, "WITH_TORCH_SCATTER", False),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def _restore(spaces: list[tuple[Module, dict[str, Any], dict[str, Any]]]) -> list[Any]:
    """Gives the module, the name and the new value of each attribute that had changed."""
    written = []
    for module, space, before in spaces:
        names = [
            n for n in {**before, **space} if space.get(n, ABSENT) is not before.get(n, ABSENT)
        ]
        written += [(module, name, space.get(name, ABSENT)) for name in names]
        if names:
            space.clear()
            space.update(before)
    return written


def _deferred_update(layer: Any) -> Callable[..., Any]:
    """Gives its arguments back. Other threads may be running the layer meanwhile."""
    thread, usual = threading.get_ident(), layer.update
    return lambda out, **more: (
        (out, more) if threading.get_ident() == thread else usual(out, **more)
    )


def _trace_once(
    layer: Module,
    method: Callable[..., Any],
    defers_update: bool,
    arguments: tuple[StandIn, dict[str, Any], list[str]],
    rows: Mapping[str, int],
    guards: Guards,
) -> Trace:
    def largest_end(node: Node) -> int | None:
        end = end_in(node.args[0]) if node.op is aten.max.default else None
        return None if end is None else rows[SPANS[end]] - 1

    recorder, edges, named, names = Recorder(expansions(), largest_end), *arguments
    spaces = [
        (m, s, dict(s)) for m in layer.modules() for s in (vars(m), m._buffers, m._parameters)
    ]
    draws = random.getstate(), np.random.get_state()
    failure: Exception | None = None
    try:
        if defers_update:
            vars(layer)["update"] = _deferred_update(layer)
        with guards.watching(), recorder.calls, recorder:
            result = method(layer, edges, **named)
    except Exception as problem:
        failure = problem
    written = [each for each in _restore(spaces) if each[1] != "update"]
    guards.forget(vars(layer), "update")
    wrote_more = guards.undo()
    drew = random.getstate() != draws[0] or repr(np.random.get_state()) != repr(draws[1])
    random.setstate(draws[0])
    np.random.set_state(draws[1])

    if isinstance(refusal := recorder.refusal or recorder.calls.refusal or failure, Unfusable):
        raise refusal
    if failure:
        said = str(failure).partition("\n")[0]
        for name, prime in PRIMES.items():
            said = said.replace(str(prime), f"{name}s")
        raise Unfusable(f"on a graph of any size it raises {type(failure).__name__}: {said}")
    if drew:
        raise Unfusable("it draws random numbers in Python")
    if wrote_more or any(not isinstance(value, StandIn) for *_, value in written):
        raise Unfusable("it changes Python state, other than by keeping a tensor in an attribute")
    for module in guards.modules.values():
        kinds = ("forward", "forward_pre", "backward", "backward_pre")
        if module is not layer and any(getattr(module, f"_{kind}_hooks") for kind in kinds):
            raise Unfusable(f"its {type(module).__name__} has a hook")

    def node_of(value: Any) -> Any:
        return recorder.stand_in(value).current() if isinstance(value, Tensor) else value

    attributes = [(module, name, node_of(value)) for module, name, value in written]
    return Trace(
        tree_map(node_of, result), defers_update, attributes, recorder.changed_tensors(), names
    )


def trace(
    layer: Module,
    method: Callable[..., Any],
    defers_update: bool,
    signature: tuple[Any, ...],
    reading: tuple[str, ...],
    guards: Guards,
) -> Trace:
    """With `defers_update` the layer's `update` is not traced. Raises Unfusable."""
    with _tracing_state(*signature[:2]):
        large, small = (
            _trace_once(
                layer, method, defers_update, stand_ins(signature, reading, rows), rows, guards
            )
            for rows in (PRIMES, _SMALL)
        )
        if large.outline(_SMALL) != small.outline(_SMALL):
            raise Unfusable("what it does depends on the number of nodes or edges")
    return large
