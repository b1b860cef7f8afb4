"""The `data` block's spellings of cells, and its splits."""

import numpy as np

from e2e.data_block import BlockCase, showing, splitting, table


class Cells(BlockCase):
    def test_markers_at_each_level(self):
        program = showing(
            """missing = -999
            nodes n {
              a: float = 1, b: float = 2 { missing = "-" }, k: category(3) = 2, z: float[2] = 3
            }""",
            "concat(n.a, n.b, [10, 20, 30][n.k], n.z)",
        )
        expected = {"-999": [1, 2, 30, 3, 6], "q": [4, 2, 20, 7, 3], "r": [5, 8, 10, 3, 3]}
        rows = ("id,a,b,k", "-999,-999.0,-,-999", "q,4,-999,1", "r,5,8,0")
        for wide in (
            ("z_0,z_1", "-999,6", "7,-999", "-999,-999"),
            ("z", "[-999 6]", "[7 -999]", "-999"),
        ):
            files = {"n.csv": table(*map(",".join, zip(rows, wide)))}
            self.check(program, files, expected, plain=() if "z_0" in wide[0] else None)
        array = np.array([[-999, 6], [7, -999], [-999, -999]], np.float32)
        self.check(program, {"n.csv": table(*rows), "n.z.npy": array}, expected, plain=())
        matrix = table(
            "%%MatrixMarket matrix coordinate real general", "3 2 2", "1 1 -999", "2 2 5"
        )
        files = {"n.csv": table(*rows), "n.z.mtx": matrix}
        sparse = {"-999": [1, 2, 30, 3, 0], "q": [4, 2, 20, 0, 5], "r": [5, 8, 10, 0, 0]}
        self.check(program, files, sparse, plain=())
        files = {"n.csv": table("id,a,b,k,z", "p,-,1,1,1 2")}
        self.refused(program, files, "n.csv:2: column 'a': '-' is not a number")

    def test_a_date_can_be_a_marker(self):
        program = showing('nodes n { t: time { missing = "9999-12-31" } }', "year(n.t)")
        files = {"n.csv": table("id,t", "a,2024-01-01", "b,9999-12-31", "c,9999-12-31 00:00:00")}
        self.check(program, files, {"a": 2024, "b": 0, "c": 0}, plain=())

    def test_date_formats(self):
        cells = {
            "%d.%m.%Y %H:%M": "01.02.2024 18:00",
            "%Y%m%d": "20240201",
            "%s": "1706810400",
            "milliseconds": "1706810400500",
            "microseconds": "1706810400250000",
            "nanoseconds": "1706810400125000000",
            "excel": "45323.75",
        }
        names = "abcdefg"
        fields = "".join(f'{n}: time {{ date_format = "{f}" }}\n' for n, f in zip(names, cells))
        program = showing(
            f'date_format = "%b %d %Y"\nnodes n {{ start: time\n{fields} }}',
            "concat(" + ", ".join(f"n.{name} - n.start" for name in names) + ")",
        )
        header = "id,start," + ",".join(names)
        row = "p,Feb 01 2024," + ",".join(cells.values())
        seconds = [64800, 0, 64800, 64800.5, 64800.25, 64800.125, 64800]
        files = {"n.csv": table(header, row, "q,2024-02-01,NA,,,,,,2024-02-02")}
        self.check(program, files, {"p": seconds, "q": [0] * 6 + [86400]})
        files = {"n.csv": table(header, row)}
        self.check(program, files, {"p": seconds}, ("--date-format", "n.a=%d.%m.%Y %H:%M"))
        for old, new, column in (
            ("01.02.2024", "30.02.2024", "a"),
            (",1706810400,", ",1706810400000,", "c"),
            ("45323.75", "true", "g"),
        ):
            files = {"n.csv": table(header, row.replace(old, new))}
            self.refused(program, files, f"n.csv:2: column '{column}'", "does not fit the date")


class Splits(BlockCase):
    def files(self, heading, *cells):
        return {"n.csv": table(f"id,x,{heading}", *(f"{i},1,{c}" for i, c in enumerate(cells)))}

    def check_parts(self, settings, files, parts, plain=None):
        expected = {str(row): part for row, part in enumerate(parts)}
        return self.check(splitting(settings), files, expected, plain)

    def test_a_columns_values(self):
        files = self.files("fold", 0, "1.0", 2, 3, "")
        notes = self.check_parts(
            'split = "fold", val = 1, test = [2, 3]', files, [1, 2, 3, 3, 0], ()
        )
        self.assertIn("1 of the 5 rows of 'n' are in no split", notes)
        settings = 'split = "fold", train = 0, val = 1, test = 7'
        notes = self.check_parts(settings, files, [1, 2, 0, 0, 0], ())
        self.assertIn("3 of the 5 rows of 'n' are in no split, because their 'fold'", notes)
        self.assertIn("`test = '7'` selects no row of 'n'", notes)
        for broken, message in (
            (self.files("fold", 5, 6), "no row of 'n' has a value in the column 'fold'"),
            (self.files("Folds", 0, 1), "no column 'fold', which the model takes as the 'split'"),
        ):
            self.refused(splitting(settings), broken, message, command="train")

    def test_booleans_and_dates_as_values(self):
        self.check_parts('split = "new", test = "true"', self.files("new", False, True), [1, 3], ())
        files = self.files("day", "2024-01-01", "2024-02-01")
        self.check_parts('split = "day", val = "2024-02-01"', files, [1, 2], ())

    def test_the_usual_names_keep_their_meaning(self):
        files = self.files("split", "train", "dev", "test", "extra")
        self.check_parts('val = "dev"', files, [1, 2, 3, 1])
        files = self.files("Part", "Train", "valid", "test")
        self.check_parts('split = "Part"', files, [1, 2, 3], ())
        files = self.files("Part", "train", "dev")
        message = "n.csv:3: column 'Part': 'dev' is not a split"
        self.refused(splitting('split = "Part"'), files, message, command="train")

    def test_none_sets_a_column_aside(self):
        program = splitting("split = none")
        self.weights(program, self.export(self.files("split", *["2:1"] * 10)))
        self.assertIn("8 train, 1 val and 1 test rows", self.said)
        self.weights(program, self.convert(self.export(self.files("split", *["test"] * 10))))
        self.assertIn("8 train, 1 val and 1 test rows", self.said)

    def test_by_date(self):
        field = 'at: time { column = "Day", date_format = "%d/%m/%Y" }'
        files = self.files("Day", "31/01/2024", "01/02/2024", "29/02/2024", "01/03/2024", "")
        settings = f'{field}, val_from = "2024-02-01", test_from = "01/03/2024"'
        notes = self.check_parts(settings, files, [1, 2, 2, 3, 0], ())
        self.assertIn("1 of the 5 rows of 'n' are in no split", notes)
        settings = 'made: time, at: time, split = "at", test_from = 20'
        files = self.files("made,at,split", "30,19,test", "1,20,train")
        self.check_parts(settings, files, [1, 3], ())
        dated = self.files("made,at", "2024-01-01,2024-01-01")
        self.refused(
            splitting(settings),
            dated,
            "`test_from = '20'`, but its field 'at' holds dates",
            command="train",
        )
        backward = splitting("at: time, val_from = 5, test_from = 4")
        self.refused(backward, self.files("at", 1), "after its `test_from`", command="train")
