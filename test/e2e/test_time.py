"""Time bounds: what seeds see in every command, the split by time, and undeclared dates."""

import datetime
import itertools
import json
import math
import random
import shutil

from e2e import support
from e2e.test_links import edge_table, mean_rank

HISTORY = """
data {
  nodes event { at: time, x: float }
  edges edge: event -> event
}
model {
  over edge { output seen = sum(event.x[src]) }
}
train { time = event.at }
"""

CHURN = """
data {
  nodes customer { at: time, y: float }
  nodes order { amount: float }
  edges placed: order -> customer
}
model {
  param w: [1] = 1
  over placed { output spent = w * sum(order.amount[src]) }
  loss (spent - customer.y) ^ 2
}
train {
  lr = 0
  time = customer.at
}
"""
DATED_ORDERS = CHURN.replace("amount: float", "amount: float, at: time")

REPLIES = """
data {
  nodes ask { at: time }
  nodes n { x: float }
  edges about: n -> ask
  edges e: n -> n { at: time }
}
model {
  g = self_loops(undirected(e))
  over g { near = concat(sum(n.x[src]), degree(g)) }
  over about { output seen = sum(near[src]) }
}
train { time = ask.at }
"""

# `clicks` goes on through the held-out period, and items are born in it.
SHOP = """
data {
  nodes user { x: float }
  nodes item { x: float, kind: category(2), at: time }
  edges buys: user -> item { at: time }
  edges clicks: user -> item { at: time }
}
model {
  over reverse(buys) { output taste = user.x + sum(item.x[src]) }
  over clicks { fame = item.x + sum(user.x[src]) }
  over pairs(buys, corrupt = "dst") { output score = SCORE }
  loss score
  metric mrr(score)
  metric recall(score, 3)
}
train { time = buys.at }
"""
SCORES = {
    "taste[src] * fame[dst]": lambda taste, fame, kind: taste * fame,
    "-abs(taste[src] - fame[dst])": lambda taste, fame, kind: -abs(taste - fame),
    "taste[src] * fame[dst] + [0, 9][item.kind[dst]]": (
        lambda taste, fame, kind: taste * fame + 9 * kind
    ),
}


def orders(**columns):
    """Two customers, each with an order before its time and one after."""
    return {
        "customer": {"at": [10, 20], "y": [0, 0], "split": ["train", "val"]},
        "order": {"amount": [1, 2, 4, 8], **columns},
        "placed": {"src": [0, 1, 2, 3], "dst": [0, 0, 1, 1]},
    }


