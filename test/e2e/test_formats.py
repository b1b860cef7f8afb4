"""The files of the first formats still open, and damage to weights is noticed."""

import json
import shutil
import struct
import uuid

from e2e import support

KEPT = support.ROOT / "test/e2e/Inputs/formats-1"


def read_file(path):
    """A safetensors file as its header and its body."""
    raw = path.read_bytes()
    start = 8 + struct.unpack("<Q", raw[:8])[0]
    return json.loads(raw[8:start]), raw[start:]


def write_file(path, header, body):
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + body)
    return path


def read_texts(path, key):
    """The ids or names that a weights file has under a key."""
    tensors = support.read_tensors(path)
    text, ends = bytes(tensors[f"{key}.bytes"].values), tensors[f"{key}.ends"].values
    return [text[start:end].decode() for start, end in zip([0, *ends], ends)]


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

    def test_the_run_folder_carries_its_time_bound(self):
        unbound = (KEPT / "model.gnn").read_text().replace("time = user.joined", "")
        flags = ("--data", KEPT / "users.store", "--weights", KEPT / "trained")
        bound, carried, lifted = (
            support.run(trainer, "eval", *flags, *more).stdout
            for trainer, more in (
                (self.trainer, ()),
                (support.compile_program(unbound), ()),
                (self.trainer, ("--time", "none", "--fanout", 1)),
            )
        )
        self.assertEqual(carried, bound)
        self.assertNotEqual(lifted, bound)
        alone = shutil.copy(KEPT / "trained/best.safetensors", self.folder)
        flags = ("--data", KEPT / "users.store", "--weights", alone)
        self.assertEqual(support.run(self.trainer, "eval", *flags).stdout, bound)
        asks = support.run(support.compile_program(unbound), "eval", *flags, status=1)
        self.assertIn("--time joined, or --time none", asks.stderr)

    def test_every_tensor_id_and_name_of_the_weights_carries_over(self):
        old = KEPT / "trained/last.safetensors"
        flags = ("--weights", old, "--epochs", 0)
        new = self.train(self.trainer, KEPT / "users.store", *flags) / "last.safetensors"
        tensors = support.read_tensors(new)
        kept = {name: each for name, each in tensors.items() if not name.startswith("gnnc.")}
        self.assertEqual(kept, support.read_tensors(old))
        metadata = read_file(old)[0]["__metadata__"]
        for key in "gnnc.ids.user", "gnnc.categories.user.plan", "gnnc.categories.user.y":
            self.assertEqual(read_texts(new, key), json.loads(metadata[key]))
        self.assertEqual(tensors["gnnc.categories.user.tier.trained"].values, [1] * 4)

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

    def test_a_run_that_saw_what_is_now_hidden_resumes_and_drops_its_scores(self):
        for name in "labels", "mirror":
            with self.subTest(name):
                trainer = support.compile_program((KEPT / f"changed/{name}.gnn").read_text())
                run = shutil.copytree(KEPT / "changed" / name, self.folder / name)
                flags = ("--data", KEPT / "changed", "--out", run, "--resume", "--lr", 0)
                kept = support.read_tensors(run / "best.safetensors")
                ended = support.run(trainer, "train", *flags, "--epochs", 2)
                self.assertIn("began with an earlier release", ended.stderr)
                self.assertIsNone(json.loads(ended.stdout)["val_loss"])
                self.assertEqual(support.read_tensors(run / "best.safetensors"), kept)
                longer = support.run(trainer, "train", *flags, "--epochs", 4)
                self.assertNotIn("earlier release", longer.stderr)
                self.assertEqual(json.loads(longer.stdout)["epoch"], 3)
                self.assertEqual(
                    support.read_tensors(run / "last.safetensors"),
                    support.read_tensors(KEPT / "changed" / name / "last.safetensors"),
                )

    def test_a_run_resumes_after_its_standard_layer_was_reworded(self):
        text = (KEPT / "changed/reworded.gnn").read_text()
        run = shutil.copytree(KEPT / "changed/reworded", self.folder / "run")
        flags = ("--data", KEPT / "changed", "--out", run, "--resume", "--lr", 0, "--epochs", 3)
        other = support.compile_program(text.replace("n.x", "2 * n.x"))
        self.assertIn("the model has changed", support.run(other, "train", *flags, status=1).stderr)
        support.run(support.compile_program(text), "train", *flags)
        before, after = support.read_log(run)[1:]
        self.assertAlmostEqual(after["val_loss"], before["val_loss"], 5)

    def test_a_checkpoint_still_refuses_other_data(self):
        run = shutil.copytree(KEPT / "trained", self.folder / "run")
        data = shutil.copytree(KEPT / "tables", self.folder / "tables")
        (data / "user.csv").write_bytes((data / "user.csv").read_bytes().replace(b"7.58", b"7.59"))
        done = support.run(
            self.trainer, "train", "--data", data, "--out", run, "--resume", status=1
        )
        self.assertIn("the data's table 'user' has changed", done.stderr)

    def test_only_training_does_without_a_running_statistic(self):
        tensors = support.read_tensors(KEPT / "trained/best.safetensors")
        del tensors["BatchNorm_0.batch_norm_0.mean"]
        weights = ("--weights", support.write_tensors(self.folder / "weights", tensors))
        done = support.run(self.trainer, "eval", "--data", KEPT / "tables", *weights, status=1)
        self.assertIn("'BatchNorm_0.batch_norm_0.mean' is missing", done.stderr)
        self.train(self.trainer, KEPT / "tables", *weights)

    def test_a_table_of_the_first_format_grows(self):
        text = (KEPT / "model.gnn").read_text().replace("tier: category(4)", "tier: category(6)")
        wider = support.compile_program(text.replace("plan: category(3", "plan: category(5"))
        for name, trainer in ("same", self.trainer), ("wider", wider):
            flags = ("--weights", KEPT / "trained", "--out", self.folder / name)
            support.run(trainer, "predict", "--data", KEPT / "users.store", *flags)
        same, wide = (support.read_csv(self.folder / x / "logits.csv") for x in ("same", "wider"))
        self.assert_close(*([float(row["logits_1"]) for row in rows] for rows in (wide, same)))


