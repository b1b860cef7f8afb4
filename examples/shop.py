"""Simulates a web shop, and exports its database as such tools do.

Customers order at rates of their own until they leave, which nothing records. Poor goods and poor
service make them leave sooner. Only the tables show which goods and which complaints matter.
"""

import math
import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta

OPENING = datetime(2023, 1, 1)
# A customer has churned if no order follows within this many days.
HORIZON = 60
# The days of the two exports. Some names first appear between them.
FIRST, LATER = 12 * HORIZON, 14 * HORIZON
NULL = "\\N"

HEADERS = {
    "Categories": ["CategoryID", "CategoryName"],
    "Products": ["SKU", "Title", "Brand", "CategoryID", "ListPrice"],
    "Customers": ["CustomerNo", "Email", "BirthDate", "Country", "Channel", "SignupDate"],
    "Orders": ["OrderID", "CustomerNo", "OrderDate", "Coupon", "Freight"],
    "OrderLines": ["OrderID", "SKU", "Quantity", "UnitPrice"],
    "Tickets": ["TicketRef", "CustomerNo", "OpenedAt", "Message", "Satisfaction"],
    "Retention": ["CustomerNo", "AsOf", "Churned"],
}
CATEGORIES = ["Kitchen", "Garden", "Toys", "Office", "Sport", "Pets", "Lighting", "Camping"]
# The share of each brand's goods that disappoint.
BRANDS = {"Alder": 0.02, "Birch": 0.02, "Cedar": 0.05, "Elm": 0.5, "Fir": 0.02, "Hazel": 0.3}
# How restless the customers are that each channel brings.
CHANNELS = {"search": 1.0, "friend": 0.5, "voucher": 2.0, NULL: 1.0}
QUESTIONS = ["Can I change my address", "Please send the invoice", "Do you have this in blue"]
COMPLAINTS = ["It arrived broken", "I want a refund", "Nobody answers, which is not acceptable"]
ENDINGS = ["Thank you.", "Regards.", "Please write back today.", "Grüße aus Köln.", ""]

Row = list[object]


def moment(day: float, spelling: str = "%Y-%m-%d %H:%M:%S") -> str:
    return (OPENING + timedelta(days=day)).strftime(spelling)


@dataclass
class Product:
    sku: str
    brand: str
    price: float


@dataclass
class Shop:
    draw: random.Random
    # Each table's rows, with the day on which the database got them.
    rows: dict[str, list[tuple[float, Row]]] = field(default_factory=dict)
    products: list[Product] = field(default_factory=list)
    order_days: dict[str, list[float]] = field(default_factory=dict)

    def add(self, table: str, day: float, *cells: object) -> None:
        self.rows.setdefault(table, []).append((day, list(cells)))

    def stock(self, count: int, day: float, brands: list[str], categories: range) -> None:
        draw = self.draw
        for _ in range(count):
            sku, brand = f"SKU-{len(self.products):04}", draw.choice(brands)
            price, category = round(draw.lognormvariate(3, 1), 2), draw.choice(categories)
            title = f"{draw.choice(['Small', 'Large', 'Classic'])} {CATEGORIES[category]} set"
            self.add("Products", day, sku, title, brand, category + 1, price)
            self.products.append(Product(sku, brand, price))

    def order(self, customer: str, day: float, old_products: int) -> int:
        """Returns how many of its goods disappoint."""
        draw, number = self.draw, 50_001 + len(self.rows.get("Orders", []))
        coupon = draw.choices([NULL, "WELCOME", "SPRING" if day > FIRST else "SALE"], [8, 1, 1])[0]
        date, freight = moment(day, "%d/%m/%Y %H:%M"), round(draw.lognormvariate(1.5, 0.8), 2)
        self.add("Orders", day, number, customer, date, coupon, freight)
        self.order_days[customer].append(day)
        goods = draw.sample(self.products[: None if day > FIRST else old_products], k=2)
        del goods[draw.randint(1, 2) :]
        for product in goods:
            self.add("OrderLines", day, number, product.sku, draw.randint(1, 4), product.price)
        return sum(draw.random() < BRANDS.get(product.brand, 0.05) for product in goods)

    def ticket(self, customer: str, day: float, is_angry: bool) -> None:
        draw, number = self.draw, len(self.rows.get("Tickets", []))
        message = f"{draw.choice(COMPLAINTS if is_angry else QUESTIONS)}. {draw.choice(ENDINGS)}"
        stars = draw.randint(1, 3) if is_angry else draw.randint(2, 5)
        rated = stars if draw.random() < 0.4 else NULL
        self.add("Tickets", day, f"T-{number:05}", customer, moment(day), message.strip(), rated)

    def customer(self, number: int, old_products: int) -> None:
        draw, name = self.draw, f"C{10_000 + 7 * number}"
        day, channel = draw.uniform(0, LATER), draw.choice(list(CHANNELS))
        born = moment(-365 * draw.uniform(18, 75), "%Y-%m-%d") if draw.random() < 0.7 else NULL
        country = draw.choice(["DE", "FR", "GB", "US", "JP" if day > FIRST else "DE"])
        email = f"customer{number}@example.com"
        self.add("Customers", day, name, email, born, country, channel, moment(day, "%Y-%m-%d"))
        self.order_days[name] = []
        gap = draw.lognormvariate(math.log(22), 0.6)
        while day < LATER + HORIZON:
            poor = self.order(name, day, old_products)
            is_angry = draw.random() < (0.4 if poor else 0.03)
            if is_angry or draw.random() < 0.1:
                self.ticket(name, day + draw.uniform(0.1, 3), is_angry)
            if draw.random() < CHANNELS[channel] * (0.02 + 0.2 * poor + 0.25 * is_angry):
                return
            day += draw.gammavariate(2, gap / 2)

    def retention(self, today: int) -> list[Row]:
        """What a view would give: each recent buyer, every HORIZON days, and what came of them."""
        rows: list[Row] = []
        for day in range(2 * HORIZON, today + 1, HORIZON):
            for name, days in self.order_days.items():
                if any(day - HORIZON <= each < day for each in days):
                    churned = not any(day <= each < day + HORIZON for each in days)
                    known = day + HORIZON <= today
                    rows.append([name, moment(day, "%Y-%m-%d"), int(churned) if known else NULL])
        return rows

    def export(self, today: int) -> dict[str, list[Row]]:
        tables = {
            name: [row for day, row in rows if day < today] for name, rows in self.rows.items()
        }
        # The first export has the answers, and the later one only today's questions.
        asks = today > FIRST
        questions = [row for row in self.retention(today) if (row[2] == NULL) == asks]
        return {**tables, "Retention": questions}


def simulate(draw: random.Random, customers: int) -> Shop:
    shop, old_products = Shop(draw), 200
    for number, name in enumerate(CATEGORIES):
        shop.add("Categories", FIRST if name == CATEGORIES[-1] else 0, number + 1, name)
    shop.stock(old_products, 0, list(BRANDS), range(len(CATEGORIES) - 1))
    shop.stock(20, FIRST, ["Alder", "Rowan"], range(len(CATEGORIES)))
    for number in range(customers):
        shop.customer(number, old_products)
    return shop