class Seeds(support.TestCase):
    def test_an_undated_row_is_unseen_and_sees_no_dated_row(self):
        data = self.tables(
            event={"at": ["2024-01-02", None, "2024-01-01"], "x": [1, 10, 100]},
            edge={"src": [1, 2, 2], "dst": [0, 0, 1]},
        )
        for program in (HISTORY, HISTORY.replace("at: time", "at: time = 0")):
            outputs = self.predict(support.compile_program(program), data)
            self.assertEqual(outputs["seen"], [[100], [0], [0]])

    def test_a_later_reply_does_not_take_an_earlier_message_away(self):
        draw = random.Random(0)
        edges = [(draw.randrange(5), draw.randrange(5), draw.randrange(8)) for _ in range(24)]
        asks = list(itertools.product(range(5), range(9)))
        expected = []
        for node, at in asks:
            past = [(u, v) for u, v, when in edges if when < at and u != v]
            past += [(v, u) for u, v in past if (v, u) not in past]
            sources = [node] + [u for u, v in past if v == node]
            expected.append([sum(20**u for u in sources), len(sources)])
        data = self.tables(
            ask={"at": [at for _, at in asks]},
            n={"x": [20**u for u in range(5)]},
            about={"src": [node for node, _ in asks], "dst": range(len(asks))},
            e=edge_table(edges, "at"),
        )
        for device in support.DEVICES:
            outputs = self.predict(support.compile_program(REPLIES), data, device=device)
            self.assertEqual(outputs["seen"], expected)

    def test_a_missing_split_follows_the_time(self):
        # Ties stay together, and an undated row is in no split.
        times = [9, 3, None, 8, 0, 1, 7, 2, 4, 6, 5, 7]
        labels = [{9: 3, 8: 2, None: 100}.get(at, 1) for at in times]
        tables = orders(at=[99] * 4) | {"customer": {"at": times, "y": labels}}
        trainer, data = support.compile_program(DATED_ORDERS), self.tables(**tables)
        (line,) = support.read_log(self.train(trainer, data, "--epochs", 1))
        self.assertEqual([line[key] for key in ("loss", "val_loss", "test_loss")], [1, 4, 9])

    def test_a_few_dates_still_leave_rows_to_validate_and_test(self):
        trainer = support.compile_program(DATED_ORDERS)
        for times, losses in (
            ([1, 2, 3] * 8, [1, 4, 9]),
            ([1] * 32 + [2, 3], [1, 4, 9]),
            ([1, 2] + [3] * 28, [1, 4, 9]),
            ([1, 2] * 16, [1, 4, None]),
            ([1] * 32, [1, None, None]),
        ):
            data = self.tables(**orders(at=[99] * 4) | {"customer": {"at": times, "y": times}})
            (line,) = support.read_log(self.train(trainer, data, "--epochs", 1))
            self.assertEqual([line.get(key) for key in ("loss", "val_loss", "test_loss")], losses)

    def test_an_undated_mirror_takes_the_times_of_a_table_that_is_not_read(self):
        program = """
            data { nodes user { at: time }, nodes item { x: float }
                   edges buys: user -> item { at: time }, edges back: item -> user }
            model { over back { output seen = sum(item.x[src]) } }
            train { time = user.at }"""
        data = self.tables(
            user={"at": [5, 5]},
            item={"x": [1, 10, 100]},
            buys=edge_table([(0, 0, 9), (0, 0, 1), (0, 1, 7), (1, 2, 3), (1, 1, None)], "at"),
            back=edge_table([(2, 1), (1, 1), (1, 0), (0, 0)]),
        )
        for mark, seen in ("", [[1], [100]]), (" timeless", [[11], [110]]):
            trainer = support.compile_program(
                program.replace("item -> user", "item -> user" + mark)
            )
            self.assertEqual(self.predict(trainer, data)["seen"], seen)

    def test_an_edge_is_not_scored_from_an_end_that_is_later_or_undated(self):
        data = self.tables(
            n={"at": [1, 5, 6, None], "x": [1, 2, 30, 40]},
            e=edge_table(
                [(0, 1, 5, "train"), (2, 1, 5, "train"), (0, 3, 5, "train")], "at", "split"
            ),
        )
        for edges in "e", "pairs(e, negatives = 0)":
            trainer = support.compile_program(f"""
                data {{ nodes n {{ at: time, x: float }}, edges e: n -> n {{ at: time }} }}
                model {{ param w: [1] = 1
                         over {edges} {{ output z = w * (n.x[src] + n.x[dst]) }}
                         loss z }}
                train {{ time = e.at, lr = 0, epochs = 1, batch_size = 4 }}""")
            run = self.train(trainer, data)
            self.assertEqual(support.read_log(run)[0]["loss"], 3)
            scores = self.predict(trainer, data, "--weights", run)["z"]
            self.assertEqual(str(scores), "[[3.0], [nan], [nan]]")


COLUMNS = {
    "at": [5, 15, 15, 25],
    "Created At": [5, 15, 15, 25],
    "when": ["2024-01-05"] * 4,
    "placed": ["31/01/2024"] * 4,
    "paid": [None, None, None, "2024-01-05T10:00:00Z"],
    "clock": [1_700_000_000_000 + k for k in range(4)],
}


