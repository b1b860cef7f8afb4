"""Generated tasks, each with a change that training must not notice and one that it must.

A generator takes a `random.Random` and gives a `Task`. `GENERATORS` lists them.
"""

import copy
from dataclasses import dataclass

WIDTH, CLASSES = 3, 3


@dataclass
class Task:
    program: str
    # For `train`.
    flags: tuple
    # As `support.write_tables` takes them.
    tables: dict
    # The same, with all that is held out changed.
    held_out_changed: dict
    # The same, with one training label changed.
    training_changed: dict


def numbers(random, count):
    return [round(random.gauss(0, 1), 3) for _ in range(count)]


def draw_splits(random, count):
    """Mostly training rows, some of every other kind, and a training row first."""
    splits = ["train", "val", "test", None] * 2
    splits += random.choices(["train", "val", "test"], [4, 1, 1], k=count - len(splits) - 1)
    random.shuffle(splits)
    return ["train", *splits]


@dataclass
class Label:
    """A label field, and the ways in which a program can use it."""

    table: str
    name: str
    # "class", "number" or "flags".
    kind: str
    filled: bool
    marked: bool

    @classmethod
    def draw(cls, random, table, name):
        kind = random.choice(["class", "class", "number", "number", "flags"])
        # Several numbers that no metric scores could as well be a feature.
        marked = name != "y" and (kind == "flags" or random.random() < 0.2)
        return cls(table, name, kind, random.random() < 0.3, marked)

    @property
    def path(self):
        return f"{self.table}.{self.name}"

    @property
    def width(self):
        """That of a prediction."""
        return {"class": CLASSES, "number": 1, "flags": 2}[self.kind]

    def declaration(self):
        kind = {"class": f"category({CLASSES})", "number": "float", "flags": "float[2]"}[self.kind]
        return f"{'label ' * self.marked}{self.name}: {kind}{' = 1' * self.filled}"

    def value(self, random, other_than=None):
        while True:
            value = {
                "class": random.randrange(CLASSES),
                "number": round(random.uniform(0.5, 4), 3),
                "flags": [random.randrange(2), random.randrange(2)],
            }[self.kind]
            if value != other_than:
                return value

    def cell(self, random):
        return None if random.random() < 0.15 else self.value(random)

    def column(self, random, count):
        return [self.value(random), *(self.cell(random) for _ in range(count - 1))]

    def as_input(self, random, y):
        """A vector made from `y`, which is bound to the field."""
        if self.kind == "class":
            forms = ["one_hot({0})", "Embedding({0}, 2)", "[0.5, -1, 2][{0}]", "({0} == 1)"]
        else:
            forms = ["{0}", "standardize({0})", "({0} > 0.7)", "log(1 + {0})", "Linear({0}, 2)"]
        return random.choice(forms).format(y)

    def loss(self, random, z, y):
        forms = {
            "class": [
                "cross_entropy({z}, {y})",
                "cross_entropy({z}, {y}), weight = [1, 2, 3][{y}]",
                "binary_cross_entropy({z}, one_hot({y}))",
                "(softmax({z}, axis = -1) - one_hot({y})) ^ 2",
            ],
            "number": [
                "({z} - {y}) ^ 2",
                "sqrt(1 + (log({y}) - {z}) ^ 2)",
                "({z} - standardize({y})) ^ 2",
                "({z} - {y}) ^ 2, weight = 1 / {y}",
            ],
            "flags": ["binary_cross_entropy({z}, {y})", "(sigmoid({z}) - {y}) ^ 2"],
        }[self.kind]
        return "loss " + random.choice(forms).format(z=z, y=y)

    def results(self, random, h, y):
        """An output, a loss and perhaps a metric, for a prediction from `h`."""
        z = f"z_{self.table}"
        lines = [f"output {z} = Linear({h}, {self.width})", self.loss(random, z, y)]
        if random.random() < 0.5:
            function = {"class": "accuracy", "number": "mae", "flags": "f1"}[self.kind]
            lines.append(f"metric of_{self.table} = {function}({z}, {y})")
        return lines


