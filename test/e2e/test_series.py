"""Several seeds and folds in one command."""

import json
import signal
import statistics
import subprocess

from e2e import support

ROWS = 12
# Row i has x = 2^i, so a split's mean of `x` says which rows it has.
NODES = """
data {
  nodes n { x: float, y: category(3) }
  edges e: n -> n
}
model {
  seen = concat(standardize(n.x), one_hot(n.y))
  output logits = GCN(e, dropout(seen, 0.2), 3)
  loss cross_entropy(logits, n.y)
  metric accuracy(logits, n.y)
  metric rows = n.x
}
train { lr = 0.05, epochs = 4 }
"""

GRAPHS = """
data {
  graphs g { }
  nodes n in g { x: float, y: float }
}
model {
  output guess = Linear(n.x, 1)
  loss (guess - n.y) ^ 2
  metric rows = n.x
}
"""


def nodes(split=None, order=range(ROWS)):
    columns = {
        "id": [f"p{i}" for i in order],
        "x": [2**i for i in order],
        "y": ["abc"[i % 3] for i in order],
    }
    ring = [f"p{i % ROWS}" for i in range(ROWS + 1)]
    return {
        "n": columns | ({"split": split} if split else {}),
        "e": {"src": ring[:-1], "dst": ring[1:]},
    }


def rows_of(mean, count):
    """The rows whose values of `x` have this mean."""
    return {i for i in range(ROWS) if round(mean * count) >> i & 1}


class Case(support.TestCase):
    def setUp(self):
        super().setUp()
        self.trainer, self.data = support.compile_program(NODES), self.tables(**nodes())
        self.out = self.folder / "series"

    def go(self, *flags, **options):
        flags = ("--data", self.data, "--out", self.out, *flags)
        return support.run(self.trainer, "train", *flags, **options)

    def runs(self):
        return json.loads((self.out / "summary.json").read_text())["runs"]

    def assert_same_run(self, first, second):
        for name in ("last.safetensors", "best.safetensors"):
            self.assertEqual((first / name).read_bytes(), (second / name).read_bytes())


