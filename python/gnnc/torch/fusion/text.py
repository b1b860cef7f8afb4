"""Writes a program, a statement at a time.

A tensor on a set has one axis whose size is a multiple of the set's prime. With that prime divided
out, its shape is that of one row, and PyTorch's numbers of axes hold for the row too.
"""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gnnc.torch.fusion.recording import PRIMES, SPANS, Node, Unfusable, set_in

Shape = tuple[int, ...]
_NAME = re.compile(r"[A-Za-z_][\w.]*")


class Rows(NamedTuple):
    set: str
    axis: int
    #: That axis goes through all rows this many times.
    passes: int = 1


@dataclass(frozen=True)
class Value:
    """A tensor as an expression."""

    text: str
    #: The expression's own shape.
    dims: Shape
    #: That of a row, and the same with 1 for each axis along which the expression is repeated.
    shape: Shape
    stored: Shape
    rows: Rows | None = None
    #: Whether the expression is the same for all rows.
    is_shared: bool = True
    number: float | None = None

    def reshaped(self, dims: Shape) -> str:
        return self.text if dims == self.dims else f"reshape({self.text}, {list(dims)})"


def layout_of(node: Node, passes: int = 1) -> tuple[Shape, Rows | None]:
    """The shape of a row, and where the rows are."""
    found = [Rows(name, axis, passes) for axis, n in enumerate(node.shape) if (name := set_in(n))]
    shape = tuple(n // PRIMES[name] if (name := set_in(n)) else n for n in node.shape)
    if len(found) > 1 or any(map(set_in, shape)):
        raise Unfusable(f"`{node.name}` makes a value for each pair of rows")
    if not all(shape) or any(n > min(PRIMES.values()) // 2 for n in shape):
        raise Unfusable(f"`{node.name}` makes an empty tensor, or takes only some of the rows")
    return shape, found[0] if found else None


def squeezed(shape: Sequence[int], by: Sequence[int] | None = None) -> Shape:
    """Without the axes that have size 1 in `by`, or else in itself. One axis is always left."""
    return tuple(n for n, other in zip(shape, by or shape) if other != 1) or (1,)


def literal(number: float) -> str:
    if set_in(number) or (
        type(number) is float
        and number.is_integer()
        and set_in(int(number))
        and abs(number) < 2**53
    ):
        raise Unfusable("it computes with the number of nodes or edges")
    text = "inf - inf" if math.isnan(number) else repr(float(number)).removesuffix(".0")
    return text if text[0].isdigit() and "e+" not in text else f"({text})"


def constant(number: float, shape: Shape = (), rows: Rows | None = None) -> Value:
    return Value(literal(number), (1,), shape, (1,) * len(shape), rows, number=number)


class Writer:
    def __init__(self, sets: Sequence[str]) -> None:
        #: The node sets at the ends of the edges.
        self.ends = (sets[1], sets[-1])
        #: By the name that each binds: the edges that it is over, if any, and its text.
        self._statements: dict[str, tuple[str, str]] = {}
        #: By name, as `set.field` for a field.
        self._declarations: dict[str, str] = {}
        self._outputs: list[tuple[str, str]] = []

    def declare(self, wish: str, owner: str | None, kind: str) -> str:
        """A field of a set, or else a parameter."""
        stem = re.sub(r"\W", "_", wish, flags=re.ASCII).strip("_")
        if (
            owner is None
            or not stem[:1].isalpha()
            or stem in ("split", "src", "dst", "graph", "id")
        ):
            stem = f"{'p' if owner is None else 'f'}_{stem}"
        stem = f"{owner}.{stem}" if owner else stem
        names = (f"{stem}_{n}" if n > 1 else stem for n in itertools.count(1))
        name = next(each for each in names if each not in self._declarations)
        self._declarations[name] = kind
        return name

    def let(self, text: str, over: str = "") -> str:
        if _NAME.fullmatch(text):
            return text
        known = next((n for n, each in self._statements.items() if each == (over, text)), None)
        name = (
            known
            if known and not re.search(r"\b(coin|uniform|normal)\(", text)
            else f"v{len(self._statements)}"
        )
        self._statements[name] = over, text
        return name

    def whole(self, value: Value) -> Value:
        """The same, with every number of a row in its expression."""
        if value.stored == value.shape:
            return value
        dims = squeezed(value.shape)
        ones = f"reshape(linspace(1, 1, {math.prod(dims)}), {list(dims)})"
        text = self.let(f"{value.reshaped(squeezed(value.stored, value.shape))} * {ones}")
        return replace(value, text=text, dims=dims, stored=value.shape, number=None)

    def on_rows(self, value: Value) -> Value:
        """The same, with an expression on its set."""
        if not value.is_shared or value.rows is None:
            return value
        edges = "reverse(edge)" if value.rows.set in ("source", SPANS[0]) else "edge"
        ones = self.let(f"degree({edges}) >= 0")
        if value.rows.set == "edge":
            ones = self.let(f"{ones}[dst]", "edge")
        return replace(value, text=self.let(f"{value.text} * {ones}"), is_shared=False, number=None)

    def output(self, text: str) -> str:
        self._outputs.append((f"out{len(self._outputs)}", text))
        return self._outputs[-1][0]

    def program(self) -> str:
        """With only what the outputs need, numbered in order."""
        needed = {name for _, text in self._outputs for name in _NAME.findall(text)}
        for name, (_, text) in reversed(self._statements.items()):
            needed.update(_NAME.findall(text) if name in needed else ())
        declared = {name: kind for name, kind in self._declarations.items() if name in needed}

        def fields(owner: str) -> str:
            own = [
                f"{n.partition('.')[2]}: {k}"
                for n, k in declared.items()
                if n.startswith(f"{owner}.")
            ]
            return " { " + ", ".join(own) + " }" if own else ""

        lines = ["data {", *(f"  nodes {name}{fields(name)}" for name in dict.fromkeys(self.ends))]
        lines += [
            f"  edges edge: {self.ends[0]} -> {self.ends[1]}{fields('edge')}",
            "}",
            "",
            "model {",
        ]
        lines += [
            f"  param {name}: {kind} = zeros" for name, kind in declared.items() if "." not in name
        ]
        kept, block = {n: each for n, each in self._statements.items() if n in needed}, ""
        for name, (over, text) in kept.items():
            if over and over != block:
                lines += [*["  }"] * bool(block), f"  over {over} {{"]
                block = over
            lines.append(f"{'    ' if block else '  '}{name} = {text}")
        lines += [
            *["  }"] * bool(block),
            *(f"  output {n} = {t}" for n, t in self._outputs),
            "}",
            "",
        ]
        numbers = {name: f"v{number}" for number, name in enumerate(kept, 1)}
        return _NAME.sub(lambda name: numbers.get(name[0], name[0]), "\n".join(lines))
