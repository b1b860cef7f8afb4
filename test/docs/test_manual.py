"""The manual's examples work, and its generated page is current."""

import re
import shlex
import sys

from e2e import support

DOCS = support.ROOT / "docs"


def blocks_of(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def pattern_of(shown):
    """Numbers and spacing depend on the machine, and `...` stands for what is left out."""
    pieces = re.split(r"(\s*\.\.\.\s*|-?\d[\d.]*(?:e-\d+)?|\s+)", shown.strip())
    for i, piece in enumerate(pieces):
        if i % 2 == 0:
            pieces[i] = re.escape(piece)
        else:
            pieces[i] = "(?s:.*?)" if "..." in piece else r"[-\d.e]+" if piece.strip() else r"\s+"
    return "".join(pieces)


class Manual(support.TestCase):
    def test_whole_models_check_with_no_warning(self):
        models = [
            (page, text)
            for page in (*DOCS.glob("*.md"), *support.ROOT.glob("README.md"))
            for language, text in blocks_of(page)
            if language != "python"
            and all(re.search(rf"^{item} \{{", text, re.MULTILINE) for item in ("data", "model"))
        ]
        self.assertGreaterEqual(len(models), 3)
        for page, text in models:
            with self.subTest(page.name):
                (self.folder / "model.gnn").write_text(text)
                self.assertEqual(support.gnnc("check", self.folder / "model.gnn").stderr, "")

    def test_the_recipes_compile_with_no_warning(self):
        """The first block is the data of all the others."""
        (_, data), *recipes = blocks_of(DOCS / "recipes.md")
        self.assertGreater(len(recipes), 10)
        for _, text in recipes:
            with self.subTest(text):
                (self.folder / "model.gnn").write_text(data + text)
                done = support.gnnc("compile", self.folder / "model.gnn", "--emit", "kernels")
                self.assertEqual(done.stderr, "")

    def test_the_layers_of_papers_are_listed(self):
        sources = (support.ROOT / "frontend/std/papers").glob("*.gnn")
        text = "".join(source.read_text() for source in sources)
        listed = re.search(r"(?s)\*\*layers of papers\*\*.*?\n\n", (DOCS / "layers.md").read_text())
        self.assertCountEqual(
            re.findall(r"`(\w+)`", listed[0]), re.findall(r"(?m)^layer (\w+)", text)
        )

    def test_the_op_reference_is_current(self):
        fresh = support.call(sys.executable, support.ROOT / "scripts/op_reference.py").stdout
        self.assertEqual(
            (DOCS / "ops.md").read_text(), fresh, "run the command at the top of docs/ops.md"
        )

    def make_checkout(self):
        """One that is built already."""
        (self.folder / "examples").symlink_to(support.ROOT / "examples")
        (self.folder / "build").mkdir()
        (self.folder / "build/bin").symlink_to(support.GNNC.parent)
        (self.folder / "scripts").mkdir()
        (self.folder / "scripts/build").symlink_to("/bin/true")

    def test_the_tutorial(self):
        """A `gnn` block is the file that its first line names. A `text` block is what the `sh`
        block before it prints, and that fails only if this shows an error."""
        self.make_checkout()
        script, shown = ["exec 2>&1", "trap 'echo FAILED' ERR"], []
        for language, text in blocks_of(DOCS / "tutorial.md"):
            self.assertIn(language, ("gnn", "sh", "text"))
            if language == "gnn":
                script.append(f"printf %s {shlex.quote(text)} > {text.split()[1]}")
            elif language == "sh":
                script += ["echo NEXT", text]
                shown.append("")
            else:
                shown[-1] = text
        cache = {"GNNC_CACHE_DIR": str(self.folder / "cache")}
        printed = support.call("bash", "-c", "\n".join(script), cwd=self.folder, env=cache).stdout
        self.assertGreater(len(shown), 5)
        for expected, actual in zip(shown, printed.split("NEXT\n")[1:], strict=True):
            self.assertEqual("FAILED" in actual, "error:" in expected, actual)
            if expected:
                self.assertRegex(actual, pattern_of(expected))
        first, second = map(float, re.findall(r'"test_accuracy": ?([\d.]+)', printed))
        self.assertGreater(min(first, second), 0.8)
