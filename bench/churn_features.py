"""Gradient boosting on hand-made history features of the shop that `examples/shop.py` exports."""

from pathlib import Path

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

WINDOWS = (7, 14, 30, 60, 180, 100_000)


def read(folder: Path, table: str, date: str = "", dayfirst: bool = False) -> pd.DataFrame:
    frame = pd.read_csv(folder / f"{table}.csv", na_values=["\\N"])
    return frame.assign(at=pd.to_datetime(frame[date], dayfirst=dayfirst)) if date else frame


def history(questions: pd.DataFrame, events: pd.DataFrame, name: str) -> pd.DataFrame:
    """Counts and sums in each window, and the latest event, from before each question."""
    values = [column for column in events if column not in ("CustomerNo", "at")]
    pairs = questions[["CustomerNo", "at"]].reset_index().merge(events, on="CustomerNo")
    pairs["days"] = (pairs["at_x"] - pairs["at_y"]).dt.total_seconds() / 86400
    pairs = pairs[pairs["days"] > 0].sort_values("days", ascending=False)
    pairs["gap"] = -pairs.groupby("index")["days"].diff()
    rows = pairs.groupby("index")
    parts = [
        rows.tail(1).set_index("index")[["days", "gap", *values]].add_prefix("last_"),
        rows[["gap", *values]].mean().add_prefix("mean_"),
    ]
    for window in WINDOWS:
        recent = pairs[pairs["days"] <= window].assign(count=1).groupby("index")
        sums = recent[["count", *values]].sum().reindex(questions.index, fill_value=0)
        parts.append(sums.add_suffix(f"_{window}"))
    return pd.concat(parts, axis=1).add_prefix(f"{name}_")


def features(folder: Path, questions: pd.DataFrame, knows_complaints: bool) -> pd.DataFrame:
    lines = read(folder, "OrderLines").merge(read(folder, "Products"), on="SKU")
    lines["spent"] = lines["Quantity"] * lines["UnitPrice"]
    kinds = pd.get_dummies(
        lines[["OrderID", "spent", "Brand", "CategoryID"]],
        columns=["Brand", "CategoryID"],
        dtype=float,
    )
    orders = read(folder, "Orders", "OrderDate", dayfirst=True)
    orders = orders.join(kinds.groupby("OrderID").sum(), on="OrderID")
    orders["Coupon"] = orders["Coupon"].notna().astype(float)
    tickets = read(folder, "Tickets", "OpenedAt")
    tickets["length"] = tickets["Message"].str.len()
    if knows_complaints:
        tickets["complains"] = tickets["Message"].str.contains("broken|refund|acceptable") * 1.0
    own = questions.merge(read(folder, "Customers"), on="CustomerNo", how="left")
    frame = pd.concat(
        [
            pd.get_dummies(own[["Country", "Channel"]], dtype=float),
            (own["at"] - pd.to_datetime(own["BirthDate"])).dt.days.rename("age"),
            (own["at"] - pd.to_datetime(own["SignupDate"])).dt.days.rename("tenure"),
            history(questions, orders.drop(columns=["OrderID", "OrderDate"]), "order"),
            history(
                questions, tickets.drop(columns=["TicketRef", "OpenedAt", "Message"]), "ticket"
            ),
        ],
        axis=1,
    )
    return frame.assign(overdue=frame["order_last_days"] / frame["order_mean_gap"])


def boost(folder: Path, seed: int, knows_complaints: bool) -> float:
    """The test ROC-AUC of the best of a few settings. The last two dates are held out."""
    questions = read(folder, "Retention", "AsOf")
    x, y = features(folder, questions, knows_complaints), questions["Churned"]
    val, test = (questions["at"] == date for date in sorted(set(questions["at"]))[-2:])
    train = ~val & ~test
    models = [
        HistGradientBoostingClassifier(
            learning_rate=0.05,
            max_iter=1000,
            max_leaf_nodes=leaves,
            max_features=0.5,
            early_stopping=True,
            n_iter_no_change=30,
            random_state=seed,
        ).fit(x[train], y[train], X_val=x[val], y_val=y[val])
        for leaves in (4, 8, 31)
    ]
    best = max(models, key=lambda model: roc_auc_score(y[val], model.predict_proba(x[val])[:, 1]))
    return float(roc_auc_score(y[test], best.predict_proba(x[test])[:, 1]))
