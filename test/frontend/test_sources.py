"""Source files as editors save them, and source files past each limit."""

from e2e import support

PROGRAM = """\
# Größe
data { nodes v { x: float[4] } }
model {
  h = Linear(v.x, 2,
             name = "first")  # a comment
  loss h
}
"""


def model(body, before=""):
    return f"data {{ nodes v {{ x: float }}, edges e: v -> v }}\n{before}\nmodel {{\n{body}\n}}"


class SourceTest(support.TestCase):
    def write(self, text, name="model.gnn"):
        path = self.folder / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def refuses(self, text, message):
        """Gives exactly one error, in a report of modest size."""
        report = support.gnnc("check", self.write(text), status=1, timeout=120).stderr
        self.assertIn(message, report)
        self.assertEqual(report.count("error: "), 1, report)
        self.assertLess(len(report), 10_000)
        return report


class Encodings(SourceTest):
    def emit(self, text):
        return support.gnnc("compile", self.write(text), "--emit", "gnn").stdout

    def test_the_same_program(self):
        expected = self.emit(PROGRAM)
        self.assertIn("first.W", expected)
        variants = {
            "CRLF": PROGRAM.replace("\n", "\r\n"),
            "CR": PROGRAM.replace("\n", "\r"),
            "BOM": PROGRAM.encode("utf-8-sig"),
            "UTF-16LE": ("\ufeff" + PROGRAM).encode("utf-16-le"),
            "UTF-16BE": ("\ufeff" + PROGRAM).encode("utf-16-be"),
            "Latin-1 comment": PROGRAM.encode("latin-1"),
            "tabs": PROGRAM.replace(" ", "\t"),
            "no-break spaces": PROGRAM.replace(" ", "\u00a0"),
            "single quotes": PROGRAM.replace('"', "'"),
            "no final newline": PROGRAM.rstrip(),
            "DOS end mark": PROGRAM + "\x1a",
        }
        for name, text in variants.items():
            with self.subTest(name):
                self.assertEqual(self.emit(text), expected)

    def test_places_ignore_the_encoding(self):
        text = PROGRAM.replace("loss h", "loss g").replace("\n", "\r\n")
        self.refuses(text.encode("utf-16"), "model.gnn:6:8: error: unknown name `g`")

    def test_binary_file(self):
        self.refuses(bytes(range(256)) * 100, "unexpected byte 0x00")

    def test_bad_byte_in_a_string(self):
        self.refuses(b'const a = "\xff"', "a byte that is not UTF-8")

    def test_escape_codes_do_not_reach_the_terminal(self):
        self.assertNotIn("\x1b", self.refuses(model("loss a # \x1b[2J"), "unknown name"))


class Limits(SourceTest):
    def test_nesting(self):
        n = 100_000
        for name, body in {
            "brackets": "loss " + "(" * n + "1" + ")" * n,
            "lists": "loss " + "[" * n,
            "calls": "loss " + "relu(" * n,
            "signs": "loss " + "-" * n + "1",
            "powers": "loss " + "v.x ^ " * n + "1",
            "indices": "loss v.x" + "[0]" * n,
            "blocks": "if 1 { " * n + "}" * n,
        }.items():
            with self.subTest(name):
                self.refuses(model(body), "nested more than 256 levels deep")

    def test_depth_of_evaluation(self):
        chain = "\n".join(f"const c{i} = c{i + 1}" for i in range(5000)) + "\nconst c5000 = 1"
        indices = "v.x"
        for _ in range(120):
            indices = f"({indices}" + "[0]" * 120 + ")"
        for text in model("loss c0", chain), model("loss " + indices):
            self.refuses(text, "nested more than 1000 levels deep")

    def test_recursion(self):
        report = self.refuses(model("loss A()", "layer A() { A() }"), "more than 100 deep")
        self.assertIn("in 95 more calls", report)

    def test_unrolling(self):
        doubling = "layer A(n: int) { if n == 0 { return 1 }\n A(n - 1) + A(n - 1) }"
        for text in (
            model("for i in 0..10 ^ 18 { }"),
            model("loss A(60)", doubling),
            model("for i in 0..1000 { a = linspace(0, i, 10 ^ 6) }"),
            model("a = []\nfor i in 0..10 ^ 6 { a = append(a, i) }"),
        ):
            self.refuses(text, "takes more than 4000000 steps")

    def test_operations(self):
        self.refuses(model("loss v.x" + " + v.x" * 60_000), "more than 100000 operations")

    def test_a_repeated_error_ends_the_loop(self):
        self.refuses(model("for i in 0..10 ^ 18 { a = v.y }"), "has no field `y`")

    def test_lists(self):
        wide = "[" + "a, " * 200 + "]"
        for grow in "[a]", wide:
            self.refuses(model(f"a = 1\nfor i in 0..99 {{ a = {grow} }}"), "a list can hold")

    def test_sizes_do_not_overflow(self):
        for body in (
            "param W: [2 ^ 62, 4] = zeros",
            "param a: [65536, 1] = zeros\nparam b: [1, 65536] = zeros\nloss a + b",
            "param a: [65536, 1] = zeros\nparam b: [1, 65536] = zeros\nloss a @ b",
            "a = v.x\nfor i in 0..99 { a = concat(a, a) }",
            'param a: [65536] = zeros\nloss einsum("i,j", a, a)',
        ):
            self.refuses(model(body), "more than the limit of 2147483647 elements")

    def test_derivations(self):
        self.refuses(model("for i in 0..99 { e = self_loops(e) }"), "derived 16 times at most")

    def test_names(self):
        self.refuses(model("loss " + "a" * 3000), "longer than the limit of 2048 bytes")
        layer = f'layer A() {{ A(name = "{"a" * 1000}") }}'
        self.refuses(model("loss A()", layer), "the full name of this call is longer")

    def test_arguments(self):
        arguments = ", ".join(f"a{i}: int" for i in range(300))
        self.refuses(f"layer A({arguments}) {{ 1 }}", "at most 256 arguments")

    def test_files(self):
        self.refuses("#" * (5 << 20), "may hold 4 MiB in all")
        for i in range(300):
            self.write(f'import "{i + 1}.gnn"', f"{i}.gnn")
        self.refuses('import "0.gnn"', "may have 256 files")

    def test_errors(self):
        report = support.gnnc("check", self.write("$\n" * 1000), status=1).stderr
        self.assertEqual(report.count("error: "), 20)
        self.assertIn("stopped after 20 errors", report)

    def test_large_honest_programs_pass(self):
        branches = " else ".join(f"if n == {i} {{ loss v.x }}" for i in range(2000))
        for body in (
            "loss v.x * (1" + " + 1" * 100_000 + ")",
            "h = v.x\nfor i in 0..1000 { h = relu(GCN(e, h, 8)) }\nloss h",
            "n = 1999\n" + branches,
        ):
            self.assertEqual(support.gnnc("check", self.write(model(body))).stderr, "")