def network(random, inputs, edges, edge_input=None):
    """Statements that leave `h` on the nodes."""
    lines = [f"h = Linear(concat({', '.join(inputs)}), 4)"]
    for _ in range(random.randint(1, 2)):
        g = random.choice([edges, f"undirected({edges})", f"reverse({edges})"])
        layer = random.choice(
            ["SAGE({0}, h, 4)", "GCN({0}, h, 4)", "GIN({0}, h, 4)", "GAT({0}, h, 4)"]
        )
        if edge_input:
            layer = f"GINE({{0}}, h, Linear({edge_input}, 4), 4)"
        after = random.choice(["tanh({0})", "tanh(BatchNorm({0}))", "dropout(tanh({0}), 0.2)"])
        lines.append("h = " + after.format(layer.format(g)))
    return lines


def program_text(declarations, lines):
    data, model = ("".join(f"  {line}\n" for line in part) for part in (declarations, lines))
    return f"data {{\n{data}}}\nmodel {{\n{model}}}\n"


def with_first_label_changed(random, tables, label):
    changed = copy.deepcopy(tables)
    column = changed[label.table][label.name]
    column[0] = label.value(random, other_than=column[0])
    return changed


def change_held_out_labels(random, table, label):
    for row, split in enumerate(table["split"]):
        if split != "train":
            table[label.name][row] = label.cell(random)


def name_classes(table, label):
    """Gives the classes names, of which only held-out rows have the first in byte order."""
    table[label.name] = [
        None if c is None else ("ant", "cat", "dog")[max(c, 1) if split == "train" else c]
        for c, split in zip(table[label.name], table["split"])
    ]


def node_task(random):
    """Labels on the nodes of one graph, and perhaps on its edges."""
    nodes, edges = random.randint(20, 60), random.randint(60, 200)
    label = Label.draw(random, "v", random.choice(["y", "outcome"]))
    second = Label.draw(random, "e", "grade")
    way = random.choice(["whole", "whole", "sampled", "batched"])
    extra = random.choice(
        ["none", "edges", "ends", "weights"] if way == "whole" else ["none", "weights"]
    )

    inputs, lines = [random.choice(["v.x", "standardize(v.x)"])], [f"y = {label.path}"]
    if random.random() < 0.8:
        shown = label.as_input(random, random.choice(["y", label.path]))
        masks = ["", ' * (v.split == "train")', ' * dropout(v.split == "train", 0.5)']
        inputs.append(shown + random.choice(masks))
    on_edges = second.as_input(random, second.path) if extra == "edges" else None
    lines += network(random, inputs, "e", on_edges)
    lines += label.results(random, "h", "y")
    if extra == "weights":
        lines.append("over e { reduce near = mean(sum(y > 0.7, axis = -1)[src]) }")
        lines.append("loss 0.1 * h ^ 2, weight = 1 + near")
    elif extra != "none":
        lines.append("over e { message ends = concat(h[src], h[dst]); message end = y[dst] }")
        if extra == "edges":
            lines += second.results(random, "ends", second.path)
        else:
            target = "one_hot(end)" if label.kind == "class" else "end"
            lines.append(f"loss (Linear(ends, {label.width}) - {target}) ^ 2")

    tables = {
        "v": {
            "x": [numbers(random, WIDTH) for _ in range(nodes)],
            label.name: label.column(random, nodes),
            "split": draw_splits(random, nodes),
        },
        "e": {
            "src": random.choices(range(nodes), k=edges),
            "dst": random.choices(range(nodes), k=edges),
            second.name: second.column(random, edges),
            "split": draw_splits(random, edges),
        },
    }
    changed = copy.deepcopy(tables)
    change_held_out_labels(random, changed["v"], label)
    change_held_out_labels(random, changed["e"], second)
    declarations = [
        f"nodes v {{ x: float[{WIDTH}], {label.declaration()} }}",
        f"edges e: v -> v {{ {second.declaration()} }}",
    ]
    flags = {
        "whole": (),
        "sampled": ("--batch-size", 8, "--fanout", 3),
        "batched": ("--batch-size", 8),
    }
    noticed = with_first_label_changed(random, tables, label)
    if label.kind == "class" and not label.filled and random.random() < 0.5:
        own = tables["v"][label.name]
        own[:] = [None if c is None else max(c, 1) for c in own]
        noticed["v"][label.name] = [3 - own[0], *own[1:]]
        for each in (tables, changed, noticed):
            name_classes(each["v"], label)
    return Task(program_text(declarations, lines), flags[way], tables, changed, noticed)


