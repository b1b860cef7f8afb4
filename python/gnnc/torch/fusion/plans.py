"""Divides a trace between a program and PyTorch, and runs the result.

The program takes all that the language can say. PyTorch does the rest before or after it, if that
needs no wide tensor on the edges.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Module
from torch.utils._pytree import tree_leaves

from gnnc.layer.interface import Source, interface_of
from gnnc.torch.fusion.guards import Guards
from gnnc.torch.fusion.recording import PRIMES, Node, Unfusable, aten, in_order, set_in
from gnnc.torch.fusion.rules import COPIES, RULES, VIEWS, without_gradient
from gnnc.torch.fusion.text import Value, Writer, constant, layout_of, squeezed
from gnnc.torch.fusion.tracing import Trace
from gnnc.torch.operators import random_key, run_layer
from gnnc.torch.variants import FLOATS, find_program, program_key

#: Up to this many numbers for each edge take no more memory than its ends do.
_NARROW = 4
_WHOLE = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


class _Held:
    """Stands for the tensor at a place in the list that a run fills."""

    def __init__(self, place: int) -> None:
        self.place = place


class _Count:
    """Stands for a multiple of a set's rows."""

    def __init__(self, of: str, times: int) -> None:
        self.of, self.times = of, times


def _fill(form: Any, held: list[Any], rows: dict[str, Any]) -> Any:
    kind = type(form)
    if kind is _Held:
        return held[form.place]
    if kind is list or kind is tuple:
        items = [held[e.place] if type(e) is _Held else _fill(e, held, rows) for e in form]
        return items if kind is list else tuple(items)
    if kind is _Count:
        return rows[form.of] * form.times
    return {key: _fill(each, held, rows) for key, each in form.items()} if kind is dict else form


