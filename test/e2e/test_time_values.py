"""Ages, differences and calendar parts, the latest edges, and task tables."""

import array
import datetime
import itertools
import json
import math
import operator
import random

from e2e import support
from e2e.test_links import edge_table, mean_rank
from tools.test_library import Model

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
MICROSECOND = datetime.timedelta(microseconds=1)
IN_2024 = 1_709_251_199_999_990
DAY = 86_400_000_000
EMPTY = -(2**63)


def f32(*numbers):
    return array.array("f", numbers).tolist()


def dates(times):
    return [at if at is None else (EPOCH + at * MICROSECOND).isoformat() for at in times]


def minus(a, b, unit=1):
    return 0 if None in (a, b) else f32((a - b) / unit)[0]


def earlier(at, *times):
    return at is not None and all(time is not None and time < at for time in times)


class TimeTest(support.TestCase):
    def outputs(self, trainer, data, *flags, **options):
        """As the f32 numbers that were written."""
        outputs = self.predict(trainer, data, *flags, **options)
        return {name: [f32(*row) for row in rows] for name, rows in outputs.items()}

    def refusal(self, trainer, data, *flags, status=1):
        flags = ("--data", data, "--out", self.folder / "refused", *flags)
        return support.run(trainer, "predict", *flags, status=status).stderr


TASKS = """
data {
  nodes task { at: time, due: time, churned: float }
  nodes customer { since: time }
  nodes order { at: time, shipped: time }
  nodes product
  edges task_customer: task -> customer
  edges placed: order -> customer
  edges holds: order -> product
  edges knows: customer -> customer { at: time }
}
layer Age(t: time) { return age(t) }
model {
  over holds { demand = sum(age(order.at[src])) }
  over reverse(holds) { rivals = sum(demand[src]) }
  over placed { bought = sum(concat(Age(order.at), age(order.shipped), rivals)[src]) }
  over self_loops(undirected(knows)) { met = sum(on_loops(age(knows.at), 1)) }
  over reverse(knows) { friends = sum(age(knows.at) + age(customer.since)[src]) }
  over reverse(task_customer) { past = sum(concat(age(customer.since), bought, met, friends)[src]) }
  output seen = concat(age(task.at), age(task.due), past)
  output logit = MLP(log(1 + abs(seen)), [8, 1], norm = false)
  loss binary_cross_entropy(logit, task.churned)
}
train { time = task.at, batch_size = 16, epochs = 2, lr = 0.01 }
"""


class Shop:
    """Random tables for TASKS. Tasks come at odd times too, when nothing else happens."""

    def __init__(self):
        draw = random.Random(0)

        def when():
            return None if draw.random() < 0.1 else 4 * draw.randrange(15)

        self.since = [draw.randrange(-8, 8) for _ in range(5)] + [None]
        self.orders = [(when(), when(), draw.randrange(6), draw.randrange(4)) for _ in range(40)]
        self.knows = [(*draw.sample(range(6), 2), when()) for _ in range(14)]
        self.tasks = [(draw.randrange(60), when(), draw.randrange(6)) for _ in range(60)]
        self.tasks.append((None, 3, 0))

    def tables(self, spell=list):
        at, due, customers = zip(*self.tasks, strict=True)
        placed, shipped, buyers, products = zip(*self.orders, strict=True)
        knows = edge_table(self.knows, "at")
        return {
            "task": {"at": spell(at), "due": spell(due), "churned": [c % 2 for c in customers]},
            "customer": {"id": range(6), "since": spell(self.since)},
            "order": {"id": range(len(placed)), "at": spell(placed), "shipped": spell(shipped)},
            "product": {"id": range(4)},
            "task_customer": edge_table(enumerate(customers)),
            "placed": edge_table(enumerate(buyers)),
            "holds": edge_table(enumerate(products)),
            "knows": knows | {"at": spell(knows["at"])},
        }

    def seen(self, at, due, customer):
        if not earlier(at, self.since[customer]):
            return [0, minus(at, due)] + [0] * 6
        orders = [order for order in self.orders if earlier(at, order[0])]
        own = [order for order in orders if order[2] == customer]
        knows = [edge for edge in self.knows if earlier(at, edge[2])]
        pairs = {edge[:2] for edge in knows}
        both = knows + [(v, u, when) for u, v, when in knows if (v, u) not in pairs]
        return [
            0,
            minus(at, due),
            at - self.since[customer],
            sum(at - order[0] for order in own),
            sum(minus(at, order[1]) for order in own),
            sum(at - other[0] for order in own for other in orders if other[3] == order[3]),
            1 + sum(at - t for u, v, t in both if v == customer and earlier(at, self.since[u])),
            sum(
                2 * at - t - self.since[v]
                for u, v, t in knows
                if u == customer and earlier(at, self.since[v])
            ),
        ]

    def expected(self):
        return [self.seen(*task) for task in self.tasks]