class UndeclaredDates(support.TestCase):
    def refusal(self, trainer, data):
        out = self.folder / "run"
        return support.run(trainer, "train", "--data", data, "--out", out, status=1).stderr

    def test_they_are_an_error_in_tables_and_in_stores(self):
        trainer, model = support.compile_program(CHURN), self.folder / "churn.gnn"
        model.write_text(CHURN)
        for column, cells in COLUMNS.items():
            data = self.tables(**orders(**{column: cells}))
            sources = [data]
            inferred = (
                "--ends",
                "placed=order:customer",
                *["--names", "order.placed"] * (column == "placed"),
            )
            for flags in (inferred, ("--model", model)):
                sources.append(self.folder / f"store{len(flags)}")
                support.gnnc("import", data, "-o", sources[-1], *flags)
            for source in sources:
                with self.subTest(column=column, source=source.name):
                    message = self.refusal(trainer, source).lower().replace("_", " ")
                    self.assertIn(f"the column '{column.lower()}' of 'order'", message)
                    self.assertIn("`nodes order timeless`", message)

    def test_other_spellings(self):
        trainer = support.compile_program(CHURN)
        for column, cell in (
            ("OrderDateKey", 7),
            ("createdAt", 7),
            ("placed", 20231026),
            ("placed", "26-Oct-23"),
            ("placed", "26OCT2023"),
            ("placed", "Thu, 26 Oct 2023 10:00:00 GMT"),
            ("placed", "Thu Oct 26 10:00:00 +0000 2023"),
            ("placed", "Thursday, October 26, 2023"),
            ("placed", "2023-10"),
            ("placed", "2023Q4"),
        ):
            message = self.refusal(trainer, self.tables(**orders(**{column: [cell] * 4})))
            self.assertIn(f"the column '{column}' of 'order' seems to hold dates", message)

    def test_a_time_or_a_mark_settles_it(self):
        data = self.tables(**orders(at=COLUMNS["at"]))
        weights = {"w": ([1], [1])}
        for program, flags, expected in (
            (DATED_ORDERS, (), [[1], [4]]),
            (CHURN.replace("order {", "order timeless {"), (), [[3], [12]]),
            (CHURN, ("--time", "none"), [[3], [12]]),
        ):
            outputs = self.predict(support.compile_program(program), data, *flags, weights=weights)
            self.assertEqual(outputs["spent"], expected)

    def test_other_columns_and_unreached_tables_are_no_error(self):
        program = CHURN.replace("data {", "data {\n  nodes log")
        tables = orders(note=["a", "b", "c", "2024-01-05"], weight=[1, 2.5, 3, 4])
        tables["order"] |= {"Candidate": [20231399] * 4, "part": ["2023-55"] * 4}
        data = self.tables(**tables, log={"id": ["a"], "at": ["2024-01-05"]})
        outputs = self.predict(support.compile_program(program), data, weights={"w": ([1], [1])})
        self.assertEqual(outputs["spent"], [[3], [12]])

    def test_a_timeless_table_has_no_time(self):
        model = self.folder / "model.gnn"
        model.write_text(DATED_ORDERS.replace("order {", "order timeless {"))
        self.assertIn("can have no time field", support.gnnc("check", model, status=1).stderr)


class Shop:
    """Random tables for SHOP, and its scores worked out row by row."""

    def __init__(self, seed, formula):
        draw, self.formula = random.Random(seed), formula
        self.users = [draw.randint(-2, 3) for _ in range(6)]
        self.items = [
            (draw.randint(-3, 3), draw.randrange(2), draw.randrange(20)) for _ in range(9)
        ]
        self.items.append((50, 0, None))

        def event(*splits):
            item = draw.randrange(9)
            return draw.randrange(6), item, draw.randint(self.items[item][2], 24), *splits

        self.buys = [event(draw.choice(["train", "train", "val", "test"])) for _ in range(30)]
        self.clicks = [event() for _ in range(9)] + [(0, 0, None)]

    def tables(self):
        return {
            "user": {"x": self.users},
            "item": dict(zip(("x", "kind", "at"), zip(*self.items, strict=True), strict=True)),
            "buys": edge_table(self.buys, "at", "split"),
            "clicks": edge_table(self.clicks, "at"),
        }

    def taste(self, user, at, splits):
        return self.users[user] + sum(
            self.items[i][0]
            for u, i, when, split in self.buys
            if u == user and split in splits and max(when, self.items[i][2]) < at
        )

    def score(self, user, item, at, splits=("train",)):
        clicks = [u for u, i, when in self.clicks if i == item and when is not None and when < at]
        fame = self.items[item][0] + sum(self.users[u] for u in clicks)
        return self.formula(self.taste(user, at, splits), fame, self.items[item][1])

    def rivals(self, user, at, split=None):
        known = {i for u, i, when, own in self.buys if u == user and (when <= at or own == split)}
        return [i for i in range(9) if self.items[i][2] <= at and i not in known]

    def rank(self, user, item, at, split=None):
        scores = [self.score(user, rival, at) for rival in self.rivals(user, at, split)]
        return mean_rank(self.score(user, item, at), scores)

    def metrics(self, split):
        links = [link[:3] for link in self.buys if link[3] == split]
        recalls = []
        for user in {link[0] for link in links}:
            first = {i: at for u, i, at in reversed(links) if u == user}
            scores = {i: self.score(user, i, at) for i, at in first.items()}
            places = [
                self.rank(user, i, at, split)
                + mean_rank(scores[i], [scores[j] for j in first if j != i])
                - 1
                for i, at in first.items()
            ]
            recalls.append(sum(place <= 3 for place in places) / len(places))
        ranks = [self.rank(*link) for link in links]
        return [sum(1 / rank for rank in ranks) / len(ranks), sum(recalls) / len(recalls)]


