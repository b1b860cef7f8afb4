"""`gnnc import` and `gnnc init` find a database's keys and links, or say what they cannot tell."""

import re
from datetime import date

from e2e import support
from e2e.test_import import ImportCase, lines


class InferenceCase(ImportCase):
    def block(self, data, *flags):
        """The `data` block on one line, without comments."""
        text = support.gnnc("init", data, *flags).stdout
        block = text[text.index("data {") : text.index("\n}\n")]
        return " ".join(re.sub(r"#.*", "", block).split())

    def edges(self, data, *flags):
        counts = self.counts(self.convert(data, *flags))
        return {name[6:]: count for name, count in counts.items() if name.startswith("edges")}


class Keys(InferenceCase):
    def office(self, **more):
        staff = {
            "EmployeeID": range(1, 41),
            "ReportsTo": [None, *(f"{1 + n // 4}.0" for n in range(39))],
            "DeptCode": [f"D{n % 4}" for n in range(40)],
            "salary": [1000.5 + n * 7 % 11 for n in range(40)],
        }
        departments = {"code": [f"D{n}" for n in range(4)], "budget": [1.5, 2.5, 3.5, 4.5]}
        return self.tables(employees=staff, departments=departments, **more)

    def test_foreign_keys_by_name_by_data_and_to_the_same_table(self):
        self.assertEqual(
            self.edges(self.office()),
            {
                "employees_reports_to: employees -> employees": 39,
                "employees_dept: employees -> departments": 40,
            },
        )

    def test_init_writes_them_and_a_trainer_needs_no_flag(self):
        data = self.office()
        block = self.block(data, "--label", "salary")
        for setting in ('key = "EmployeeID"', 'key = "code"', 'foreign_key = "ReportsTo"'):
            self.assertIn(setting, block)
        self.train(data, "--label", "salary")

    def test_a_table_of_two_keys_holds_edges(self):
        works = {"employee_id": [1, 1, 2], "project_id": [7, 8, 7], "hours": [1.5, 2, 3]}
        projects = {"project_id": [8, 7], "size": [0.5, 1.5]}
        found = self.edges(self.office(works_on=works, projects=projects))
        self.assertEqual(found["works_on: employees -> projects"], 3)

    def test_numbers_that_any_table_could_have(self):
        sales = {"sale_id": range(1, 101), "seller_id": [1 + n % 30 for n in range(100)]}
        data = self.office(sales=sales)
        self.assertIn("--foreign-key 'sales.seller_id=SET'", self.refuse(data))
        found = self.edges(data, "--foreign-key", "sales.seller_id=employees")
        self.assertEqual(found["sales_seller_id: sales -> employees"], 100)

    def test_a_column_that_could_link_a_lone_table(self):
        users = {"id": range(1, 7), "skill": [n + 0.5 for n in range(6)]}
        data = self.tables(
            users=users, tickets={"id": range(1, 61), "via": [1 + n % 6 for n in range(60)]}
        )
        self.assertIn("column 'via' could hold the ids of 'users'", self.refuse(data))
        self.assertEqual(self.edges(data, "--names", "tickets.via"), {})

    def test_row_counters_and_shared_prefixes(self):
        rows = range(1, 41)
        data = self.tables(
            shop_orders_dataset={"row_id": rows, "order_id": [f"o{n}" for n in rows]},
            shop_order_payments_dataset={"row_id": rows, "order_id": [f"o{n}" for n in rows]},
            shop_order_items_dataset={"row_id": rows, "order_id": [f"o{1 + n // 2}" for n in rows]},
        )
        targets = [name.rpartition(" -> ")[2] for name in self.edges(data)]
        self.assertEqual(targets, ["shop_orders_dataset"] * 2)

    def test_next_weeks_files_and_the_ids_of_a_label_table(self):
        def export(day):
            users = {"user_id": [f"u{n}" for n in range(40)], "x": [n % 3 + 0.5 for n in range(40)]}
            labels = {"user_id": users["user_id"][::-2], "y": [n % 2 for n in range(20)]}
            return self.tables(day, **{f"users_{day}": users, f"labels_{day}": labels})

        trainer = support.compile_program(self.train(export("2024-05-01")))
        flags = ("--weights", self.folder / "run0", "--out", self.folder / "out")
        support.run(trainer, "predict", "--data", export("2024-05-08"), *flags)
        ids = [row["id"] for row in support.read_csv(self.folder / "out/probability.csv")]
        self.assertEqual(ids, [f"u{n}" for n in range(39, 0, -2)])

    def test_headings_in_capitals(self):
        orders = {"ORDERNO": [1, 2, 3], "CUSTOMERNO": "aab", "TOTAL": [0.5, 1.5, 2.5]}
        report = self.convert(self.tables(ORDERS=orders, CUSTOMERS={"CUSTOMERNO": "ba"}))
        self.assertEqual(report["nodes ORDERS"]["field"], ["total: float"])
        self.assertIn("edges ORDERS_customerno: ORDERS -> CUSTOMERS", report)

    def test_a_key_of_two_columns(self):
        data = self.tables(item={"shop": "aab", "no": [1, 2, 1], "y": [0.5, 1.5, 2.5]})
        self.assertIn('key = ["shop", "no"]', self.block(data, "--key", "item=shop,no"))

    def test_neo4j(self):
        files = {
            "people_header.csv": lines("personId:ID(Person),born:int,:LABEL"),
            "people.csv": lines("1,1964,Actor", "2,1961,Actor", "3,1967,Director"),
            "films.csv": lines("movieId:ID(Movie),year:int", "1,1999", "2,2003", "3,2003"),
            "roles.csv": lines(":START_ID(Person),:END_ID(Movie),:TYPE", "1,1,ACTED", "3,2,MADE"),
        }
        data = self.write(files)
        self.assertEqual(self.edges(data), {"roles: people -> films": 2})
        self.assertIn('columns = ["personId:ID(Person)"', self.block(data, "--links"))

    def test_a_node_table_with_no_header(self):
        data = self.write(
            {"page.tsv": lines("p1\t0\t1\tstaff", "p2\t1\t1\tcourse", "p3\t1\t0\tstaff")}
        )
        self.assertIn("--columns page=", self.refuse(data))
        report = self.convert(data, "--columns", "page=id,x_0,x_1,y")
        self.assertEqual(self.counts(report), {"nodes page": 3})
        self.assertEqual(report["nodes page"]["field"], ["x: float[2]", "y: category(2, names)"])


