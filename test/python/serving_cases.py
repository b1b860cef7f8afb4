"""Models to serve, and random tables for them: stored rows, and rows that a request adds.

The graphs are sparse, so that a neighbourhood is a small part of each.
"""

import numpy as np

SPLITS = ["train", "train", "train", "val", "test"]
DAY = np.timedelta64(1, "D")
START = np.datetime64("2024-01-01")


def joined(stored, added):
    """The tables that `predict` needs for the same answer."""
    return {
        name: {key: np.concatenate([cells, added[name][key]]) for key, cells in table.items()}
        if name in added
        else table
        for name, table in stored.items()
    }


class Tables:
    def __init__(self):
        self.draw = np.random.default_rng(0)
        self.stored, self.added = {}, {}

    def _fill(self, name, counts, fields):
        for tables, count in zip((self.stored, self.added), counts):
            tables[name] |= {key: np.asarray(make(count)) for key, make in fields.items()}

    def nodes(self, name, stored, added, **fields):
        self.stored[name] = {"id": np.array([f"{name}{i}" for i in range(stored)])}
        self.added[name] = {"id": np.array([f"new-{name}{i}" for i in range(added)])}
        self._fill(name, (stored, added), fields)

    def edges(self, name, source, destination, stored, added, **fields):
        """With loops, repeats and reverses. Added ones join new and stored nodes in every way."""
        self.stored[name], self.added[name] = {}, {}
        for end, table in ("src", source), ("dst", destination):
            old, new = self.stored[table]["id"], self.added[table]["id"]
            self.stored[name][end] = self.draw.choice(old, stored)
            self.added[name][end] = self.draw.choice([*new, *old[: len(new)]], added)
        for table in self.stored[name], self.added[name]:
            src, dst = table["src"], table["dst"]
            src[1], dst[1] = src[0], dst[0]
            if source == destination:
                src[2], dst[2], dst[3] = dst[0], src[0], src[3]
        self._fill(name, (stored, added), fields)

    def mirror(self, name, original):
        for tables in self.stored, self.added:
            tables[name] = {"src": tables[original]["dst"], "dst": tables[original]["src"]}

    def floats(self, *shape, mean=0.0, gaps=0.0):
        def make(count):
            values = self.draw.normal(mean, 1, (count, *shape))
            return np.where(self.draw.random(values.shape) < gaps, np.nan, values)

        return make

    def among(self, values):
        return lambda count: self.draw.choice(values, count)

    def dates(self, first, last):
        return lambda count: START + self.draw.integers(first, last, count) * DAY


def papers():
    t = Tables()
    t.nodes(
        "paper", 300, 4, x=t.floats(3), size=t.floats(mean=1e9), gap=t.floats(gaps=0.4),
        venue=t.among(["a", "b", "c", ""]), rank=t.among([0, 1, 2]), tags=t.among(["p|q", "r", ""]),
        y=t.among(["u", "v"]), split=t.among(SPLITS),
    )  # fmt: skip
    t.nodes("author", 150, 2)
    t.edges("cites", "paper", "paper", 400, 10, w=t.floats(), rel=t.among([0, 1, 2]))
    t.edges("writes", "author", "paper", 250, 6)
    t.added["paper"]["venue"] = np.array(["unseen", "a", "", "c"])
    t.added["paper"]["split"] = np.array(["train", "train", "", "test"])
    return t


PAPERS = """
data {
  nodes paper {
    x: float[3], size: float, gap: float = mean, venue: category(5) = 4, rank: category(3),
    tags: categories(3), y: category(2)
  }
  nodes author
  edges cites: paper -> paper { w: float, rel: category(3) }
  edges writes: author -> paper
}
"""

EVERY_INPUT = (
    PAPERS
    + """
model {
  h = concat(paper.x, standardize(paper.size), paper.gap, missing(paper.gap), paper.tags,
             Embedding(paper.venue, 2), one_hot(paper.rank), Embedding(paper.y, 2))
  over writes { written = mean(NodeEmbedding(author, 4)[src]) }
  first = relu(batch_norm(GCN(undirected(cites), h, 4))) + written
  over reverse(cites) { cited = sum(cites.w * first[src] / count(by = cites.rel)) }
  output logits = GCN(cites, first + cited, 2)
  output guess = argmax(logits)
  loss cross_entropy(logits, paper.y)
}
"""
)

