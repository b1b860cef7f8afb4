"""Adds the edge sets that are built while a model runs, and what is known of their edges."""

import math
from dataclasses import replace

from messages import DERIVATIONS, Messages
from values import RowSet

MOST_SETS = 5
MOST_EDGES = 12_000
# The evaluator tries every pair of nodes, and for `turns` every pair of edges.
MOST_COMPARED = 1_500_000
# Two normal points in space are within r of each other with about this chance, times r^3.
NEAR_CHANCE = 0.094
# About the least volume of a cell.
CELL_VOLUME = 5


def _peers(nodes):
    """About the most rows in a graph."""
    return min(nodes.size, 2 + 2 * nodes.size // nodes.graphs.size) if nodes.graphs else nodes.size


class BuiltSets(Messages):
    def __init__(self, random, widths, tables):
        super().__init__(random, widths, tables)
        self._left = random.choice([0, 1, 2, 3, MOST_SETS])

    def productions(self, rows):
        productions = super().productions(rows)
        if rows and rows.source:
            productions |= {self.rank: 2.5, self.displacement: 12 * bool(rows.points)}
            productions |= {self.along_turns: 6, self.kept_edges: 2}
        elif rows:
            productions |= {self.top_k: 1.5}
        return productions

    def into(self, nodes, shape):
        if self._left > 0 and self.chance(0.6):
            self._left -= 1
            makers = [self.keep, self.turns, self.turns]
            if not nodes.source:
                makers = [self.complete, self.radius, self.periodic, self.knn, self.keep]
            edges = self.random.choice(makers)(nodes)
            if not edges:
                self._left += 1
            elif self.fits(edges := self._offer(edges, nodes), shape):
                return edges
        views = [g for g in self.edge_sets if g.built and g.destination == nodes]
        if (views := [g for g in views if self.fits(g, shape)]) and self.chance(0.6):
            return self.random.choice(views)
        return super().into(nodes, shape)

    def _offer(self, edges, nodes):
        """Lets later statements use a new set, or one that is derived from it."""
        if edges.source == nodes and self.chance(0.5):
            if self.chance(0.3):
                self.edge_sets.append(edges)
            for how in self.random.choice(DERIVATIONS):
                edges = edges.derive(how)
        self.edge_sets.append(edges)
        if edges.source != nodes:
            self.edge_sets.append(edges.derive("reverse"))
        return edges

    def _name_set(self, expression, *operands):
        value = self.bind(None, (), expression, *operands)
        self.definitions[value.name] = replace(value, sets=(value.name,))
        return value.name

    def _among(self, nodes, degree, expression, *operands, **more):
        name = self._name_set(expression, *operands)
        return RowSet(name, nodes.size * degree, None, nodes, nodes, built=True, **more)

    def _can_search(self, nodes, degree, width):
        return nodes.size * degree <= MOST_EDGES and nodes.size**2 * width <= MOST_COMPARED

    def _points(self, nodes, shape):
        """Points on a grid have ties, and distances that equal the radius."""
        if self.chance(0.5):
            return self.grow(nodes, shape, self.random.choice([0, 2, 4]))
        content = self.random.choice(["normal", "grid"])
        return self.reshaped(self.field(nodes, content, math.prod(shape)), shape)

    def _space(self):
        return self.random.choice([(3,), (3,), (3,), (1,), (2,), (4,), (2, 3), (self.width(),)])

    def complete(self, nodes):
        if not self._can_search(nodes, _peers(nodes), 1):
            return None
        return self._among(nodes, _peers(nodes), f"complete({nodes.text})")

    def knn(self, nodes):
        count, shape = self.random.choice([1, 2, 3, 4, 8, 20, 70]), self._space()
        degree = min(count, nodes.size)
        if not self._can_search(nodes, degree, math.prod(shape)):
            return None
        points = self._points(nodes, shape)
        return self._among(nodes, degree, f"knn({{0}}, {count})", points, points=shape)

    def radius(self, nodes):
        degree, shape = _peers(nodes), self._space()
        if self._can_search(nodes, degree, math.prod(shape)):
            points = self._points(nodes, shape)
            reach = round(self.random.uniform(0.2, 1.6) * math.sqrt(points.width), 2)
            reach = self.random.choice([reach, reach, max(round(reach), 1)])
        elif self._can_search(nodes, degree := 16, 3):
            points = self.field(nodes, "normal", 3)
            reach = round((degree / 2 / NEAR_CHANCE / _peers(nodes)) ** (1 / 3), 2)
        else:
            return None
        return self._among(nodes, degree, f"radius({{0}}, {reach})", points, points=points.shape)

    def _cell(self, nodes):
        if nodes.graphs and self.chance(0.8):
            cell = self.reshaped(self.field(nodes.graphs, "cell", 9), (3, 3))
        else:
            numbers = [2, 0, 0, self.random.choice([0, 1, -3]), 2, 0, 0.5, -1, 1.5]
            cell = self.bind(None, (3, 3), f"reshape({numbers}, [3, 3])")
        if self.chance(0.4):
            strained = "{0} + {0} @ (0.1 * sin({1}))"
            cell = self.bind(cell.rows, (3, 3), strained, cell, self.param((3, 3)))
        return cell

    def periodic(self, nodes):
        """The fewer nodes a cell has, the more of its images the radius reaches."""
        degree = self.random.choice([6, 20, 60])
        if not self._can_search(nodes, degree, 40):
            return None
        volume = degree * CELL_VOLUME / max(_peers(nodes), 1)
        reach = round((volume * 3 / (4 * math.pi)) ** (1 / 3), self.random.choice([0, 2, 2])) or 0.5
        operands = self._points(nodes, (3,)), self._cell(nodes)
        text = f"radius({{0}}, {reach}, cell = {{1}})"
        return self._among(nodes, degree, text, *operands, points=(3,), periodic=True)

    def _kept(self, base):
        if self.chance(0.25):
            name = self._name_set(f"keep({base.text}, coin({base.text}, 0.7))")
        elif self.chance(0.2):
            name = self._name_set(f"keep({base.text}, {{0}})", self.category(base, 3, 0))
        else:
            test = self.random.choice([*["{0} > 0", "{0} < 0.5", "relu({0})"] * 4, "{0} > 99"])
            flags = self.grow(base, (1,), self.random.choice([0, 1, 3]))
            if self.chance(0.3):
                test, flags = "{0} < 2", self.over(base, base, (1,), "rank({0})", flags)
            name = self._name_set(f"keep({base.text}, {test})", flags)
        return replace(base, text=name, base=base, built=True)

    def keep(self, nodes):
        base = self.into(nodes, (1,))
        return base and self._kept(base)

    def turns(self, edges):
        size = 2 * edges.size**2 // max(edges.source.size, 1)
        if edges.source != edges.destination or size > MOST_EDGES or edges.size**2 > MOST_COMPARED:
            return None
        name = self._name_set(f"turns({edges.text})")
        return RowSet(name, size, None, edges, edges, built=True)

    def along_turns(self, edges, shape, fuel):
        return (self.layer if self.chance(0.2) else self.reduce)(edges, shape, fuel)

    def kept_edges(self, edges, shape, fuel):
        """A message that depends on how many of its neighbours are kept."""
        if self._left <= 0:
            return None
        self._left -= 1
        self.edge_sets.append(kept := self._kept(edges))
        text = f"{{0}} / (1 + degree({kept.text})[dst])"
        return self.over(edges, edges, shape, text, self.grow(edges, shape, fuel))

    def rank(self, edges, shape, fuel):
        scored = self.narrower(shape)
        scores = self.grow(edges, scored if math.prod(scored) <= 16 else (1,), min(fuel, 2))
        text = self.random.choice(["{0} / (1 + rank({1}))", "{0} * (rank({1}) < 2)"])
        return self.over(edges, edges, shape, text, self.grow(edges, shape, fuel), scores)

    def displacement(self, edges, shape, fuel):
        if not self.fits(edges, edges.points):
            return None
        value = self.bind(edges, edges.points, f"displacement({edges.text})")
        if self.chance(0.5):
            value = self.bind(edges, (*value.shape[:-1], 1), "norm({0})", value)
        value = self.projected(value, shape)
        if value and self.chance(0.6):
            return self.bind(edges, shape, "sin({0}) * {1}", value, self.grow(edges, shape, fuel))
        return value

    def top_k(self, nodes, shape, fuel):
        if len(shape) > 1 or not nodes.graphs or not (edges := self.into(nodes, shape)):
            return None
        if edges.source != nodes:
            return None
        call = f'TopKPool({edges.text}, {{0}}, {self.random.choice([0.3, 0.5])}, name = "{{name}}")'
        text = "{name}_edges, {name}, {name}_members = " + call
        value = self.statement(nodes, shape, text, self.grow(nodes, shape, fuel))
        value = replace(value, sets=(f"{value.name}_edges", f"{value.name}_members"))
        self.definitions |= dict.fromkeys(value.sets, value)
        self.edge_sets.append(replace(edges, text=value.sets[0], base=edges, built=True))
        self.edge_sets.append(
            RowSet(value.sets[1], nodes.size, None, nodes, nodes.graphs, built=True)
        )
        return value
