"""A job on parts that cannot go on ends promptly, names the cause, and keeps its checkpoint."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from e2e import support, test_ranks, test_sampling
from e2e.test_parts_weights import OnParts, named_shop

WHOLE, SAMPLED = (), ("--batch-size", 8, "--fanout", "3,2")


class Faults(OnParts):
    def setUp(self):
        super().setUp()
        self.whole = self.store(test_sampling.EMBEDDINGS, named_shop())
        self.run_folder = self.folder / "run"
        self.checkpoint = self.run_folder / "checkpoint.safetensors"

    def disturb(self, flags, sent, rank):
        """Signals a rank, or else the process that started them, and gives what the job said."""
        shutil.rmtree(self.run_folder, ignore_errors=True)
        parts = self.cut(self.whole, 2)[1]
        # Ranks then spend most of their time saving, which is when a fault could do harm.
        words = [self.trainer, "train", "--device", "cpu", "--data", parts, "--ranks", 2, *flags]
        words += ["--out", self.run_folder, "--epochs", 10**9, "--checkpoint-every", 1]
        words += ["--rank-timeout", 3]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(list(map(str, words)), **options) as job:
            try:
                support.wait_for_epochs(self.run_folder, 3, job)
                ranks = {
                    number: pid
                    for pid in test_ranks.descendants(job.pid)
                    for number in range(2)
                    if f"OMPI_COMM_WORLD_RANK={number}\0".encode()
                    in Path(f"/proc/{pid}/environ").read_bytes()
                }
                os.kill(job.pid if rank is None else ranks[rank], sent)
                said = job.communicate(timeout=60)[0]
            finally:
                job.kill()
        self.assertEqual(job.returncode, 1, said)
        return said

    def assert_resumes(self, flags):
        """The checkpoint leads to the weights of an unbroken run."""
        epochs = ("--epochs", len(support.read_log(self.run_folder)) + 1)
        said = self.command("train", "run", "--data", self.whole, "--resume", *epochs)
        self.assertRegex(said, "resuming after [1-9]")
        self.command("train", "unbroken", "--data", self.whole, "--overwrite", *flags, *epochs)
        self.assert_same_file("run/last.safetensors", "unbroken/last.safetensors")

    def assert_ends(self, sent, text, usual, others):
        for flags, rank in [*usual, *(others if support.FULL else ())]:
            with self.subTest(flags=flags, rank=rank):
                self.assertRegex(self.disturb(flags, sent, rank), text.format(rank))
                self.assert_resumes(flags)

    def test_a_rank_that_dies(self):
        others = [(WHOLE, 0), (SAMPLED, 0), (SAMPLED, 1)]
        self.assert_ends(signal.SIGKILL, "rank {} .*exited on signal 9", [(WHOLE, 1)], others)

    def test_a_rank_that_stalls(self):
        usual, others = [(WHOLE, 1), (SAMPLED, 0)], [(WHOLE, 0), (SAMPLED, 1)]
        self.assert_ends(signal.SIGSTOP, "rank {} did not answer after 3 s", usual, others)

    def test_a_request_to_stop(self):
        others = [(WHOLE, None), (WHOLE, 1), (SAMPLED, 0)]
        self.assert_ends(signal.SIGTERM, "interrupted in epoch", [(SAMPLED, None)], others)

    def assert_refused(self, flags, text):
        """A run on the store is left as it was."""
        if not self.checkpoint.exists():
            self.command("train", "run", "--data", self.whole, "--epochs", 1)
        before = {file.name: file.read_bytes() for file in self.run_folder.iterdir()}
        said = self.command("train", "run", *flags, "--resume", "--epochs", 2, status=1)
        self.assertRegex(said, text)
        self.assertNotIn("did not answer", said)
        self.assertEqual({f.name: f.read_bytes() for f in self.run_folder.iterdir()}, before)

    def test_a_missing_part(self):
        flags = self.cut(self.whole, 2)
        (flags[1] / "part-1.gnnpart").unlink()
        self.assert_refused(flags, r"part-1\.gnnpart")

    def test_a_damaged_part(self):
        flags = self.cut(self.whole, 2)
        part = flags[1] / "part-1.gnnpart"
        whole = part.read_bytes()
        for damaged in (whole[:-100], whole.replace(b"u", b"v", 1)):
            part.write_bytes(damaged)
            self.assert_refused(flags, r"part-1\.gnnpart: .* damaged")

    def test_parts_of_different_cuts(self):
        flags, tables = self.cut(self.whole, 2), named_shop()
        tables["item"]["x"][0][0] += 1
        other = self.cut(self.store(test_sampling.EMBEDDINGS, tables, "other"), 2)
        shutil.copy(other[1] / "part-1.gnnpart", flags[1])
        self.assert_refused(flags, "different cuts")

    def test_the_wrong_number_of_ranks(self):
        flags = self.cut(self.whole, 2)
        for ranks in (1, 3):
            self.assert_refused((*flags[:2], "--ranks", ranks), "2 parts")