class _Step(NamedTuple):
    """Adds a tensor to that list."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def _itself(value: Any) -> Any:
    return value


def _item(values: Any, at: int) -> Any:
    return values[at]


def _is_random(node: Node) -> bool:
    return bool(node.op) and torch.Tag.nondeterministic_seeded in node.op.tags


def _is_exact_in_floats(node: Node) -> bool:
    """PyTorch makes integers floats too, but only where they meet floats."""
    kinds = {each.dtype for each in node.operands}
    if node.dtype in FLOATS or (
        node.dtype == torch.bool and (kinds <= {torch.bool} or kinds & {*FLOATS})
    ):
        return True
    if node.name == "eq":
        return any(each.name == "arange" for each in node.operands)
    return node.name in (*VIEWS, *COPIES, "expand") and kinds <= {torch.bool, node.dtype}


class Plan:
    """Raises Unfusable if the program would have no work on the edges."""

    def __init__(
        self, layer: Module, trace: Trace, guards: Guards, signature: tuple[Any, ...]
    ) -> None:
        precision, self._device, sets, _ = signature
        if len(sets) == 1:
            raise Unfusable("nothing gives it the number of nodes")
        self.out, self.updates = Writer(sets), trace.updates
        self._trace, self._owners = trace, guards.owners
        self._paths = {id(module): path for path, module in layer.named_modules()}
        self._values: dict[Node, Value | Unfusable] = {}
        self._places: dict[Node, _Held] = {}
        self._steps: list[_Step] = []
        #: By key and by name: what makes each input of the program, should it be needed.
        self._inputs: dict[str, Callable[[], _Held]] = {}
        self._categories: dict[tuple[Node, int], str] = {}
        self._outputs: dict[Node, str] = {}
        self._refusal: Unfusable | None = None

        results = [each for each in tree_leaves(trace.result) if isinstance(each, Node)]
        roots = [*results, *(each[-1] for each in (*trace.attributes, *trace.changes))]
        nodes = list(in_order(roots))
        widest = max([_NARROW, *(n.width for n in nodes if not n.op and "edge" in n.sets)])
        #: What PyTorch can work out with no help from the program.
        self._early: set[Node] = set()
        for node in nodes:
            is_wide = "edge" in node.sets and (node.width > widest or _is_random(node))
            is_small = not is_wide or node.name == "expand"
            if (
                is_small
                and len(node.sets) < 2
                and not node.spoiled
                and self._early.issuperset(node.operands)
            ):
                self._early.add(node)
        for node in nodes:
            self._values[node] = self._translate(node)
        for node in results:
            self._demand(node)
        seeded = tuple(self._outputs.values())
        for node in roots:
            self._demand(node)
        self.text = self.out.program()
        if "  over " not in self.text:
            raise self._refusal or Unfusable("it does no work on edges")
        self._connect(precision, seeded)

    def value(self, given: Node | Value | float) -> Value:
        found = self._values[given] if isinstance(given, Node) else given
        if isinstance(found, Unfusable):
            raise found
        return found if isinstance(found, Value) else constant(found)

    def category(self, node: Node, bound: int) -> str:
        if node not in self._early:
            raise Unfusable("it picks rows by integers that it works out from wide values")
        if (node, bound) not in self._categories:
            name = self.out.declare(self._name(node), node.sets[0], f"category({bound})")
            self._inputs[name] = lambda: self._step(aten.reshape.default, self._replay(node), [-1])
            self._categories[node, bound] = name
        return self._categories[node, bound]

    def _name(self, node: Node) -> str:
        if isinstance(node.leaf, int):
            return self._trace.names[node.leaf]
        module, name = self._owners.get(id(node.leaf), (None, node.name or "constant"))
        return f"{self._paths.get(id(module), '')}.{name}"

    def _translate(self, node: Node) -> Value | Unfusable:
        if node.dtype not in (*FLOATS, *_WHOLE):
            return Unfusable(f"it computes in {node.dtype}")
        refusal = Unfusable(node.spoiled or f"gnnc does not know the operator `{node.name}`")
        try:
            if not _is_exact_in_floats(node):
                raise Unfusable(f"its `{node.name}` works on wide integers")
            if node.name in RULES and node.op.namespace == "aten":
                value = RULES[node.name](self, node)
                return value if node.passes_gradients else without_gradient(self, value)
        except Unfusable as problem:
            refusal = problem
        if node not in self._early:
            return refusal
        self._refusal = self._refusal or (refusal if node.op and node.dtype in FLOATS else None)
        try:
            return self._as_input(node)
        except Unfusable:
            return refusal

    def _as_input(self, node: Node) -> Value:
        shape, rows = layout_of(node)
        if rows and shape[rows.axis] != 1:
            raise Unfusable
        dims = tuple(n for at, n in enumerate(shape) if not rows or at != rows.axis) or (1,)
        name = self.out.declare(
            self._name(node), rows and rows.set, f"{'float' * bool(rows)}{list(dims)}"
        )

        def make() -> _Held:
            held, wanted = self._replay(node), (PRIMES[rows.set], *dims) if rows else dims
            if node.dtype not in FLOATS:
                held = self._step(aten._to_copy.default, held, dtype=torch.float32)
            if rows and rows.axis:
                held = self._step(aten.movedim.int, held, rows.axis, 0)
            if not node.shape:
                held = self._step(aten._to_copy.default, held, device=self._device)
            return held if node.shape == wanted else self._step(aten.reshape.default, held, wanted)

        self._inputs[f"{'field' if rows else 'param'} {name}"] = make
        return Value(name, dims, shape, shape, rows, is_shared=not rows)

    def _demand(self, node: Node) -> None:
        """Sees that the program gives the node, or all that PyTorch needs to work it out."""
        value = self._values[node]
        is_light = "edge" not in node.sets and not any("edge" in n.sets for n in in_order([node]))
        if node in self._outputs or (
            node in self._early and (is_light or not node.op or node.dtype not in FLOATS)
        ):
            return
        if isinstance(value, Value):
            value = self.out.on_rows(self.out.whole(value))
            own = (
                node.shape[1:]
                if value.rows and value.rows.axis == 0 and value.shape[0] == 1
                else ()
            )
            self._outputs[node] = self.out.output(value.reshaped(own or squeezed(value.shape)))
            return
        self._refusal = self._refusal or value
        if node in self._early:
            return
        if node.spoiled or any("edge" in each.sets for each in (node, *node.operands)):
            raise value
        for operand in node.operands:
            self._demand(operand)

    def _form(self, given: Any, find: Callable[[Node], _Held]) -> Any:
        if isinstance(given, Node):
            return find(given)
        if isinstance(given, dict):
            return {key: self._form(each, find) for key, each in given.items()}
        if isinstance(given, tuple | list):
            if type(given) not in (tuple, list, torch.Size):
                raise Unfusable(f"it gives a {type(given).__name__}")
            items = [self._form(each, find) for each in given]
            return items if isinstance(given, list) else tuple(items)
        if name := set_in(given):
            return _Count(name, given // PRIMES[name])
        if not isinstance(
            given,
            _Held
            | int
            | float
            | str
            | torch.dtype
            | torch.device
            | torch.layout
            | torch.memory_format
            | Module
            | Tensor
            | None,
        ):
            raise Unfusable(f"it gives a {type(given).__name__}")
        return given

    def _step(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> _Held:
        self._steps.append(_Step(function, *self._form((args, kwargs), self._replay)))
        return _Held(len(self._trace.names) + len(self._steps) - 1)

    def _replay(self, node: Node) -> _Held:
        if node not in self._places:
            self._places[node] = self._compute(node)
        return self._places[node]

    def _compute(self, node: Node) -> _Held:
        if isinstance(node.leaf, int):
            return _Held(node.leaf)
        if node.leaf is not None:
            owner = self._owners.get(id(node.leaf))
            return self._step(getattr, *owner) if owner else self._step(_itself, node.leaf)
        # The real tensors may have other strides than their stand-ins had.
        op = (
            aten.reshape.default
            if node.name in ("view", "_unsafe_view") and node.op is not aten.view.dtype
            else node.op
        )
        op = aten.clone.default if node.name == "lift_fresh" else op
        held = self._step(op, *node.args, **node.kwargs)
        if node.pick is not None:
            held = self._step(_item, held, node.pick)
        return held if node.passes_gradients else self._step(aten.detach.default, held)

    def _as_tensor(self, node: Node, held: _Held, dims: tuple[int, ...]) -> _Held:
        value = self.value(node)
        shape = (PRIMES[value.rows.set], *dims) if value.rows else dims
        if (
            value.rows
            and (outer := math.prod(value.shape[: value.rows.axis]) * value.rows.passes) > 1
        ):
            held = self._step(
                aten.reshape.default, held, (shape[0], outer, math.prod(dims) // outer)
            )
            held, shape = (
                self._step(aten.contiguous.default, self._step(aten.transpose.int, held, 0, 1)),
                (),
            )
        if shape != node.shape:
            held = self._step(aten.reshape.default, held, node.shape)
        if node.dtype != torch.float32:
            held = self._step(aten._to_copy.default, held, dtype=node.dtype)
        return held

    def _connect(self, precision: str, seeded: tuple[str, ...]) -> None:
        interface = interface_of(Source.of_text(self.text), False)
        self._key = program_key(interface, precision)
        find_program(self._key).expected = seeded
        # The backward pass may read what a buffer held before this call changed it.
        targets = [self._replay(leaf) for leaf, _ in self._trace.changes]
        for (leaf, _), target in zip(self._trace.changes, targets):
            self._places[leaf] = self._step(aten.clone.default, target)
        self._inputs["random"] = lambda: self._step(random_key, self._device)
        values = [self._inputs[each.key]() for each in interface.inputs]
        indexes = [
            self._inputs[f"{each.table}.{each.field}"]() if each.field else _Held(0)
            for each in interface.indexes
        ]
        counts = [PRIMES[table] for table in interface.tables]
        outputs = self._step(run_layer, self._key, values, indexes, counts)
        positions = {each.name: (at, each.shape) for at, each in enumerate(interface.outputs)}
        for node, name in self._outputs.items():
            at, dims = positions[name]
            self._places[node] = self._as_tensor(node, self._step(_item, outputs, at), dims)
        self._result = self._form(self._trace.result, self._replay)
        self._attributes = [
            (m, name, self._replay(node)) for m, name, node in self._trace.attributes
        ]
        self._changes = [
            (to, self._replay(node)) for to, (_, node) in zip(targets, self._trace.changes)
        ]
        # The graph of the trace has real tensors in it.
        del (
            self._trace,
            self._values,
            self._places,
            self._inputs,
            self._early,
            self._outputs,
            self._categories,
        )

    def run(self, tensors: list[Tensor], rows: dict[str, Any]) -> Any:
        held: list[Any] = list(tensors)
        for function, args, kwargs in self._steps:
            named = _fill(kwargs, held, rows) if kwargs else kwargs
            held.append(function(*_fill(args, held, rows), **named))
        for module, name, value in self._attributes:
            setattr(module, name, held[value.place])
        for target, value in self._changes:
            held[target.place].copy_(held[value.place].detach())
        return _fill(self._result, held, rows)
