"""The four answers at the top of the first screen. They stay in view however many books and universes there are."""

from eigenmart.report.blocks import Row, Stat, Stats
from eigenmart.report.formatting import joined
from eigenmart.report.open_orders import is_due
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
    if unread := [f"book {book.label} is not updated" for book in books if book.error]:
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
    broken = [book.label for book, limit in limits if limit["tone"] == "bad"]
    unchecked = [f"{limit['name']} of {book.label}" for book, limit in limits if limit["state"] == "not checked"]
    losers = [book.label for book in books if any(alert["kind"] == "loss" for alert in book.alerts)]
    losses = f"{count(len(losers), 'book')} lost more than the value at risk" if losers else ""
    if broken:
        unknown = f"{len(unchecked):,} not checked" if unchecked else ""
        detail = joined(f"in {some(list(dict.fromkeys(broken)), 2)}", losses, unknown, separator="; ")
        return Stat("Limits", f"{len(broken):,} broken", detail, "bad", "breaches")
    if losers:
        return Stat("Limits", "Large loss", f"beyond the value at risk, in {some(losers, 2)}", "bad", "breaches")
    if unchecked:
        return Stat("Limits", f"{len(unchecked):,} not checked", some(unchecked, 2), "warning", "books")
    if not limits:
        return Stat("Limits", "None set", "" if books else "the settings name no holdings")
    if unsure := [book.label for book in books if book.limits and (book.error or book.is_late)]:
        return Stat("Limits", "None broken", f"but {some(unsure, 2)} not up to date", "warning", "books")
    book, nearest = max(limits, key=lambda pair: pair[1]["used"] or 0)
    detail = f"up to {nearest['used'] or 0:.0%} used, on {nearest['name']}" + f" in {book.label}" * (len(books) > 1)
    return Stat("Limits", "All hold", detail, "good", book.anchor("limits"))


def _orders(universes: list[UniverseFacts], books: list[BookFacts]) -> Stat:
    due = {book.label: book.orders for book in books if book.orders and is_due(book.orders)}
    counts = [rebalance["n_orders"] for rebalance in due.values()]
    verdict = "Some due" if None in counts else f"{sum(counts):,} due"
    if stuck := [book.label for book in books if book.orders and book.orders["problem"]]:
        others = f"{verdict.lower()} for other books" if due else ""
        return Stat("Orders", "Failed", joined(f"for {some(stuck, 2)}", others, separator="; "), "bad", "orders")
    if due:
        when = "from old prices" if any(book.is_late for book in books if book.label in due) else "at the next close"
        if days := [rebalance["date"] for rebalance in due.values() if rebalance["is_overdue"]]:
            when = f"open since {min(days)}"
        return Stat("Orders", verdict, f"for {some(list(due), 2)}, {when}", "warning", "orders")
    if trades := [row for universe in universes for row in universe.trades]:
        n_trades = count(sum(row["n_trades"] for row in trades), "trade")
        strategies = some(list(dict.fromkeys(row["strategy"] for row in trades)), 2)
        if books:
            return Stat("Orders", "None due", f"but the backtests have {n_trades}", link="orders")
        return Stat("Orders", f"{n_trades} due", f"in {strategies}", "warning", "orders")
    if missed := [row for universe in universes for row in universe.caught_up]:
        detail = f"the rebalance of {missed[-1]['date']}, in {some(missed[-1]['strategies'], 2)}"
        return Stat("Orders", "Caught up", detail, "warning")
    return Stat("Orders", "None due", "at the next close")


def _changes(changes: list[Row]) -> Stat:
    if n_notable := sum(bool(change["is_beyond_noise"]) for change in changes):
        return Stat("Changes", f"{n_notable:,} unusual", "beyond the noise of a usual day", link="changes")
    if any(change["score"] is not None for change in changes):
        return Stat("Changes", "A quiet day", "nothing moved by more than noise")
    return Stat("Changes", "Unknown", "too little history to tell a change from noise")