# With outputs on several sets there is no sampled program.
SEVERAL_SETS = (
    PAPERS
    + """
model {
  param trust: cites[1] = normal(1)
  first = relu(GCN(undirected(cites), paper.x, 4))
  output logits = RGCN(cites, first, cites.rel, 2)
  over reverse(writes) { output topic = sum(softmax(first[src]) * logits[src][0]) }
  over cites { output gap = trust * (first[src] - 2 * first[dst]) }
  loss cross_entropy(logits, paper.y)
}
"""
)

WHOLE_SET = (
    PAPERS
    + """
model {
  h = SAGE(cites, paper.x, 2)
  output logits = h - mean(h, over = paper)
  loss cross_entropy(logits, paper.y)
}
"""
)


def cited_papers():
    t = papers()
    for tables in t.stored, t.added:
        ids = tables["paper"]["id"]
        tables["cites"]["dst"][: len(ids)] = ids
    return t


CHECKED = (
    PAPERS
    + """
model {
  require(abs(paper.x) < 100, "too large")
  over cites { require(sum(paper.x[src][0] ^ 2) > 0, "not cited") }
  output logits = SAGE(cites, paper.x, 2)
  output weight = cites.w
  loss cross_entropy(logits, paper.y)
}
"""
)

LAYERS = (
    "GAT(G, H, 4, heads = 2, concat = false)",
    "Transformer(G, H, 4)",
    "EdgeConv(G, H, 4)",
    "PNA(G, H, 4, 1.0)",
    "ChebConv(G, H, 4, 2)",
    "RGCN(G, H, cites.rel, 4, bases = 2)",
    "GCN(G, H, 4, weight = abs(cites.w))",
)


def two_layers(layer, edges, further=""):
    first, second = (layer.replace("(G, H", f"({edges}, {h}") for h in ("paper.x", "h"))
    body = f"h = relu({first})\noutput logits = Linear({second}, 2)\n{further}"
    return PAPERS + f"model {{\n{body}\nloss cross_entropy(logits, paper.y)\n}}"


def orders():
    """With more different times than one sample takes."""
    t = Tables()
    t.nodes("order", 3000, 2, at=lambda count: t.draw.integers(10**6, size=count))
    t.nodes("line", 5000, 3, y=t.floats())
    t.edges("follows", "line", "line", 6000, 8)
    t.added["order"]["at"] = np.array([400_000, 900_000])
    for tables in t.stored, t.added:
        lines, heads = tables["line"]["id"], tables["order"]["id"]
        tables["of"] = {"src": lines, "dst": heads[np.arange(len(lines)) % len(heads)]}
    t.added["of"]["dst"] = np.array(["new-order0", "new-order1", "order7"])
    t.added["follows"]["dst"][:2] = "new-line1"
    t.added["follows"]["src"][:2] = "new-line0"
    return t


ORDERS = """
data {
  nodes order { at: time }
  nodes line { at: time = order.at, label y: float, test_from = 800000 }
  edges of: line -> order
  edges follows: line -> line
}
model {
  over follows { earlier = sum(line.y[src]) + degree(follows) }
  output guess = Linear(concat(earlier, line.split == "test"), 1)
  loss (guess - line.y) ^ 2
}
train { time = line.at }
"""


def payments():
    t = Tables()
    t.nodes("card", 120, 3, x=t.floats(2), at=t.dates(0, 12))
    t.nodes("shop", 60, 2, x=t.floats(2))
    t.edges("pays", "card", "shop", 300, 10, at=t.dates(10, 90), y=t.among([0.0, 1.0]))
    t.edges("near", "shop", "shop", 80, 5, at=t.dates(0, 90))
    t.mirror("paid", "pays")
    t.added["card"]["at"][0] = START + 200 * DAY
    t.added["pays"]["src"][4] = "new-card0"
    return t


