"""The examples compile, the demo's learns, and a run repeats bit for bit."""

import json
import os
import sys

from e2e import support

EXAMPLES = support.ROOT / "examples"


class Examples(support.TestCase):
    def train(self, name, *flags, precision="f32", device="cpu"):
        data = self.folder / "data"
        if not data.exists():
            support.call(sys.executable, EXAMPLES / "make_data.py", "communities", data)
        text = (EXAMPLES / "communities.gnn").read_text()
        trainer = support.compile_program(text, precision=precision)
        flags = ("--data", data, "--out", self.folder / name, *flags)
        return json.loads(support.run(trainer, "train", *flags, device=device).stdout)

    def weights_after(self, name, *flags, **options):
        self.train(name, "--epochs", 2, "--eval-every", 0, *flags, **options)
        return (self.folder / name / "last.safetensors").read_bytes()

    def test_every_example_checks_with_no_warning(self):
        sources = sorted(EXAMPLES.glob("*.gnn"))
        self.assertTrue(sources)
        for source in sources:
            self.assertEqual(support.gnnc("check", source).stderr, "")

    def test_the_demo_learns_from_the_edges(self):
        # A person's own features allow about 0.5.
        for precision in support.PRECISIONS:
            with self.subTest(precision=precision):
                self.assertGreater(
                    self.train(precision, precision=precision)["test_accuracy"], 0.85
                )

    def test_the_examples_with_generated_data_learn(self):
        # Guessing gives about 0.02 on both.
        for name, metric in (("fraud", "average_precision"), ("lightgcn", "recall")):
            support.call(sys.executable, EXAMPLES / "make_data.py", name, self.folder / name)
            trainer = support.compile_program((EXAMPLES / f"{name}.gnn").read_text())
            flags = ("--data", self.folder / name, "--out", self.folder / f"{name}.run")
            report = json.loads(support.run(trainer, "train", *flags).stdout)
            self.assertGreater(report[f"test_{metric}"], 0.4)

    def test_the_churn_example_scores_the_later_export(self):
        path = f"{support.GNNC.parent}:{os.environ['PATH']}"
        done = support.call(EXAMPLES / "churn.sh", self.folder, env={"PATH": path})
        # Gradient boosting reaches 0.795.
        self.assertGreater(json.loads(done.stdout.splitlines()[0])["test_roc_auc"], 0.795)
        asked = support.read_csv(self.folder / "later/Retention.csv")
        self.assertEqual(
            [row["id"] for row in support.read_csv(self.folder / "scores/probability.csv")],
            [f"{row['CustomerNo']}|{row['AsOf']}" for row in asked],
        )

    def test_a_seed_gives_the_same_bytes_on_any_number_of_threads(self):
        for precision in support.PRECISIONS:
            with self.subTest(precision=precision):
                one, two, other = (
                    self.weights_after(
                        f"{precision}-{seed}-{threads}",
                        *("--seed", seed, "--threads", threads),
                        precision=precision,
                    )
                    for seed, threads in ((1, 1), (1, 2), (2, 2))
                )
                self.assertEqual(one, two)
                self.assertNotEqual(two, other)

    def test_a_seed_gives_the_same_bytes_on_cuda(self):
        self.assertEqual(*(self.weights_after(name, device="cuda") for name in "ab"))
