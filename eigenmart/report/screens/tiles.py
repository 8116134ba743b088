"""The four answers at the top of the first screen. They stay in view however many books and universes there are."""

from eigenmart.report.blocks import Row, Stat, Stats
from eigenmart.report.formatting import joined
from eigenmart.report.screens.book_facts import BookFacts
from eigenmart.report.screens.data_state import data_state
from eigenmart.report.screens.universe import UniverseFacts
from eigenmart.words import count, some

_WORST_FIRST = ["Not updated", "Stale", "Behind", "Incomplete", "Whole"]


def tiles(universes: list[UniverseFacts], books: list[BookFacts], changes: list[Row]) -> Stats:
    return Stats([_data(universes, books), _limits(books), _orders(universes, books), _changes(changes)])


def _data(universes: list[UniverseFacts], books: list[BookFacts]) -> Stat:
    states = [(universe.name, data_state(universe.state)) for universe in universes]
    states.sort(key=lambda named: _WORST_FIRST.index(named[1].verdict))
    name, worst = states[0]
    troubles = [f"{name} is {state.verdict.lower()}" for name, state in states if state.tone != "good"]
    if unread := [f"book {book.name} is not updated" for book in books if book.error]:
        return Stat("Data", "Not updated", some([*unread, *troubles], 2), "bad", "books")
    if len(states) == 1:
        detail = worst.detail
    elif len(troubles) == 1:
        detail = f"{name}: {worst.detail}"
    else:
        detail = some(troubles, 2) or f"in all {len(states)} universes"
    return Stat("Data", worst.verdict, detail, worst.tone, "universes")


def _limits(books: list[BookFacts]) -> Stat:
    limits = [(book, limit) for book in books for limit in book.limits]
    broken = [book.name for book, limit in limits if limit["tone"] == "bad"]
    unchecked = [f"{limit['name']} of {book.name}" for book, limit in limits if limit["used"] is None]
    losers = [book.name for book in books if any(alert["kind"] == "loss" for alert in book.alerts)]
    losses = f"{count(len(losers), 'book')} lost more than the value at risk" if losers else ""
    if broken:
        detail = joined(f"in {some(list(dict.fromkeys(broken)), 2)}", losses, separator="; ")
        return Stat("Limits", f"{len(broken):,} broken", detail, "bad", "breaches")
    if losers:
        return Stat("Limits", "Large loss", f"beyond the value at risk, in {some(losers, 2)}", "bad", "breaches")
    if unchecked:
        return Stat("Limits", f"{len(unchecked):,} not checked", some(unchecked, 2), "warning", "books")
    if not limits:
        return Stat("Limits", "None set", "" if books else "add `holdings` to see your own book here")
    book, nearest = max(limits, key=lambda pair: pair[1]["used"])
    detail = f"nearest: {nearest['name']} of {book.name}, {nearest['used']:.0%} used"
    return Stat("Limits", "All hold", detail, "good", book.anchor("limits"))


def _orders(universes: list[UniverseFacts], books: list[BookFacts]) -> Stat:
    summaries = [book.orders for book in books if book.orders]
    n_orders = sum(summary["n_orders"] or 0 for summary in summaries)
    if stuck := [summary["portfolio"] for summary in summaries if summary["problem"]]:
        others = f"{n_orders:,} due for other books" if n_orders else ""
        return Stat("Orders", "Failed", joined(f"for {some(stuck, 2)}", others, separator="; "), "bad", "orders")
    if n_orders:
        due = [summary["portfolio"] for summary in summaries if summary["n_orders"]]
        return Stat("Orders", f"{n_orders:,} due", f"for {some(due, 2)}, at the next close", "warning", "orders")
    if trades := [due for universe in universes for due in universe.trades]:
        n_trades = count(sum(due["n_trades"] for due in trades), "trade")
        strategies = some(list(dict.fromkeys(due["strategy"] for due in trades)), 2)
        if books:
            return Stat("Orders", "None due", f"but {n_trades} in the backtests of {strategies}", link="orders")
        return Stat("Orders", f"{n_trades} due", f"in {strategies}", "warning", "orders")
    return Stat("Orders", "None due", "at the next close")


def _changes(changes: list[Row]) -> Stat:
    if n_notable := sum(bool(change["is_beyond_noise"]) for change in changes):
        return Stat("Changes", f"{n_notable:,} beyond noise", "since the close before", link="changes")
    if any(change["score"] is not None for change in changes):
        return Stat("Changes", "A quiet day", "nothing moved by more than noise")
    return Stat("Changes", "Unknown", "too little history to tell a change from noise")
