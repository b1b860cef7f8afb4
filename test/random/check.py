"""Compares a sample's trainer with the reference evaluator."""

import json
import shutil
import subprocess
from typing import NamedTuple

import numpy as np

from e2e import support
from reference.evaluator import F32_ROUNDING, Rounding, Step, with_statistics
from reference.sets import domain
from reference.tensors import read_arrays, worst_error, write_arrays

SEED = 7
F16_MOST = 65504


class Precision(NamedTuple):
    # The conformance cases' usual bound on the relative error, and their share (see worst_error).
    tolerance: float
    share: float
    # The relative error of one operation.
    rounding: float


PRECISIONS = {
    "f32": Precision(1e-4, 0.01, F32_ROUNDING),
    "bf16": Precision(0.1, 0.2, 2**-8),
    "f16": Precision(0.02, 0.2, 2**-11),
}


SPLITS = ("train", "val", "test")
# Flags that make `grad` reach the same gradients by another path. A sample sizes its own batches.
OTHER_WAYS = {
    "sampled": ("--batch-size", 10**6),
    "ranks": ("--ranks", 3),
    "parts": ("--ranks", 3),
    "batches": ("--batch-graphs",),
}
# Other commands by another path: the command and its flags.
VARIANTS = {
    "eval-ranks": ("eval", "--ranks", 2),
    "eval-batches": ("eval", "--batch-graphs"),
    "predict-ranks": ("predict", "--ranks", 2),
    "predict-batches": ("predict", "--batch-graphs"),
}


def without_outputs(tensors):
    return {name: values for name, values in tensors.items() if not name.startswith("output.")}


class Stage(NamedTuple):
    command: str
    device: str


class Outcome(NamedTuple):
    # "agrees", "rejected" as ill-conditioned, or "fails".
    verdict: str
    reason: str = ""
    stage: Stage | None = None


