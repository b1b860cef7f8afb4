"""The examples compile and learn, and a run repeats bit for bit."""

import itertools
import json
import math
import os
import random
import statistics
import sys

from e2e import support

EXAMPLES = support.ROOT / "examples"


def splits(count):
    return [("train", "train", "train", "val", "test")[row % 5] for row in range(count)]


def pair_forces(positions, images):
    """The energy and forces of a pair potential that ends at a distance of 4."""
    energy, forces = 0, [[0, 0, 0] for _ in positions]
    for (here, force), there, image in itertools.product(zip(positions, forces), positions, images):
        r = [b + shift - a for a, b, shift in zip(here, there, image)]
        if 0 < (d := math.hypot(*r)) < 4:
            energy += 0.05 * (4 - d) ** 3
            force[:] = (f - 0.3 * (4 - d) ** 2 * x / d for f, x in zip(force, r))
    return energy, forces


def frames(elements, sites, side=None):
    """Atoms that shake about their sites, in periodic cubes if those have a side."""
    draw, count = random.Random(0), 100
    images = list(itertools.product([side * k for k in range(-2, 3)] if side else [0], repeat=3))
    mol = {"id": range(count), "energy": [], "split": splits(count)}
    if side:
        mol["cell"] = [[side, 0, 0, 0, side, 0, 0, 0, side]] * count
    atom = {"graph": [], "element": list(elements) * count, "pos": [], "force": []}
    for frame in range(count):
        positions = [[draw.gauss(x, 0.2) for x in site] for site in sites]
        energy, forces = pair_forces(positions, images)
        mol["energy"].append(energy - 500 * len(sites))
        atom["graph"] += [frame] * len(sites)
        atom["pos"] += positions
        atom["force"] += forces
    return {"mol": mol, "atom": atom}


def rings():
    """Twelve like atoms, in two rings or in three. Messages alone cannot tell which."""
    count = 100
    bonds = [
        (12 * mol + at, 12 * mol + at - at % size + (at + step) % size)
        for mol, size in zip(range(count), itertools.cycle([6, 4]))
        for at in range(12)
        for step in (1, -1)
    ]
    return {
        "mol": {"id": range(count), "y": [0, 1] * (count // 2), "split": splits(count)},
        "atom": {"graph": [at // 12 for at in range(12 * count)], "kind": [0] * (12 * count)},
        "bond": dict(zip(("src", "dst"), zip(*bonds))),
    }


def citations():
    """Papers mostly cite those of their topic, and take some of their words from it."""
    draw, count, words = random.Random(0), 350, 1433

    def related(paper, chance, size):
        return draw.choice(range(paper % 7, size, 7) if draw.random() < chance else range(size))

    texts = [{related(paper, 0.2, words) for _ in range(20)} for paper in range(count)]
    sources = list(range(count)) * 4
    return {
        "paper": {
            "x": [[int(word in text) for word in range(words)] for text in texts],
            "y": [paper % 7 for paper in range(count)],
            "split": ["train"] * 35 + ["val"] * 70 + ["test"] * (count - 105),
        },
        "cites": {"src": sources, "dst": [related(paper, 0.9, count) for paper in sources]},
    }


class Papers(support.TestCase):
    """Smaller forms of the examples learn on stand-ins for their datasets."""

    def learn(self, name, data, *flags, **consts):
        defines = (f"-D{key}={value}" for key, value in consts.items())
        trainer = support.compile_program((EXAMPLES / f"{name}.gnn").read_text(), *defines)
        flags = ("--data", data, "--out", self.folder / "run", "--overwrite", *flags)
        return json.loads(support.run(trainer, "train", *flags).stdout)

    def assert_learns_forces(self, name, tables, atoms_per_energy, *flags):
        report = self.learn(name, self.tables(**tables), *flags, hidden=16, depth=2)
        forces = [abs(f) for force in tables["atom"]["force"] for f in force]
        spread = statistics.stdev(tables["mol"]["energy"]) / atoms_per_energy
        self.assertLess(report["test_force_mae"], 0.1 * statistics.mean(forces))
        self.assertLess(report["test_energy_mae"], 0.3 * spread)

    def test_painn(self):
        sites = [(0, 0, 0), (1.5, 0, 0), (0, 1.5, 0), (0, 0, 1.5)]
        self.assert_learns_forces("ethanol_painn", frames("COHH", sites), 1, "--lr", 0.01)

    def test_periodic_schnet(self):
        tables = frames(["Si", "Si"], [(0, 0, 0), (1.6, 1.6, 1.6)], side=3.2)
        self.assert_learns_forces("silicon_schnet", tables, 2)

    def test_gps_sees_rings_through_its_positional_encodings(self):
        store = self.folder / "rings.store"
        support.gnnc("import", self.tables(**rings()), "-o", store, "--random-walk-pe", 16)
        report = self.learn("nci1_gps", store, hidden=32, depth=1)
        self.assertEqual(report["test_accuracy"], 1)

    def test_dgcnn(self):
        support.call(
            sys.executable, EXAMPLES / "make_data.py", "shapes_dgcnn", self.folder / "data"
        )
        report = self.learn("shapes_dgcnn", self.folder / "data", widths="16,16")
        self.assertGreater(report["test_accuracy"], 0.9)

    def test_vgae(self):
        # The untrained encoder gives about 0.58.
        report = self.learn("cora_vgae", self.tables(**citations()))
        self.assertGreater(report["test_roc_auc"], 0.8)

    def test_contrast_makes_embeddings_that_a_probe_can_read(self):
        data = self.tables(**citations())
        for name in ("cora_dgi", "cora_grace"):
            with self.subTest(name):
                frozen, trained = (
                    self.learn(name, data, *flags, hidden=32)["test_accuracy"]
                    for flags in (("--lr", "encoder.*=0"), ())
                )
                self.assertGreater(trained, frozen + 0.2)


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