class Links(support.TestCase):
    def shops(self, seeds=1):
        for (text, formula), seed in itertools.product(SCORES.items(), range(seeds)):
            shop, trainer = (
                Shop(seed, formula),
                support.compile_program(SHOP.replace("SCORE", text)),
            )
            for device in support.DEVICES:
                yield shop, trainer, self.tables(**shop.tables()), device

    def scored(self, trainer, data, *flags, device):
        out = self.folder / "out"
        support.run(trainer, "predict", "--data", data, "--out", out, *flags, device=device)
        return [tuple(map(float, row.values())) for row in support.read_csv(out / "score.csv")]

    def test_each_edge_is_ranked_as_of_its_own_time(self):
        for shop, trainer, data, device in self.shops(seeds=3):
            report = json.loads(support.run(trainer, "eval", "--data", data, device=device).stdout)
            for split in ("val", "test"):
                actual = [report[f"{split}_{name}"] for name in ("mrr", "recall")]
                self.assert_close(actual, shop.metrics(split), 1e-9)

    def test_scores_keep_the_bound_beside_an_output_on_nodes(self):
        for shop, trainer, data, device in self.shops():
            outputs = self.predict(trainer, data, device=device)
            self.assertEqual(outputs["score"], [[shop.score(*link[:3])] for link in shop.buys])
            latest = [[shop.taste(user, math.inf, ["train"])] for user in range(6)]
            self.assertEqual(outputs["taste"], latest)

    def test_top_k_sees_every_dated_edge(self):
        for shop, trainer, data, device in self.shops():
            expected = []
            for user in range(6):
                links = [
                    (user, item, shop.score(user, item, 99, ("train", "val", "test")))
                    for item in shop.rivals(user, 99)
                ]
                expected += sorted(links, key=lambda link: -link[2])[:2]
            self.assertEqual(self.scored(trainer, data, "--top-k", 2, device=device), expected)

    def test_new_pairs_see_every_earlier_edge_and_held_out_ones_the_training_edges(self):
        for shop, trainer, data, device in self.shops():
            new = [(user, user + 1, 30) for user in range(6)]
            held_out = [link[:3] for link in shop.buys if link[3] == "test"]
            for links, splits in ((new, ("train", "val", "test")), (held_out, ("train",))):
                file = self.tables("asked", pairs=edge_table(links, "at")) / "pairs.csv"
                rows = self.scored(trainer, data, "--pairs", file, device=device)
                self.assertEqual(rows, [(*link[:2], shop.score(*link, splits)) for link in links])

    def test_negatives_and_sampled_candidates_are_no_later_than_their_edge(self):
        trainer = support.compile_program("""
            data {
              nodes user
              nodes item { x: float, at: time }
              edges buys: user -> item { at: time }
            }
            model {
              p = pairs(buys, negatives = 50, corrupt = "dst", filter = true)
              over p { output s = item.x[dst] }
              loss s, weight = 1 - p.label
              metric mrr(s, candidates = 40)
            }
            train { time = buys.at }""")
        # The filter does not know yet that user 0 will buy item 1.
        buys = [(0, 0, 5, "train"), (1, 0, 6, "val"), (0, 1, 7, "train"), (0, 0, 6, "test")]
        data = self.tables(
            item={"x": [3, 2, 1000, 1000], "at": [0, 5, 8, None]},
            buys=edge_table(buys, "at", "split"),
        )
        report = json.loads(support.run(trainer, "eval", "--data", data).stdout)
        self.assertEqual([report["test_loss"], report["val_mrr"]], [2, 1])

    def test_more_queries_than_one_product_takes(self):
        program = SHOP.replace("SCORE", next(iter(SCORES)))
        draw = random.Random(0)
        buys = [(draw.randrange(90), draw.randrange(70), at) for at in range(1500)]
        data = self.tables(
            user={"x": [draw.randint(-9, 9) for _ in range(90)]},
            item={"x": [draw.randint(-9, 9) for _ in range(70)], "kind": [0] * 70, "at": [-1] * 70},
            buys=edge_table(
                [(u, i, int(at > 60), "test" if at > 60 else "train") for u, i, at in buys],
                "at",
                "split",
            ),
            clicks={"src": [], "dst": [], "at": []},
        )
        trainer = support.compile_program(program)
        for device in support.DEVICES:
            bound, free = (
                json.loads(
                    support.run(trainer, "eval", "--data", data, *flags, device=device).stdout
                )
                for flags in ((), ("--time", "none"))
            )
            self.assertEqual(bound["test_mrr"], free["test_mrr"])


