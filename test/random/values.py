"""A generated program as a graph of typed values, and its source text."""

import itertools
import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class RowSet:
    """A graph, node or edge set."""

    text: str
    # An upper bound, which keeps values affordable.
    size: int
    # The graph set of `nodes ... in`.
    graphs: "RowSet | None" = None
    source: "RowSet | None" = None
    destination: "RowSet | None" = None
    # The edge set whose values can be used over this one.
    base: "RowSet | None" = None
    # Whether it is made while the model runs.
    built: bool = False
    # The shape of its `displacement`, if it has one.
    points: tuple = ()
    periodic: bool = False

    @property
    def declared(self):
        return "(" not in self.text and not self.built

    @property
    def joins_edges(self):
        """Such rows have no ids, and so cannot be an output's."""
        return bool(self.source and self.source.source)

    def derive(self, how):
        ends = (self.source, self.destination)
        size = {"undirected": 2 * self.size, "self_loops": self.size + self.source.size}
        source, destination = ends[::-1] if how == "reverse" else ends
        # The reverses that are added to periodic edges have no image.
        points = () if self.periodic and how == "undirected" else self.points
        named = {"text": f"{how}({self.text})", "size": size.get(how, self.size), "points": points}
        return replace(self, source=source, destination=destination, base=self, **named)

    def declaration(self):
        if self.source:
            return f"edges {self.text}: {self.source.text} -> {self.destination.text}"
        if self.graphs:
            return f"nodes {self.text} in {self.graphs.text}"
        return f"{'graphs' if self.text == 'g' else 'nodes'} {self.text}"


@dataclass(frozen=True)
class Field:
    table: RowSet
    name: str
    # "normal", "positive", "binary", "sparse", "grid", "cell" or "category".
    content: str
    # The width, or the number of categories.
    size: int
    # The share of its cells that are empty.
    holes: float = 0

    def declaration(self):
        kind = f"category({self.size})" if self.content == "category" else f"float[{self.size}]"
        return f"{self.name}: {kind}"


@dataclass(frozen=True, eq=False)
class Value:
    """One statement. In `text`, {name} is what it binds and {0}, {1}... are its operands.

    The last operands are the statements that name the sets which it mentions.
    """

    name: str
    # None if it is shared.
    rows: RowSet | None
    shape: tuple
    text: str
    operands: tuple = ()
    over: RowSet | None = None
    categories: int = 0
    field: Field | None = None
    # The names that it gives to built sets. If it binds nothing else, its shape is empty.
    sets: tuple = ()

    @property
    def width(self):
        return math.prod(self.shape)

    @property
    def type(self):
        return self.rows, self.shape, self.categories

    def line(self):
        return self.text.format(*(operand.name for operand in self.operands), name=self.name)


def in_order(roots):
    """The values that the roots depend on, each after its operands."""
    seen = {}

    def visit(value):
        if value not in seen:
            for operand in value.operands:
                visit(operand)
            seen[value] = None

    for root in roots:
        visit(root)
    return list(seen)


def substitute(roots, old, new):
    copies = {old: new}
    for value in in_order(roots):
        if value is not old:
            operands = tuple(copies[operand] for operand in value.operands)
            copies[value] = (
                value if operands == value.operands else replace(value, operands=operands)
            )
    return tuple(copies[root] for root in roots)


def fields_of(roots, table):
    return [v.field for v in in_order(roots) if v.field and v.field.table == table]


def source_text(tables, roots):
    lines = ["data {"]
    for table in tables:
        fields = ", ".join(field.declaration() for field in fields_of(roots, table))
        lines.append(f"  {table.declaration()}" + (f" {{ {fields} }}" if fields else ""))
    lines += ["}", "", "model {"]
    for over, values in itertools.groupby(in_order(roots), lambda value: value.over):
        if over:
            lines += [f"  over {over.text} {{", *(f"    {v.line()}" for v in values), "  }"]
        else:
            lines += [f"  {value.line()}" for value in values]
    return "\n".join([*lines, "}", ""])
