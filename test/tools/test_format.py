"""`gnnc fmt`."""

import random
import re
import subprocess

from e2e import support

SOURCES = sorted(
    [*support.ROOT.glob("examples/*.gnn"), *support.ROOT.glob("frontend/std/**/*.gnn")]
)

# Each is the standard layout of itself with any other spacing.
AWKWARD = """\
# Größe, and a comment that is first.

const a = -2 ^ -1 - -3  # one
const text = "a  # b"   # two
const b =
  # Between an operator and its operand.
  [
    [1, 2],  # a row
    [3, 4]
  ][0]

data {
  nodes v { x: float[2, 3], y: category(2, names) = 0 },
  edges e: v -> v {}
  missing = ["NA", -1], skip = "# *.txt"  # Of all files.

  nodes order {     # 9 rows
    key = ["Shop",  # Both make the id.
           "Order  No"], train = -1,
    file =
      "orders*.csv"
    tags: categories(20, ", ") { column = "Tags" }  # a set
    total: float = mean {
      # Before a field's setting.
      column = "Total",
      missing = -999
    }
    at: time = v.at
  }
}

layer L(größe: edges, h: float[..., I],
        n: int = 1) {
  for in in (0)..len([1]) { h = h +
      1 }
  for i in -1..1. { a = 1; b = 2 }
  for i in 1. .. .5 {}
  if -n { return -h } else if (n) { return [h] }
  loss = h
  loss = f(loss - 1, loss[0], größe(a,
                                    b))
  a, b = h,
    h
  -h
  (h)
  # The last of a block.
}

model {
  loss (v.x) ^ 2, weight = 1 .x
}
# No code follows.
"""


def scramble(text, draw):
    """Changes the spaces between tokens, and the blank lines, but no line break."""

    def space(_):
        return draw.choice([" ", "  ", "\t", "\u00a0"])

    lines = []
    for line in text.splitlines():
        pieces = re.split(r'("[^"]*"|#.*)', line.strip())
        for i in range(0, len(pieces), 2):
            pieces[i] = re.sub(r" +|(?=[][(),:@])|(?<=[][(),:@])", space, pieces[i])
        lines += [draw.choice(["", "\t", "     "]) + "".join(pieces) + draw.choice(["", "  "])]
        lines += [""] * (draw.randrange(3) if not line else 0)
    return "\n\n" + draw.choice(["\n", "\r\n"]).join(lines)


class Format(support.TestCase):
    def write(self, text, name="model.gnn"):
        (self.folder / name).write_bytes(text.encode())
        return self.folder / name

    def formatted(self, text):
        self.assertEqual(support.gnnc("fmt", self.write(text)).stdout, "")
        return (self.folder / "model.gnn").read_text()

    def test_the_examples_and_standard_layers_are_formatted(self):
        self.assertGreater(len(SOURCES), 15)
        self.assertEqual(support.gnnc("fmt", "--check", *SOURCES, status=None).stdout, "")
        support.gnnc("fmt", "--check", *SOURCES)

    def test_any_spacing_leads_to_the_same_text(self):
        texts = [AWKWARD] * 5 + [source.read_text() for source in SOURCES]
        draw = random.Random(0)
        files = [self.write(scramble(text, draw), f"{i}.gnn") for i, text in enumerate(texts)]
        support.gnnc("fmt", *files)
        for file, text in zip(files, texts):
            self.assertEqual(file.read_text(), text)
        support.gnnc("fmt", "--check", *files)

    def test_missing_spaces_and_spare_lines(self):
        self.assertEqual(
            self.formatted("model{\n\n\na=b*-c;;d=a@e;#why\n\n\n\nloss-d\n\n}\n\n"),
            "model {\n  a = b * -c; d = a @ e  #why\n\n  loss -d\n}\n",
        )
        self.assertEqual(self.formatted(" \n"), "")

    def test_the_meaning_stays(self):
        def emit():
            return support.gnnc("compile", self.folder / "model.gnn", "--emit", "gnn").stdout

        text = (support.ROOT / "test/frontend/syntax.gnn").read_text()
        self.write(text)
        before = emit()
        self.assertNotEqual(self.formatted(text), text)
        self.assertEqual(emit(), before)

    def test_check_lists_files_and_writes_none(self):
        good, bad = self.write("const a = 1\n", "good.gnn"), self.write("const a=1\n")
        self.assertEqual(support.gnnc("fmt", "--check", good, bad, status=1).stdout, f"{bad}\n")
        self.assertEqual(bad.read_text(), "const a=1\n")

    def test_a_file_with_an_error_is_left_and_the_rest_are_done(self):
        broken, other = self.write("const a=(1\n"), self.write("const a=1", "other.gnn")
        report = support.gnnc("fmt", broken, self.folder, "absent.gnn", other, status=1).stderr
        for message in "model.gnn:1:9: error: this `(`", "it is a folder", "`absent.gnn`: No such":
            self.assertIn(message, report)
        self.assertEqual((broken.read_text(), other.read_text()), ("const a=(1\n", "const a = 1\n"))

    def test_links_and_permissions_stay(self):
        file, link = self.write("const a=1"), self.folder / "link.gnn"
        file.chmod(0o666)
        link.symlink_to(file)
        support.gnnc("fmt", link)
        self.assertTrue(link.is_symlink())
        self.assertEqual((file.read_text(), file.stat().st_mode & 0o777), ("const a = 1\n", 0o666))

    def test_standard_input(self):
        text = subprocess.check_output([support.GNNC, "fmt", "-"], input=b"const a=1")
        self.assertEqual(text, b"const a = 1\n")
