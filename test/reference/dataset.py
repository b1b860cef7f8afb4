"""Reads a clean table folder, and builds sets and maps from their definitions.

The rows of every set are in the order of their global ids. Those of a set that a step builds are
in order of destination.
"""

import copy
import csv
import functools
import gzip
from dataclasses import dataclass, field

import numpy as np

from reference import built
from reference.draws import edge_ids
from reference.encoders import NUMBERS, encode, fit_references
from reference.sets import DERIVED, codomain, domain, is_built, owner_map, viewed
from reference.times import read_times

GRAPHS = 0
FLOAT, CATEGORY, TIME = 0, 1, 2
TRAINING_ROWS, ALL_ROWS = 1, 2
HELD_OUT = ("val", "test")
NOTHING = -1


@dataclass
class Rows:
    size: int
    split: np.ndarray | None
    # By their kinds, such as "src" and "origin". A node's graph is "graph".
    maps: dict = field(default_factory=dict)
    fields: dict = field(default_factory=dict)
    ids: dict = field(default_factory=dict)
    own_split: bool = False
    columns: dict = field(default_factory=dict)
    # In a graph set: the rows of the graphs that training needs.
    counted: np.ndarray | None = None
    # Of a field that has them: {its name: a reference for each category}.
    references: dict = field(default_factory=dict)


def _integers(values):
    return np.array(list(values), dtype=np.int64)


def _read_columns(folder, name):
    plain = folder / f"{name}.csv"
    with plain.open() if plain.exists() else gzip.open(f"{plain}.gz", "rt") as file:
        header, *rows = csv.reader(file)
    return {title: [row[i] for row in rows] for i, title in enumerate(header)}, len(rows)


def _read_field(columns, declared, size):
    name, empty = declared["Name"], declared["Fill"]
    if declared["Cells"] != NUMBERS:
        return columns[name]
    if declared["Kind"] == TIME:
        return read_times(columns[name])
    if declared["Kind"] == CATEGORY:
        empty = NOTHING if empty is None else empty
        return _integers(cell or empty for cell in columns[name])
    width = int(np.prod(declared["Shape"]))
    empty = "nan" if empty is None else empty
    if name in columns:
        cells = [cell.split() or [empty] * width for cell in columns[name]]
    else:
        cells = [
            [columns[f"{name}_{i}"][row] or empty for i in range(width)] for row in range(size)
        ]
    values = np.array([[float(cell) for cell in row] for row in cells], dtype=np.float32)
    return values.astype(np.float64).reshape(size, *declared["Shape"])


def _follow(values, index, nothing):
    """`values[index]`, with `nothing` where the index is NOTHING."""
    padding = np.full((1, *values.shape[1:]), nothing, dtype=values.dtype)
    return np.concatenate([values, padding])[index]


def may_be_unseen(mapping):
    """Whether a map ends in a hidden label or a split. The data's own categories are all known."""
    kind, *parts = mapping
    if kind == "compose":
        return may_be_unseen(parts[1])
    return kind == "field" and parts[0].endswith(("(shown)", "(split)"))


def _shown(values, declared, split):
    """What the network reads in place of a target."""
    is_category = declared["Kind"] == CATEGORY
    hidden = values == NOTHING if is_category else np.isnan(values)
    if declared["Shown"] == TRAINING_ROWS:
        hidden = (hidden.T | (split != "train")).T
    fill = declared["ShownFill"]
    return np.where(hidden, NOTHING * is_category if fill is None else fill, values).astype(
        values.dtype
    )