class Series(Case):
    def test_each_run_is_the_one_that_its_flags_give_alone(self):
        for device, ranks in (("cpu", 1), ("cpu", 2), ("cuda", 1), ("cuda", 2)):
            with self.subTest(device=device, ranks=ranks):
                flags = ("--ranks", ranks, "--batch-size", 2, "--epochs", 2)
                self.go("--seeds", "7,3", "--folds", 3, "--overwrite", *flags, device=device)
                names = [f"seed-{seed}-fold-{fold}" for seed in (7, 3) for fold in (1, 2, 3)]
                self.assertEqual(list(self.runs()), names)
                flags += ("--seed", 3, "--fold", "2/3")
                alone = self.train(self.trainer, self.data, *flags, device=device)
                self.assert_same_run(self.out / "seed-3-fold-2", alone)

    def test_the_summary_is_of_the_best_epochs(self):
        done = self.go("--seeds", "0-2,9", "--monitor", "loss", "--epochs", 30)
        printed, runs = json.loads(done.stdout), self.runs()
        saved = json.loads((self.out / "summary.json").read_text())
        self.assertEqual(saved, printed | {"runs": runs})
        self.assertEqual(list(runs), ["seed-0", "seed-1", "seed-2", "seed-9"])
        for name, best in runs.items():
            log = support.read_log(self.out / name)
            self.assertEqual(best, min(log, key=lambda line: line["val_loss"]))
        for key in ("val_accuracy", "test_accuracy", "test_loss", "epoch"):
            values = [best[key] for best in runs.values()]
            self.assert_close(
                [printed["mean"][key], printed["std"][key]],
                [statistics.mean(values), statistics.stdev(values)],
                1e-12,
            )
        self.assertGreater(printed["std"]["test_loss"], 0)
        self.assertRegex(done.stderr, r"test_loss +[\d.]+ \+- [\d.]+")

    def test_an_interrupted_series_resumes_with_its_flags(self):
        flags = ("--folds", 3, "--seed", 5, "--lr", 0.01)
        words = (self.trainer, "train", "--device", "cpu", "--data", self.data, "--out", self.out)
        words += (*flags, "--epochs", 10**7)
        with subprocess.Popen(list(map(str, words)), stderr=subprocess.DEVNULL) as job:
            self.addCleanup(job.kill)
            support.wait_for_epochs(self.out / "fold-1", 2, job)
            job.send_signal(signal.SIGINT)
        self.assertEqual(job.returncode, 1)
        epochs = len(support.read_log(self.out / "fold-1")) + 2
        self.go("--resume", "--epochs", epochs)
        whole = self.train(self.trainer, self.data, *flags, "--epochs", epochs)
        for name in ("fold-1", "fold-2", "fold-3"):
            self.assert_same_run(self.out / name, whole / name)

    def test_resuming_adds_seeds_and_epochs(self):
        self.go("--seeds", "1,2", "--lr", 0.2, "--ranks", 2)
        self.go("--resume", "--seeds", "1-3", "--epochs", 6, "--ranks", 2)
        flags = ("--seeds", "1-3", "--lr", 0.2, "--epochs", 6, "--ranks", 2)
        whole = self.train(self.trainer, self.data, *flags)
        for name in ("seed-1", "seed-2", "seed-3"):
            self.assert_same_run(self.out / name, whole / name)

    def test_no_run_is_lost_or_mixed_up(self):
        self.go("--seeds", "1,2")
        for flags, message in (
            (("--seeds", "3,4"), "already holds a series"),
            (("--overwrite",), "holds a series of runs"),
            (("--resume", "--seeds", "2,3"), "the series has --seeds 1,2"),
            (("--resume", "--folds", 3), "the series has no --folds"),
            (("--overwrite", "--folds", 3, "--weights", self.out / "seed-1"), "would remove"),
            (("--overwrite", "--folds", 3, "--memory-limit", 1), "--memory-limit is"),
            (("--overwrite", "--folds", 13), "12 rows to share among 13 folds"),
        ):
            self.assertIn(message, self.go(*flags, status=1).stderr)
        self.assertEqual(list(self.runs()), ["seed-1", "seed-2"])
        self.go("--overwrite", "--seeds", "2,3")
        self.assertEqual({path.name for path in self.out.glob("seed*")}, {"seed-2", "seed-3"})
        self.out /= "seed-2"
        self.assertIn("holds a single run", self.go("--seeds", "1,2", status=1).stderr)

    def test_mistakes_in_the_flags(self):
        for flags, message in (
            (("--seeds", "5"), "five are 0-4"),
            (("--seeds", "1,0-2"), "1 is given twice"),
            (("--seeds", "3-1"), "rising ranges"),
            (("--seeds", "-1,2"), "rising ranges"),
            (("--seeds", f"0-{2**64 - 1}"), "at most"),
            (("--seeds", "1,2", "--seed", 1), "excludes"),
            (("--folds", 1), "--folds"),
            (("--fold", "0/3"), "from 1/K to K/K"),
        ):
            self.assertIn(message, self.go(*flags, status=2).stderr)
        self.assertFalse(self.out.exists())