def in_seconds(times):
    return dates(at if at is None else IN_2024 + at * 10**6 for at in times)


def near_the_limit(times):
    return [at if at is None else 2**62 + at for at in times]


class Ages(TimeTest):
    def setUp(self):
        super().setUp()
        self.shop, self.trainer = Shop(), support.compile_program(TASKS)

    def test_each_task_sees_the_ages_of_its_own_past(self):
        for spell in in_seconds, near_the_limit:
            data = self.tables(**self.shop.tables(spell))
            weights = self.untrained(self.trainer, data)
            for device, size in ("cpu", 1), ("cpu", 100), ("cuda", 16):
                with self.subTest(spell.__name__, device=device, size=size):
                    flags = (*weights, "--batch-size", size)
                    outputs = self.outputs(self.trainer, data, *flags, device=device)
                    self.assertEqual(outputs["seen"], self.shop.expected())

    def test_later_rows_change_no_bit(self):
        def results(*flags):
            tables = self.shop.tables(in_seconds)
            tables["task"]["split"] = ["train" if past else "val" for past in early]
            data = self.tables(**tables)
            run = self.train(self.trainer, data, *flags)
            logits = self.outputs(self.trainer, data, "--weights", run, *flags)["logit"]
            weights = support.read_tensors(run / "last.safetensors")
            return [weights, *itertools.compress(logits, early)], logits

        early = [earlier(41, task[0]) for task in self.shop.tasks]
        for flags in (), ("--fanout", 2, "--sample", "latest"):
            self.shop = shop = Shop()
            before, all_before = results(*flags)
            shop.orders = [
                order if earlier(40, order[0]) else (40 + row % 9, 1, row % 6, row % 4)
                for row, order in enumerate(shop.orders)
            ] + [(40, 0, 1, 1)] * 3
            shop.knows = [edge for edge in shop.knows if earlier(40, edge[2])] + [(0, 1, 40)]
            after, all_after = results(*flags)
            self.assertEqual(after, before)
            self.assertNotEqual(all_after, all_before)

    def test_ranks_give_the_gradient_of_one(self):
        data = self.tables(**self.shop.tables())
        alone = self.grad(self.trainer, data)
        self.assert_same_gradients(self.grad(self.trainer, data, "--ranks", 2), alone)

    def test_an_age_needs_a_bound(self):
        data = self.tables(**self.shop.tables())
        flags = (*self.untrained(self.trainer, data), "--time", "none")
        self.assertRegex(self.refusal(self.trainer, data, *flags), r"`age\(.*needs a time bound")

    def test_weights_refuse_the_other_kind_of_time(self):
        weights = self.untrained(self.trainer, self.tables(**self.shop.tables(in_seconds)))
        message = self.refusal(self.trainer, self.tables(**self.shop.tables()), *weights)
        self.assertIn("times that are dates, but this data's are integers", message)

    def test_the_library_takes_microseconds_if_training_had_dates(self):
        (self.folder / "tasks.gnn").write_text(TASKS)
        support.gnnc("compile", "tasks.gnn", "--shared", "-o", "libtasks.so", cwd=self.folder)
        for spell, unit in (in_seconds, 10**6), (list, 1):
            model = Model("tasks", self.folder / "libtasks.so")
            self.addCleanup(model.free)
            run = self.untrained(self.trainer, self.tables(**self.shop.tables(spell)))[1]
            model.call("load_weights", run)
            for name, columns in self.shop.tables().items():
                if "src" in columns:
                    model.set("edges", name, columns["src"], columns["dst"])
                else:
                    model.call("set_rows", name, len(next(iter(columns.values()))))
                for field in {"at", "due", "since", "shipped"} & set(columns):
                    times = [EMPTY if at is None else at * unit for at in columns[field]]
                    model.set("integers", f"{name}.{field}", times)
            self.assertEqual(model.predict("seen"), self.shop.expected())

    def test_an_edge_as_a_seed(self):
        trainer = support.compile_program("""
            data { nodes n { born: time }, edges e: n -> n { at: time } }
            model {
              over e { before = sum(age(e.at)) }
              over e { output z = concat(age(e.at), age(n.born[src]), before[dst]) }
            }
            train { time = e.at }""")
        edges = edge_table([(0, 1, 30), (1, 1, 10), (2, 1, 31), (0, 2, 7)], "at")
        outputs = self.outputs(trainer, self.tables(n={"born": [1, 2, 4]}, e=edges))
        self.assertEqual(outputs["z"], [[0, 29, 20], [0, 8, 0], [0, 27, 22], [0, 6, 0]])