PAYMENTS = """
data {
  nodes card { x: float[2], at: time }
  nodes shop { x: float[2] }
  edges pays: card -> shop { at: time, y: float }
  edges paid: shop -> card
  edges near: shop -> shop { at: time }
}
model {
  over pays { takings = sum(card.x[src] * log(1 + age(pays.at) / 86400)) }
  shops = GCN(undirected(near), shop.x + takings, 2)
  cards = SAGE(paid, shops, 2, root = card.x)
  over pays { output risk = Linear(concat(cards[src], shops[dst]), 1) }
  loss binary_cross_entropy(risk, pays.y)
}
train { time = pays.at, batch_size = 64 }
"""


def molecules():
    t = Tables()
    t.nodes("mol", 20, 2, energy=t.floats(mean=-40), split=t.among(SPLITS))
    t.nodes("atom", 80, 9, pos=t.floats(3), element=t.among(["H", "C", "O"]))
    t.stored["atom"]["graph"] = np.tile(t.stored["mol"]["id"], 4)
    t.added["atom"]["graph"] = np.array([*np.tile(t.added["mol"]["id"], 4), "mol3"])
    for tables, step in (t.stored, 20), (t.added, 2):
        atoms = tables["atom"]["id"][: 4 * step]
        tables["bond"] = {"src": atoms[:-step], "dst": atoms[step:]}
    return t


MOLECULES = """
data {
  graphs mol { energy: float }
  nodes atom in mol { pos: float[3], element: category(3) }
  edges bond: atom -> atom
}
model {
  h = SAGE(undirected(bond), Embedding(atom.element, 4), 4)
  output pooled = MeanPool(members(atom), h)
  over radius(atom.pos, 2) { output close = sum(h[src]) }
  output energy = Linear(pooled, 1) + reference(mol.energy, atom.element)
  loss (energy - mol.energy) ^ 2
}
"""


def bare_molecules():
    t = molecules()
    for tables in t.stored, t.added:
        tables["mol"] = {"id": tables["mol"]["id"]}
        del tables["atom"]["element"]
    return t


BONDS = """
data {
  graphs mol
  nodes atom in mol { pos: float[3] }
  edges bond: atom -> atom
}
model {
  centre = Unpool(members(atom), MeanPool(members(atom), atom.pos))
  h = SAGE(undirected(bond), atom.pos - centre, 4)
  p = pairs(bond, negatives = 1, hide = false)
  output score = DotProduct(p, h)
  loss binary_cross_entropy(score, p.label)
}
"""


def facts():
    t = Tables()
    t.nodes("entity", 200, 3, x=t.floats(4))
    t.edges(
        "fact", "entity", "entity", 300, 8, rel=t.among(["likes", "owns"]), split=t.among(SPLITS)
    )
    t.added["fact"]["split"][:] = "train"
    return t


FACTS = """
data {
  nodes entity { x: float[4] }
  edges fact: entity -> entity { rel: category(2) }
}
model {
  h = relu(GCN(undirected(fact), entity.x + NodeEmbedding(entity, 4), 4))
  output embedding = SAGE(fact, h, 4)
  p = pairs(fact, negatives = 1, hide = false)
  output score = DistMult(p, embedding, fact.rel)
  loss binary_cross_entropy(score, p.label)
}
"""


def purchases():
    t = Tables()
    t.nodes("user", 100, 2, x=t.floats(3))
    t.nodes("item", 80, 2, x=t.floats(3), at=t.dates(0, 10))
    t.edges("buys", "user", "item", 250, 8, at=t.dates(10, 90), split=t.among(SPLITS))
    t.mirror("bought", "buys")
    t.stored["item"]["at"][5] = np.datetime64("NaT")
    t.added["buys"]["at"][0] = START + 120 * DAY
    return t


def recommender(score="DotProduct(p, taste, items)", item="item.x", more="", time="buys.at"):
    return f"""
data {{
  nodes user {{ x: float[3] }}
  nodes item {{ x: float[3], at: time }}
  edges buys: user -> item {{ at: time }}
  edges bought: item -> user
}}
model {{
  items = SAGE(buys, user.x, 4, root = {item}) / (1 + degree(buys))
  output taste = SAGE(bought, items, 4, root = user.x)
  p = pairs(buys, negatives = 1)
  output score = {score}
  loss binary_cross_entropy(score, p.label)
  {more}
}}
train {{ batch_size = 64{f", time = {time}" if time else ""} }}
"""
