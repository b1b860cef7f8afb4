"""The files of the first formats still open."""

import shutil

from e2e import support

KEPT = support.ROOT / "test/e2e/Inputs/formats-1"


class VersionOne(support.TestCase):
    def setUp(self):
        super().setUp()
        self.trainer = support.compile_program((KEPT / "model.gnn").read_text())

    def test_the_store_and_weights_predict_what_they_did(self):
        for index, data in enumerate(("users.store", "tables")):
            out = self.folder / str(index)
            flags = ("--data", KEPT / data, "--weights", KEPT / "trained", "--out", out)
            self.assertEqual(support.run(self.trainer, "predict", *flags).stderr, "")
            for name in "guess", "logits":
                rows, recorded = (
                    support.read_csv(folder / f"{name}.csv")
                    for folder in (out, KEPT / "predictions")
                )
                self.assertEqual([row["id"] for row in rows], [row["id"] for row in recorded])
                for row, wanted in zip(rows, recorded):
                    for column in wanted.keys() - {"id", "guess"}:
                        self.assertAlmostEqual(float(row[column]), float(wanted[column]), 5)
                    self.assertEqual(row.get("guess"), wanted.get("guess"))

    def test_the_checkpoint_resumes_as_it_did(self):
        run = shutil.copytree(KEPT / "trained", self.folder / "run")
        for epochs in 4, 5:
            flags = ("--data", KEPT / "users.store", "--out", run, "--epochs", epochs)
            support.run(self.trainer, "train", *flags, "--resume")
        self.assertEqual(support.read_log(run)[:3], support.read_log(KEPT / "trained"))
        self.assertEqual(len(support.read_log(run)), 5)
        tensors = support.read_tensors(run / "last.safetensors")
        # Batch normalisation cancels these two, so Adam follows their gradients' rounding.
        noise = {"Linear_0.b", "Linear_1.b", "BatchNorm_0.batch_norm_0.mean"}
        for name, recorded in support.read_tensors(KEPT / "resumed.safetensors").items():
            self.assertEqual(tensors[name].shape, recorded.shape)
            if name not in noise:
                for value, wanted in zip(tensors[name].values, recorded.values):
                    self.assertAlmostEqual(value, wanted, 4, name)
        support.call(self.trainer, "report", run, KEPT / "trained")
