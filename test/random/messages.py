"""Adds the productions that move values between sets."""

import math

from expressions import Expressions
from layers import call_layer
from values import RowSet

DERIVATIONS = [
    *([], [], [], ["reverse"], ["reverse"], ["self_loops"], ["undirected"], ["without_loops"]),
    *(["undirected", "self_loops"], ["reverse", "undirected"], ["self_loops", "reverse"]),
    *(["without_loops", "undirected"], ["reverse", "self_loops"]),
]


def _edge_sets(random, tables):
    """A few views of the edges, so that a program comes back to each."""
    views = []
    for table in tables:
        if table.graphs:
            members = RowSet(f"members({table.text})", table.size, None, table, table.graphs)
            views += [members, members.derive("reverse")]
        elif table.source != table.destination:
            views += [table, table.derive("reverse")]
        elif table.source:
            for derivation in random.sample(DERIVATIONS, random.randint(1, 2)):
                view = table
                for how in derivation:
                    view = view.derive(how)
                views.append(view)
    return views


class Messages(Expressions):
    def __init__(self, random, widths, tables):
        super().__init__(random, widths)
        self.edge_sets = _edge_sets(random, tables)
        # Whether parameters may have a row for each node or edge, which rules out batches.
        self.row_parameters = True

    def productions(self, rows):
        productions = super().productions(rows)
        if rows and rows.source:
            productions |= {self.gather: 13, self.both_ends: 8, self.lift: 2, self.lookup: 1}
            productions |= {self.attend: 6, self.softmax: 1, self.centre: 3, self.normalise: 4}
        elif rows:
            productions |= {self.reduce: 45, self.layer: 5, self.by_degree: 2, self.lookup: 1}
        return productions

    def into(self, nodes, shape):
        """An edge set that ends at these nodes and can carry this shape, or None."""
        views = [g for g in self.edge_sets if g.destination == nodes and self.fits(g, shape)]
        return self.random.choice(views) if views else None

    def over(self, edges, rows, shape, expression, *operands, **more):
        keyword = "message" if rows == edges else "reduce"
        text = f"{keyword} {{name}} = {expression}"
        return self.statement(rows, shape, text, *operands, over=edges, **more)

    def end_of(self, edges):
        return ("src", edges.source) if self.chance(0.7) else ("dst", edges.destination)

    def leaf(self, rows, shape):
        if not rows:
            return super().leaf(rows, shape)
        if self.chance(0.12) and (value := self.lookup(rows, shape, 0)):
            return value
        if len(shape) == 1 and 1 < shape[0] < 40 and self.chance(0.05):
            return self.bind(rows, shape, "one_hot({0})", self.category(rows, shape[0], 0))
        if rows.source and (not rows.declared or self.chance(0.6)):
            lifted = self.chance(0.25) and self.lift(rows, shape, 0)
            return lifted or self.gather(rows, shape, 0)
        if not rows.source and self.row_parameters and self.chance(0.4):
            return self.param(shape, rows)
        content = self.random.choice(["normal"] * 6 + ["positive", "sparse"])
        value = self.field(rows, content, math.prod(shape))
        if rows.text == "a" and self.chance(0.1):
            text = f"standardize({rows.text}.{value.field.name})"
            value = self.bind(rows, value.shape, text, field=value.field)
        return self.reshaped(value, shape)

    def category(self, rows, count, fuel):
        if self.chance(0.12):
            return super().category(rows, count, fuel)
        return self.stored_category(rows, count)

    def stored_category(self, rows, count):
        if rows.declared and (not rows.source or self.chance(0.8)):
            return self.field(rows, "category", count)
        if rows.base and "self_loops" not in rows.text and self.chance(0.8):
            text, category = "{0}", self.stored_category(rows.base, count)
        else:
            end, nodes = self.end_of(rows)
            text, category = f"{{0}}[{end}]", self.stored_category(nodes, count)
        return self.over(rows, rows, (1,), text, category, categories=count)

    def gather(self, edges, shape, fuel):
        end, nodes = self.end_of(edges)
        return self.over(edges, edges, shape, f"{{0}}[{end}]", self.grow(nodes, shape, fuel))

    def both_ends(self, edges, shape, fuel):
        text = self.random.choice(
            ["{0}[src] + {1}[dst]", "{0}[src] - {1}[dst]", "{0}[src] * {1}[dst]"]
        )
        half = shape
        if shape[-1] % 2 == 0 and self.chance(0.4):
            text = self.random.choice(
                ["concat({1}[dst], {0}[src] - {1}[dst])", "concat({0}[src], {1}[dst])"]
            )
            half = (*shape[:-1], shape[-1] // 2)
        source = self.grow(edges.source, half, fuel)
        same = edges.source == edges.destination and self.chance(0.6)
        destination = source if same else self.grow(edges.destination, half, 1)
        return self.over(edges, edges, shape, text, source, destination)

    def lift(self, edges, shape, fuel):
        if not edges.base:
            return None
        value = self.grow(edges.base, shape, fuel)
        if not edges.text.startswith("self_loops"):
            return self.over(edges, edges, shape, "{0}", value)
        fill = self.grow(self.random.choice([None, edges.source]), self.narrower(shape), 0)
        text = "on_loops({0}, {1}[dst])" if fill.rows else "on_loops({0}, {1})"
        return self.over(edges, edges, shape, text, value, fill)

    def softmax(self, edges, shape, fuel):
        scores = self.grow(edges, shape, fuel)
        if self.chance(0.15):
            mask = self.grow(edges, self.narrower(shape), 0)
            return self.over(edges, edges, shape, "softmax({0} + log({1} > -0.3))", scores, mask)
        text = "exp(log_softmax({0}))" if self.chance(0.2) else "softmax({0})"
        return self.over(edges, edges, shape, text, scores)

    def attend(self, edges, shape, fuel):
        first, second = self.share(fuel)
        score = self.random.choice([(*shape[:-1], 1), (*shape[:-1], 1), self.narrower(shape)])
        value = self.grow(edges, shape, second)
        text = self.random.choice(["{0} * {1}", "{1} * {0}", "dropout({0}, 0.3) * {1}"])
        return self.bind(edges, shape, text, self.softmax(edges, score, first), value)

    def centre(self, edges, shape, fuel):
        """A message that depends on a reduction of itself."""
        text = self.random.choice(
            [
                "{0} - mean({0})[dst]",
                "({0} - mean({0})[dst]) ^ 2",
                "exp({0} - max({0})[dst])",
                "{0} * tanh(min({0}))[dst]",
                "sigmoid({0}) / (sum(sigmoid({0}))[dst] + 0.01)",
            ]
        )
        return self.over(edges, edges, shape, text, self.grow(edges, shape, fuel))

    def normalise(self, edges, shape, fuel):
        value = self.grow(edges, shape, fuel)
        if self.chance(0.35):
            category = self.stored_category(edges, self.random.choice([2, 5]))
            return self.over(edges, edges, shape, "{0} / count(by = {1})", value, category)
        text = self.random.choice(
            [
                "{0} / count()[dst]",
                f"rsqrt(degree({edges.text}))[dst] * {{0}}",
                f"rsqrt(degree(reverse({edges.text})))[src] * rsqrt(count())[dst] * {{0}}",
            ]
        )
        return self.over(edges, edges, shape, text, value)

    def reduce(self, nodes, shape, fuel):
        if not (edges := self.into(nodes, shape)):
            return None
        message = self.grow(None if self.chance(0.02) else edges, shape, fuel)
        text = self.random.choice(
            ["sum({0})"] * 6
            + ["mean({0})"] * 4
            + ["logsumexp({0})", "max({0})", "min({0})", "max({0}) - mean({0})"]
        )
        if text == "sum({0})" and edges.size > 1000 and self.chance(0.7):
            text = "sum({0}) * rsqrt(count() + 1)"
        return self.over(edges, nodes, shape, text, message)

    def by_degree(self, nodes, shape, fuel):
        if not (edges := self.into(nodes, (1,))):
            return None
        text = f"{{0}} * log(degree({edges.text}) + 1)"
        return self.bind(nodes, shape, text, self.grow(nodes, shape, fuel))

    def layer(self, nodes, shape, fuel):
        return call_layer(self, nodes, shape[0], fuel) if len(shape) == 1 else None
