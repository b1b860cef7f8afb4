"""What commands need before they start, and what they leave alone."""

import json
import os
import shutil
import signal
import subprocess
import unittest

import numpy as np

from e2e import support, test_ranks

LINE = """
data { nodes n { x: float, y: float } }
model {
  param a: [1] = 3
  output h = a * n.x
  loss (h - n.y) ^ 2
}
"""
POINTS = {"id": "abc", "x": [1, 2, 4], "y": [1, 1, 1], "split": ["train", "train", "val"]}


class FirstWeights(support.TestCase):
    def test_a_model_with_parameters_needs_weights(self):
        data, out = self.tables(n=POINTS), self.folder / "out"
        statistics = "data { nodes n { x: float } } model { output h = batch_norm(n.x) }"
        for program, *command in (
            (LINE, "eval"),
            (LINE, "predict", "--out", out),
            (statistics, "predict", "--out", out),
        ):
            done = support.run(support.compile_program(program), *command, "--data", data, status=1)
            self.assertRegex(done.stderr, "needs --weights.*--epochs 0")
            self.assertEqual((done.stdout, out.exists()), ("", False))

    def test_a_model_with_nothing_to_learn_needs_none(self):
        program = "data { nodes n { x: float } } model { output h = standardize(n.x) }"
        outputs = self.predict(support.compile_program(program), self.tables(n={"x": [1, 3]}))
        self.assertEqual(outputs, {"h": [[-1], [1]]})

    def test_no_epochs_give_the_first_weights(self):
        trainer, out = support.compile_program(LINE), self.folder / "run"
        data = self.tables(n=POINTS | {"split": ["val"] * 3})
        done = support.run(trainer, "train", "--data", data, "--out", out, "--epochs", 0)
        self.assertEqual(json.loads(done.stdout), {})
        self.assertEqual(self.predict(trainer, data, "--weights", out), {"h": [[3], [6], [12]]})

    def test_a_run_of_no_epochs_can_go_on(self):
        trainer, data = support.compile_program(LINE), self.tables(n=POINTS)
        out = self.train(trainer, data, "--epochs", 0)
        support.run(trainer, "train", "--data", data, "--out", out, "--resume", "--epochs", 3)
        unbroken = self.train(trainer, data, "--epochs", 3)
        for name in ("best.safetensors", "last.safetensors"):
            self.assertEqual((out / name).read_bytes(), (unbroken / name).read_bytes())


GRAPH = """
data {
  nodes n { x: float, y: float }
  edges e: n -> n
}
model {
  param a: [1] = 3
  over e { output h = a * sum(n.x[src]) }
  loss (h - n.y) ^ 2
}
"""


