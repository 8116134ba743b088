"""What a book that follows a strategy is to trade."""

from collections.abc import Iterator

from eigenmart.report.blocks import Block, Column, Heading, Notice, Row, Stat, Stats, TableBlock
from eigenmart.report.formatting import MISSING, joined, money, number, sentence
from eigenmart.report.open_orders import order_remarks, overdue_advice
from eigenmart.report.screens.book_facts import BookFacts
from eigenmart.words import count


def order_blocks(book: BookFacts) -> Iterator[Block]:
    if not (summary := book.orders):
        if (strategy := book.figures["follows"]) and not book.error:
            yield Heading("Orders", f"None are due. It follows {strategy}, and gets orders on its rebalance days.")
        return
    if summary["problem"]:
        yield Heading("Orders")
        yield Notice(f"There are no orders to {summary['strategy']}.", "bad", [f"The reason: {summary['problem']}."])
        return
    if not summary["has_orders"]:
        yield Heading("Orders", sentence(overdue_advice(summary)))
        return
    due = f"{count(summary['n_orders'], 'order')} to {summary['strategy']} at the next close"
    advice = sentence(overdue_advice(summary)) if summary["is_overdue"] else None
    yield Heading("Orders", joined(f"{due}, from its positions of {summary['snapshot_date']}.", advice, separator=" "))
    yield _totals(summary, book.figures["currency"])
    if remarks := order_remarks(summary):
        yield Notice("", "warning", remarks)
    columns = [
        Column("symbol", "Symbol", note=Column("name", "Name")),
        Column("side", "Side"),
        Column("shares", "Shares", "+,.12g"),
        Column(
            "price", "Price", lambda row: ",.2f" if row["price"] >= 1 else ".4g", Column("foreign", "Foreign currency")
        ),
        Column("value", "Value", "+,.0f", has_total=True),
        Column("weight_before", "Weight now", ".2%"),
        Column("weight_after", "After", ".2%"),
    ]
    rows = [
        row | {"foreign": None if row["currency"] == book.figures["currency"] else row["currency"]}
        for row in book.queries.rows("orders", day=summary["date"])
    ]
    more = [Column("held_shares", "Shares held"), Column("cost", "Cost")]
    caption = f"The largest first, at the close of {summary['date']}."
    yield TableBlock("Orders due", "orders", rows, columns, caption, anchor=book.anchor("orders"), only_saved=more)


def _totals(summary: Row, currency: str | None) -> Stats:
    def change(label: str, name: str, spec: str) -> Stat:
        return Stat(label, number(summary[f"{name}_after"], spec), f"from {number(summary[f'{name}_before'], spec)}")

    stats = [
        Stat("Buy", number(summary["bought"], ",.0f"), currency or ""),
        Stat("Sell", number(summary["sold"], ",.0f"), currency or ""),
        Stat("Cash after", number(summary["cash_after"], ",.0f"), f"costs are {money(summary['cost'], currency)}"),
        change("Volatility after", "volatility", ".1%"),
        change("Value at risk after", "value_at_risk", ".2%"),
        change("Tracking error after", "tracking_error", ".1%"),
    ]
    return Stats([stat for stat in stats if stat.value != MISSING])
