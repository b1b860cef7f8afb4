"""A run that is stopped in any way and resumed ends as an unbroken one does."""

import random
import resource
import signal
import subprocess
import time

from e2e import support, test_sampling

# Dropout, sampling, sparse updates, statistics and a schedule all have state.
MODEL = test_sampling.EMBEDDINGS.replace("relu(h)", "dropout(relu(batch_norm(h)), 0.3)").replace(
    "train { lr = 0.01 }",
    "train { lr = 0.01, batch_size = 4, fanout = [3, 2], schedule = plateau(0.5, 1) }",
)


class Resuming(support.TestCase):
    def setUp(self):
        super().setUp()
        self.data = self.tables(**test_sampling.shop_tables())
        self.trainer = support.compile_program(MODEL)
        self.run_folder = self.folder / "broken"

    def words(self, *flags, device="cpu"):
        common = ("--device", device, "--data", self.data, "--out", self.run_folder)
        return [
            str(word)
            for word in (*support.launcher(device), self.trainer, "train", *common, *flags)
        ]

    def start(self, *flags, device="cpu"):
        job = subprocess.Popen(
            self.words(*flags, device=device),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.enterContext(job)
        self.addCleanup(job.kill)
        return job

    def assert_unbroken(self, *flags, device="cpu"):
        unbroken = self.train(self.trainer, self.data, *flags, device=device)
        for name in ("last.safetensors", "best.safetensors"):
            self.assertEqual((self.run_folder / name).read_bytes(), (unbroken / name).read_bytes())
        logs = map(support.read_log, (self.run_folder, unbroken))
        self.assertEqual(
            *([(line["epoch"], line["loss"], line["lr"]) for line in log] for log in logs)
        )

    def test_four_epochs_and_six_are_ten(self):
        for precision, device, ranks in (
            ("f32", "cpu", 1),
            ("f16", "cpu", 2),
            ("f16", "cuda", 1),
            ("f32", "cuda", 2),
        ):
            self.trainer = support.compile_program(MODEL, precision=precision)
            flags = ("--seed", 3, "--weight-decay", 0.01, "--ranks", ranks)
            support.call(*self.words(*flags, "--epochs", 4, "--overwrite", device=device))
            support.call(*self.words("--resume", "--epochs", 10, "--ranks", ranks, device=device))
            self.assert_unbroken(*flags, "--epochs", 10, device=device)

    def test_signals_save_within_an_epoch(self):
        cases = ((signal.SIGINT, 1, "cpu"), (signal.SIGTERM, 2, "cpu"), (signal.SIGTERM, 2, "cuda"))
        for number, (sent, ranks, device) in enumerate(cases):
            self.run_folder = self.folder / f"signalled{number}"
            flags = ("--ranks", ranks, "--accumulate", 2)
            job = self.start(*flags, "--epochs", 10**6, device=device)
            support.wait_for_epochs(self.run_folder, 1, job)
            job.send_signal(signal.SIGUSR1)
            support.wait_for_epochs(self.run_folder, 3, job)
            job.send_signal(sent)
            self.assertIn("interrupted in epoch", job.communicate(timeout=120)[1])
            self.assertEqual(job.returncode, 1)
            flags = (*flags, "--epochs", len(support.read_log(self.run_folder)) + 2)
            support.call(*self.words("--resume", *flags, device=device))
            self.assert_unbroken(*flags, device=device)

    def test_kills_at_random_moments(self):
        # With a checkpoint at every step, most kills come during a save.
        flags, draw, kills = (
            ("--resume", "--checkpoint-every", 1, "--epochs", 10**6),
            random.Random(0),
            50,
        )
        for _ in range(kills):
            job = self.start(*flags)
            time.sleep(draw.uniform(0, 0.06))
            job.kill()
            self.assertNotIn("error", job.communicate()[1])
            self.assertEqual(job.returncode, -signal.SIGKILL)
        log = self.run_folder / "metrics.jsonl"
        epochs = ("--epochs", (log.read_text().count("\n") if log.exists() else 0) + 2)
        support.call(*self.words("--resume", *epochs))
        self.assert_unbroken(*epochs)

    def test_a_full_disk_loses_nothing(self):
        support.call(*self.words("--epochs", 2))
        size = (self.run_folder / "checkpoint.safetensors").stat().st_size
        for limit in (0, 1500, size + 1000):
            done = subprocess.run(
                self.words("--resume", "--epochs", 12, "--checkpoint-every", 5),
                preexec_fn=lambda limit=limit: resource.setrlimit(
                    resource.RLIMIT_FSIZE, (limit, limit)
                ),
                capture_output=True,
                text=True,
            )
            self.assertEqual(done.returncode, 1)
            self.assertIn("error: cannot", done.stderr)
        support.call(*self.words("--resume", "--epochs", 12))
        self.assert_unbroken("--epochs", 12)

    def test_another_number_of_ranks_goes_on_to_rounding(self):
        self.trainer = support.compile_program(MODEL.replace("batch_norm", ""))
        support.call(*self.words("--epochs", 2))
        support.call(*self.words("--resume", "--epochs", 4, "--ranks", 3))
        unbroken = support.read_log(self.train(self.trainer, self.data, "--epochs", 4))
        losses = [line["loss"] for line in support.read_log(self.run_folder)]
        self.assert_close(losses, [line["loss"] for line in unbroken], 2e-4)

    def test_patience_is_remembered(self):
        support.call(*self.words("--epochs", 2, "--patience", 3))
        for _ in range(2):
            support.call(*self.words("--resume", "--epochs", 500))
            self.assert_unbroken("--epochs", 500, "--patience", 3)
        self.assertLess(len(support.read_log(self.run_folder)), 500)

    def test_changes_are_refused_with_the_difference(self):
        support.call(*self.words("--epochs", 1))
        before = (self.run_folder / "checkpoint.safetensors").read_bytes()
        tables = test_sampling.shop_tables()
        tables["knows"]["src"].reverse()
        cases = {
            (): "already holds a run",
            ("--resume", "--batch-size", 5): "the run has 4 for --batch-size, not 5",
            ("--resume", "--seed", 1): "the run has --seed 0",
            ("--resume", "--data", self.tables("other", **tables)): "table 'knows' has changed",
        }
        for flags, text in cases.items():
            self.assertIn(text, support.call(*self.words(*flags), status=1).stderr)
        self.trainer = support.compile_program(MODEL.replace("dropout(relu(", "dropout(tanh("))
        message = support.call(*self.words("--resume"), status=1).stderr
        self.assertRegex(
            message, r"had `relu \[8\]` at model.gnn:\d+, where this trainer has `tanh"
        )
        self.assertEqual((self.run_folder / "checkpoint.safetensors").read_bytes(), before)
        self.trainer = support.compile_program("# A comment changes nothing.\n" + MODEL)
        support.call(*self.words("--resume", "--epochs", 2))

    def test_a_damaged_or_newer_checkpoint_is_refused(self):
        support.call(*self.words("--epochs", 1))
        file = self.run_folder / "checkpoint.safetensors"
        good = file.read_bytes()
        newer = good.replace(b'checkpoint_version":"2"', b'checkpoint_version":"3"')
        newer = newer.replace(b"gnnc.checksum", b"some.checksum")
        for bad, text in ((newer, "checkpoint format '3'"), (good[:-9], file.name)):
            file.write_bytes(bad)
            self.assertIn(text, support.call(*self.words("--resume"), status=1).stderr)