def stages_of(sample):
    """`grad` on both devices, and each other command on one of them."""
    devices = support.DEVICES if support.has_cuda() else ("cpu",)
    commands = ["eval", "predict"]
    # A step on a graph set holds the training graphs only, which the reference does not imitate.
    if not any(table.graphs for table in sample.tables):
        commands.append("train")
    commands += ["sampled", "ranks"]
    if sample.seed % 4 < 2:
        commands.append("parts")
    if any(table.graphs for table in sample.tables):
        commands += [list(VARIANTS)[sample.seed // 2 % len(VARIANTS)], "batches", "steps"]
    others = [Stage(c, devices[(sample.seed + i) % len(devices)]) for i, c in enumerate(commands)]
    return [*(Stage("grad", device) for device in devices), Stage("threads", "cpu"), *others]


class Trial:
    """A sample written to a folder."""

    def __init__(self, sample, folder):
        shutil.rmtree(folder, ignore_errors=True)
        self.sample, self.folder = sample, folder
        self.precision = PRECISIONS[sample.precision]
        self.inputs = sample.write(folder)
        self._exact = {}
        self._undecided = False

    def _reference(self, command, rounding=None):
        # `train` runs twice with a rate too small to move a weight, and reports the second step.
        if command in OTHER_WAYS:
            return without_outputs(self._reference("grad", rounding))
        number = {"grad": 0, "train": 1}.get(command)
        step = Step(*self.inputs, number, SEED, rounding)
        if self.sample.precision == "f16" and step.largest_value() > F16_MOST / 2:
            return {"a value": np.inf}
        if command == "eval":
            return {key: score for split in SPLITS for key, score in step.report(split).items()}
        if command == "train":
            return {"loss": step.loss()}
        return step.grad() if command == "grad" else step.outputs()

    def expected(self, command):
        if command in OTHER_WAYS:
            return without_outputs(self.expected("grad"))
        if command not in self._exact:
            self._exact[command] = self._reference(command)
        return self._exact[command]

    def _error(self, values, command):
        return worst_error(values, self.expected(command), self.precision.share)

    def ill_conditioned(self, command, seeds):
        """Whether rounding alone can move the results by a third of the tolerance."""
        roundings = (Rounding(self.precision.rounding, seed) for seed in seeds)
        with np.errstate(all="ignore"):
            errors = (self._error(self._reference(command, r), command)[0] for r in roundings)
            return any(error > self.precision.tolerance / 3 for error in errors)

    def _run(self, command, device, *arguments, weights="weights", data="data"):
        common = ("--data", data, "--weights", f"{weights}.safetensors", "--seed", SEED)
        if arguments[-1:] == ("--batch-graphs",):
            arguments += (2 + self.sample.tables[0].size // 8,)
        options = {"device": device, "cwd": self.folder, "timeout": 120}
        return support.run(self.folder / "model", command, *common, *arguments, **options)

    def _grad(self, device, threads=2):
        out = self.folder / f"grad-{device}-{threads}.safetensors"
        if not out.exists():
            self._run("grad", device, "--threads", threads, "--out", out)
        return out

    def _train(self, device, out, *flags):
        flags = ("--epochs", 2, "--optimizer", "sgd", "--lr", 1e-30, *flags)
        try:
            self._run("train", device, "--out", out, *flags)
        except support.CommandError as problem:
            if "the loss is undefined" not in str(problem):
                raise

    def _trained_weights(self):
        """Prediction reads no split, so it needs what `standardize` and `reference` found."""
        references = {
            f"gnnc.references.{table}.{field}": fit
            for table, rows in self.inputs[1].tables.items()
            for field, fit in rows.references.items()
        }
        return with_statistics(*self.inputs) | references

    def _actual(self, command, device, *flags):
        out = self.folder / "".join(map(str, [command, *flags]))
        if command == "grad":
            return read_arrays(self._grad(device))
        if command in OTHER_WAYS:
            data = self.folder / "data"
            if command == "parts":
                data = support.cut_into_parts(self.folder / "model.gnn", data, 3, self.folder)
            self._run("grad", device, "--out", out, *OTHER_WAYS[command], data=data)
            return read_arrays(out)
        if command == "eval":
            report = json.loads(self._run("eval", device, *flags).stdout)
            return {key: np.nan if loss is None else loss for key, loss in report.items()}
        if command == "predict":
            write_arrays(self.folder / "trained.safetensors", self._trained_weights())
            self._run("predict", device, "--out", out, "--format", "npy", *flags, weights="trained")
            return {name: np.load(out / f"{name}.npy") for name in self.expected("predict")}
        self._train(device, out, "--eval-every", 0)
        loss = support.read_log(out)[-1]["loss"]
        return {"loss": np.nan if loss is None else loss}

    def _reported_scores(self):
        """A split with no rows is left out of the report."""
        step = Step(*self.inputs, None, SEED)
        return {key for split in SPLITS for key in step.report(split)}

    def _ops(self, *names):
        return [op for op in self.inputs[0].ops if op.name in names]

    def _has_batches(self):
        parameters = self.inputs[0].declared["Parameters"]
        in_graphs = any(table.graphs for table in self.sample.tables)
        return in_graphs and not any(each["Table"] for each in parameters)

    def _joins_graphs(self):
        """Whether a set is built among the graphs themselves."""
        groups = (op.arguments[0][-1] for op in self._ops("build"))
        return any(each[0] == "all" and domain(each)[0] != "nodes" for each in groups)

    def _is_same_in_batches(self, command):
        """Whether each graph's results are free of the other graphs of its step."""
        sums_rows = self._ops("total") or any(not op.type.set for op in self._ops("gradient"))
        if not self._has_batches() or self._joins_graphs() or sums_rows:
            return False
        if command != "batches":
            return True
        # In training each batch draws anew, and counts by its share of the first loss's rows.
        return len(self._ops("loss")) == 1 and not self._ops("batch_norm", "dropout", "uniform")

    def _is_rightly_refused(self, problem):
        if "two parts may hold one edge" in str(problem):
            return any(op.type.set and op.type.set[0] == "listed" for op in self._ops("param"))
        if "needs whole graphs" in str(problem):
            return self._ops("build", "rank") and not self._has_batches()
        return "joins the graphs of a step" in str(problem) and self._joins_graphs()

    def _can_be_sampled(self):
        """Statistics are over the rows of a sample, so they differ from the whole graph's."""
        plan = json.loads(
            support.gnnc("compile", "model.gnn", "--emit", "plan", cwd=self.folder).stdout
        )
        learned = (parameter["Learned"] for parameter in plan["Declared"]["Parameters"])
        return plan["Seeds"] >= 0 and all(learned) and not self._ops("total")

    def _judge(self, stage):
        """Why the stage fails, or None."""
        if stage.command == "compile":
            flags = ("--precision", self.sample.precision, *self.sample.flags)
            support.gnnc("compile", "model.gnn", *flags, cwd=self.folder)
            return None
        if stage.command == "sampled" and not self._can_be_sampled():
            return None
        if stage.command == "threads":
            same = self._grad("cpu", 1).read_bytes() == self._grad("cpu", 2).read_bytes()
            return None if same else "1 and 2 threads give different bytes"
        if stage.command == "steps":
            # Batches of changing sizes have no reference here, but must run.
            flags = ("--batch-graphs",) * self._has_batches()
            ranks = 1 + self.sample.seed // 2 % 2
            self._train(stage.device, self.folder / "steps", "--ranks", ranks, *flags)
            return None
        command, *flags = VARIANTS.get(stage.command, [stage.command])
        if stage.command.endswith("batches") and not self._is_same_in_batches(command):
            return None
        actual = self._actual(command, stage.device, *flags)
        if command == "eval" and (extra := actual.keys() - self._reported_scores()):
            return f"reports {sorted(extra)}, which have no rows"
        error, where = self._error(actual, command)
        if error <= self.precision.tolerance:
            return None
        # The first trial can miss a value within rounding of a kink, such as relu's, or a tie.
        if self.ill_conditioned(command, range(12)):
            self._undecided = True
            return None
        return f"off by {error:.2g} in {where}"

    def check(self, stages):
        if self.ill_conditioned("grad", [None]):
            return Outcome("rejected")
        for stage in dict.fromkeys([Stage("compile", ""), *stages]):
            try:
                reason = self._judge(stage)
            except (support.CommandError, subprocess.TimeoutExpired) as problem:
                reason = None if self._is_rightly_refused(problem) else f"stopped: {problem}"
            if reason:
                return Outcome("fails", reason, stage)
        return Outcome("rejected") if self._undecided else Outcome("agrees")


def check(sample, folder, stages=None):
    try:
        trial = Trial(sample, folder)
    except support.CommandError as problem:
        return Outcome("fails", f"refused: {problem}", Stage("compile", ""))
    return trial.check(stages or stages_of(sample))
