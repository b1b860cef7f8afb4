"""What the less common forms of the language compute, against values worked out by hand."""

from e2e import support

DATA = """
data {
  nodes v { x: float[2], c: category(3) }
  edges e: v -> v { w: float, r: category(2) }
}
"""
TABLES = {
    "v": {"x": [[1, 2], [4, 3], [5, 7]], "c": [2, 0, 1], "split": ["train"] * 3},
    "e": {
        "src": [0, 1, 2, 0, 2],
        "dst": [1, 0, 2, 2, 1],
        "w": [1, 2, 4, 8, 16],
        "r": [0, 1, 0, 0, 1],
    },
}


class Meaning(support.TestCase):
    def check(self, *cases):
        """Each case is statements that bind `y`, and the values of `y`."""
        body = "".join(f"{text}\noutput y{i} = y\n" for i, (text, _) in enumerate(cases))
        text = f"{DATA}model {{\nparam p: [1] = ones\nloss p * v.x\n{body}}}"
        result = self.grad(support.compile_program(text), self.tables(**TABLES))
        for i, (text, expected) in enumerate(cases):
            with self.subTest(text):
                self.assert_close(result[f"output.y{i}"], expected)

    def test_values_on_derived_sets(self):
        self.check(
            ("over reverse(e) { y = sum(e.w) }", [9, 2, 20]),
            ("over undirected(e) { y = sum(e.w) }", [10, 17, 28]),
            ("over undirected(reverse(e)) { y = sum(e.w) }", [9, 18, 28]),
            ("over without_loops(e) { y = sum(e.w) }", [2, 17, 8]),
            ("over self_loops(e) { y = sum(on_loops(e.w, 100)) }", [102, 117, 108]),
            ("over self_loops(undirected(e)) { y = sum(on_loops(e.w, v.x[0])) }", [11, 21, 29]),
            ("over undirected(self_loops(e)) { y = sum(on_loops(e.w, 100)) }", [110, 117, 124]),
            ("over without_loops(self_loops(e)) { y = sum(e.w) }", [2, 17, 8]),
            ("over self_loops(e) { y = sum(on_loops(1, 10)) }", [11, 12, 11]),
            ("over self_loops(e) { y = sum(on_loops(v.x[0][src], 0)) }", [4, 6, 1]),
            ("over e { m = v.x[0][src] }\nover reverse(e) { y = sum(m) }", [2, 4, 10]),
        )

    def test_categories(self):
        self.check(
            ("y = [10, 20, 30, 40][v.c]", [30, 10, 20]),
            ("over e { y = v.c[src] < v.c[dst] }", [0, 1, 0, 0, 0]),
            ("over undirected(e) { y = sum([1, 10][e.r]) }", [11, 11, 12]),
            ("over e { y = count(by = e.r) }", [1, 1, 2, 2, 1]),
            ("over e { y = count(by = argmax(v.x)[src]) }", [2, 1, 2, 2, 2]),
            ("y = [[1, 2], [3, 4]][argmax(v.x)]", [3, 4, 1, 2, 3, 4]),
            ("y = [10, 20, 30][where(v.x[0] > 4, 0, v.c)]", [30, 10, 10]),
            ("over self_loops(e) { y = sum([1, 10, 100][on_loops(e.r, 2)]) }", [110, 111, 101]),
        )

    def test_shapes(self):
        square = 'm = einsum("i,j->ij", v.x, [1, 10])\n'
        self.check(
            (square + "y = m[-1]", [2, 20, 3, 30, 7, 70]),
            ('y = einsum("ii->i", m)', [1, 20, 4, 30, 5, 70]),
            ('y = einsum("ii", m)', [21, 34, 75]),
            ('y = einsum("ij->ji", m)[1]', [10, 20, 40, 30, 50, 70]),
            ('y = einsum("i,ij,j->", v.x, m, [1, 1])', [55, 275, 814]),
            ("y = concat(m, 0)[1]", [2, 20, 0, 3, 30, 0, 7, 70, 0]),
            ("y = slice(m, -1, 2, axis = 0)", [2, 20, 3, 30, 7, 70]),
            ("y = argmax(m, axis = 0) == 1", [1, 1, 0, 0, 1, 1]),
            ("over e { y = sum(3) + mean(100) + max(v.x[1][src]) }", [106, 113, 113]),
        )
