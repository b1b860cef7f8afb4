"""A GPU builds the batches that the host would, and the host sends it little and never waits."""

import datetime
import json
import random

from e2e import support, test_batches

DATA = """
data {
  nodes user { x: float[12], level: category(4), y: category(3), at: time }
  nodes item { x: float[3], at: time }
  edges knows: user -> user { w: float[2], kind: category(3), at: time }
  edges buys: user -> item { at: time }
  edges likes: item -> user
}
"""

SEVERAL_SETS = """
  param E: user[4] = normal(1)
  items = relu(SAGE(buys, E, 4, root = item.x))
  h = SAGE(reverse(buys), items, 4, root = E) + SAGE(likes, items, 4, root = user.x)
  h = h + GCN(undirected(knows), user.x, 4) + RGCN(knows, one_hot(user.level), knows.kind, 4)
  over self_loops(undirected(knows)) {
    h = h + sum(dropout(h[src], 0.5) * sum(on_loops(knows.w, 1), axis = 0))
  }
"""

TIMES = """
  over knows {
    gaps = sum(concat(age(knows.at), knows.at - user.at[src], month(knows.at), day(user.at[dst])))
  }
  h = h + Linear(tanh(concat(gaps, weekday(user.at), age(user.at))), 4)
"""

ON_NODES = """
  loss cross_entropy(Linear(h, 3), user.y)
"""

ON_EDGES = """
  over knows { loss abs(dot(h[src], h[dst]) - 1) }
"""


OF_GRAPHS = """
data {
  graphs mol { y: float[2] }
  nodes atom in mol { kind: category(5), x: float[8] }
  edges bond: atom -> atom { kind: category(3), length: float }
}
model {
  param table: [5, 8] = normal(1)
  h = dropout(table[atom.kind] + atom.x, 0.5)
  h = RGCN(bond, h, bond.kind, 8) + GCN(undirected(bond), h, 8) + GAT(reverse(bond), h, 8)
  over bond { h = h + max(dropout(bond.length * h[src], 0.5)) }
  over self_loops(undirected(bond)) {
    h = h + mean(dropout(h[src] * on_loops(bond.length, 1), 0.5))
  }
  over members(atom) { pooled = sum(dropout(h[src], 0.5)) }
  loss (Linear(dropout(pooled, 0.5), 2) - mol.y) ^ 2
}
"""


def on_links(options=""):
    return f"""
  p = pairs(knows, negatives = 3{options})
  over p {{ score = dot(h[src], h[dst]) + sum(knows.w, axis = 0) }}
  loss binary_cross_entropy(score - positive(score) / 2, p.label)
"""


def program(*parts):
    return f"{DATA}model {{{''.join(parts)}}}\n"


def tables(users=90, items=30):
    """The first user has most of the edges, and some edges repeat or come back later."""
    draw = random.Random(3)

    def times(count, last):
        start = datetime.datetime(2023, 12, 1)
        return [start + datetime.timedelta(hours=draw.randrange(last)) for _ in range(count)]

    def floats(count, width):
        return [[round(draw.gauss(0, 1), 3) for _ in range(width)] for _ in range(count)]

    def splits(count):
        return draw.choices(["train", "val", "test"], [6, 1, 1], k=count)

    def nodes(count, limit):
        return [draw.choice([0, *draw.sample(range(limit), 2)]) for _ in range(count)]

    def ends(count, sources, destinations):
        return {"src": nodes(count, sources), "dst": nodes(count, destinations)}

    user = {"x": floats(users, 12), "level": draw.choices(range(4), k=users)}
    user |= {"y": draw.choices(range(3), k=users), "at": times(users, 2000), "split": splits(users)}
    knows = {"w": floats(500, 2), "kind": draw.choices(range(3), k=500), "split": splits(500)}
    return {
        "user": user,
        "item": {"x": floats(items, 3), "at": times(items, 500)},
        "knows": ends(500, users, users) | knows | {"at": times(500, 2500)},
        "buys": ends(200, users, items) | {"at": times(200, 2500)},
        "likes": ends(100, items, users),
    }


