"""Runs the two directions of a compiled layer on tensors. Autograd is not involved."""

import functools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gnnc.layer import native
from gnnc.layer.interface import INTERFACES, Interface, Order, Value
from gnnc.torch.graphs import INTEGERS, Graph, device_of

FORWARD, BACKWARD = 0, 1
FLOATS = (torch.float32, torch.bfloat16, torch.float16)
_ALIGNMENT, _MOST_PADDING = 32, 512


class Program:
    """A model's outputs or, after some `orders` of derivatives, the gradients of the last."""

    def __init__(self, interface: Interface, precision: str, orders: tuple[Order, ...]) -> None:
        self.interface, self.precision, self.orders = interface, precision, orders
        self.key = program_key(interface, precision) + (json.dumps(orders) if orders else "")
        self.inputs, self.outputs = list(interface.inputs), list(interface.outputs)
        for number, (seeded, reached) in enumerate(orders, 1):
            gradients = [each for each in self.inputs if each.key in reached]
            self.inputs += self.seeds(seeded)
            self.outputs = [each._replace(key=f"output {number} {each.key}") for each in gradients]
        if not orders:
            self.outputs += [v._replace(key=f"ends {v.name}") for v in self.outputs if v.built]
        #: The positions of the outputs that can pass a gradient on, by name.
        self.smooth = {
            each.name: at
            for at, each in enumerate(self.outputs)
            if each.key.startswith("output ") and not each.categories
        }
        #: Those that the next backward pass is expected to have seeds for.
        self.expected = tuple(self.smooth)
        self.meaning = repr((interface.tables, interface.indexes))
        self._variants: dict[tuple[Order, torch.device], Variant] = {}
        self._chosen: dict[tuple[Any, ...], Variant] = {}

    def seeds(self, names: Sequence[str]) -> list[Value]:
        outputs = (v for v in self.outputs if v.key.startswith("output ") and v.name in names)
        return [each._replace(key=f"seed {each.name}") for each in outputs]

    def derivative(self, order: Order) -> "Program":
        base = program_key(self.interface, self.precision)
        return find_program(base + json.dumps([*self.orders, order]))

    def variant(self, order: Order, device: torch.device) -> "Variant":
        found = self._variants.get((order, device))
        return found or self._variants.setdefault((order, device), Variant(self, order, device))

    def variant_for(self, wanted: tuple[bool, ...], device: torch.device) -> "Variant":
        """`wanted` says which inputs need gradients."""
        key = (wanted, self.expected, device)
        if (found := self._chosen.get(key)) is None:
            reached = tuple(each.key for each, needs in zip(self.inputs, wanted) if needs)
            order = (self.expected, reached) if reached and self.expected else ((), ())
            found = self._chosen[key] = self.variant(order, device)
        return found


def program_key(interface: Interface, precision: str) -> str:
    return f"{interface.key} {precision} "


def parse_order(lists: Sequence[Sequence[str]]) -> Order:
    return tuple(lists[0]), tuple(lists[1])


@functools.cache
def find_program(key: str) -> Program:
    interface, precision, orders = key.split(" ", 2)
    parsed = tuple(map(parse_order, json.loads(orders or "[]")))
    return Program(INTERFACES[interface], precision, parsed)


class _Slot(NamedTuple):
    value: Value
    dtype: torch.dtype
    #: Where it is among the inputs and then the seeds, or -1 if it is written.
    position: int

    def shape(self, rows: Any) -> tuple[Any, ...]:
        if self.value.key.startswith("ends "):
            return 2, rows
        return (rows, *self.value.shape) if self.value.set else self.value.shape


def _bound(term: Any, rows: dict[str, Any]) -> Any:
    if not isinstance(term, list):
        return rows[term] if isinstance(term, str) else term
    left, right = (_bound(each, rows) for each in term[1:])
    if term[0] == "min":
        return torch.sym_min(left, right)
    return left + right if term[0] == "+" else left * right