class Cells(InferenceCase):
    def table(self, **columns):
        count = len(next(iter(columns.values())))
        return self.tables(n=columns | {"y": [row * 7 % 5 + 0.5 for row in range(count)]})

    def test_dates_take_the_only_format_that_fits(self):
        for cells, spelling in (
            (["31/01/2024", "01/02/2024"], "%d/%m/%Y"),
            (["01/31/2024 1:30 PM", "02/01/2024 9:00 AM"], "%m/%d/%Y %I:%M %p"),
            (["Jan 31, 2024", "Feb 1, 2024"], "%b %d, %Y"),
        ):
            with self.subTest(spelling):
                block = self.block(self.table(at=cells))
                self.assertIn(f'at: time {{ date_format = "{spelling}" }}', block)

    def test_day_or_month_is_never_guessed(self):
        data = self.table(at=["03/01/2024", "01/02/2024"])
        self.assertIn("'%d/%m/%Y', '%m/%d/%Y'; choose with --date-format", self.refuse(data))
        self.assertIn('date_format = "%m/%d/%Y"', self.block(data, "--date-format", "%m/%d/%Y"))

    def test_encoders(self):
        rows = range(60)
        data = self.table(
            amount=["\\N" if n % 9 == 0 else f"{1.3**n:.1f}" for n in rows],
            weight=["?" if n % 8 == 0 else 60.5 + n % 7 for n in rows],
            genres=[
                "|".join(g for i, g in enumerate(["Action", "Comedy", "War"]) if n % 7 + 1 >> i & 1)
                for n in rows
            ],
            review=[f"a text of some words {n}" for n in rows],
        )
        block = self.block(data)
        for line in (
            'missing = "\\\\N"',
            "amount: float = mean",
            'weight: float = mean { missing = "?" }',
            "genres: categories(5)",
            "review: words(256)",
        ):
            self.assertIn(line, block)
        model = self.train(data)
        self.assertIn("standardize(n.amount, log = true)", model)
        self.assertIn("missing(n.amount)", model)

    def test_names_that_look_alike_are_announced(self):
        for other in ("zoë", "Zoe\u0308", "Zoë.", "Zo\u00a0ë"):
            with self.subTest(other):
                report = self.convert(self.table(who=["Zoë", other, "Zoe"]))
                self.assertIn("who: category(3, names)", report["nodes n"]["field"])
                self.assertRegex(self.messages, "column 'who', .* look alike")
        self.convert(self.table(who=["Zoë", "Zoe"]))
        self.assertNotIn("look alike", self.messages)

    def test_an_edges_id_is_announced(self):
        self.convert(self.tables(e={"id": "xy", "src": "ab", "dst": "ba"}))
        self.assertIn("column 'id' is left out", self.messages)