class Dataset:
    def __init__(self, folder, declared):
        self.tables = {}
        self._derived, self._built = {}, {}
        # Graphs, then nodes, then edges: each kind refers to those before it.
        for table in sorted(declared["Tables"], key=lambda table: table["Kind"]):
            self.tables[table["Name"]] = self._read_table(folder, table)
        for table in declared["Tables"]:
            if table["Kind"] == GRAPHS:
                self._hold_out_graphs(table, declared["Tables"])
        for table in declared["Tables"]:
            rows = self.tables[table["Name"]]
            numbers = {"train": 0, "val": 1, "test": 2}
            rows.fields["(split)"] = _integers(numbers.get(part, NOTHING) for part in rows.split)
            for each in table["Fields"]:
                if each["Used"]:
                    encode(rows, each, functools.partial(_read_field, rows.columns, size=rows.size))
                if each["Shown"]:
                    name = each["Name"]
                    rows.fields[f"{name} (shown)"] = _shown(rows.fields[name], each, rows.split)
                if each["ReferenceNodes"]:
                    fit_references(rows, each, self.tables[each["ReferenceNodes"]], declared)

    def for_step(self):
        """The same data, with room for the sets that one step builds."""
        own = copy.copy(self)
        own._built = {}
        return own

    def _hold_out_graphs(self, graphs, tables):
        """Finds the graphs that training needs, and takes held-out ones out of it."""
        owner = self.tables[graphs["Name"]]
        nodes = {t["Name"] for t in tables if t["Graphs"] == graphs["Name"]}
        members = []
        for table in tables:
            rows = self.tables[table["Name"]]
            if table["Name"] in nodes:
                members.append((table, rows, rows.maps["graph"]))
            elif table["Source"] in nodes:
                of_nodes = self.tables[table["Source"]].maps["graph"]
                members.append((table, rows, of_nodes[rows.maps["src"]]))
        trained = [(rows, of) for table, rows, of in members if table["Judged"] and rows.own_split]
        judged = graphs["Judged"] or any(t["Judged"] and not r.own_split for t, r, _ in members)
        held_out = np.isin(owner.split, HELD_OUT) & (judged or not trained)
        owner.counted = (owner.split == "train") & (judged or not trained)
        for rows, of in trained:
            owner.counted[of[rows.split == "train"]] = True
        owner.counted &= ~held_out
        for _, rows, of in members:
            rows.counted = owner.counted[of]
            if judged:
                rows.split = np.where(held_out[of] & (rows.split == "train"), "", rows.split)

    def counted(self, rows, sets):
        """Which rows of a set are in a step's statistics, if only some rows of `sets` are."""
        rows = viewed(rows)
        if rows[0] in ("graphs", "nodes"):
            return self.rows(rows).counted if rows[1] in sets else np.ones(self.size(rows), bool)
        src, dst = (
            self.counted(codomain((end, rows)), sets)[self.index((end, rows))]
            for end in ("src", "dst")
        )
        return src & dst

    def _read_table(self, folder, table):
        columns, size = _read_columns(folder, table["Name"])
        rows = Rows(size, np.array(columns.get("split", [""] * size), dtype=object))
        rows.own_split, rows.columns = "split" in columns, columns
        rows.ids = {name: row for row, name in enumerate(columns.get("id", map(str, range(size))))}
        for column, key in (("graph", "Graphs"), ("src", "Source"), ("dst", "Destination")):
            if table[key]:
                target = self.tables[table[key]]
                rows.maps[column] = _integers(target.ids[cell] for cell in columns[column])
                if column == "graph" and "split" not in columns:
                    rows.split = target.split[rows.maps[column]]
        for declared in table["Fields"]:
            if declared["Used"]:
                rows.fields[declared["Name"]] = _read_field(columns, declared, size)
        return rows

    def rows(self, rows):
        kind, first, *_ = rows
        if kind in ("graphs", "nodes", "edges"):
            return self.tables[first]
        if kind == "range":
            return Rows(first, None)
        if kind in ("as_nodes", "listed"):
            return self.rows(first)
        known = self._built if is_built(rows) else self._derived
        if rows not in known:
            derive = {"members": self._members, "combinations": self._combinations}
            known[rows] = derive.get(kind, self._edges)(rows)
        return known[rows]

    def build(self, rows, inputs, reach=None):
        """Does what a `gnn.build` does."""
        maps = self._built_maps(rows, inputs, reach)
        owner = owner_map(rows)
        split = self.rows(codomain(owner)).split[maps[owner[0]]]
        self._built[rows] = Rows(len(maps["dst"]), split, maps)

    def _built_maps(self, rows, inputs, reach):
        kind, source = rows[0], rows[-1]
        if kind == "keep":
            return built.keep(self.rows(source).maps, self.tie_order(source), inputs[0][:, 0])
        if kind == "turns":
            return built.turns(self.rows(source).maps, self.tie_order(source))
        if kind in DERIVED:
            maps = self._edges(rows).maps
            places = np.argsort(self.tie_order(codomain(("dst", rows))))
            order = np.argsort(places[maps["dst"]], kind="stable")
            return {name: index[order] for name, index in maps.items()}
        groups = self.index(source)
        if kind == "complete":
            return built.complete(groups)
        if kind == "shuffle":
            return built.shuffle(groups, self.tie_order(domain(source)), inputs[0][:, 0])
        points, *cells = inputs
        if kind == "knn":
            return built.knn(groups, points, reach)
        reach = float(np.float32(reach))
        if not cells:
            return built.radius(groups, points, reach)
        cells = np.broadcast_to(cells[0], (self.size(codomain(source)), 3, 3))
        return built.periodic_radius(groups, points, reach, cells[groups])

    def ids(self, rows):
        """What random draws know each row of a set by."""
        if not is_built(rows):
            return np.arange(self.size(rows))
        rows = viewed(rows)
        first, second = (
            _follow(self.ids(codomain((kind, rows))), self.index((kind, rows)), NOTHING)
            for kind in ("origin" if rows[0] in DERIVED else "src", "dst")
        )
        return edge_ids(first, second, self.rows(rows).maps.get("images"))

    def _members(self, rows):
        nodes = self.rows(rows[1])
        ends = {"src": np.arange(nodes.size), "dst": nodes.maps["graph"]}
        return Rows(nodes.size, nodes.split, ends)

    def _combinations(self, rows):
        taken = list(zip(self.index(rows[1]).tolist(), self.index(rows[2]).tolist()))
        distinct = sorted({both for both in taken if NOTHING not in both})
        numbers = {both: n for n, both in enumerate(distinct)}
        maps = dict(zip(("first", "second"), _integers(distinct).reshape(-1, 2).T))
        maps["combination_of"] = _integers(numbers.get(both, NOTHING) for both in taken)
        return Rows(len(distinct), None, maps)

    def _edges(self, rows):
        base = self.rows(rows[1])
        ends = zip(base.maps["src"].tolist(), base.maps["dst"].tolist())
        edges = [(u, v, origin) for origin, (u, v) in enumerate(ends)]
        if rows[0] == "undirected":
            present = {(u, v) for u, v, _ in edges}
            edges += [(v, u, origin) for u, v, origin in edges if (v, u) not in present]
        else:
            edges = [(u, v, origin) for u, v, origin in edges if u != v]
        if rows[0] == "self_loops":
            edges += [(v, v, NOTHING) for v in range(self.size(codomain(("dst", rows))))]
        maps = dict(zip(("src", "dst", "origin"), _integers(edges).reshape(-1, 3).T))
        return Rows(len(edges), _follow(base.split, maps["origin"], ""), maps)

    def size(self, rows):
        """The number of rows of a set. A shared value has one."""
        return 1 if rows is None else self.rows(rows).size

    def index(self, mapping):
        """Where a map sends each row, or NOTHING."""
        kind, *parts = mapping
        if kind == "compose":
            return _follow(self.index(parts[1]), self.index(parts[0]), NOTHING)
        if kind == "field":
            return self.rows(parts[1]).fields[parts[0]]
        if kind in ("identity", "global_id", "listing"):
            return np.arange(self.size(parts[0]))
        if kind == "all":
            return np.zeros(self.size(parts[0]), dtype=np.int64)
        return self.rows(parts[0]).maps[kind]

    def gather(self, values, mapping):
        """A row that the map sends nowhere is unspecified. NaN makes any use of it show.

        Where it is an unseen category, it picks zeros from a table, and is counted alone.
        """
        nothing = np.nan
        if may_be_unseen(mapping):
            nothing = 0
        elif mapping[0] == "combination_of" and may_be_unseen(mapping[1][2]):
            nothing = 1
        return _follow(values, self.index(mapping), nothing)

    def times(self, rows, operand):
        """The times that an operand such as `at` or `since[dst0]` has on a set's rows.

        The number says whose end it is: 0 for the table's edge, 1 for an edge derived from that.
        """
        name, _, end = operand.removesuffix("]").partition("[")
        sets = [rows]
        while sets[-1][0] in ("undirected", "without_loops", "self_loops"):
            sets.append(sets[-1][1])
        *derived, owner = sets[: len(sets) - int(end[3:] or 0)]
        steps = [("origin", each) for each in derived]
        if end:
            steps.append((end[:3], owner))
            owner = codomain(steps[-1])
        times = self.rows(owner).fields[name]
        for step in reversed(steps):
            times = _follow(times, self.index(step), None)
        return times

    def lacks_label(self, mapping):
        """The rows that a map sends nowhere because a label is empty."""
        kind, *parts = mapping
        if kind == "compose":
            second = _follow(self.lacks_label(parts[1]), self.index(parts[0]), False)
            return self.lacks_label(parts[0]) | second
        return (self.index(mapping) == NOTHING) & (kind == "field" and "(" not in parts[0])

    def tie_order(self, rows):
        """The rows in the order in which they win a tie: edges go by destination."""
        found = self.rows(rows)
        if is_built(rows):
            return np.arange(found.size)
        return np.argsort(found.maps.get("dst", np.zeros(found.size)), kind="stable")
