"""`report`."""

import json
import re
from html.parser import HTMLParser

from e2e import support

MODEL = """
data { nodes v { x: float[2], y: category(2) }, edges e: v -> v }
model {
  output logits = SAGE(e, v.x, 2)
  loss cross_entropy(logits, v.y)
  metric accuracy(logits, v.y)
}
"""
MARKUP = "<b onclick='a'>\"&amp;{0}<script>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def outline(self):
        return [(tag, sorted(attributes)) for tag, attributes in self.elements]

    def curves(self):
        """The strokes of each curve, each a list of (x, y), without those of legends."""
        paths = [a["d"] for _, a in self.elements if "curve" in a.get("class", "")]
        return [
            [
                [(float(x), float(y)) for x, y in re.findall(r"([\d.]+) ([\d.]+)", stroke)]
                for stroke in path.split("M")[1:]
            ]
            for path in paths
            if "h0" in path
        ]


class Report(support.TestCase):
    def trained(self, *flags):
        splits = ["train", "val", "test"] * 4
        nodes = {"x": [[i, i % 2] for i in range(12)], "y": [0, 1] * 6, "split": splits}
        data = self.tables(v=nodes, e={"src": range(11), "dst": range(1, 12)})
        return self.train(support.compile_program(MODEL), data, "--epochs", 5, *flags)

    def logged(self, losses, name="run"):
        (self.folder / name).mkdir()
        lines = (json.dumps({"epoch": i + 1, "loss": loss}) for i, loss in enumerate(losses))
        (self.folder / name / "metrics.jsonl").write_text("".join(f"{x}\n" for x in lines))
        return self.folder / name

    def page(self, *runs):
        return Page(support.gnnc("report", *runs).stdout)

    def test_a_run(self):
        run = self.trained()
        page = self.page(run)
        self.assertEqual([len(strokes[0]) for strokes in page.curves()], [5] * 5)
        self.assertIn(f"{support.read_log(run)[-1]['val_loss']:.4g}", page.texts)
        nodes = json.loads((run / "step.json").read_text())["nodes"]
        self.assertEqual(sum(tag == "circle" for tag, _ in page.elements), len(nodes))
        self.assertLessEqual({node["name"] for node in nodes}, set(page.texts))
        for tag, attributes in page.elements:
            self.assertNotIn(tag, ("script", "link", "img"))
            self.assertFalse({"src", "href"} & set(attributes))

    def test_a_trainer_writes_the_same_page(self):
        run, file = self.trained(), self.folder / "page.html"
        support.call(support.compile_program(MODEL), "report", run, "--out", file)
        self.assertEqual(file.read_text(), support.gnnc("report", run).stdout)

    def test_a_traced_run_has_times(self):
        runs = self.trained(), self.trained("--trace", self.folder / "trace.json")
        paths = [a["d"] for _, a in self.page(*runs).elements if "critical" in a.get("class", "")]
        self.assertEqual([bool(path) for path in paths], [False, True])

    def test_names_stay_text(self):
        run = self.trained()
        plain = self.page(run, run)
        for file, old in (
            ("metrics.jsonl", "accuracy"),
            ("settings.json", "adam"),
            ("settings.json", "epochs"),
            ("step.json", "update the weights"),
            ("step.json", "model.gnn"),
        ):
            text = (run / file).read_text()
            self.assertIn(old, text)
            (run / file).write_text(text.replace(old, json.dumps(MARKUP + old)[1:-1]))
        run = run.rename(self.folder / MARKUP)
        page = self.page(run, run)
        self.assertEqual(page.outline(), plain.outline())
        for text in str(run), MARKUP + "accuracy", MARKUP + "adam", MARKUP + "update the weights":
            self.assertIn(text, page.texts)
        self.assertIn(f"Training run {run}", self.page(run).texts)

    def test_points_are_to_scale_and_undefined_ones_leave_a_gap(self):
        [[[first, second], [last]]] = self.page(self.logged([4, 3, None, 1])).curves()
        for axis in 0, 1:
            self.assertGreater(second[axis], first[axis])
            self.assertAlmostEqual(
                last[axis] - first[axis], 3 * (second[axis] - first[axis]), delta=0.3
            )

    def test_a_long_run_keeps_its_spike_in_a_small_page(self):
        [[points]] = self.page(self.logged([1] * 9000 + [5] + [1] * 9000)).curves()
        self.assertLess(len(points), 1000)
        self.assertEqual(len({y for _, y in points}), 2)

    def test_runs_that_have_hardly_begun(self):
        for i, losses in enumerate([[], [None], [0], [2, 2], [1e308, -1e308, 1e-320]]):
            html = support.gnnc("report", self.logged(losses, str(i))).stdout
            self.assertNotRegex(html, r"\b(nan|inf)\b")
        with (self.folder / "3/metrics.jsonl").open("a") as log:
            log.write('{"epoch": 3, "lo')
        self.assertEqual(len(self.page(self.folder / "3").curves()[0][0]), 2)

    def test_errors_name_the_place(self):
        self.assertIn("is not a run", support.gnnc("report", self.folder, status=1).stderr)
        support.gnnc("report", status=2)
        for i, (file, text, message) in enumerate(
            (
                ("metrics.jsonl", '{"epoch": 1}\n{"loss": 1}\n', "metrics.jsonl:2 is damaged"),
                ("metrics.jsonl", "[" * 100_000 + "\n", "metrics.jsonl:1 is damaged"),
                ("settings.json", '{"format_version": 2}', "settings.json is in a newer format"),
                ("step.json", '{"format_version": 1, "nodes": [{}]}', "step.json is damaged"),
            )
        ):
            run = self.logged([1], str(i))
            (run / file).write_text(text)
            self.assertIn(message, support.gnnc("report", run, status=1).stderr)
