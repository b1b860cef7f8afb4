"""No run loses another's files, and flags that change on resuming take effect."""

import json
import subprocess

from e2e import support, test_batches, test_resume, test_sampling


class Runs(support.TestCase):
    def setUp(self):
        super().setUp()
        self.data = self.tables(**test_sampling.shop_tables())
        self.trainer = support.compile_program(test_resume.MODEL)
        self.out = self.folder / "run"

    def go(self, *flags, **options):
        flags = ("--data", self.data, "--out", self.out, *flags)
        return support.run(self.trainer, "train", *flags, **options)

    def start(self, *flags):
        words = map(str, (self.trainer, "train", "--device", "cpu", "--data", self.data, *flags))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        job = self.enterContext(subprocess.Popen(list(words), cwd=self.folder, **quiet))
        self.addCleanup(job.kill)
        return job

    def test_runs_that_start_together_take_their_own_folders(self):
        jobs = [self.start("--epochs", 2, "--seed", seed) for seed in range(4)]
        self.assertEqual([job.wait() for job in jobs], [0] * 4)
        files = self.folder.glob("runs/*/settings.json")
        self.assertCountEqual([json.loads(file.read_text())["seed"] for file in files], range(4))

    def test_a_folder_in_use_is_refused(self):
        support.wait_for_epochs(self.out, 1, self.start("--epochs", 10**6, "--out", self.out))
        self.assertIn("in use", self.go("--overwrite", status=1).stderr)

    def test_weights_with_no_checkpoint_are_kept(self):
        self.go("--epochs", 1)
        (self.out / "checkpoint.safetensors").unlink()
        self.assertIn("no checkpoint", self.go("--resume", status=1).stderr)
        self.assertTrue((self.out / "best.safetensors").exists())

    def test_a_trace_that_cannot_be_written_is_refused_at_once(self):
        self.assertIn("absent", self.go("--trace", self.folder / "absent/t", status=1).stderr)
        self.go("--epochs", 1, "--trace", self.out / "trace.json")

    def test_the_first_weights_stay_on_record(self):
        first = self.train(self.trainer, self.data, "--epochs", 1)
        self.go("--epochs", 1, "--weights", first)
        self.go("--resume", "--epochs", 2)
        self.assertEqual(
            json.loads((self.out / "settings.json").read_text())["weights"], str(first)
        )

    def test_a_new_plateau_schedule_starts_at_the_full_rate(self):
        self.go("--epochs", 30, "--schedule", "constant")
        self.go("--resume", "--epochs", 31, "--schedule", "plateau(0.5,5)")
        self.assertEqual({line["lr"] for line in support.read_log(self.out)}, {0.01})

    def test_evaluation_that_is_turned_on_picks_the_best_epoch(self):
        self.go("--epochs", 2, "--eval-every", 0)
        self.go("--resume", "--epochs", 500, "--eval-every", 1, "--patience", 3)
        self.assertLess(len(support.read_log(self.out)), 500)

    def test_a_gpu_run_whose_buffers_grow_resumes_exactly(self):
        self.trainer = support.compile_program(test_batches.PROGRAM)
        self.data = self.tables("molecules", **test_batches.molecules(count=40))
        flags = ("--batch-size", 6, "--eval-every", 0)
        unbroken = self.train(self.trainer, self.data, *flags, "--epochs", 12, device="cuda")
        sizes = [line["device_bytes"] for line in support.read_log(unbroken)]
        self.assertGreater(sizes[-2], sizes[0])
        for epochs in range(1, 13):
            self.go(*flags, "--resume", "--epochs", epochs, device="cuda")
        self.assertEqual(*((run / "last.safetensors").read_bytes() for run in (self.out, unbroken)))