def snapshot(folder):
    """Every name below a folder, with the bytes of the files."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def names_in(folder):
    return [path.name for path in folder.iterdir()]


def run_files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


class InFolder(support.TestCase):
    """Runs commands in the test's folder."""

    def call(self, *words, **options):
        return support.call(*words, cwd=self.folder, **options)

    def start(self, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        job = self.enterContext(subprocess.Popen(list(map(str, words)), cwd=self.folder, **pipes))
        self.addCleanup(job.kill)
        return job


class InputsStay(InFolder):
    def setUp(self):
        super().setUp()
        (self.folder / "part.gnn").write_text("const k = 2\n")
        (self.folder / "m.gnn").write_text('import "part.gnn"\n' + LINE)
        shutil.copy(support.compile_program(LINE), self.folder / "m")
        self.data = self.tables(
            "t", n={k: v for k, v in POINTS.items() if k != "y"}, other={"a": "b"}
        )
        np.save(self.data / "n.y.npy", np.ones(3))
        self.call(support.GNNC, "import", "t", "-o", "s", "--model", "m.gnn")
        self.call("./m", "train", "--data", "t", "--epochs", 1, "--out", "run")

    def refuses(self, message, command, program="./m"):
        with self.subTest(command):
            before = snapshot(self.folder)
            self.assertRegex(self.call(program, *command.split(), status=1).stderr, message)
            self.assertEqual(snapshot(self.folder), before)

    def test_every_file_of_the_trainer_under_every_name(self):
        for target, data in (
            ("t/n.csv", "t"),
            ("t/n.y.npy", "t"),
            ("t/other.csv", "t"),
            ("s", "s"),
            ("run/best.safetensors", "s"),
            ("run/checkpoint.safetensors", "s"),
            ("m", "s"),
        ):
            (self.folder / "soft").symlink_to(target)
            (self.folder / "hard").hardlink_to(self.folder / target)
            (self.folder / "out").mkdir()
            (self.folder / "out/h.csv").symlink_to(f"../{target}")
            given, message = f"--data {data} --weights run", "would overwrite .* reads"
            for name in (target, "soft", "hard", f"new/../{target}", self.folder / target):
                self.refuses(message, f"grad {given} --out {name}")
                self.refuses(message, f"train {given} --trace {name}")
            self.refuses(message, f"predict {given} --out out")
            for name in ("soft", "hard"):
                (self.folder / name).unlink()
            shutil.rmtree(self.folder / "out")

    def test_ids_and_pairs(self):
        for name, form in (("h.csv", "csv"), ("h.ids.csv", "npy"), ("h.parquet", "parquet")):
            (self.folder / name).write_text("a\n")
            for flag in ("ids", "pairs"):
                given = f"--data t --weights run --out . --format {form} --{flag} {name}"
                self.refuses(f"would overwrite the {flag}", f"predict {given}")

    def test_files_that_would_change_how_the_data_is_read(self):
        (self.folder / "dangling").symlink_to("t/n.tsv")
        (self.folder / "alias").symlink_to("t")
        for name in ("t/n.tsv", "t/N.csv.gz", "alias/n.x.npy", "t/other.tsv", "dangling"):
            self.refuses("would change what is read", f"grad --data t --out {name}")
        (self.folder / "boxed").mkdir()
        self.call(support.GNNC, "import", "t", "-o", "boxed", "--model", "m.gnn")
        self.refuses("store's folder", "train --data boxed --out boxed/run")
        self.refuses("store's folder", "predict --data boxed --weights run --out boxed")

    def test_a_set_that_has_no_table_gets_none(self):
        program = """data { nodes v, edges e: v -> v }
                     model { over e { output v = count() } }"""
        self.tables("edges", e={"src": "a", "dst": "b"})
        command = "predict --data edges --out edges"
        self.refuses("would change what is read", command, support.compile_program(program))

    def test_a_new_name_in_the_data_folder_is_free(self):
        self.call("./m", "predict", "--data", "t", "--weights", "run", "--out", "t")
        self.call("./m", "train", "--data", "t", "--out", "t/run", "--trace", "/dev/null")
        self.assertEqual(len(support.read_csv(self.data / "h.csv")), 3)

    def test_two_outputs_are_not_one_file(self):
        self.refuses("which it writes", "train --data t --out new --trace new/last.safetensors")
        self.refuses("which it writes", "train --data t --out new --trace new")
        (self.folder / "h.npy").symlink_to("h.ids.csv")
        self.refuses("which it writes", "predict --data t --weights run --out . --format npy")
        done = self.call("./m", "train", "--data", "t", "--trace", "runs/1/step.json", status=1)
        self.assertIn("which it writes", done.stderr)

    def test_the_compiler_and_its_tools(self):
        (self.folder / "x.h").symlink_to("part.gnn")
        (self.data / "empty.txt").touch()
        for message, command in (
            ("the model", "compile m.gnn -o ./m.gnn"),
            ("the model", "compile m.gnn -o part.gnn"),
            ("the model", "compile m.gnn --shared -o libx.so"),
            ("the run's file", "report run -o run/metrics.jsonl"),
            ("the run's file", "report run -o run/best.safetensors"),
            ("would change what is read", "import t -o t/n.tsv"),
            ("would overwrite the table", "import t -o t/empty.txt"),
        ):
            self.refuses(message, command, support.GNNC)
        words = ("run", "m.gnn", "--data", "t", "--trace", "part.gnn")
        done = self.call(support.GNNC, *words, env={"GNNC_CACHE_DIR": "cache"}, status=1)
        self.assertIn("would overwrite the model", done.stderr)

    def test_standard_output(self):
        before = snapshot(self.folder)
        for command in (
            "./m eval --data s --weights run >>s",
            '"$0" init t >>t/n.csv',
            '"$0" explain m.gnn >>part.gnn',
            '"$0" report run >>run/metrics.jsonl',
        ):
            done = self.call("sh", "-c", command, support.GNNC, status=1)
            self.assertIn("standard output goes to", done.stderr)
        self.assertEqual(snapshot(self.folder), before)


class Overwriting(InFolder):
    def setUp(self):
        super().setUp()
        self.tables(n=POINTS)
        self.words = (support.compile_program(LINE), "train", "--device", "cpu", "--data", "data")
        self.call(*self.words, "--out", "old", "--epochs", 3, "--lr", 0.1)
        self.old, self.out = run_files(self.folder / "old"), self.folder / "run"

    def overwrite(self, *flags, before=(), **options):
        shutil.rmtree(self.out, ignore_errors=True)
        shutil.copytree(self.folder / "old", self.out)
        return self.call(*before, *self.words, "--out", "run", "--overwrite", *flags, **options)

    def test_a_run_that_fails_leaves_the_older_one_whole(self):
        for start in ((), ("--weights", "run")):
            done = self.overwrite(*start, "--optimizer", "sgd", "--lr", 1e30, status=1)
            self.assertIn("still holds the run that it had", done.stderr)
            self.assertEqual(run_files(self.out), self.old)
            # With its log, the checkpoint is by far the largest file.
            most = 2 * max(map(len, self.old.values()))
            limit = ("prlimit", f"--fsize={most}")
            done = self.overwrite(*start, "--epochs", most // 250, before=limit, status=1)
            self.assertIn("File too large", done.stderr)
            self.assertEqual(run_files(self.out), self.old)
            self.assertEqual(len(list(self.out.iterdir())), len(self.old))

    @unittest.skipUnless(shutil.which("strace"), "it needs strace")
    def test_a_kill_at_any_change_leaves_one_run_or_the_other(self):
        flags = ("--weights", "run", "--epochs", 2, "--lr", 0.5)
        self.overwrite(*flags)
        new = run_files(self.out)
        outcomes = set()
        for calls in ("rename,renameat,renameat2", "unlink,unlinkat,rmdir", "mkdir,mkdirat"):
            for count in range(1, 100):
                kill = ("strace", "-o", os.devnull, f"-einject={calls}:signal=KILL:when={count}")
                if self.overwrite(*flags, before=kill, status=None).returncode == 0:
                    break
                for name in ("best.safetensors", "last.safetensors"):
                    self.assertIn((self.out / name).read_bytes(), (self.old[name], new[name]))
                self.call(*self.words, "--out", "run", "--resume")
                rates = tuple(line["lr"] for line in support.read_log(self.out))
                settings = json.loads((self.out / "settings.json").read_text())
                expected = {(0.1,) * 3: self.old, (0.5,) * 2: new}[rates]
                self.assertEqual(settings["train"]["lr"], rates[0])
                self.assertCountEqual(names_in(self.out), expected)
                for name in ("best.safetensors", "last.safetensors"):
                    self.assertEqual((self.out / name).read_bytes(), expected[name])
                outcomes.add(rates)
        self.assertEqual(len(outcomes), 2)


class ChangedInputs(InFolder):
    ROWS = 3000

    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program(GRAPH)
        rows = range(self.ROWS)
        for name, x in (("a", 1.5), ("b", 2.5)):
            self.tables(n={"x": [x] * self.ROWS, "y": rows}, e={"src": rows, "dst": rows})
            self.call(support.GNNC, "import", "data", "-o", name)
        self.store = self.folder / "s"

    def changes(self):
        def in_place(file, new):
            with file.open("r+b") as opened:
                opened.write(new)

        def with_the_old_time(file, new):
            status = file.stat()
            in_place(file, new)
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

        other = (self.folder / "b").read_bytes()
        return {
            "overwritten": lambda: self.store.write_bytes(other),
            "truncated": lambda: os.truncate(self.store, 10),
            "garbled": lambda: in_place(self.store, b"\x7f" * len(other)),
            "backdated": lambda: with_the_old_time(self.store, other),
        }

    def train_during(self, change, *flags):
        shutil.copy(self.folder / "a", self.store)
        out = self.folder / "run"
        shutil.rmtree(out, ignore_errors=True)
        flags = ("--out", out, "--device", "cpu", "--batch-size", 2, "--fanout", 1, *flags)
        job = self.start(self.trainer, "train", "--data", "s", "--threads", 1, *flags)
        support.wait_for_epochs(out, 1, job)
        job.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WNOWAIT)
        saved = {file: file.read_bytes() for file in out.glob("*.safetensors")}
        change()
        job.send_signal(signal.SIGCONT)
        return job.communicate(timeout=60)[1], job.returncode, saved

    def test_training_names_its_store_and_saves_nothing_more(self):
        for name, change in self.changes().items():
            with self.subTest(name):
                messages, status, saved = self.train_during(change, "--epochs", 10**6)
                self.assertIn("error: s changed while it was being read", messages)
                self.assertEqual(status, 1)
                files = (self.folder / "run").glob("*.safetensors")
                self.assertEqual({file: file.read_bytes() for file in files}, saved)

    def test_work_that_would_not_end_is_stopped(self):
        """Garbage can make any loop endless. An epoch of hours stands in for one."""
        wide = "param w: [4096, 4096] = glorot\n  param v: [4096] = 1\n  a = sum(w @ v, axis = -1)"
        trainer = support.compile_program(GRAPH.replace("param a: [1] = 3", wide))
        rows = range(300_000)
        self.tables(n={"x": rows, "y": rows}, e={"src": rows, "dst": rows})
        self.call(support.GNNC, "import", "data", "-o", "s")
        flags = ("--out", "run", "--device", "cpu", "--batch-size", 1, "--fanout", 1)
        job = self.start(trainer, "train", "--data", "s", *flags)
        support.wait_for_epochs(self.folder / "run", 0, job)
        os.utime(self.store, (0, 0))
        self.assertIn("error: s changed while it was being read", job.communicate(timeout=60)[1])
        self.assertEqual(job.returncode, 1)

    def test_a_rename_is_harmless(self):
        def replace():
            self.store.chmod(0o400)
            (self.folder / "b").replace(self.store)

        results = []
        for change in (lambda: None, replace):
            self.assertEqual(self.train_during(change, "--epochs", 60)[1], 0)
            results.append((self.folder / "run/last.safetensors").read_bytes())
        self.assertEqual(*results)

    def test_prediction_names_its_store_or_weights(self):
        weights = self.folder / "w"
        os.mkfifo(self.folder / "ids")
        changes = [("s", change) for change in self.changes().values()]
        changes.append(("w", lambda: os.truncate(weights, 0)))
        changes.append(("w", lambda: support.write_tensors(weights, {"a": ([1], [2])})))
        for name, change in changes:
            shutil.copy(self.folder / "a", self.store)
            os.utime(support.write_tensors(weights, {"a": ([1], [1])}), (0, 0))
            flags = ("--data", "s", "--weights", "w", "--ids", "ids", "--out", "out")
            job = self.start(self.trainer, "predict", "--device", "cpu", *flags)
            # It opens the pipe after its other inputs.
            with (self.folder / "ids").open("w") as ids:
                change()
                ids.write("7\n")
            self.assertIn(f"error: {name} changed", job.communicate(timeout=60)[1])
            self.assertEqual((job.returncode, list(self.folder.glob("out/*"))), (1, []))

    def test_a_table_may_have_more_files_than_a_process_may_open(self):
        data = self.tables("wide", n={"y": [1, 2]})
        for column in range(400):
            np.save(data / f"n.x_{column}.npy", np.ones(2))
        program = "data { nodes n { x: float[400] } } model { output h = sum(n.x, axis = -1) }"
        words = (support.compile_program(program), "predict", "--data", data, "--out", "out")
        self.call("prlimit", "--nofile=256", *words)
        self.assertEqual(support.read_csv(self.folder / "out/h.csv")[0]["h"], "400")


class Scratch(InFolder):
    def on_small_disk(self, *words):
        """Runs a command that has a disk of 1 MiB, `small`, to itself."""
        (self.folder / "small").mkdir(exist_ok=True)
        script = 'mount -t tmpfs -o size=1m none small && exec "$@"'
        prefix = ("unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh")
        if not shutil.which("unshare") or self.call(*prefix, "true", status=None).returncode:
            self.skipTest("it needs a mount namespace")
        return self.call(*prefix, *words, env={"TMPDIR": "small"}, status=1).stderr

    def test_a_trainer_says_what_it_needs_before_it_starts(self):
        wide = "h = SAGE(e, relu(SAGE(e, n.x, 512)), 512)\n loss (Linear(relu(h), 1) - n.y) ^ 2"
        trainer = support.compile_program(GRAPH.split("model")[0] + f"model {{ {wide} }}")
        rows = range(50_000)
        data = self.tables(n={"x": rows, "y": rows}, e={"src": rows, "dst": rows})
        flags = ("--data", data, "--device", "cpu", "--batch-size", 16, "--fanout", 2)
        message = self.on_small_disk(trainer, "train", *flags, "--memory-limit", "64MiB")
        self.assertRegex(
            message, "MiB of scratch space is needed in small, which has 1.00 MiB free"
        )
        self.assertFalse((self.folder / "runs").exists())

    def test_so_does_the_importer(self):
        data = self.tables(e={"src": [0], "dst": [1]})
        np.save(data / "n.x.npy", np.ones((50_000, 128), np.int8))
        flags = ("-o", "s", "--memory-limit", "128MiB", "--scratch", "small")
        message = self.on_small_disk(support.GNNC, "import", data, *flags)
        self.assertRegex(message, "needed in small, which has 1.00 MiB free; --scratch")


class Processes(InFolder):
    def setUp(self):
        super().setUp()
        self.tables(n=POINTS)
        (self.folder / "m.gnn").write_text(LINE)

    def test_runs_share_an_empty_cache(self):
        for attempt in range(12 if support.FULL else 2):
            words = ("env", f"GNNC_CACHE_DIR=cache{attempt}", support.GNNC, "run", "m.gnn")
            jobs = [self.start(*words, "--data", "data", "--epochs", 1) for _ in range(6)]
            for job in jobs:
                self.assertNotIn("error", job.communicate()[1])
                self.assertEqual(job.returncode, 0)
            self.assertEqual(len(names_in(self.folder / f"cache{attempt}")), 1)
            self.assertEqual(len(list(self.folder.glob("runs/*/best.*"))), 6 * (attempt + 1))

    def test_closed_descriptors_get_no_files(self):
        for closed in ("<&- >&- 2>&-", "2>&-", ">&-"):
            shell = ("sh", "-c", f'exec "$@" {closed}', "sh")
            self.call(*shell, support.GNNC, "compile", "m.gnn")
            self.call(*shell, support.GNNC, "import", "data", "-o", "s", "--model", "m.gnn")
            self.call(support.GNNC, "import", "--verify", "s")
            flags = ("--data", "s", "--epochs", 2, "--out", "run", "--overwrite")
            self.call(*shell, "./model", "train", *flags)
            self.assertEqual(
                [line["epoch"] for line in support.read_log(self.folder / "run")], [1, 2]
            )


class Launchers(InFolder):
    def setUp(self):
        super().setUp()
        self.tables(n=POINTS)
        self.trainer = support.compile_program(LINE)
        self.given = ("--data", "data", "--device", "cpu")

    def ranks_of(self, run):
        return json.loads((self.folder / run / "settings.json").read_text())["ranks"]

    def launch(self, *commands):
        """Starts a task for each command, with what `srun --mpi=pmix` sets."""
        if not shutil.which("mpirun"):
            self.skipTest("it needs Open MPI")
        words = [*test_ranks.MPIRUN]
        for command in commands:
            words += ["-n", 1, "env", "-u", "OMPI_COMM_WORLD_RANK", "SLURM_STEP_NUM_TASKS=2"]
            words += [self.trainer, *command.split(), *self.given, ":"]
        self.call(*words[:-1], env=test_ranks.LOCAL)

    def test_the_tasks_of_a_plain_step_run_alone(self):
        step = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "1"}
        self.call(self.trainer, "train", *self.given, "--out", "run", env=step)
        flags = ("--weights", "run", "--out", "out")
        self.call(self.trainer, "predict", *self.given, *flags, env=step)
        self.assertEqual((self.ranks_of("run"), names_in(self.folder / "out")), (1, ["h.csv"]))

    def test_the_tasks_of_an_mpi_step_share_one_output(self):
        self.launch(*["train --out run"] * 2)
        self.launch(*["predict --weights run --out out"] * 2)
        self.assertEqual((self.ranks_of("run"), names_in(self.folder / "out")), (2, ["h.csv"]))

    def test_those_with_their_own_outputs_run_alone(self):
        self.launch("train --out a --seed 1", "train --out b --seed 2")
        self.launch("predict --weights a --out a", "predict --weights b --out b")
        self.launch(*["train --ranks 1"] * 2)
        self.assertEqual([self.ranks_of(run) for run in ("a", "b", "runs/1", "runs/2")], [1] * 4)
        self.assertEqual(len(list(self.folder.glob("?/h.csv"))), 2)


