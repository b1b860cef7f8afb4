"""Weights keep their ids, names and checksum through the package and other libraries."""

import contextlib

import numpy as np
import safetensors
import safetensors.numpy

import gnnc
from e2e import support
from e2e.test_formats import KEPT

MODEL = """
const classes = 2
data { nodes v { kind: category(2, names), y: category(classes, names) } }
model {
  output h = NodeEmbedding(v, 2, name = "own") + Embedding(v.kind, 2, name = "kind")
  logits = Linear(h, classes, name = "head")
  output guess = argmax(logits)
  loss cross_entropy(logits, v.y)
}
train { epochs = 2 }
"""


def nodes(ids, kinds, labels):
    return {"v": {"id": ids, "kind": kinds, "y": labels, "split": ["train"] * len(ids)}}


DATA = nodes(["a", "b", "é"], ["x", "y", "x"], ["01", "02", "01"])


class Weights(support.TestCase):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.folder))
        self.trainer = gnnc.Trainer(support.compile_program(MODEL), quiet=True)
        self.trained = self.trainer.train(DATA, "run")
        self.file = self.trained.path / "best.safetensors"

    def test_edited_arrays_keep_their_fills_and_centres(self):
        program = """
            data { nodes v { n: float = mean } }
            model { output z = concat(v.n, standardize(v.n)); loss Linear(z, 1) ^ 2 }
        """
        trainer = gnnc.Trainer(support.compile_program(program), quiet=True)
        first = self.tables("first", v={"n": [2**40 - 1, 2**40 + 1], "split": ["train"] * 2})
        weights = gnnc.read_weights(trainer.train(first, "large", epochs=0))
        later = self.tables("later", v={"id": "ab", "n": [2**40 + 3, None]})
        found = trainer.predict(later, gnnc.write_weights("edited", weights))["z"]
        np.testing.assert_array_equal(found, [[2**40, 3], [2**40, 0]])

    def test_edited_arrays_keep_their_ids_and_names(self):
        weights = gnnc.read_weights(self.trained)
        self.assertCountEqual(weights, ["own.W", "kind.W", "head.W", "head.b"])
        weights["own.W"] = 2 * weights["own.W"]
        other = nodes(["b", "new"], ["y", "z"], ["01", "01"])
        wanted = [weights["own.W"][1] + weights["kind.W"][1], [0, 0]]
        for given in weights, gnnc.write_weights("edited", weights):
            np.testing.assert_array_equal(self.trainer.predict(other, given)["h"], wanted)
            guesses = self.trainer.predict_frames(other, given)["guess"].guess
            self.assertLessEqual(set(guesses), {"01", "02"})
        np.testing.assert_equal(gnnc.read_weights("edited"), weights)

    def test_damage_is_named(self):
        damaged = bytearray(self.file.read_bytes())
        damaged[-20] ^= 4
        self.file.write_bytes(damaged)
        message = "best.safetensors: the file is damaged"
        self.assertRaisesRegex(ValueError, message, gnnc.read_weights, self.trained)
        self.assertRaisesRegex(gnnc.GnncError, message, self.trainer.predict, DATA, self.trained)

    def test_another_library_saves_it_again(self):
        tensors = safetensors.numpy.load_file(self.file)
        with safetensors.safe_open(self.file, "np") as file:
            metadata = file.metadata()
        safetensors.numpy.save_file(tensors, "copy", metadata)
        np.testing.assert_equal(*(self.trainer.predict(DATA, x) for x in ("copy", self.trained)))
        tensors["head.b"] += 1
        safetensors.numpy.save_file(tensors, "edited", metadata)
        self.assertRaisesRegex(ValueError, "without the metadata key", gnnc.read_weights, "edited")
        safetensors.numpy.save_file(tensors, "newer", {"gnnc.format_version": "3"})
        self.assertRaisesRegex(ValueError, "version '3'", gnnc.read_weights, "newer")

    def test_a_new_head(self):
        trainer = gnnc.Trainer(support.compile_program(MODEL, "-D", "classes=3"), quiet=True)
        data = nodes(["a", "b", "é"], ["x", "y", "x"], ["p", "q", "r"])
        run = trainer.train(data, "new", weights=self.trained, partial_weights=True, epochs=0)
        old, new = gnnc.read_weights(self.trained), gnnc.read_weights(run)
        np.testing.assert_array_equal(new["own.W"], old["own.W"])
        self.assertLessEqual(set(trainer.predict_frames(data, run)["guess"].guess), set("pqr"))

    def test_the_first_format_keeps_its_ids_and_names_too(self):
        trainer = gnnc.Trainer(support.compile_program((KEPT / "model.gnn").read_text()))
        weights = gnnc.read_weights(KEPT / "trained")
        frames = trainer.predict_frames(KEPT / "users.store", weights)
        recorded = support.read_csv(KEPT / "predictions/guess.csv")
        self.assertEqual(frames["guess"].to_dict("records"), recorded)