class Variant:
    """A program that is compiled for one device, with one more order as its backward pass."""

    def __init__(self, program: Program, order: Order, device: torch.device) -> None:
        self.program, self.order, self.device = program, order, device_of(device)
        file = program.interface.compile(device.type, program.precision, [*program.orders, order])
        self.layer = self.device.call(native.Layer, self.device.native, file)
        read = [*program.inputs, *program.seeds(order[0])]
        positions = {each.key: position for position, each in enumerate(read)}
        values = {each.key: each for each in (*read, *program.outputs)}
        values |= {f"gradient {key}": values[key] for key in order[1]}
        self.slots = [
            [
                _Slot(
                    values.get(key, Value(key, "", ()))._replace(key=key),
                    getattr(torch, dtype),
                    -1 if written else positions[key],
                )
                for key, dtype, written in slots
            ]
            for slots in self.layer.slots
        ]
        #: By direction: the slots that `run` gives.
        self.written = [[s for s in slots if s.position < 0] for slots in self.slots]
        forward, backward = ([s.value.key for s in slots] for slots in self.written)

        def find(keys: list[str], key: str) -> int | None:
            return keys.index(key) if key in keys else None

        #: Where `run` gives each output, and each input's gradient. One that is None is 0.
        self.outputs = [find(forward, each.key) for each in program.outputs]
        self.gradients = [find(backward, f"gradient {each.key}") for each in program.inputs]
        #: The positions that the backward pass reads.
        self.read_again = {slot.position for slot in self.slots[BACKWARD]} - {-1}
        #: The outputs whose seeds are among them.
        self.seeded = {read[at].name for at in self.read_again if at >= len(program.inputs)}
        #: The positions of the outputs that are known to pass no gradient on.
        self.flat = [
            at
            for at, each in enumerate(program.outputs)
            if self.outputs[at] is not None
            and (program.smooth.get(each.name) != at or each.name in {*order[0]} - self.seeded)
        ]
        #: Which inputs to keep for the backward pass, or None for all. Another derivative starts
        #: again from them, but that of a linear layer reads no more than this one does. Its caller
        #: may then go on to change the others in place.
        self.kept: list[bool] | None = None
        if not self.layer.saved and order[0] == tuple(program.smooth) and not program.orders:
            self.kept = [at in self.read_again for at in range(len(program.inputs))]

    def most_saved_bytes(self, rows: Sequence[Any]) -> Any:
        """A bound that needs no graph."""
        named = dict(zip(self.program.interface.tables, rows))
        return sum(n * (_bound(term, named) + 1) + _MOST_PADDING for n, term in self.layer.saved)

    def bind(
        self,
        indexes: Sequence[Tensor],
        rows: Sequence[int],
        trusts: bool,
        graph: Graph | None = None,
    ) -> Graph:
        program = self.program
        graph = graph or self.device.graph(program.meaning, rows, indexes, trusts)
        if self.layer not in graph.bound:
            named = dict(zip(program.interface.tables, rows, strict=True))
            sizes = graph.bind(self.layer, named, list(zip(program.interface.indexes, indexes)))
            shapes = [
                [slot.shape(count) if count >= 0 else None for slot, count in zip(*pair)]
                for pair in zip(self.slots, sizes.rows)
            ]
            graph.bound[self.layer] = sizes, shapes
        return graph

    def saved_bytes(self, graph: Graph) -> int:
        return int(graph.bound[self.layer][0].saved_bytes)

    def run(
        self, direction: int, graph: Graph, read: Sequence[Tensor | None], saved: Tensor | None
    ) -> list[Tensor]:
        """`read` has the inputs, and then the seeds."""
        (sizes, shapes), device = graph.bound[self.layer], self.device.torch
        held: list[Any] = []
        written: list[Any] = []
        working = self.device.working_memory(sizes.working_bytes[direction])
        addresses = [0, working.data_ptr()]
        if saved is not None:
            if saved.numel() < sizes.saved_bytes or saved.device != device:
                raise ValueError("these saved values are not those of this call")
            addresses[0] = saved.data_ptr()
        for (value, dtype, position), shape in zip(self.slots[direction], shapes[direction]):
            if position < 0:
                tensor = None if shape is None else torch.empty(shape, dtype=dtype, device=device)
                written.append(tensor)
            else:
                tensor = read[position]
                assert tensor is not None
                if tensor.dtype != dtype or tensor.shape != shape or tensor.device != device:
                    tensor = _converted(tensor, value, dtype, shape, device)
                # Autograd's own zeros have no memory.
                start = tensor.data_ptr()
                if start % _ALIGNMENT or not start or not tensor.is_contiguous() or tensor.is_neg():
                    tensor = tensor.clone(memory_format=torch.contiguous_format)
                held.append(tensor)
            addresses.append(0 if tensor is None else tensor.data_ptr())

        later = None
        if None in shapes[direction]:
            later = functools.partial(self._allocate, direction, written)
        stream = self.device.stream()
        self.device.call(graph.native.run, self.layer, stream, direction, addresses, later)
        return written

    def _allocate(self, direction: int, written: list[Tensor], number: int, rows: int) -> int:
        slot = self.slots[direction][number]
        tensor = torch.empty(slot.shape(rows), dtype=slot.dtype, device=self.device.torch)
        written[self.written[direction].index(slot)] = tensor
        return int(tensor.data_ptr())


def _converted(
    tensor: Tensor,
    value: Value,
    dtype: torch.dtype,
    shape: tuple[int, ...] | None,
    device: torch.device,
) -> Tensor:
    if tensor.dtype not in (FLOATS if dtype in FLOATS else INTEGERS):
        raise TypeError(f"{value.name} is {tensor.dtype}, not {dtype}")
    if tensor.device != device:
        raise ValueError(f"{value.name} is on {tensor.device}, not on {device}")
    if tensor.shape != (shape or (len(tensor), *value.shape)):
        raise ValueError(f"{value.name} has the shape {list(tensor.shape)}, not {shape}")
    return tensor.to(dtype)