class Init(support.TestCase):
    def churn(self, **order_columns):
        """Churn is a coin toss, and a customer who stays orders 20 days later."""
        draw, first = random.Random(0), datetime.date(2023, 1, 1)
        days = [first + datetime.timedelta(k // 4) for k in range(1000)]
        labels = [draw.randrange(2) for _ in days]
        stays = [k for k, label in enumerate(labels) if not label]
        later = [days[k] + datetime.timedelta(20) for k in stays]
        columns = {name: list(map(spell, later)) for name, spell in order_columns.items()}
        return self.tables(
            customer={"id": [f"c{k}" for k in range(1000)], "joined": days, "label": labels},
            order={"id": [f"o{k}" for k in stays], **columns},
            placed={"src": [f"o{k}" for k in stays], "dst": [f"c{k}" for k in stays]},
        )

    def accuracy(self, data, *flags):
        trainer = support.compile_program(support.gnnc("init", data, *flags).stdout)
        line = support.read_log(self.train(trainer, data, "--epochs", 15))[-1]
        return (line["val_accuracy"] + line["test_accuracy"]) / 2

    def test_later_rows_do_not_give_the_label_away(self):
        data = self.churn(at=str)
        self.assertLess(self.accuracy(data), 0.62)
        self.assertGreater(self.accuracy(data, "--time", "none"), 0.95)

    def test_it_asks_where_the_data_does_not_settle_a_time(self):
        data = self.churn(paid=str, shipped=str)
        message = support.gnnc("init", data, status=1).stderr
        self.assertRegex(message, "'order.paid'.*'order.shipped'.*--time TABLE.FIELD.*--timeless")
        self.assertIn("paid: time", support.gnnc("init", data, "--time", "paid").stdout)
        self.assertGreater(self.accuracy(data, "--timeless", "order"), 0.95)
        data = self.churn(paid=lambda day: day.strftime("%d/%m/%Y"))
        self.assertIn('paid: time { date_format = "%d/%m/%Y" }', support.gnnc("init", data).stdout)

    def test_it_asks_about_columns_that_may_count_time(self):
        for column in (
            {"day": datetime.date.toordinal},
            {"month": lambda day: day.strftime("%Y-%m")},
            {"clock": lambda day: 1.6e9 + day.toordinal() + 0.5},
        ):
            message = support.gnnc("init", self.churn(**column), status=1).stderr
            self.assertRegex(message, f"order.{next(iter(column))}.*--timeless order")

    def test_a_column_that_dates_an_outcome_is_no_bound(self):
        nodes = {"y": [0, 1] * 50, "cancelled_at": [None, "2024-01-01"] * 50, "x": range(100)}
        message = support.gnnc("init", self.tables(n=nodes), status=1).stderr
        self.assertIn("n.cancelled_at is empty in 50 of 100 rows", message)

    def test_a_graph_has_no_rows_that_are_later_than_itself(self):
        for day, status in ("2024-01-04", 0), ("2024-01-06", 1):
            data = self.tables(
                visit={"id": range(10), "y": [0, 1] * 5, "at": ["2024-01-05"] * 10},
                click={"graph": range(10), "x": [0.5, 1, 2, 3, 4] * 2, "at": [day] * 10},
            )
            message = support.gnnc("init", data, status=status).stderr
        self.assertRegex(message, "click.at is later than visit.at.*--time none")
        support.gnnc("init", data, "--time", "none")

    def test_links_with_timestamps_are_split_by_them(self):
        draw = random.Random(0)
        rows = [(f"u{draw.randrange(30)}", f"i{draw.randrange(20)}", 10**9 + k) for k in range(200)]
        data = self.tables(buys=edge_table(rows, "timestamp"))
        model = support.gnnc("init", data).stdout
        self.assertIn("time = buys.timestamp", model)
        flags = ("--data", data, "--out", self.folder / "run", "--epochs", 1)
        done = support.run(support.compile_program(model), "train", *flags)
        self.assertIn("in the order of 'timestamp'", done.stderr)
        self.assertGreater(json.loads(done.stdout)["val_mrr"], 0)


class Weights(support.TestCase):
    UNBOUND = DATED_ORDERS.replace("time = customer.at", "")

    def spent(self, program, run, *flags):
        data = self.tables(**orders(at=COLUMNS["at"]))
        return self.predict(support.compile_program(program), data, "--weights", run, *flags)[
            "spent"
        ]

    def run_of(self, program, *flags):
        data = self.tables(**orders(at=COLUMNS["at"]))
        return self.train(support.compile_program(program), data, "--epochs", 1, *flags)

    def test_they_carry_the_bound_until_a_flag_lifts_it(self):
        run = self.run_of(self.UNBOUND, "--time", "at")
        alone = shutil.copy(run / "best.safetensors", self.folder / "alone.safetensors")
        for weights in (run, alone, self.run_of(self.UNBOUND, "--weights", alone)):
            self.assertEqual(self.spent(self.UNBOUND, weights), [[1], [4]])
        self.assertEqual(self.spent(self.UNBOUND, run, "--time", "none"), [[3], [12]])

    def test_a_lifted_bound_stays_lifted_until_a_new_training(self):
        run = self.run_of(DATED_ORDERS, "--time", "none")
        self.assertEqual(self.spent(DATED_ORDERS, run), [[3], [12]])
        again = self.run_of(DATED_ORDERS, "--weights", run)
        self.assertEqual(self.spent(DATED_ORDERS, again), [[1], [4]])

    def test_a_model_that_cannot_keep_the_bound_is_an_error(self):
        flags = ("--data", self.tables(**orders(at=COLUMNS["at"])))
        trainer = support.compile_program(self.UNBOUND.replace("at: time, y", "y"))
        done = support.run(
            trainer, "eval", *flags, "--weights", self.run_of(DATED_ORDERS), status=1
        )
        self.assertIn("was trained under the time bound 'at'", done.stderr)

    def test_evaluation_makes_the_split_that_training_made(self):
        tables = orders(at=[99] * 4) | {"customer": {"at": range(20), "y": range(20)}}
        tables["order"]["amount"] = [0] * 4
        trainer, data = support.compile_program(self.UNBOUND), self.tables(**tables)
        losses = []
        for trained, evaluated in (("at", "none"), ("none", "at")):
            run = self.train(trainer, data, "--epochs", 1, "--time", trained)
            flags = ("--data", data, "--weights", run, "--time", evaluated)
            losses.append(json.loads(support.run(trainer, "eval", *flags).stdout)["test_loss"])
            self.assertEqual(losses[-1], support.read_log(run)[-1]["test_loss"])
        self.assertEqual(losses[0], (18**2 + 19**2) / 2)
        self.assertNotEqual(*losses)