class Folds(Case):
    def members(self, key, count):
        return [rows_of(best[key], count) for best in self.runs().values()]

    def test_with_no_split_each_row_is_tested_once(self):
        self.go("--folds", 4)
        tests = self.members("test_rows", 3)
        self.assertCountEqual([row for rows in tests for row in rows], range(ROWS))
        self.assertEqual(self.members("val_rows", 3), tests[1:] + tests[:1])
        for rows in tests:
            self.assertEqual({row % 3 for row in rows}, {0, 1, 2})

        self.data = self.tables("reversed", **nodes(order=range(ROWS)[::-1]))
        self.go("--folds", 4, "--seed", 8, "--overwrite")
        self.assertEqual(self.members("test_rows", 3), tests)

    def test_the_data_keeps_its_test_rows(self):
        self.data = self.tables(**nodes(["train"] * 6 + ["val"] * 2 + ["test"] * 3 + [None]))
        self.go("--folds", 2)
        self.assertEqual(self.members("test_rows", 3), [{8, 9, 10}] * 2)
        self.assertCountEqual(
            [row for rows in self.members("val_rows", 4) for row in rows], range(8)
        )

    def test_a_fold_trains_as_its_split_would_if_the_data_gave_it(self):
        self.go("--folds", 4)
        test, val = self.members("test_rows", 3)[1], self.members("val_rows", 3)[1]
        split = ["test" if i in test else "val" if i in val else "train" for i in range(ROWS)]
        given = self.train(self.trainer, self.tables("given", **nodes(split)))
        self.assertEqual(
            *(
                support.read_tensors(run / "last.safetensors")
                for run in (given, self.out / "fold-2")
            )
        )

    def test_eval_takes_the_fold_of_the_weights(self):
        self.go("--folds", 4)
        words = (self.trainer, "eval", "--data", self.data, "--weights", self.out / "fold-3")
        result = json.loads(support.run(*words).stdout)
        self.assertEqual(result["test_loss"], self.runs()["fold-3"]["test_loss"])
        self.assertIn("80/10/10", support.run(*words, "--fold", "none").stderr)

    def test_parts_have_the_same_folds(self):
        self.go("--folds", 4)
        expected = self.members("test_rows", 3), [best["loss"] for best in self.runs().values()]
        (self.folder / "model.gnn").write_text(NODES)
        self.data = support.cut_into_parts(self.folder / "model.gnn", self.data, 2, self.folder)
        self.go("--folds", 4, "--ranks", 2, "--overwrite")
        self.assertEqual(self.members("test_rows", 3), expected[0])
        self.assert_close([best["loss"] for best in self.runs().values()], expected[1])

    def graphs(self, **further):
        members = {"graph": [i // 2 for i in range(ROWS)], "x": [2**i for i in range(ROWS)]}
        return self.tables("graphs", g={"id": range(6), **further}, n=members | {"y": [1] * ROWS})

    def test_nodes_follow_their_graphs(self):
        self.trainer, self.data = support.compile_program(GRAPHS), self.graphs()
        self.go("--folds", 3, "--batch-graphs", 1, "--epochs", 1)
        tests = self.members("test_rows", 4)
        self.assertCountEqual([row for rows in tests for row in rows], range(ROWS))
        for rows in tests:
            self.assertEqual(rows, {row ^ 1 for row in rows})

    def test_edges_stay_with_their_reverses(self):
        self.trainer = support.compile_program(
            """
            data {
              nodes n { x: float }
              edges e: n -> n { code: float, y: float }
            }
            model {
              over e { guess = Linear(n.x[src] * n.x[dst], 1) }
              loss (guess - e.y) ^ 2
              metric rows = e.code
            }
            """
        )
        ends = [(i // 2 + i % 2, i // 2 + 1 - i % 2) for i in range(ROWS)]
        edges = dict(zip(("src", "dst"), zip(*ends))) | {"code": [2**i for i in range(ROWS)]}
        self.data = self.tables("pairs", n={"x": range(7)}, e=edges | {"y": [1] * ROWS})
        self.go("--folds", 3, "--epochs", 1)
        tests = self.members("test_rows", 4)
        self.assertCountEqual([row for rows in tests for row in rows], range(ROWS))
        for rows in tests:
            self.assertEqual(rows, {row ^ 1 for row in rows})

    def test_what_cannot_be_folded_is_refused(self):
        def refused(data, model, tables, *flags):
            self.trainer = support.compile_program(f"data {{ {data} }}\nmodel {{ {model} }}")
            self.data = self.tables(**tables)
            return self.go("--folds", 3, *flags, status=1).stderr

        self.assertIn("at least 3 folds", self.go("--folds", 2, status=1).stderr)
        loss, rows = "loss Linear(n.x, 1)", {"x": [1, 2, 3], "t": [1, 2, 3]}
        dated = "nodes n { x: float, t: time }"
        self.assertIn("time bound", refused(dated, loss, {"n": rows}, "--time", "t"))
        dated = dated.replace("{", "{ val_from = 2, test_from = 3,")
        self.assertIn("is split by 't'", refused(dated, loss, {"n": rows}))
        two = ("nodes n { x: float }\nnodes m { x: float }", f"{loss}\nloss Linear(m.x, 1)")
        self.assertIn("on 'n' and on 'm'", refused(*two, {"n": rows, "m": rows}))
        split = {"split": ["train", "val", "test"]}
        tables = {"g": {"id": range(3), **split}, "n": rows | split | {"graph": range(3)}}
        nested = "graphs g { }\nnodes n in g { x: float }"
        self.assertIn("a split of its own", refused(nested, loss, tables))
        self.assertFalse(self.out.exists())
