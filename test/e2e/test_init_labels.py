"""`gnnc init` writes a model that owes nothing to held-out rows, and reads no copy of the label."""

import math
import random
import re

from e2e import support

ROWS = 120


class Giveaways(support.TestCase):
    def setUp(self):
        super().setUp()
        self.draw = random.Random(0)
        self.y = [self.draw.randrange(3) for _ in range(ROWS)]
        self.edges = {end: self.draw.choices(range(ROWS), k=300) for end in ("src", "dst")}

    def noise(self, count=ROWS):
        return [round(self.draw.gauss(0, 1), 3) for _ in range(count)]

    def model(self, *flags, **tables):
        """The text from `model` on, once the whole has compiled with no warning."""
        file = self.folder / "model.gnn"
        file.write_text(support.gnnc("init", self.tables(**tables), *flags).stdout)
        self.assertEqual(support.gnnc("check", file).stderr, "")
        return file.read_text().partition("\nmodel {")[2]

    def fields(self, *flags, **tables):
        return set(re.findall(r"\b[a-z]+\.[a-z_]+\b", self.model(*flags, **tables)))

    def test_copies_in_the_same_table(self):
        nodes = {
            "y": self.y,
            "species": [("cat", "dog", "eel")[y] for y in self.y],
            "is_dog": [int(y == 1) for y in self.y],
            "refund": [x if y == 2 else None for x, y in zip(self.noise(), self.y)],
            "fee": [x * (y != 0) for x, y in zip(self.noise(), self.y)],
            "reason": [self.draw.choice("abc") if y else "none" for y in self.y],
            "hint": [y if self.draw.random() < 0.8 else 0 for y in self.y],
            "size": [y + x for x, y in zip(self.noise(), self.y)],
        }
        self.assertEqual(self.fields(v=nodes, e=self.edges), {"v.y", "v.hint", "v.size"})

    def test_other_units(self):
        price = [math.exp(x) for x in self.noise()]
        nodes = {"price": price, "log_price": list(map(math.log, price)), "area": self.noise()}
        found = self.fields("--label", "price", v=nodes, e=self.edges)
        self.assertEqual(found, {"v.price", "v.area"})

    def test_one_column_of_many(self):
        nodes = {"x_0": self.noise(), "x_1": self.y, "x_2": self.noise(), "y": self.y}
        self.assertIn(
            "concat(slice(standardize(v.x), 0, 1), slice(standardize(v.x), 2, 3))",
            self.model(v=nodes, e=self.edges),
        )

    def test_copies_on_edges_and_nodes_that_stand_for_classes(self):
        edges = {
            **self.edges,
            "topic": [self.y[n] for n in self.edges["dst"]],
            "w": self.noise(300),
        }
        text = self.model(
            paper={"id": range(ROWS), "x": self.noise(), "y": self.y},
            venue={"id": ["a", "b", "c"]},
            cites=edges,
            appears={"src": range(ROWS), "dst": ["abc"[y] for y in self.y]},
        )
        self.assertIn("cites.w", text)
        self.assertNotRegex(text, "topic|appears|venue")

    def test_a_table_of_the_edges_that_have_one_label(self):
        ends = {"src": [f"u{k}" for k in range(ROWS)], "dst": [f"i{k % 7}" for k in range(ROWS)]}
        liked = {end: [n for n, y in zip(ids, self.y) if y == 2] for end, ids in ends.items()}
        users, items = ({"id": sorted(set(ids))} for ids in ends.values())
        text = self.model(user=users, item=items, rates=ends | {"y": self.y}, liked=liked)
        self.assertNotIn("liked", text)

    def test_a_graphs_label_on_its_nodes(self):
        graph = list(range(ROWS)) * 2
        nodes = {"graph": graph, "toxic": [self.y[g] for g in graph], "mass": self.noise(2 * ROWS)}
        found = self.fields(mol={"id": range(ROWS), "y": self.y}, atom=nodes)
        self.assertEqual(found, {"mol.y", "atom.mass"})

    def test_an_edges_label_in_the_reverse_table(self):
        users, items = [f"u{n // 10}" for n in range(ROWS)], [f"i{n % 10}" for n in range(ROWS)]
        found = self.fields(
            "--label",
            "rated.stars",
            user={"id": sorted(set(users))},
            item={"id": sorted(set(items))},
            rated={"src": users, "dst": items, "stars": self.y},
            back={"src": items[::-1], "dst": users[::-1], "score": self.y[::-1]},
        )
        self.assertEqual(found, {"rated.stars"})

    def test_means_come_from_the_training_rows(self):
        def written(held_out, **split):
            nodes = {
                "age": [None, 1.5, 2.5, held_out, *(2 + x for x in (-0.25, 0.25) * 3)],
                "y": [10.5, 11.5, 12.5, held_out, *(11.5 + x for x in (-2, -1, 1, 2, 0, 0))],
            }
            return support.gnnc(
                "init", self.tables(v=nodes | split, e={"src": [0], "dst": [1]})
            ).stdout

        split = ["train"] * 3 + ["test"] + ["train"] * 6
        text = written(1000.5, split=split)
        self.assertEqual(text, written(-70.5, split=split))
        self.assertIn("age: float = mean", text)
        self.assertIn("= 11.5, 1.155\n", text)
        self.assertRegex(text, r"y: float +# the label")
