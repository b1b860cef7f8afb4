"""Samples and links on parts are those of one rank on the store."""

import json
import math
import os
import random
import shutil
import unittest

from e2e import support, test_links, test_ranks, test_sampling, test_time

# Wide and narrow fields, categories, degrees, dropout and a parameter, on several edge sets.
MIXED = """
data {
  nodes user { age: float[2], job: category(4), y: category(3) }
  nodes item { x: float[12] }
  edges buys: user -> item { price: float }
  edges knows: user -> user { rel: category(2) }
}
model {
  param E: user[4] = normal(1)
  param J: [4, 4] = normal(1)
  users = dropout(E + J[user.job] + Linear(user.age, 4), 0.2)
  over buys { paid = mean(dropout(buys.price * users[src], 0.3)) }
  items = relu(paid + Linear(dropout(item.x, 0.1), 4))
  g = self_loops(undirected(knows))
  over g { near = sum(dropout(users[src], 0.3) * J[user.job[src]]) / degree(g) }
  h = SAGE(reverse(buys), items, 4, root = near) + RGCN(undirected(knows), near, knows.rel, 4)
  output logits = Linear(relu(h), 3)
  loss cross_entropy(logits, user.y)
  metric accuracy(logits, user.y)
}
train { lr = 0.01 }
"""

# The seeds are edges, which see their own past.
PAYMENTS = """
data {
  nodes account { x: float[10], at: time, part: category(3) }
  edges pays: account -> account { at: time, amount: float, y: float }
  edges knows: account -> account
}
model {
  param E: account[3] = normal(1)
  first = E + Linear(account.x, 3) + log(1 + age(account.at)) + one_hot(account.part)
  g = self_loops(undirected(pays))
  over g { h = sum(dropout(first[src], 0.2) * on_loops(pays.amount, 1)) / degree(g) }
  over pays { far = mean(h[src] / (1 + age(pays.at))) }
  over knows { known = sum(h[src]) }
  over pays {
    output guess = Linear(concat(far[src], known[dst], pays.amount), 1)
    loss (guess - pays.y) ^ 2
  }
}
train {
  lr = 0.01
  time = pays.at
}
"""

# With no ages, seeds between which nothing happened share their neighbours.
POSTS = """
data {
  graphs forum { size: float }
  nodes post in forum { x: float, at: time, y: float }
  edges replies: post -> post
}
model {
  over members(post) { mood = mean(post.x[src]) + forum.size }
  over reverse(members(post)) { around = sum(mood[src]) }
  output guess = Linear(tanh(SAGE(undirected(replies), concat(post.x, around), 3)), 1)
  loss (guess - post.y) ^ 2
}
train {
  lr = 0.01
  time = post.at
}
"""

# `sold` mirrors `buys`, and the score reads a category of a negative and a number of the edge.
RATINGS = """
data {
  nodes user { x: float[10] }
  nodes item { kind: category(3) }
  edges buys: user -> item { stars: float }
  edges sold: item -> user
}
model {
  param I: item[4] = normal(1)
  param K: [3, 1] = normal(1)
  users = SAGE(sold, I, 4, root = user.x)
  items = SAGE(buys, users, 4, root = I)
  p = pairs(buys, negatives = 2)
  over p {
    output score = dropout(dot(users[src], items[dst]), 0.1) + K[item.kind[dst]]
    loss binary_cross_entropy(score, p.label), weight = buys.stars
  }
  metric roc_auc(score, p.label)
  metric hits(score, 2, candidates = 5)
}
train {
  lr = 0.01
  batch_size = 32
}
"""

# A negative is a node of the same graph, and the table has no split.
IN_GRAPHS = """
data {
  graphs g
  nodes n in g { x: float[10] }
  edges e: n -> n
}
model {
  h = SAGE(e, n.x, 4)
  p = pairs(e, negatives = 2, hide = false)
  over p { output score = dot(h[src], h[dst]) }
  loss binary_cross_entropy(score, p.label)
  metric mrr(score)
  metric ndcg(score, 3)
}
"""


def splits(draw, count):
    return [draw.choice(["train", "train", "train", "val", "test"]) for _ in range(count)]


def numbers(draw, rows, width):
    return [[round(draw.gauss(0, 1), 3) for _ in range(width)] for _ in range(rows)]


def below(draw, rows, limit):
    return [draw.randrange(limit) for _ in range(rows)]


def mixed_tables():
    draw, tables = random.Random(1), test_sampling.shop_tables()
    tables["user"] |= {"age": numbers(draw, 60, 2), "job": below(draw, 60, 4)}
    tables["buys"]["price"] = numbers(draw, 240, 1)
    tables["knows"]["rel"] = below(draw, 180, 2)
    return tables