MODEL = """
data { nodes n { kind: category(2), y: float } }
model {
  output p = Linear(NodeEmbedding(n, 2) + Embedding(n.kind, 2), 1)
  loss (p - n.y) ^ 2
}
train { epochs = 2 }
"""


class VersionTwo(support.TestCase):
    def trained(self, ids):
        self.trainer = support.compile_program(MODEL)
        kinds = [("ab", "cd")[i % 2] for i in range(len(ids))]
        self.data = self.tables(n={"id": ids, "kind": kinds, "y": [1] * len(ids)})
        return self.train(self.trainer, self.data)

    def evaluate(self, weights, status):
        flags = ("--data", self.data, "--weights", weights)
        return support.run(self.trainer, "eval", *flags, status=status)

    def test_the_header_does_not_grow_with_the_ids(self):
        ids = [str(uuid.UUID(int=i * 2**100)) for i in range(20000)]
        run = self.trained(ids)
        for name in "best", "last", "checkpoint":
            file = run / f"{name}.safetensors"
            self.assertLess(len(json.dumps(read_file(file)[0])), 8000)
            self.assertEqual(read_texts(file, "gnnc.ids.n"), ids)

    def test_a_flipped_bit_in_any_tensor_is_named(self):
        run = self.trained(list("abcdefghij"))
        for name, command in ("best", "eval"), ("checkpoint", "train"):
            file = run / f"{name}.safetensors"
            header, body = read_file(file)
            flags = ("--weights", run) if command == "eval" else ("--out", run, "--resume")
            for tensor in header.keys() - {"__metadata__"}:
                damaged = bytearray(body)
                damaged[header[tensor]["data_offsets"][1] - 1] ^= 1
                write_file(file, header, damaged)
                done = support.run(self.trainer, command, "--data", self.data, *flags, status=1)
                self.assertIn(f"{file}: the file is damaged", done.stderr)

    def test_the_checksum_covers_the_header(self):
        run = self.trained(range(10))
        file = run / "checkpoint.safetensors"
        good = file.read_bytes()
        for old, new in (
            (b'"gnnc.ids.n":"10"', b'"gnnc.ids.o":"10"'),
            (b'\\"Epoch\\":3', b'\\"Epoch\\":2'),
            (b'"F32"', b'"I32"'),
            (b"[2,1]", b"[1,2]"),
        ):
            self.assertIn(old, good)
            file.write_bytes(good.replace(old, new, 1))
            self.assertIn("the file is damaged", self.evaluate(file, 1).stderr)

    def test_a_file_that_another_tool_edited(self):
        file = self.trained(list("abcdefghij")) / "best.safetensors"
        before = self.evaluate(file, 0).stdout
        header, body = read_file(file)
        header["__metadata__"]["format"] = "pt"
        self.assertEqual(self.evaluate(write_file(file, header, body), 0).stdout, before)
        first, last = header["Linear_0.b"]["data_offsets"]
        body = body[:first] + struct.pack("<f", 9) + body[last:]
        message = self.evaluate(write_file(file, header, body), 1).stderr
        self.assertIn("without the metadata key 'gnnc.checksum'", message)
        del header["__metadata__"]["gnnc.checksum"]
        edited = self.evaluate(write_file(file, header, body), 0).stdout
        self.assertNotEqual(edited, before)
        del header["__metadata__"]
        self.data = self.tables(
            "turned", n={"id": list("jihgfedcba"), "kind": ["cd", "ab"] * 5, "y": [1] * 10}
        )
        turned = self.evaluate(write_file(file, header, body), 0).stdout
        self.assert_close(json.loads(turned).values(), list(json.loads(edited).values()))
        floats = support.write_tensors(self.folder / "floats", support.read_tensors(file))
        self.assertEqual(self.evaluate(floats, 0).stdout, turned)
