"""A whole random sample: a program, its data and how to compile it."""

import functools
import re
from dataclasses import dataclass, replace
from random import Random

from e2e import support
from graphs import choose_tables, draw_weights, write_data
from messages import Messages
from reference.dataset import Dataset
from reference.program import load_program
from reference.tensors import write_arrays
from values import in_order, source_text
from wholes import Wholes

NARROW = [1, 2, 3, 4, 5, 7, 8, 11, 12, 16, 16, 17, 24, 32, 33]
MIDDLING = [40, 48, 63, 64, 64, 65, 96, 100, 128, 129]
WIDE = [192, 256, 257, 300, 512, 602]
HUGE = [1433, 4097, 4200, 5000]


@dataclass(frozen=True)
class Sample:
    seed: int
    tables: tuple
    # The `loss` and `output` statements.
    roots: tuple
    precision: str = "f32"
    flags: tuple = ()
    # Cuts every table short.
    most_rows: int | None = None

    def write(self, folder):
        """Writes model.gnn, data/ and weights.safetensors, and returns what the reference reads."""
        folder.mkdir(parents=True, exist_ok=True)
        flags = " ".join(["--precision", self.precision, *self.flags])
        source = folder / "model.gnn"
        source.write_text(f"# Seed {self.seed}: {flags}\n{source_text(self.tables, self.roots)}")
        write_data(folder / "data", self.seed, self.tables, self.roots, self.most_rows)
        program = _load_settled(source)
        data = Dataset(folder / "data", program.declared)
        weights = draw_weights(self.seed, program.declared, data)
        write_arrays(folder / "weights.safetensors", weights)
        return program, data, weights


def _load_settled(source):
    """Answers the compiler where it asks about an input that a loss reads from other rows."""
    try:
        return load_program(source)
    except support.CommandError as problem:
        names = re.findall(r"\.(\w+)` (?:may be a label or a|is both a target and)", str(problem))
        if not names:
            raise
    source.write_text(re.sub(rf"\b({'|'.join(names)}):", r"feature \1:", source.read_text()))
    return load_program(source)


def _loss(maker, value):
    """A loss statement that sends a gradient to every element of the value."""
    random, rows, shape = maker.random, value.rows, value.shape
    holes = random.choice([0, 0, 0.2])
    if not rows or not rows.declared or maker.chance(0.15):
        text = random.choice(["loss 2 + sin({0})", "loss ({0} - 0.3) ^ 2", "loss softplus({0})"])
        return maker.statement(rows, shape, text, value)
    if len(shape) == 1 and shape[0] > 1 and maker.chance(0.5):
        operands = [value, maker.field(rows, "category", shape[0], holes)]
        text = "loss cross_entropy({0}, {1})"
        if maker.chance(0.2):
            operands.append(maker.bind(None, shape, f"linspace(0.5, 2, {shape[0]})"))
            return maker.statement(rows, shape, text + ", weight = {2}[{1}]", *operands)
    else:
        content, text = random.choice(
            [
                ("binary", "loss binary_cross_entropy({0}, {1})"),
                ("normal", "loss ({0} - {1}) ^ 2"),
                ("normal", "loss abs({0} - {1})"),
                ("normal", "loss mean(({0} - {1}) ^ 2, axis = 0)"),
            ]
        )
        label = maker.field(
            rows, content, value.width, holes / (value.width if "mean" in text else 1)
        )
        operands = [value, maker.reshaped(label, shape)]
    if maker.chance(0.2):
        operands.append(maker.field(rows, "positive", 1))
        text += ", weight = {2}"
    return maker.statement(rows, shape, text, *operands)


def _with_references(maker, value):
    """A loss on graphs whose prediction adds the references of its label."""
    label = maker.field(value.rows, "normal", value.width, maker.random.choice([0, 0.2]))
    kinds = maker.field(maker.tables[1], "category", maker.random.choice([2, 5]))
    text = "loss ({0} + reference({1}, {2}) - {1}) ^ 2"
    return maker.statement(value.rows, value.shape, text, value, label, kinds)


