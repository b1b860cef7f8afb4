"""Divides a part of a trace between one program and PyTorch.

The program takes all that the language can say. PyTorch does the rest before or after it, if that
needs no wide tensor on the edges.
"""

import math
from collections.abc import Callable, Collection
from typing import Any

import torch

from gnnc.layer.interface import Source, interface_of
from gnnc.torch.fusion.recording import PRIMES, SPANS, Node, Unfusable, aten, in_order, refuse_span
from gnnc.torch.fusion.rules import COPIES, RULES, VIEWS, without_gradient
from gnnc.torch.fusion.steps import Held, Steps, item
from gnnc.torch.fusion.text import Value, Writer, constant, layout_of, squeezed
from gnnc.torch.operators import random_key, run_layer
from gnnc.torch.variants import FLOATS, find_program, program_key

#: Up to this many numbers for each edge take no more memory than its ends do.
_NARROW = 4
_WHOLE = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def is_random(node: Node) -> bool:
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


class Stage:
    """Adds the steps that give some nodes. It starts from the nodes that are `done`."""

    def __init__(
        self,
        steps: Steps,
        signature: tuple[Any, ...],
        name: Callable[[Node], str],
        done: Collection[Node],
    ) -> None:
        self._precision, self._device, sets, _ = signature
        self.out, self._steps, self._name, self._done = Writer(sets), steps, name, done
        self._values: dict[Node, Value | Unfusable] = {}
        #: What PyTorch can work out with no help from the program.
        self._early: set[Node] = set()
        #: By key and by name: what makes each input of the program, should it be needed.
        self._inputs: dict[str, Callable[[], Held]] = {}
        self._categories: dict[tuple[Node, int], str] = {}
        self._outputs: dict[Node, str] = {}
        #: The first reason for which PyTorch got any of the work.
        self.refusal: Unfusable | None = None

    def add(self, results: list[Node], others: list[Node]) -> str:
        """Gradients are expected from `results` alone. Gives the program, if there is one."""
        nodes = list(in_order([*results, *others], self._done))
        given = [each for each in nodes if not each.op or each in self._done]
        widest = max([_NARROW, *(each.width for each in given if "edge" in each.sets)])
        self._early.update(each for each in given if not each.spoiled)
        for node in nodes:
            is_wide = "edge" in node.sets and (node.width > widest or is_random(node))
            is_small = len(node.sets) < 2 and (not is_wide or node.name == "expand")
            is_small &= not {*node.sets} & {*SPANS}
            if node.op and is_small and self._early.issuperset(node.operands):
                self._early.add(node)
            self._values[node] = self._translate(node)
        for node in results:
            self._demand(node)
        seeded = tuple(self._outputs.values())
        for node in others:
            self._demand(node)
        if not self._outputs:
            return ""
        text = self.out.program()
        self._connect(text, seeded)
        return text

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
            self._inputs[name] = lambda: self._steps.add(
                aten.reshape.default, self._steps.give(node), [-1]
            )
            self._categories[node, bound] = name
        return self._categories[node, bound]

    def _translate(self, node: Node) -> Value | Unfusable:
        if node.dtype not in (*FLOATS, *_WHOLE):
            return Unfusable(f"it computes in {node.dtype}")
        refusal = Unfusable(node.spoiled or f"gnnc does not know the operator `{node.name}`")
        try:
            if node in self._done:
                return self._as_input(node)
            if not node.spoiled and not _is_exact_in_floats(node):
                raise Unfusable(f"its `{node.name}` works on wide integers")
            if node.name in RULES and node.op.namespace == "aten":
                value = RULES[node.name](self, node)
                return value if node.passes_gradients else without_gradient(self, value)
        except Unfusable as problem:
            refusal = problem
        if node not in self._early:
            return refusal
        self.refusal = self.refusal or (refusal if node.op and node.dtype in FLOATS else None)
        try:
            return self._as_input(node)
        except Unfusable:
            return refusal

    def _as_input(self, node: Node) -> Value:
        shape, rows = layout_of(node)
        if rows and shape[rows.axis] != 1:
            raise Unfusable("it keeps a tensor that has several rows for each edge or node")
        dims = tuple(n for at, n in enumerate(shape) if not rows or at != rows.axis) or (1,)
        name = self.out.declare(
            self._name(node), rows and rows.set, f"{'float' * bool(rows)}{list(dims)}"
        )

        def make() -> Held:
            held, wanted = self._steps.give(node), (PRIMES[rows.set], *dims) if rows else dims
            if node.dtype not in FLOATS:
                held = self._steps.add(aten._to_copy.default, held, dtype=torch.float32)
            if rows and rows.axis:
                held = self._steps.add(aten.movedim.int, held, rows.axis, 0)
            if not node.shape:
                held = self._steps.add(aten._to_copy.default, held, device=self._device)
            return (
                held
                if node.shape == wanted
                else self._steps.add(aten.reshape.default, held, wanted)
            )

        self._inputs[f"{'field' if rows else 'param'} {name}"] = make
        return Value(name, dims, shape, shape, rows, is_shared=not rows)

    def _demand(self, node: Node) -> None:
        """Sees that the program gives the node, or all that PyTorch needs to work it out."""
        value = self._values[node]
        for name in node.sets:
            refuse_span(name)
        is_light = "edge" not in node.sets and not any(
            "edge" in n.sets for n in in_order([node], self._done)
        )
        if (
            node in self._outputs
            or node in self._done
            or (node in self._early and (is_light or not node.op or node.dtype not in FLOATS))
        ):
            return
        if isinstance(value, Value):
            value = self.out.on_rows(self.out.whole(value))
            is_plain = value.rows and value.rows.axis == 0 and value.shape[0] == 1
            own = node.shape[1:] if is_plain else ()
            self._outputs[node] = self.out.output(value.reshaped(own or squeezed(value.shape)))
            return
        self.refusal = self.refusal or value
        if node in self._early:
            return
        if node.spoiled or any("edge" in each.sets for each in (node, *node.operands)):
            raise value
        for operand in node.operands:
            self._demand(operand)

    def _as_tensor(self, node: Node, held: Held, dims: tuple[int, ...]) -> Held:
        value = self.value(node)
        shape = (PRIMES[value.rows.set], *dims) if value.rows else dims
        outer = math.prod(value.shape[: value.rows.axis]) * value.rows.passes if value.rows else 1
        if outer > 1:
            shape = (shape[0], outer, math.prod(dims) // outer)
            held = self._steps.add(aten.reshape.default, held, shape)
            held = self._steps.add(aten.transpose.int, held, 0, 1)
            held, shape = self._steps.add(aten.contiguous.default, held), ()
        if shape != node.shape:
            held = self._steps.add(aten.reshape.default, held, node.shape)
        if node.dtype != torch.float32:
            held = self._steps.add(aten._to_copy.default, held, dtype=node.dtype)
        return held

    def _connect(self, text: str, seeded: tuple[str, ...]) -> None:
        interface = interface_of(Source.of_text(text), False)
        key = program_key(interface, self._precision)
        find_program(key).expected = seeded
        self._inputs["random"] = lambda: self._steps.add(random_key, self._device)
        values = [self._inputs[each.key]() for each in interface.inputs]
        indexes = [
            self._inputs[f"{each.table}.{each.field}"]() if each.field else Held(0)
            for each in interface.indexes
        ]
        counts = [PRIMES[table] for table in interface.tables]
        outputs = self._steps.add(run_layer, key, values, indexes, counts)
        positions = {each.name: (at, each.shape) for at, each in enumerate(interface.outputs)}
        for node, name in self._outputs.items():
            at, dims = positions[name]
            self._steps.places[node] = self._as_tensor(
                node, self._steps.add(item, outputs, at), dims
            )
