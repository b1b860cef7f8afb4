"""What the names of sets and maps say, without any data. Both are tuples: (kind, parts...)."""

DERIVED = ("undirected", "without_loops", "self_loops", "keep")
WITHIN_GROUPS = ("complete", "radius", "knn", "shuffle")
BUILT = (*WITHIN_GROUPS, "keep", "turns")


def is_built(name):
    """Whether the rows of a set, or of a map, are known only while a step runs."""
    return isinstance(name, tuple) and (name[0] in BUILT or any(map(is_built, name[1:])))


def viewed(rows):
    """The edges that a set views as nodes, or else the set."""
    return rows[1] if rows[0] == "as_nodes" else rows


def root_of(edges):
    """The first of the sets that it is derived from."""
    return root_of(edges[-1]) if edges[0] in DERIVED else edges


def domain(mapping):
    """The set that a map of rows to their groups starts from."""
    return domain(mapping[1]) if mapping[0] == "compose" else mapping[1]


def _end_of(edges, end):
    edges = root_of(edges)
    if edges[0] in ("edges", "members"):
        return edges[-2 if end == "src" else -1]
    rows = edges[1] if edges[0] == "turns" else domain(edges[-1])
    return rows if rows[0] in ("graphs", "nodes") else ("as_nodes", rows)


def codomain(mapping):
    """The set that a map leads to."""
    kind, *parts = mapping
    if kind == "compose":
        return codomain(parts[1])
    if kind in ("first", "second"):
        return codomain(parts[0][1 if kind == "first" else 2])
    if kind in ("src", "dst"):
        return _end_of(parts[0], kind)
    if kind == "all":
        return ("range", 1)
    if kind == "listing":
        return ("listed", parts[0])
    return parts[0][-1] if kind == "origin" else parts[-1]


def owner_map(edges):
    """From built edges to the rows whose split they have."""
    inherits = not is_built(root_of(edges)) and edges[0] != "self_loops"
    return ("origin" if inherits else "dst", edges)


def owner_set(rows):
    """The set of the data to which those maps lead in the end."""
    rows = viewed(rows)
    return owner_set(codomain(owner_map(rows))) if is_built(rows) else rows