class SameBits(support.TestCase):
    def compare(self, text, precision="f32", data=None, **settings):
        compared = support.call(
            *support.launcher("cuda"),
            support.BUILD / "bin/device-batch-tests",
            support.compile_program(text, precision=precision),
            self.tables(**data or tables()),
            *(word for setting in settings.items() for word in setting),
            env={"GNNC_SIM_SEED": "3"},
        )
        self.assertGreater(int(compared.stdout), 5000)

    def test_several_edge_sets(self):
        text = program(SEVERAL_SETS, ON_NODES)
        self.compare(text, batch_size=24, fanout="3,2", eval_fanout="4")
        self.compare(text, batch_size=40, fanout="-1,70")

    def test_fields_in_16_bits(self):
        for precision in ("bf16", "f16"):
            self.compare(program(SEVERAL_SETS, ON_NODES), precision, batch_size=40, fanout="2")

    def test_under_a_time_bound(self):
        for parts in ((SEVERAL_SETS, ON_NODES), (SEVERAL_SETS, TIMES, ON_NODES)):
            for sample in ("uniform", "latest"):
                settings = {"time": "at", "sample": sample, "fanout": "3,2", "eval_fanout": "2"}
                self.compare(program(*parts), batch_size=24, **settings)

    def test_batches_of_graphs_keep_their_rows_numbers_in_the_dataset(self):
        for precision, limit in (("f32", {"batch_size": 7}), ("bf16", {"batch_nodes": 20})):
            self.compare(OF_GRAPHS, precision, test_batches.molecules(), **limit)

    def test_seed_edges(self):
        self.compare(program(SEVERAL_SETS, ON_EDGES), batch_size=200, fanout="2")

    def test_negatives_and_hidden_edges_in_samples(self):
        text = program(SEVERAL_SETS, on_links(", filter = true"))
        self.compare(text, batch_size=128, fanout="2", eval_fanout="2")
        self.compare(text, batch_size=128, fanout="1", eval_fanout="1", time="at")

    def test_negatives_on_the_whole_graph(self):
        for options in ("", ', hide = false, corrupt = "dst"'):
            self.compare(program(SEVERAL_SETS, on_links(options)), batch_size=128)


class Waits(support.TestCase):
    def counts(self, text, *flags):
        file = self.folder / "counts.json"
        out = self.train(
            support.compile_program(text),
            self.tables(**tables()),
            *("--eval-every", 0, *flags),
            device="cuda",
            env={"GNNC_SIM_COUNTS": str(file)},
        )
        counts = json.loads(file.read_text())
        return counts | {"steps": sum(line["steps"] for line in support.read_log(out)), "out": out}

    def test_more_steps_cost_no_wait_and_few_bytes(self):
        checked = 'require(h * h >= 0, "not a number")\n'
        for parts, flags, sizes in (
            ((SEVERAL_SETS, checked, ON_NODES), ("--fanout", 2), (40, 8)),
            ((SEVERAL_SETS, TIMES, ON_NODES), ("--fanout", 2, "--time", "at"), (40, 8)),
            ((SEVERAL_SETS, on_links()), (), (200, 25)),
        ):
            with self.subTest(flags):
                few, many = (
                    self.counts(program(*parts), "--epochs", 1, "--batch-size", size, *flags)
                    for size in sizes
                )
                steps = many["steps"] - few["steps"]
                self.assertGreater(steps, 4)
                self.assertEqual(many["host_synchronizations"], few["host_synchronizations"])
                self.assertLess(many["bytes_to_device"] - few["bytes_to_device"], 100 * steps)

    def test_the_hosts_sampler_gives_the_same_weights(self):
        flags = (program(SEVERAL_SETS, ON_NODES), "--epochs", 2, "--batch-size", 24, "--fanout", 2)
        on_device, on_host = self.counts(*flags), self.counts(*flags, "--feature-cache", 0.5)
        self.assertGreater(on_host["bytes_to_device"], on_device["bytes_to_device"])
        weights = [
            support.read_tensors(c["out"] / "last.safetensors") for c in (on_device, on_host)
        ]
        self.assertEqual(*weights)

    def test_whole_graph_epochs_are_queued_and_give_what_single_ones_do(self):
        text = program("h = GCN(knows, dropout(user.x, 0.5), 4)", ON_NODES)
        flags = ("--epochs", 40, "--schedule", "cosine")
        queued = self.counts(text, *flags)
        # A checkpoint may fall due after any epoch, so the host waits for each.
        single = self.counts(text, *flags, "--checkpoint-every", 1000)
        saved = single["host_synchronizations"] - queued["host_synchronizations"]
        # It waits for the first epoch and for the last.
        self.assertGreaterEqual(saved, 38)
        logs = [
            [(line["epoch"], line["loss"], line["lr"]) for line in support.read_log(each["out"])]
            for each in (queued, single)
        ]
        self.assertEqual(*logs)
        weights = [support.read_tensors(c["out"] / "last.safetensors") for c in (queued, single)]
        self.assertEqual(*weights)

    def test_a_requirement_that_fails_in_a_queued_step_names_its_row(self):
        text = program("""
          param b: [1] = zeros
          h = b + 0 * slice(user.x, 0, 1)
          require(h < 0.25, "too big")
          loss -h
        """)
        for flags in ((), ("--batch-size", 8)):
            with self.assertRaisesRegex(support.CommandError, "too big for the node '\\d+'"):
                self.counts(text, "--epochs", 9, "--lr", 0.1, *flags)