class Times(InferenceCase):
    def shop(self, **customer):
        rows = range(40)
        return self.tables(
            customer={"customer_id": rows, "y": [n % 2 for n in rows]} | customer,
            order={
                "order_id": range(100, 140),
                "customer_id": [n % 20 for n in rows],
                "placed": [f"2024-01-{1 + n % 28:02}" for n in rows],
            },
            line={
                "line_id": rows,
                "order_id": [100 + n // 2 for n in rows],
                "price": [n % 3 + 0.5 for n in rows],
            },
        )

    def test_an_undated_label_beside_dated_rows(self):
        self.assertIn("--time none", support.gnnc("init", self.shop(), status=1).stderr)
        self.assertNotIn("time =", self.train(self.shop(), "--time", "none"))

    def test_a_row_takes_its_parents_time(self):
        data = self.shop(asked=[f"2024-02-{1 + n % 10:02}" for n in range(40)])
        self.assertIn("placed: time = line_order.placed", self.block(data))
        self.assertIn("time = customer.asked", self.train(data))

    def loans(self, more=None, **columns):
        own = {
            "loan_id": range(40),
            "y": [n % 2 for n in range(40)],
            "x": [n % 3 + 0.5 for n in range(40)],
        }
        return self.tables(loans=own | columns, **(more or {}))

    DAYS = tuple(f"2024-{1 + n // 4:02}-{13 + n % 4}" for n in range(40))

    def test_a_later_date_is_no_bound_for_being_always_filled(self):
        later = [day.replace("2024", "2025") for day in self.DAYS]
        data = self.loans(issued=[None, *self.DAYS[1:]], paid=later)
        self.assertIn(
            "any of 'loans.issued', 'loans.paid'", support.gnnc("init", data, status=1).stderr
        )
        data = self.loans(issued=self.DAYS, paid=[None, *later[1:]])
        self.assertIn("time = loans.issued", support.gnnc("init", data).stdout)

    def test_dates_under_any_name(self):
        for spelling in ("%Y%m%d", "%b-%Y", "%Y年%m月%d日"):
            with self.subTest(spelling):
                issued = [date.fromisoformat(day).strftime(spelling) for day in self.DAYS]
                self.assertIn("time = loans.issued", self.train(self.loans(issued=issued)))

    def test_periods_in_two_tables(self):
        weeks = [n // 4 for n in range(40)]
        self.assertNotIn("time =", support.gnnc("init", self.loans(week=weeks)).stdout)
        data = self.loans(
            {"calls": {"loan_id": [n // 2 for n in range(40)], "week": weeks}}, week=weeks
        )
        self.assertIn("'loans.week' could say when", support.gnnc("init", data, status=1).stderr)

    def test_undated_rows_are_parts_or_a_question(self):
        lines = {
            "line_id": range(80),
            "loan_id": [*range(40)] * 2,
            "fee": [n % 7 + 0.5 for n in range(80)],
        }
        self.assertIn(
            "nodes lines timeless", self.train(self.loans({"lines": lines}, at=self.DAYS))
        )
        disputes = {"loan_id": range(1, 40, 4), "agent_id": "ab" * 5}
        data = self.loans({"disputes": disputes}, at=self.DAYS)
        self.assertIn("only 10 of the 40 rows", support.gnnc("init", data, status=1).stderr)

    def test_a_history_that_no_prediction_sees(self):
        calls = {"loan_id": [n // 2 for n in range(40)], "at": ["2025-01-01"] * 40}
        data = self.loans({"calls": calls}, at=self.DAYS)
        self.assertIn("warning: no row of 'calls' is earlier", support.gnnc("init", data).stderr)

    def test_a_birthday_as_a_tables_only_date(self):
        born = ["1950-01-01", "1970-01-01", "1990-01-01", "2000-01-01"]
        for cells, text in ((born, "age(people.dob)"), ([None, *born[1:]], "people timeless")):
            people = {"person_id": "abcd", "dob": cells}
            data = self.loans({"people": people}, at=self.DAYS, person_id="aabbccdd" * 5)
            self.assertIn(text, self.train(data))
