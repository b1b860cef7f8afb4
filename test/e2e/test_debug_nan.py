"""The line that `--debug-nan` and `grad` name, when kernels fuse many."""

from e2e import support

HEAD = """data { nodes n { x: float[4], y: category(2) }
  edges e: n -> n { w: float, k: category(2) } }
model {
"""
NODES = {
    "id": list("abcdef"),
    "x": [[1, 2, 3, 4]] * 5 + [[1, 2, 0, 4]],
    "y": [0, 1] * 3,
    "split": ["train"] * 6,
}
EDGES = {"src": list("fabcde"), "dst": list("abcdee"), "w": [1, 2, 3, 0, 1, 2], "k": [0, 1] * 3}

# The line that is to be named ends in the comment.
CASES = {
    r"an infinity from `log` of 0": """
        h = Linear(n.x, 4)
        z = log(relu(h - 1000))  # here
        z = z * 2 + h
        loss z""",
    r"an infinity from `exp` of 200 at \S+,\nfollowed by a NaN from `sub` .* at \S+:7": """
        param s: [1] = 50
        big = exp(n.x * s * (n.x > 3))  # here
        loss big - 2 * big""",
    # It is computed once, before the first step.
    r"an infinity from `div` of 1 and 0": """
        inverse = 1 / n.x  # here
        shifted = inverse + 1
        loss Linear(shifted, 2)""",
    # The masks and the guarded root are infinite too, and do no harm.
    r"a NaN from `sqrt` of -": """
        h = Linear(GCN(e, n.x, 4, loops = false), 32)
        over e {
          a = softmax(where(e.w > 0, dot(h[src], h[dst]), -inf))
          m = sqrt(h[src] * 0 + e.w - 0.5)  # here
          s = sum(a * m)
        }
        loss s""",
    r"an infinity in the gradient of the operation": """
        h = Linear(n.x, 32)
        over e {
          gap = h[src] - h[dst]
          d = sqrt(dot(gap, gap))  # here
          s = max(d * 3)
        }
        loss s + 1""",
    # The division moves from the edges to the nodes.
    r"from `div` of \S+ and 0": """
        h = Linear(n.x, 8)
        over e {
          m = h[src] / (n.x[0] - 1)[dst]  # here
          s = sum(m)
        }
        loss s""",
    r"an infinity from `log` of 0 at": """
        h = RGCN(e, Linear(n.x, 16), e.k, 16)
        kept = dropout(1 + 0 * h, 0.5)
        z = log(kept)  # here
        loss cross_entropy(EdgeConv(e, concat(h, z), 2), n.y)""",
    # Neither the masked scores nor the large ones are to blame.
    r"a NaN from `log` of -": """
        h = Linear(n.x, 32)
        over e { s = logsumexp(where(e.w > 0, h[src] + 1000, -inf)) }
        z = log(500 - logsumexp(s, axis = 0))  # here
        loss z""",
    r"std/norm.gnn:\d+ \(called from": """
        h = Linear(n.x, 4)
        z = LayerNorm(h, eps = -1e9)  # here
        loss z""",
}


class Lines(support.TestCase):
    def setUp(self):
        super().setUp()
        self.data = self.tables(n=NODES, e=EDGES)

    def check(self, command, *flags, precision="f32", device="cpu"):
        for number, (said, body) in enumerate(CASES.items()):
            program = HEAD + body + "\n}"
            line = program[: program.index("# here")].count("\n") + 1
            with self.subTest(said, command=command, device=device):
                trainer = support.compile_program(program, precision=precision)
                out = self.folder / f"{command}-{device}-{number}"
                arguments = ("--data", self.data, "--out", out, *flags)
                done = support.run(trainer, command, *arguments, device=device, status=None)
                self.assertEqual(done.returncode, 1 if command == "train" else 0, done.stderr)
                self.assertRegex(done.stderr, said)
                self.assertRegex(done.stderr, rf"not finite is [^\n]*model.gnn:{line}\b")

    def test_train(self):
        for device in support.DEVICES:
            self.check("train", "--debug-nan", device=device)

    def test_grad(self):
        for device in support.DEVICES:
            self.check("grad", device=device)

    def test_a_sample(self):
        self.check("train", "--debug-nan", "--batch-size", 2, "--accumulate", 2)

    def test_a_row_that_another_rank_has(self):
        self.check("train", "--debug-nan", "--batch-size", 6, "--ranks", 2)

    def test_a_field_that_is_not_finite_is_named(self):
        data = self.tables("infinite", n={**NODES, "x": [[1, 2, "inf", 4]] * 6}, e=EDGES)
        trainer = support.compile_program(HEAD + "loss Linear(n.x, 2)\n}")
        arguments = ("--data", data, "--out", self.folder / "run", "--debug-nan")
        done = support.run(trainer, "train", *arguments, status=1)
        self.assertRegex(done.stderr, r"an infinity in the field `x` of n, .*model.gnn:4")
