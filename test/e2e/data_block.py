"""What the tests of the `data` block share."""

import gzip
import tempfile
from pathlib import Path

import numpy as np

from e2e import support

SHOP = """
data {
  missing = ["?", -999]
  skip = ["audit_*"]
  nodes customer {
    file = "Customers.csv"
    key = "Customer No"
    joined: time { column = "Sign-up", date_format = "%d/%m/%Y" }
    tier: category(3) { column = "Plan" }
    churned: float { column = "Left" }
    skip = "Notes"
    split = "Cohort", val = "b", test = "c"
  }
  nodes order {
    file = "Orders.csv"
    key = "order_no"
    at: time { column = "Placed" }
    total: float = 0 { column = "Total" }
  }
  edges placed: order -> customer { foreign_key = "Customer No" }
}
model {
  over placed {
    output spent = sum(order.total[src])
    output waited = sum(order.at[src] - customer.joined[dst]) / 86400
  }
  output logit = Linear(concat(Embedding(customer.tier, 2), spent), 1)
  loss binary_cross_entropy(logit, customer.churned)
}
"""
EXPORT = {
    "Customers.csv": """
        Customer No,Sign-up,Plan,Left,Notes,Cohort
        17,13/01/2024,gold,0,hi,a
        12,02/02/2024,free,1,,a
        30,01/03/2024,free,0,ok,b
        4,31/03/2024,gold,1,,c""",
    "Orders.csv": """
        order_no,Customer No,Placed,Total
        A1,12.0,2024-02-03,5
        A2,17.0,2024-01-23,7.5
        A3,,2024-02-01,100
        A4,12.0,2024-02-06,?
        A5,4.0,2024-04-30,2""",
    "audit_2024.csv": "who,what\nme,this",
}
SPENT = {"17": 7.5, "12": 5, "30": 0, "4": 2}
WAITED = {"17": 10, "12": 5, "30": 0, "4": 30}
PARTS = '1 * (n.split == "train") + 2 * (n.split == "val") + 3 * (n.split == "test")'


def showing(data, value, more=""):
    return f"data {{\n{data}\n}}\nmodel {{\n{more}\noutput v = {value}\n}}"


def on_edges(data, value="1 + 0 * degree(e)[dst]"):
    return f"data {{\n{data}\n}}\nmodel {{ over e {{ output v = {value} }} }}"


def splitting(settings):
    return showing(f"nodes n {{ x: float, {settings} }}", PARTS, "param w: [1] = 1\nloss w * n.x")


def table(*rows):
    return "\n".join(rows)


def read_output(path):
    """{id, or "src>dst": a number, or a list of several}."""
    values = {}
    for row in support.read_csv(path):
        key = row.pop("id") if "id" in row else row.pop("src") + ">" + row.pop("dst")
        numbers = [float(cell) for column, cell in row.items() if column.startswith(path.stem)]
        values[key] = numbers[0] if len(numbers) == 1 else numbers
    return values


class BlockCase(support.TestCase):
    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def export(self, files, encoding="utf-8"):
        folder = self.new_folder()
        for name, content in files.items():
            if isinstance(content, np.ndarray):
                np.save(folder / name, content)
                continue
            text = "".join(line.strip(" ") + "\n" for line in content.strip().splitlines())
            pack = gzip.compress if name.endswith(".gz") else bytes
            (folder / name).write_bytes(pack(text.encode(encoding)))
        return folder

    def convert(self, data, *flags, program=None, status=0):
        """The store. What the import said is in `self.said`."""
        folder = self.new_folder()
        if program:
            (folder / "model.gnn").write_text(program)
            flags = ("--model", folder / "model.gnn", *flags)
        done = support.gnnc("import", data, "-o", folder / "store", *flags, status=status)
        self.said = done.stderr
        return folder / "store"

    def command(self, program, command, data, *flags, status=0):
        """Its output folder. What it said is in `self.said`."""
        out = self.new_folder()
        flags = ("--data", data, "--out", out, *flags)
        done = support.run(support.compile_program(program), command, *flags, status=status)
        self.said = done.stderr
        return out

    def outputs(self, program, data, *flags):
        out = self.command(program, "predict", data, *flags)
        return {file.stem: read_output(file) for file in out.iterdir()}

    def weights(self, program, data):
        return ("--weights", self.command(program, "train", data, "--epochs", 0))

    def check(self, program, files, expected, plain=None):
        """The output `v` is as expected on the files and on their store, and with `plain`, on the
        store that those flags make without the model. Returns the notes on the files."""
        data = self.export(files)
        flags = self.weights(program, data) if "param" in program else ()
        notes = self.said if flags else None
        self.assertEqual(self.outputs(program, data, *flags)["v"], expected)
        notes = self.said if notes is None else notes
        stores = [self.convert(data, program=program)]
        stores += [] if plain is None else [self.convert(data, *plain)]
        for store in stores:
            self.assertEqual(self.outputs(program, store, *flags)["v"], expected)
        return notes

    def refused(self, program, files, *parts, command="predict"):
        """A trainer and `import --model` both fail, and say all of `parts`."""
        data = self.export(files)
        self.command(program, command, data, status=1)
        messages = [self.said]
        if command == "predict":
            self.convert(data, program=program, status=1)
            messages.append(self.said)
        for message in messages:
            self.assertNotIn("Unnamed: ", message)
            for part in parts:
                self.assertIn(part, message)