GAPS = """
data {
  graphs g { start: time }
  nodes n in g { a: time, b: time }
  edges e: n -> n { at: time }
}
model {
  output own = concat(n.a - n.b, n.a < n.b, n.a <= n.b, n.a > n.b, n.a >= n.b, n.a == n.b,
                      n.a != n.b)
  over e {
    message left = n.a[src]
    gap = left - n.b[dst]
    output across = concat(gap, e.at - n.a[dst], n.a[src] - n.b[src])
  }
  over reverse(e) { output back = max(n.a[src] - e.at) }
  over undirected(e) { output both = max(concat(gap, n.a[src] - e.at, left - n.a[dst])) }
  over self_loops(e) { output looped = min(concat(on_loops(gap, 0), n.b[dst] - n.a[src])) }
  over members(n) { output span = max(n.a[src] - g.start[dst]) }
  over e { output wide = concat(gap, [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]) @ PICK }
  loss span
}
""".replace("PICK", str([[1] * 16] + [[0] * 16] * 15))
COMPARISONS = operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne


class Gaps:
    """Random tables for GAPS, from a few times that are near and far."""

    def __init__(self, choices, spell, unit):
        draw, self.spell, self.unit = random.Random(1), spell, unit
        self.a, self.b = (draw.choices([*choices, None], k=24) for _ in range(2))
        self.start = draw.choices(choices, k=3)
        self.edges = [
            (u, draw.randrange(u % 3, 24, 3), draw.choice([*choices, None]))
            for u in draw.choices(range(24), k=50)
        ]

    def tables(self):
        edges = edge_table(self.edges, "at")
        return {
            "g": {"start": self.spell(self.start), "split": ["train"] * 3},
            "n": {"graph": [0, 1, 2] * 8, "a": self.spell(self.a), "b": self.spell(self.b)},
            "e": edges | {"at": self.spell(edges["at"])},
        }

    def expected(self):
        a, b, edges = self.a, self.b, self.edges

        def sub(x, y):
            return minus(x, y, self.unit)

        def reduced(pick, width, messages, count=24):
            groups = ([row for to, *row in messages if to == node] for node in range(count))
            return [list(map(pick, zip(*rows or [[0] * width], strict=True))) for rows in groups]

        pairs = {edge[:2] for edge in edges}
        both = [(u, v, u, v, at) for u, v, at in edges]
        both += [(v, u, u, v, at) for u, v, at in edges if (v, u) not in pairs]
        looped = [(v, sub(a[u], b[v]), sub(b[v], a[u])) for u, v, _ in edges if u != v]
        return {
            "own": [
                [sub(x, y), *(None not in (x, y) and holds(x, y) for holds in COMPARISONS)]
                for x, y in zip(a, b, strict=True)
            ],
            "across": [[sub(a[u], b[v]), sub(at, a[v]), sub(a[u], b[u])] for u, v, at in edges],
            "back": reduced(max, 1, [(u, sub(a[v], at)) for u, v, at in edges]),
            "both": reduced(
                max,
                3,
                [(t, sub(a[u], b[v]), sub(a[s], at), sub(a[u], a[t])) for s, t, u, v, at in both],
            ),
            "looped": reduced(min, 2, looped + [(v, 0, sub(b[v], a[v])) for v in range(24)]),
            "span": reduced(max, 1, [(v % 3, sub(a[v], self.start[v % 3])) for v in range(24)], 3),
            "wide": [[sub(a[u], b[v])] * 16 for u, v, _ in edges],
        }