def payment_tables(accounts=30, count=150):
    draw = random.Random(2)
    times = [10 + at for at in below(draw, count, 40)]
    return {
        "account": {
            "x": numbers(draw, accounts, 10),
            "at": below(draw, accounts, 10),
            "part": [row // 10 for row in range(accounts)],
        },
        "knows": {"src": below(draw, count, accounts), "dst": below(draw, count, accounts)},
        "pays": {
            "src": below(draw, count, accounts),
            "dst": below(draw, count, accounts),
            "at": times,
            "amount": numbers(draw, count, 1),
            "y": numbers(draw, count, 1),
            "split": ["train" if at < 40 else "val" if at < 45 else "test" for at in times],
        },
    }


def post_tables(forums=5, count=60):
    draw = random.Random(3)
    times, sources = below(draw, count, 20), below(draw, 2 * count, count)
    return {
        "forum": {"size": numbers(draw, forums, 1)},
        "post": {
            "graph": [row % forums for row in range(count)],
            "x": numbers(draw, count, 1),
            "at": times,
            "y": numbers(draw, count, 1),
            "split": ["train" if at < 14 else "val" if at < 17 else "test" for at in times],
        },
        "replies": {
            "src": sources,
            "dst": [(row + forums * draw.randrange(12)) % count for row in sources],
        },
    }


def rating_tables(users=25, items=15, count=120):
    draw = random.Random(4)
    buys = {"src": below(draw, count, users), "dst": below(draw, count, items)}
    return {
        "user": {"x": numbers(draw, users, 10)},
        "item": {"kind": below(draw, items, 3)},
        "buys": {
            **buys,
            "stars": [1 + stars for stars in below(draw, count, 5)],
            "split": splits(draw, count),
        },
        "sold": {"src": buys["dst"], "dst": buys["src"]},
    }


def shop_tables(users=12, items=10, count=70):
    """For test_time.SHOP."""
    draw = random.Random(5)

    def edges():
        times = [5 + at for at in below(draw, count, 20)]
        return {"src": below(draw, count, users), "dst": below(draw, count, items), "at": times}

    buys = edges()
    buys["split"] = ["train" if at < 19 else "val" if at < 22 else "test" for at in buys["at"]]
    return {
        "user": {"x": numbers(draw, users, 1)},
        "item": {
            "x": numbers(draw, items, 1),
            "kind": below(draw, items, 2),
            "at": below(draw, items, 5),
        },
        "buys": buys,
        "clicks": edges(),
    }


def train_into(trainer, data, *flags, **options):
    """For a folder that the flags name."""
    support.run(trainer, "train", "--data", data, *flags, **options)


class OnParts(support.TestCase):
    def prepare(self, program, tables):
        self.trainer, self.store = support.compile_program(program), self.folder / "data.store"
        model = self.folder / "model.gnn"
        model.write_text(program)
        support.gnnc("import", self.tables(**tables), "--model", model, "-o", self.store)

    def cut(self, count, *flags):
        parts = self.folder / f"parts-{count}"
        if not parts.exists():
            support.gnnc("partition", self.store, "--parts", count, "-o", parts, *flags)
        return parts

    def on_parts(self, command, count, *flags, **options):
        ranks = ("--ranks", count, "--rank-timeout", 20)
        options |= {"env": test_ranks.LOCAL, "timeout": 120}
        return command(self.trainer, self.cut(count), *ranks, *flags, **options)

    def assert_same_run(self, actual, expected):
        logs = support.read_log(actual), support.read_log(expected)
        for found, line in zip(*logs, strict=True):
            keys = [key for key in line if key.startswith(("loss", "steps", "val_", "test_"))]
            with self.subTest(epoch=line["epoch"], keys=keys):
                self.assert_close([found[key] for key in keys], [line[key] for key in keys], 2e-4)
        weights = support.read_tensors(actual / "last.safetensors")
        for name, tensor in support.read_tensors(expected / "last.safetensors").items():
            error = math.dist(weights[name].values, tensor.values)
            self.assertLessEqual(error, 1e-4 * math.hypot(*tensor.values), name)

    def compare(self, *flags, count=3, epochs=2, device="cpu"):
        """Gives the run on the store."""
        flags = ("--epochs", epochs, *flags)
        alone = self.train(self.trainer, self.store, *flags)
        self.assert_same_run(self.on_parts(self.train, count, *flags, device=device), alone)
        return alone

    def compare_predictions(self, run, *flags, count=3):
        flags = ("--weights", run, *flags)
        files = {}
        for name, data, ranks in (("one", self.store, 1), ("parts", self.cut(count), count)):
            out = ("--data", data, "--ranks", ranks, "--out", self.folder / name)
            support.run(self.trainer, "predict", *out, *flags, env=test_ranks.LOCAL, timeout=120)
            files[name] = {
                file.name: [float(cell) for row in support.read_csv(file) for cell in row.values()]
                for file in (self.folder / name).iterdir()
            }
        self.assertEqual(files["parts"].keys(), files["one"].keys())
        for name, cells in files["one"].items():
            self.assertLessEqual(math.dist(files["parts"][name], cells), 1e-4, name)


class Nodes(OnParts):
    FLAGS = ("--batch-size", 8, "--fanout", "2,3,2", "--eval-fanout", 3)

    def setUp(self):
        super().setUp()
        self.prepare(MIXED, mixed_tables())

    def test_training_and_prediction(self):
        run = self.compare(*self.FLAGS, "--clip-norm", 0.5)
        self.compare_predictions(run, "--batch-size", 16, "--fanout", 2)

    def test_resuming_on_other_parts_with_shares_that_move(self):
        flags = ("--batch-size", 8, "--fanout", 2)
        out = self.on_parts(self.train, 2, *flags, "--epochs", 1)
        resume = ("--out", out, "--resume", "--epochs", 3, "--balance", "speed")
        self.on_parts(train_into, 3, *flags, *resume)
        self.assert_same_run(out, self.train(self.trainer, self.store, *flags, "--epochs", 3))

    def test_on_simulated_gpus(self):
        self.compare(*self.FLAGS, "--feature-cache", 0.2, count=2, device="cuda")

    def test_ranks_with_no_seed_and_batches_that_outgrow_their_room(self):
        flags = ("--batch-size", 2, "--fanout=-1", "--accumulate", 2, "--eval-every", 0)
        self.compare(*flags, "--feature-cache", 0.3, epochs=4)

    def test_a_cache_saves_bytes_and_changes_nothing(self):
        flags = (*self.FLAGS, "--epochs", 2, "--eval-every", 0, "--feature-cache")
        runs = [self.on_parts(self.train, 2, *flags, share) for share in (0, 0.2, 1)]
        none, some, whole = (support.read_log(run)[-1]["remote_bytes"] for run in runs)
        self.assertGreater(none, some)
        self.assertGreater(some, whole)
        for run in runs[1:]:
            self.assertEqual(
                support.read_tensors(run / "last.safetensors"),
                support.read_tensors(runs[0] / "last.safetensors"),
            )

    def test_all_ranks_give_up_if_one_part_does_not_fit(self):
        tables = test_sampling.graph([1] * 40_001, [(0, 40_000)])
        tables["n"]["part"] = [1] * 40_000 + [0]
        program = test_sampling.SUM.replace("x: float", "x: float, part: category(2)")
        self.setUp()
        self.prepare(program.replace("p: [1]", "p: n[256]").replace("p *", "p[src] *"), tables)
        self.cut(2, "--by", "part")
        with self.assertRaisesRegex(support.CommandError, "(?s)on part 1, .*No batch size would"):
            self.on_parts(self.train, 2, "--batch-size", 8, "--memory-limit", "64MiB")


class Times(OnParts):
    def test_edges_as_seeds(self):
        self.prepare(PAYMENTS, payment_tables())
        run = self.compare("--batch-size", 32, "--fanout", 3, "--feature-cache", 0.2)
        self.compare_predictions(run)
        if support.FULL:
            self.compare("--batch-size", 32, "--fanout", 2, "--sample", "latest", device="cuda")

    def test_a_part_with_no_edge_of_a_dated_table(self):
        tables = payment_tables()
        for end in ("src", "dst"):
            tables["pays"][end] = [row % 20 for row in tables["pays"][end]]
        self.prepare(PAYMENTS, tables)
        self.cut(3, "--by", "part")
        self.compare("--batch-size", 32, "--fanout", 3)

    def test_nodes_in_graphs(self):
        self.prepare(POSTS, post_tables())
        self.compare("--batch-size", 16, "--fanout", 2, count=2)


class Links(OnParts):
    def test_with_no_fanout_they_train_and_rank_as_on_the_whole_graph(self):
        self.prepare(test_links.FACTS, test_links.fact_tables(held_out_seed=3, entities=60))
        run = self.compare()
        self.assertIn("val_mrr", support.read_log(run)[-1])
        self.compare_predictions(run)
        if support.FULL:
            self.compare("--fanout", 2, count=2, device="cuda")

    def test_mirrors_fields_and_drawn_candidates(self):
        self.prepare(RATINGS, rating_tables())
        self.compare("--fanout", 3, "--eval-fanout", 3)

    def test_ranking_under_a_time_bound(self):
        for score in list(test_time.SCORES)[: None if support.FULL else 1]:
            self.setUp()
            program = test_time.SHOP.replace("SCORE", f"w * ({score})")
            self.prepare(program.replace("model {", "model {\n param w: [1] = 1"), shop_tables())
            run = self.compare("--batch-size", 16, "--fanout", 3, count=2)
            self.compare_predictions(run, count=2)

    def test_links_in_graphs(self):
        draw, posts = random.Random(6), post_tables()
        nodes = {"graph": posts["post"]["graph"], "x": numbers(draw, 60, 10)}
        self.prepare(IN_GRAPHS, {"g": {"id": range(5)}, "n": nodes, "e": posts["replies"]})
        self.compare_predictions(self.compare())

    def test_batches_of_graphs_are_refused(self):
        self.prepare(test_links.FACTS, test_links.fact_tables())
        with self.assertRaisesRegex(support.CommandError, "on parts a link model .* give"):
            self.on_parts(self.train, 2, "--batch-size", 0, "--batch-nodes", 5)


# Open MPI reaches each further namespace through this in place of ssh.
AGENT = """#!/bin/sh
holder=$(cat "$WORK/$1.pid")
shift
exec nsenter --target $holder --net --uts --mount sh -c "$*"
"""
# In each namespace, `parts` shows one part, and nothing else of the data can be reached.
FOUR_MACHINES = """
set -eu
holders=
trap 'kill $holders' EXIT
hostname host0
ip link set lo up
ip link add name switch type bridge
ip address add 10.99.0.10/24 dev switch
ip link set switch up
show='mount --bind "$WORK/data/$0" "$WORK/parts"; mount -t tmpfs none "$WORK/data"
  test "$(ls "$WORK/parts")" = part-$0.gnnpart'
for rank in 1 2 3; do
  unshare --net --uts --mount sleep 300 &
  holder=$!
  holders="$holders $holder"
  echo $holder > "$WORK/10.99.0.1$rank.pid"
  while [ "$(cat /proc/$holder/comm)" != sleep ]; do sleep 0.05; done
  ip link add name near$rank type veth peer name far netns $holder
  ip link set near$rank master switch up
  nsenter --target $holder --net --uts --mount sh -ec "$show
    hostname host$rank; ip address add 10.99.0.1$rank/24 dev far
    ip link set far up; ip link set lo up" $rank
done
sh -ec "$show" 0
mpirun --allow-run-as-root --host 10.99.0.10,10.99.0.11,10.99.0.12,10.99.0.13 --bind-to none \
  --mca plm_rsh_agent "$WORK/agent" --mca plm_rsh_no_tree_spawn 1 --mca pml ob1 \
  --mca btl self,tcp -n 4 "$@"
ip -json -statistics link show master switch >&2
"""


class Machines(OnParts):
    def test_four_namespaces_that_can_each_read_one_part(self):
        unshare = ["unshare", "--net", "--uts", "--mount"]
        unshare += ["--map-root-user"] if os.getuid() else []
        probe = "ip link add name a type veth peer name b && ip link add name c type bridge"
        if (
            not shutil.which("ip")
            or support.call(*unshare, "sh", "-c", probe, status=None).returncode
        ):
            raise unittest.SkipTest("this machine cannot make network namespaces")
        self.prepare(MIXED, mixed_tables())
        flags = (*Nodes.FLAGS, "--epochs", 2, "--feature-cache", 0.1)
        alone, parts = self.train(self.trainer, self.store, *flags), self.cut(4)
        self.store.unlink()
        for rank in range(4):
            own = self.folder / f"data/{rank}"
            own.mkdir()
            shutil.move(parts / f"part-{rank}.gnnpart", own)
        (self.folder / "parts").mkdir()
        (self.folder / "agent").write_text(AGENT)
        (self.folder / "agent").chmod(0o755)

        out = self.folder / "four"
        train = (self.trainer, "train", "--device", "cpu", "--data", self.folder / "parts")
        done = support.call(
            *(*unshare, "sh", "-c", FOUR_MACHINES, "sh"),
            *(*train, "--out", out, "--rank-timeout", 20, *flags),
            env={"WORK": str(self.folder)},
            timeout=120,
        )
        self.assert_same_run(out, alone)
        links = json.loads(done.stderr.splitlines()[-1])
        self.assertEqual([link["stats64"]["rx"]["bytes"] > 10_000 for link in links], [True] * 3)
