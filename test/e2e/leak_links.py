"""Generated link tasks and timed tasks, in the form of `leak_tasks`."""

import copy

from e2e.leak_tasks import WIDTH, Label, Task, network, numbers, program_text

# Every training seed is earlier than this, and every row that changes is later.
HORIZON = 100
NODE_FIELDS = f"x: float[{WIDTH}], kind: category(6, names), at: time"


def _columns(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def _interleaved(random, kept, added):
    rows = list(kept)
    for row in added:
        rows.insert(random.randint(0, len(rows)), row)
    return rows


def _kind(random, later):
    """Later rows bring names that sort before the others."""
    return random.choice(["a", "b", "m"] if later else ["m", "n", "o"])


def _time(random, later):
    if later:
        return None if random.random() < 0.1 else random.randint(HORIZON + 1, 2 * HORIZON)
    return random.randint(0, HORIZON)


def link_task(random):
    """Scored edges, with a mirror or a second table, and perhaps a time bound."""
    timed, two_sets = random.random() < 0.5, random.random() < 0.5
    nodes, rated = random.randint(30, 50), random.random() < 0.3
    second = random.choice(["none", "mirror", "mirror", "other"])
    end = "w" if two_sets else "v"
    # Held-out edges join other pairs, which could otherwise be training edges too.
    pairs = [(u, v) if random.random() < 0.5 else (v, u) for u in range(nodes) for v in range(u)]
    random.shuffle(pairs)

    def edge(ends, later):
        split = random.choice(["val", "test"]) if later else "train"
        fields = {"at": _time(random, later), "stars": numbers(random, 1)[0], "split": split}
        return {"src": ends[0], "dst": ends[1], **fields}

    def edges(count, later):
        return [edge(pairs.pop(), later) for _ in range(count)]

    def node(later):
        return {
            "x": numbers(random, WIDTH),
            "kind": _kind(random, later),
            "at": _time(random, True) if later else random.randint(-9, 0),
        }

    training, others = edges(random.randint(40, 90), False), edges(40, False)
    first_nodes = [node(False) for _ in range(nodes)]

    def tables(training):
        held_out = edges(random.randint(6, 20), True)
        if timed:
            held_out += [edge((row["dst"], row["src"]), True) for row in training[:3]]
        rows = _interleaved(random, training, held_out)
        later_nodes = [node(True) for _ in range(random.randint(1, 5) * timed)]
        made = {"e": _columns(rows)} | dict.fromkeys(
            {"v", end}, _columns(first_nodes + later_nodes)
        )
        if second == "mirror":
            made["f"] = {"src": made["e"]["dst"], "dst": made["e"]["src"]}
            made["f"]["stars"] = made["e"]["stars"]
        elif second == "other":
            made["f"] = _columns(_interleaved(random, others, edges(9 * timed, True)))
        return made

    declarations = [f"nodes {name} {{ {NODE_FIELDS} }}" for name in sorted({"v", end})]
    declarations.append(f"edges e: v -> {end} {{ at: time, stars: float }}")
    if second != "none":
        dated = ", at: time" * (second == "other")
        declarations.append(f"edges f: {end} -> v {{ stars: float{dated} }}")

    def inputs(name):
        return [
            random.choice(["{0}.x", "standardize({0}.x)"]).format(name),
            f"one_hot({name}.kind)",
        ]

    if two_sets:
        lines = [f"h_{n} = Linear(concat({', '.join(inputs(n))}), 4)" for n in "vw"]
        lines.append("g = GINE(e, h_v, Linear(e.stars, 4), 4, root = h_w)")
        lines.append("h = SAGE(reverse(e), g, 4, root = h_v)")
    else:
        lines = [*network(random, inputs("v"), "e", random.choice([None, "e.stars"])), "g = h"]
    if second != "none":
        lines.append("h = h + GINE(f, g, Linear(standardize(f.stars), 4), 4, root = h)")
    filtered = random.choice(["true", "false"])
    lines.append(f"p = pairs(e, negatives = {0 if rated else 2}, filter = {filtered})")
    lines.append("output score = DotProduct(p, h, g)")
    lines.append(
        "loss (score - p.stars) ^ 2" if rated else "loss binary_cross_entropy(score, p.label)"
    )

    flags = ("--batch-size", 16, *random.choice([(), ("--fanout", 3)]), *("--time", "at") * timed)
    moved = [training[0] | edge(pairs.pop(), False), *training[1:]]
    return Task(
        program_text(declarations, lines), flags, tables(training), tables(training), tables(moved)
    )


def timed_task(random):
    """Labels on dated nodes, whose edges may have dates of their own."""
    label, count = Label.draw(random, "v", "y"), random.randint(30, 60)
    dated_edges, own_split = random.random() < 0.5, random.random() < 0.6
    mirrored = dated_edges and random.random() < 0.5

    def node(later):
        at = _time(random, later)
        return {
            "x": numbers(random, WIDTH),
            "kind": _kind(random, later),
            "at": at if own_split or at is not None else 2 * HORIZON,
            "y": label.cell(random),
            **(
                {"split": random.choice(["val", "test"]) if later else "train"} if own_split else {}
            ),
        }

    def edge(source, destination, later):
        fields = {"at": _time(random, later)} if dated_edges else {}
        return {"src": source, "dst": destination, "w": numbers(random, 1)[0], **fields}

    # With no split column, the last fifth of the nodes is held out.
    count -= count % 8
    first_nodes = [node(False) for _ in range(count)]
    first_nodes[0]["y"] = label.value(random)
    ends = [(random.randrange(count), random.randrange(count)) for _ in range(3 * count)]
    first_edges = [edge(*pair, False) for pair in ends]

    def tables():
        added = random.randint(2, 12) if own_split else count // 4
        later = [
            edge(
                *random.sample([random.randrange(count), count + random.randrange(added)], 2), False
            )
            for _ in range(20)
        ]
        if dated_edges:
            later += [edge(v, u, True) for u, v in random.sample(ends, 20)]
        edges = _columns(_interleaved(random, first_edges, later))
        return {
            "v": _columns(first_nodes + [node(True) for _ in range(added)]),
            "e": edges,
            **({"back": {"src": edges["dst"], "dst": edges["src"]}} if mirrored else {}),
        }

    inputs = [random.choice(["v.x", "standardize(v.x)"]), "Embedding(v.kind, 2)"]
    if random.random() < 0.5:
        inputs.append(label.as_input(random, label.path))
    lines = network(random, inputs, "e", random.choice([None, "standardize(e.w)"]))
    lines.append("over self_loops(undirected(e)) { h = h + sum(dropout(h[src], 0.3)) }")
    lines += ["h = h + MeanPool(back, h)"] * mirrored
    lines += label.results(random, "h", label.path)
    declarations = [
        f"nodes v {{ {NODE_FIELDS}, {label.declaration()} }}",
        f"edges e: v -> v {{ w: float{', at: time' * dated_edges} }}",
        *["edges back: v -> v"] * mirrored,
    ]
    first = tables()
    changed = copy.deepcopy(first)
    changed["v"]["y"][0] = label.value(random, other_than=first["v"]["y"][0])
    flags = ("--time", "at", "--batch-size", 8, *random.choice([(), ("--fanout", 3)]))
    return Task(program_text(declarations, lines), flags, first, tables(), changed)


GENERATORS = (link_task, timed_task)