STAMPS = Gaps([IN_2024, IN_2024 + 1, IN_2024 + 400 * DAY + 7, -5], dates, 10**6)
INTEGERS = Gaps([2**62, 2**62 + 1, 2**62 + 70_001, -(2**62) - 2**61], list, 1)


class Differences(TimeTest):
    def test_they_are_exact_in_every_precision(self):
        for precision, device, case in itertools.product(
            support.PRECISIONS, support.DEVICES, (STAMPS, INTEGERS)
        ):
            with self.subTest(precision=precision, device=device, unit=case.unit):
                trainer = support.compile_program(GAPS, precision=precision)
                outputs = self.outputs(trainer, self.tables(**case.tables()), device=device)
                self.assertEqual(outputs, case.expected())

    def test_batches_of_graphs(self):
        trainer, data = support.compile_program(GAPS), self.tables(**STAMPS.tables())
        for device in support.DEVICES:
            outputs = self.outputs(trainer, data, "--batch-graphs", 2, device=device)
            self.assertEqual(outputs, STAMPS.expected())

    def test_samples(self):
        lines = GAPS.replace("loss span", "loss both").splitlines()
        dropped = ("output span", "output wide", "output across")
        trainer = support.compile_program(
            "\n".join(line for line in lines if not any(word in line for word in dropped))
        )
        outputs = self.outputs(trainer, self.tables(**STAMPS.tables()), "--fanout", 99)
        expected = STAMPS.expected()
        self.assertEqual(outputs, {k: expected[k] for k in ("own", "back", "both", "looped")})

    def test_other_arithmetic_is_an_error(self):
        source = self.folder / "model.gnn"
        for formula, message in (
            *((text, "`age(t)`") for text in ("n.a + n.b", "n.a - 1", "-n.a", "n.a > 5", "n.a")),
            ("maximum(n.a, n.b)", "`age(t)`"),
            ("Linear(n.a, 2)", "`age(t)`"),
            ("n.a - e.at", "cannot combine a value on `n` with a value on `e`"),
            ("age(n.a - n.b)", "expected a time, found a value of shape [1]"),
            ("standardize(age(n.a))", "expected a float field"),
        ):
            source.write_text(f"{GAPS.split('model')[0]} model {{ output z = {formula} }}")
            with self.subTest(formula):
                self.assertIn(message, support.gnnc("check", source, status=1).stderr)


CALENDAR = """
data { nodes n { at: time }, edges e: n -> n }
model {
  output parts = concat(year(n.at), concat([month(n.at), day(n.at)]), weekday(n.at), hour(n.at))
  output noon = where(missing(n.at), 12, hour(n.at)) / 4
  over e { output picked = linspace(0, 60, 7)[weekday(n.at[src])] + hour(n.at)[dst] / 32 }
  output learned = Embedding(month(n.at), 1) + Linear(day(n.at), 1)
  loss learned
}
"""


