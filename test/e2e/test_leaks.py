"""Training is the same, bit for bit, whatever the held-out rows of a generated task hold.

GNNC_TEST_SEEDS=FIRST:END chooses other samples.
"""

import os
import random
import struct

from e2e import leak_links, leak_tasks, support


def seeds():
    if chosen := os.environ.get("GNNC_TEST_SEEDS"):
        return range(*map(int, chosen.split(":")))
    return range(60 if support.FULL else 5)


def bits(values):
    return struct.pack(f"{len(values)}d", *values)


class HeldOutRows(support.TestCase):
    def trained(self, program, tables, flags, as_store):
        """The bits of the last weights and statistics, and of each epoch's training loss."""
        data = self.tables(f"data{len(list(self.folder.iterdir()))}", **tables)
        if as_store:
            (model := self.folder / "model.gnn").write_text(program)
            support.gnnc("import", data, "--model", model, "-o", data := data.with_suffix(".store"))
        trainer = support.compile_program(program)
        run = self.train(trainer, data, "--epochs", 3, "--lr", 0.05, *flags)
        weights = support.read_tensors(run / "last.safetensors")
        return {
            "loss": bits([epoch["loss"] for epoch in support.read_log(run)]),
            # The format's own tensors hold ids, and held-out rows have those too.
            **{name: bits(t.values) for name, t in weights.items() if not name.startswith("gnnc.")},
        }

    def check(self, generate, seed):
        draws = random.Random(f"{generate.__name__} {seed}")
        task = generate(draws)
        flags, as_store = (*task.flags, "--seed", seed), draws.random() < 0.3
        first, same, other = (
            self.trained(task.program, tables, flags, as_store)
            for tables in (task.tables, task.held_out_changed, task.training_changed)
        )
        context = f"with {flags} in\n{task.program}"
        self.assertNotEqual(task.tables, task.held_out_changed)
        self.assertEqual([name for name in first if first[name] != same[name]], [], context)
        noticed = {name for name in first if first[name] != other[name]}
        self.assertGreater(noticed, {"loss"}, context)

    def test_cannot_steer_training(self):
        for generate in leak_tasks.GENERATORS + leak_links.GENERATORS:
            for seed in seeds():
                with self.subTest(task=generate.__name__, seed=seed):
                    self.check(generate, seed)
