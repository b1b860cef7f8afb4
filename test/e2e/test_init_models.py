"""The models that `gnnc init` writes learn, unedited, and serve rows that training never met."""

import csv
import json
import math
import random
import shutil
import statistics
import sys

from e2e import support

sys.path.append(str(support.ROOT / "examples"))
import make_data
import shop


def roc_auc(scores, labels):
    ranks = {score: rank for rank, score in enumerate(sorted(scores))}
    ones = [ranks[score] for score, label in zip(scores, labels, strict=True) if label]
    return (statistics.mean(ones) - (len(ones) - 1) / 2) / (len(labels) - len(ones))


class InitCase(support.TestCase):
    def setUp(self):
        super().setUp()
        self.draw = random.Random(0)

    def fit(self, data, *flags, init=()):
        """The report of the best epoch."""
        self.text = support.gnnc("init", data, *init).stdout
        self.trainer = support.compile_program(self.text[self.text.index("data {") :])
        self.run_folder = self.folder / f"run{len(list(self.folder.glob('run*')))}"
        flags = ("--data", data, "--out", self.run_folder, *flags)
        return json.loads(support.run(self.trainer, "train", *flags).stdout)

    def scores(self, data, output):
        """{id: the output's numbers}."""
        out = self.folder / f"out{len(list(self.folder.glob('out*')))}"
        flags = ("--data", data, "--weights", self.run_folder, "--out", out)
        support.run(self.trainer, "predict", *flags)
        rows = support.read_csv(out / f"{output}.csv")
        return {row.pop("id"): [float(cell) for cell in row.values()] for row in rows}

    def ring(self, count, step=1):
        return {"src": range(count), "dst": [(n + step) % count for n in range(count)]}

    def noisy(self, values, deviation):
        return [round(self.draw.gauss(value, deviation), 4) for value in values]


class Labels(InitCase):
    def test_ages_and_counts_are_numbers(self):
        ages = [self.draw.randint(18, 52) for _ in range(300)]
        nodes = {"age": ages, "n_visits": [age % 4 for age in ages]}
        labels = [int(age + self.draw.gauss(0, 4) > 35) for age in ages]
        self.fit(self.tables(node=nodes | {"y": labels}, edge=self.ring(300)))
        new = self.tables("new", node={"age": [70, 16], "n_visits": [9, 0]}, edge=self.ring(2, 0))
        self.assertEqual(self.scores(new, "predicted"), {"0": [1], "1": [0]})

    def test_minus_one_and_unknown_are_no_label(self):
        truth = [n % 2 for n in range(300)]
        for marker in (-1, "unknown"):
            with self.subTest(marker):
                labels = [y if self.draw.random() < 0.3 else marker for y in truth]
                nodes = {"x": self.noisy(truth, 0.3), "y": labels}
                data = self.tables(node=nodes, edge=self.ring(300, 2))
                self.fit(data)
                self.assertIn(f'y: category(2) {{ missing = "{marker}" }}', self.text)
                guesses = [row[0] for row in self.scores(data, "predicted").values()]
                self.assertGreater(statistics.mean(map(float.__eq__, guesses, truth)), 0.9)

    def test_each_target_has_its_own_scale(self):
        x = self.noisy([0] * 300, 1)
        targets = [
            self.noisy([500 + 100 * v for v in x], 10),
            self.noisy([0.2 + 0.05 * v for v in x], 0.005),
        ]
        data = self.tables(node={"x": x, "y_0": targets[0], "y_1": targets[1]}, edge=self.ring(300))
        self.fit(data)
        columns = zip(*self.scores(data, "predicted").values())
        for predicted, target in zip(columns, targets, strict=True):
            error = math.dist(predicted, target) / math.sqrt(len(target))
            self.assertLess(error, 0.3 * statistics.stdev(target))

    def test_a_timestamp_is_the_bound_and_not_the_label(self):
        users, films = (self.draw.choices(range(count), k=3000) for count in (40, 60))
        stars = self.noisy([2 + u % 2 + f % 3 / 2 for u, f in zip(users, films)], 0.2)
        times = self.draw.sample(range(10**9, 15 * 10**8), k=3000)
        ratings = {"userId": users, "movieId": films, "rating": stars, "timestamp": times}
        report = self.fit(self.tables(ratings=ratings))
        self.assertIn("edges ratings: user -> movie", self.text)
        self.assertIn("time = ratings.timestamp", self.text)
        self.assertLess(report["test_rmse"], 0.6 * statistics.stdev(stars))

    def test_a_rare_class_is_weighed_and_monitored(self):
        labels = [int(self.draw.random() < 0.03) for _ in range(4000)]
        nodes = {"x": self.noisy(labels, 0.3), "y": labels}
        data = self.tables(node=nodes, edge=self.ring(4000))
        report = self.fit(data)
        best = max(epoch["val_average_precision"] for epoch in support.read_log(self.run_folder))
        self.assertEqual(report["val_average_precision"], best)
        self.assertIn(", weight = ", self.text)
        self.assertGreater(report["test_average_precision"], 0.5)

    def test_a_node_with_no_learned_row_follows_its_neighbours(self):
        names = [f"n{n}" for n in range(200)]
        ends = [(n, (n + 2 * self.draw.randrange(100)) % 200) for n in range(200) for _ in range(4)]
        edges = {"src": [names[a] for a, _ in ends], "dst": [names[b] for _, b in ends]}
        self.fit(self.tables(node={"id": names, "y": [n % 2 for n in range(200)]}, edge=edges))
        edges["src"] += ["even"] * 8 + ["odd"] * 8
        edges["dst"] += names[:16:2] + names[1:16:2]
        new = self.tables("new", node={"id": [*names, "even", "odd"]}, edge=edges)
        guesses = self.scores(new, "predicted")
        self.assertEqual((guesses["even"], guesses["odd"]), ([0], [1]))

    def test_few_labels_spread_through_another_set(self):
        truth = [n % 2 for n in range(400)]
        words = {f"x_{i}": self.noisy([0.25 * y - 0.125 for y in truth], 1) for i in range(80)}
        split = ["train"] * 40 + ["val"] * 60 + ["test"] * 300
        papers = {"id": [f"p{n}" for n in range(400)], "y": truth, "split": split} | words
        wrote = {"src": [f"a{n % 40}" for n in range(400)], "dst": papers["id"]}
        # A paper's own words allow 0.87 at best.
        self.assertGreater(self.fit(self.tables(paper=papers, wrote=wrote))["test_accuracy"], 0.9)