class Spreadsheets(support.TestCase):
    PROGRAM = """
    data {
      nodes n { x: float, y: category(2, names) }
      edges e: n -> n
    }
    model {
      output h = n.x
      output kind = n.y
      over pairs(e, hide = false) { output score = n.x[src] - n.x[dst] }
    }
    """
    ESCAPED = ("=1+1", "+1x", "-a", "@x", "'=1+1", "''-a", "+5", "-", "-1-1", " =A1", '=F("a,b")')
    PLAIN = ("-5", "-1.5e-3", "'tis", "'", "'-5", "a=b")

    def test_text_stays_text_and_comes_back(self):
        ids = [*self.ESCAPED, *self.PLAIN]
        cells = [f"'{text}" for text in self.ESCAPED] + list(self.PLAIN)
        names = [["=a", "@b"][row % 2] for row in range(len(ids))]
        data = self.tables(n={"x": range(len(ids)), "y": names})
        np.save(data / "n.id.npy", ids)
        np.save(data / "e.src.npy", ids)
        np.save(data / "e.dst.npy", ids[::-1])
        trainer = support.compile_program(self.PROGRAM)

        def predict(name, *flags, data=data):
            support.run(trainer, "predict", "--data", data, "--out", self.folder / name, *flags)
            return run_files(self.folder / name)

        first = predict("first")
        rows = support.read_csv(self.folder / "first/kind.csv")
        self.assertEqual(rows, [{"id": i, "kind": f"'{n}"} for i, n in zip(cells, names)])
        predict("arrays", "--format", "npy")
        self.assertEqual(
            [r["id"] for r in support.read_csv(self.folder / "arrays/h.ids.csv")], cells
        )

        (self.folder / "ids").write_text("\n".join(cells))
        self.assertEqual(predict("listed", "--ids", self.folder / "ids"), first)
        self.assertEqual(predict("paired", "--pairs", self.folder / "first/score.csv"), first)
        # A spreadsheet saves the apostrophes, with quotes of its own choosing.
        nodes = {"id": cells, "x": range(len(ids)), "y": [row["kind"] for row in rows]}
        again = self.tables("again", n=nodes)
        shutil.copy(self.folder / "first/score.csv", again / "e.csv")
        self.assertEqual(predict("second", data=again), first)