def _draw_graph(random, size, labels, ends=None):
    """The rows of one graph. Its edges name its nodes by their places in it."""
    ends = ends or [(random.randrange(size), random.randrange(size)) for _ in range(2 * size)]
    return {
        "size": size,
        "ends": ends,
        "mass": numbers(random, 1)[0],
        "label": labels[0].cell(random),
        "x": [numbers(random, WIDTH) for _ in range(size)],
        "node_labels": labels[1].column(random, size),
        "length": numbers(random, len(ends)),
    }


def _graph_tables(graphs, splits, labels, own_split):
    mol = {"id": list(range(len(graphs))), "split": splits}
    mol |= {"mass": [g["mass"] for g in graphs], labels[0].name: [g["label"] for g in graphs]}
    atom = {"id": [], "graph": [], "x": [], labels[1].name: []}
    bond = {"src": [], "dst": [], "length": []}
    for number, graph in enumerate(graphs):
        atom["id"] += [f"{number}/{place}" for place in range(graph["size"])]
        atom["graph"] += [number] * graph["size"]
        atom["x"] += graph["x"]
        atom[labels[1].name] += graph["node_labels"]
        bond["src"] += [f"{number}/{src}" for src, _ in graph["ends"]]
        bond["dst"] += [f"{number}/{dst}" for _, dst in graph["ends"]]
        bond["length"] += graph["length"]
    if own_split:
        atom["split"] = ["train"] * len(atom["id"])
    return {"mol": mol, "atom": atom, "bond": bond}


def graph_task(random):
    """Labels on graphs, and perhaps on their nodes, whose split may disagree with the graphs'."""
    labels = (
        Label.draw(random, "mol", random.choice(["y", "toxic"])),
        Label.draw(random, "atom", "charge"),
    )
    way = random.choice(["whole", "batched", "budget", "unbatchable"])
    on_nodes = random.random() < 0.5

    inputs = [random.choice(["atom.x", "standardize(atom.x)"])]
    if random.random() < 0.4:
        inputs.append(f"Unpool(members(atom), {labels[0].as_input(random, labels[0].path)})")
    if on_nodes and random.random() < 0.5:
        inputs.append(labels[1].as_input(random, labels[1].path))
    if way == "unbatchable":
        inputs.append("NodeEmbedding(atom, 2)")
    on_edges = random.choice([None, "standardize(bond.length)", "batch_norm(bond.length)"])
    lines = network(random, inputs, "bond", on_edges)
    pooled = (
        f"concat({random.choice(['SumPool', 'MeanPool'])}(members(atom), h), standardize(mol.mass))"
    )
    lines.append(f"pooled = {random.choice(['', 'BatchNorm'])}({pooled})")
    results = [labels[0].results(random, "pooled", labels[0].path)]
    if on_nodes:
        results.append(labels[1].results(random, "h", labels[1].path))
    if way != "batched":
        random.shuffle(results)
    lines += [line for result in results for line in result]

    # Dropout goes by a row's place in its table, so the graphs that change size come last.
    training, held_out = random.randint(6, 14), random.randint(2, 6)
    splits = ["train"] * training + [("val", "test")[i % 2] for i in range(held_out)]
    graphs = [_draw_graph(random, random.randint(2, 6), labels) for _ in splits]
    graphs[0]["label"] = labels[0].value(random)
    # A step that holds every graph groups its sums by their sizes, so those stay.
    others = [
        _draw_graph(random, graph["size"], labels, graph["ends"])
        if way == "unbatchable"
        else _draw_graph(random, random.randint(1, 9), labels)
        for graph in graphs[training:]
    ]
    own_split = on_nodes and random.random() < 0.5
    tables = _graph_tables(graphs, splits, labels, own_split)
    declarations = [
        f"graphs mol {{ mass: float, {labels[0].declaration()} }}",
        f"nodes atom in mol {{ x: float[{WIDTH}], {labels[1].declaration()} }}",
        "edges bond: atom -> atom { length: float }",
    ]
    return Task(
        program_text(declarations, lines),
        {"batched": ("--batch-size", 4), "budget": ("--batch-nodes", 20)}.get(way, ()),
        tables,
        _graph_tables(graphs[:training] + others, splits, labels, own_split),
        with_first_label_changed(random, tables, labels[0]),
    )


GENERATORS = (node_task, graph_task)