class Calendar(TimeTest):
    def test_parts_are_in_utc(self):
        draw = random.Random(0)
        times = [-1, 0, IN_2024, IN_2024 + 10, 951_782_400 * 10**6]
        times += [draw.randrange(-40_000 * DAY, 80_000 * DAY) for _ in range(200)]
        cells = [*dates(times), "2024-01-01T01:30:00+05:00", None]
        utc = [datetime.datetime.fromisoformat(c).astimezone(datetime.UTC) for c in cells[:-1]]
        parts = [[t.year, t.month, t.day, t.weekday(), t.hour] for t in utc] + [[0] * 5]
        edges = [(row, row // 2) for row in range(len(cells))]
        data = self.tables(n={"id": range(len(cells)), "at": cells}, e=edge_table(edges))
        weights = {
            "Embedding_0.W": ([13, 1], range(0, 1300, 100)),
            "Linear_0.W": ([1, 1], [1]),
            "Linear_0.b": ([1], [0]),
        }
        for device in support.DEVICES:
            trainer = support.compile_program(CALENDAR)
            outputs = self.outputs(trainer, data, weights=weights, device=device)
            self.assertEqual(outputs["parts"], parts)
            self.assertEqual(outputs["noon"], [[t.hour / 4] for t in utc] + [[3]])
            picked = [[10 * parts[u][3] + parts[v][4] / 32] for u, v in edges]
            self.assertEqual(outputs["picked"], picked)
            self.assertEqual(outputs["learned"], [[100 * row[1] + row[2]] for row in parts])

    def test_integers_have_none(self):
        data = self.tables(n={"at": [1_700_000_000]}, e=edge_table([(0, 0)]))
        done = support.run(support.compile_program(CALENDAR), "plan", "--data", data, status=1)
        self.assertRegex(done.stderr, r'\(n\.at\)` needs dates.*`date_format = "%s"`')


RECENT = """
data {
  nodes ask { at: time }
  nodes n { at: time, bit: float }
  nodes tag { bit: float }
  edges about: n -> ask { at: time }
  edges tagged: tag -> ask
}
model {
  param w: [1] = 1
  over about { recent = sum(n.bit[src]) }
  over tagged { output seen = concat(w * recent, sum(tag.bit[src])) }
  loss w * recent
}
train { time = ask.at, fanout = 3, sample = "latest", lr = 0, epochs = 1 }
"""


class Latest(TimeTest):
    def setUp(self):
        super().setUp()
        draw = random.Random(0)
        self.born = [draw.randrange(8) for _ in range(20)]
        self.about = [(n, ask, draw.randrange(8)) for n in range(20) for ask in range(10)]
        self.trainer = support.compile_program(RECENT)
        self.data = self.tables(
            ask={"at": range(10), "split": ["train"] * 10},
            n={"at": self.born, "bit": [2**n for n in range(20)]},
            tag={"bit": [2**n for n in range(20)]},
            about=edge_table(self.about, "at"),
            tagged=edge_table(edge[:2] for edge in self.about),
        )

    def latest(self, ask, count):
        edges = sorted((max(at, self.born[n]), n) for n, to, at in self.about if to == ask)
        return sum(2**n for _, n in [edge for edge in edges if edge[0] < ask][-count:])

    def test_a_fanout_takes_the_latest_edges_and_draws_undated_ones(self):
        for device in support.DEVICES:
            options = {"weights": {"w": ([1], [1])}, "device": device}
            seen = self.outputs(self.trainer, self.data, "--fanout", 4, **options)["seen"]
            self.assertEqual([row[0] for row in seen], [self.latest(ask, 4) for ask in range(10)])
            self.assertEqual({int(row[1]).bit_count() for row in seen}, {4})
            self.assertGreater(len({row[1] for row in seen}), 5)

    def test_training_follows_the_key_and_a_resumed_run_the_flag(self):
        expected = sum(self.latest(ask, 3) for ask in range(10)) / 10
        (line,) = support.read_log(self.train(self.trainer, self.data))
        self.assert_close([line["loss"]], [expected], 1e-6)
        trainer = support.compile_program(RECENT.replace('"latest"', '"uniform"'))
        (line,) = support.read_log(self.train(trainer, self.data))
        self.assertFalse(math.isclose(line["loss"], expected, rel_tol=1e-3))
        run = self.train(trainer, self.data, "--sample", "latest")
        support.run(trainer, "train", "--data", self.data, "--out", run, "--resume", "--epochs", 2)
        self.assert_close([line["loss"] for line in support.read_log(run)], [expected] * 2, 1e-6)

    def test_it_needs_a_bound(self):
        message = self.refusal(self.trainer, self.data, "--time", "none")
        self.assertIn("the latest edges needs a time bound", message)
        message = self.refusal(self.trainer, self.data, "--sample", "newest", status=2)
        self.assertIn("--sample: expected latest or uniform", message)


RATINGS = """
data {
  nodes user
  nodes movie { released: time }
  edges rated: user -> movie { at: time }
}
model {
  over reverse(rated) { output idle = 1 + min(age(rated.at)) }
  over rated { stale = sum(age(rated.at)) }
  over pairs(rated, corrupt = "dst") { output score = idle[src] * stale[dst] - 7 * TERM }
  loss score
  metric mrr(score)
}
train { time = rated.at, batch_size = 8 }
"""


class Links(TimeTest):
    def setUp(self):
        super().setUp()
        draw = random.Random(0)
        self.released = [draw.randrange(-30, 0) for _ in range(12)]
        pairs = draw.sample(list(itertools.product(range(6), range(12))), 36)
        self.rated = [(*pair, at, "train" if at < 24 else "test") for at, pair in enumerate(pairs)]
        self.data = self.tables(
            user={"id": range(6)},
            movie={"released": self.released},
            rated=edge_table(self.rated, "at", "split"),
        )

    def trainers(self):
        for term in "age(movie.released[dst])", "(rated.at - movie.released[dst])":
            for device in support.DEVICES:
                yield support.compile_program(RATINGS.replace("TERM", term)), device

    def idle(self, user, at, known):
        return 1 + min((at - t for u, _, t, _ in known if u == user and t < at), default=0)

    def score(self, user, movie, at, known):
        stale = sum(at - t for _, m, t, _ in known if m == movie and t < at)
        return self.idle(user, at, known) * stale - 7 * (at - self.released[movie])

    def rivals(self, user, at):
        return [m for m in range(12) if not any(e[:2] == (user, m) for e in self.rated[: at + 1])]

    def test_each_link_is_scored_and_ranked_at_its_own_time(self):
        known = self.rated[:24]
        ranks = [
            mean_rank(
                self.score(user, movie, at, known),
                [self.score(user, rival, at, known) for rival in self.rivals(user, at)],
            )
            for user, movie, at, _ in self.rated[24:]
        ]
        for trainer, device in self.trainers():
            outputs = self.outputs(trainer, self.data, device=device)
            self.assertEqual(outputs["score"], [[self.score(*e[:3], known)] for e in self.rated])
            self.assertEqual(outputs["idle"], [[self.idle(user, 24, known)] for user in range(6)])
            done = support.run(trainer, "eval", "--data", self.data, device=device)
            mrr = sum(1 / rank for rank in ranks) / len(ranks)
            self.assert_close([json.loads(done.stdout)["test_mrr"]], [mrr], 1e-9)

    def test_the_present_is_one_tick_after_the_latest_row(self):
        expected = []
        for user in range(6):
            scores = [self.score(user, movie, 36, self.rated) for movie in self.rivals(user, 36)]
            expected += [[score] for score in sorted(scores, reverse=True)[:2]]
        for trainer, device in self.trainers():
            outputs = self.outputs(trainer, self.data, "--top-k", 2, device=device)
            self.assertEqual(outputs["score"], expected)
            self.assertEqual(outputs["idle"], [[self.idle(u, 36, self.rated)] for u in range(6)])

    def test_new_pairs_bring_their_times_also_with_no_bound(self):
        trainer = support.compile_program(
            RATINGS.split("model")[0]
            + """model {
              over pairs(rated, hide = false) { output score = rated.at - movie.released[dst] }
              loss score
            }"""
        )
        pairs = self.tables("asked", pairs=edge_table([(0, 3, 99)], "at")) / "pairs.csv"
        outputs = self.outputs(trainer, self.data, "--pairs", pairs)
        self.assertEqual(outputs["score"], [[99 - self.released[3]]])
        self.assertIn("the edge field 'at'", self.refusal(trainer, self.data, "--top-k", 1))
        self.tables("asked", pairs=edge_table([(0, 3, "2024-01-01")], "at"))
        self.assertIn("'at' holds dates", self.refusal(trainer, self.data, "--pairs", pairs))

    def test_gradients_are_those_of_the_same_numbers_as_floats(self):
        program = """
            data { nodes n { born: KIND }, edges e: n -> n { at: KIND } }
            model {
              over undirected(e) {
                h = sum(tanh(Linear(concat(e.at - n.born[src], n.born[dst] > n.born[src]) / 9, 4)))
              }
              p = pairs(e, negatives = 3)
              over p { score = dot(h[src], h[dst]) * (e.at - n.born[dst]) / 99 }
              loss binary_cross_entropy(score, p.label)
            }
            train { batch_size = 8 }"""
        data = self.tables(n={"born": self.released}, e=edge_table(self.rated, "at", "split"))
        times, floats = (
            support.compile_program(program.replace("KIND", kind)) for kind in ("time", "float")
        )
        for flags, device in itertools.product(((), ("--fanout", 2)), support.DEVICES):
            with self.subTest(flags=flags, device=device):
                self.assert_same_gradients(
                    self.grad(times, data, *flags, device=device), self.grad(floats, data, *flags)
                )