class Links(InitCase):
    def rival(self, name, data, *flags):
        text = (support.ROOT / f"bench/rivals/{name}.gnn").read_text()
        done = support.run(support.compile_program(text, *flags), "eval", "--data", data)
        return json.loads(done.stdout)

    def test_cliques(self):
        ends = [(n, m) for n in range(600) for m in range(n // 4 * 4, n)]
        data = self.tables(edge=dict(zip(("src", "dst"), zip(*ends))))
        own = self.fit(data)
        self.tables(node={"id": range(600), "me": range(600)})
        rival = self.rival("common_neighbours", data, "-Dcount=600")
        self.assertGreater(own["test_mrr"], max(0.9, rival["test_mrr"] - 0.05))

    def test_taste_beats_popularity(self):
        bought = set()
        for user in range(400):
            for among in (range(200), range(user % 10, 200, 10)):
                items = self.draw.choices(among, [1 / (item + 20) for item in among], k=6)
                bought |= {(f"u{user}", f"i{item}") for item in items}
        data = self.tables(buys=dict(zip(("src", "dst"), zip(*sorted(bought)))))
        popular = self.rival("popularity", data)["test_mrr"]
        for seed in range(3):
            self.assertGreater(self.fit(data, "--seed", seed)["test_mrr"], 1.2 * popular)

    def test_links_are_asked_for(self):
        nodes = {"y": [n % 2 for n in range(40)]}
        data = self.tables(node=nodes, knows=self.ring(40), likes=self.ring(40, 7))
        self.assertIn("'knows', 'likes'", support.gnnc("init", data, "--links", status=1).stderr)
        self.assertIn("test_mrr", self.fit(data, "--epochs", 5, init=("--links", "likes")))
        self.assertNotIn("node.y", self.text.partition("model {")[2])


class Churn(InitCase):
    CUSTOMERS = 4000

    def setUp(self):
        super().setUp()
        make_data.churn(self.folder, random.Random(0), self.CUSTOMERS)
        self.first, self.later = self.folder / "first", self.folder / "later"

    def test_a_later_export_is_scored(self):
        self.fit(self.first, "--epochs", 8)
        scores = self.scores(self.later, "probability")
        simulated = shop.simulate(random.Random(0), self.CUSTOMERS)
        # The simulation goes on past the later export, so it has the answers.
        today, truth, idle = shop.LATER, [], []
        for key in scores:
            days = simulated.order_days[key.partition("|")[0]]
            truth.append(not any(today <= day < today + shop.HORIZON for day in days))
            idle.append(today - max(day for day in days if day < today))
        known = {row["CustomerNo"] for row in support.read_csv(self.first / "Customers.csv")}
        self.assertGreater(sum(key.partition("|")[0] not in known for key in scores), 100)
        own = roc_auc([row[0] for row in scores.values()], truth)
        self.assertGreater(own, roc_auc(idle, truth) + 0.05)

        model, store = self.folder / "model.gnn", self.folder / "later.store"
        model.write_text(self.text)
        support.gnnc("import", self.later, "--model", model, "-o", store)
        self.assertEqual(self.scores(store, "probability"), scores)

    def test_no_prediction_sees_its_future(self):
        self.fit(self.first, "--epochs", 1)
        day = 8 * shop.HORIZON
        past = shutil.copytree(self.first, self.folder / "past")
        for table, rows in shop.simulate(random.Random(0), self.CUSTOMERS).rows.items():
            kept = [row for when, row in rows if when < day]
            make_data.write_table(past / f"{table}.csv", shop.HEADERS[table], kept)
        date = shop.moment(day, "%Y-%m-%d")
        with (self.first / "Retention.csv").open() as file:
            asked = [row[:2] for row in csv.reader(file) if row[1] == date]
        make_data.write_table(past / "Retention.csv", shop.HEADERS["Retention"][:2], asked)
        blind, seeing = self.scores(past, "probability"), self.scores(self.first, "probability")
        self.assertEqual(len(blind), len(asked))
        self.assert_close([row[0] for row in blind.values()], [seeing[key][0] for key in blind])