def _varied_loss(maker, value):
    """One that may have a name, smooth its labels, or take references."""
    if value.rows and value.rows.text == "g" and len(value.shape) == 1 and maker.chance(0.4):
        loss = _with_references(maker, value)
    else:
        loss = _loss(maker, value)
    text = loss.text
    if maker.chance(0.5):
        text = text.replace(
            " cross_entropy({0}, {1}", " cross_entropy({0}, {1}, label_smoothing = 0.2"
        )
    return replace(loss, text=text.replace("loss", "loss {name} =") if maker.chance(0.3) else text)


def _metric(maker):
    rows = None if maker.chance(0.2) else maker.any_set()
    value = maker.grow(rows, maker.shape(rows), 2)
    text = maker.random.choice(["", ", better = lower", ", better = higher"])
    return maker.statement(rows, value.shape, "metric {name} = 2 + tanh({0})" + text, value)


def _outputs(maker, value):
    if value.rows and value.rows.joins_edges:
        return []
    return [maker.statement(value.rows, value.shape, "output {name} = {0}", value)]


def _roots(maker, tables, fuel):
    every = isinstance(maker, Wholes)
    nodes = [table for table in tables if not table.source and table.size]
    if every and maker.chance(0.3):
        # So that the first loss can be on a built set.
        maker.into(maker.random.choice(nodes), (1,))
    roots = []
    for number in range(maker.random.choice([1, 1, 1, 2, 3])):
        # Added loops have no split, unless they are built.
        edges = [g for g in maker.edge_sets if g.size and (g.built or "self_loops" not in g.text)]
        sets = [None] if number and maker.chance(0.3) else nodes
        rows = maker.random.choice(edges if edges and maker.chance(0.15) else sets)
        value = maker.grow(rows, maker.shape(rows), 4 if number else fuel)
        if not any(part.text.startswith("param") for part in in_order([value])):
            value = maker.bind(rows, value.shape, "{0} * {1}", value, maker.param(value.shape))
        roots.append((_varied_loss if every else _loss)(maker, value))
        if not number or maker.chance(0.5):
            roots += _outputs(maker, value)
    if maker.chance(0.2):
        rows = maker.random.choice(nodes + maker.edge_sets)
        value = maker.grow(rows, maker.shape(rows), 1)
        roots += _outputs(maker, value)
    if every and maker.chance(0.25):
        roots.append(_metric(maker))
    return tuple(roots)


@functools.cache
def optional_passes():
    lines = support.gnnc("compile", "--list-passes").stdout.splitlines()
    return [line.split()[0] for line in lines]


def _options(random, passes):
    (precision,) = random.choices(["f32", "bf16", "f16"], [8, 1, 1])
    flags = []
    if passes and random.random() < 0.25:
        off = random.sample(passes, random.choice([1, 1, 2, len(passes)]))
        flags += ["--disable", ",".join(off)]
    if random.random() < 0.2:
        flags += ["--cpu", "x86-64-v3"]
    return precision, tuple(flags)


def generate(seed, passes=()):
    """`passes` names the optimisations that may be switched off."""
    random = Random(seed)
    (widest,) = random.choices([NARROW, MIDDLING, WIDE, HUGE], [12, 5, 2, 1])
    widths = [random.choice(NARROW), random.choice(NARROW), random.choice(widest)]
    # A third of the samples only pass messages, which every way of running a model can do.
    every = seed % 3 > 0
    tables = choose_tables(random, max(widths), 0.5 if every else 0.25)
    maker = (Wholes if every else Messages)(random, widths, tables)
    roots = _roots(maker, tables, random.choice([6, 10, 15, 22]))
    return Sample(seed, tables, roots, *_options(random, list(passes)))
