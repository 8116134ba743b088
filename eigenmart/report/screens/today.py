"""The first screen: all universes and books at a glance."""

from eigenmart.report.blocks import Block, Column, Notice, Row, Screen, TableBlock, anchor
from eigenmart.report.books import why_old
from eigenmart.report.formatting import joined
from eigenmart.report.screens.book_facts import BookFacts
from eigenmart.report.screens.coherence import describe_alert
from eigenmart.report.screens.data_state import data_state
from eigenmart.report.screens.strategies import trades_anchor
from eigenmart.report.screens.tiles import tiles
from eigenmart.report.screens.universe import UniverseFacts
from eigenmart.words import count

_FEW = 5


def today_screen(
    universes: list[UniverseFacts], books: list[BookFacts], changes: list[Row], notices: list[Notice]
) -> Screen:
    last_day = max((universe.state["last_day"] for universe in universes if universe.state["last_day"]), default=None)
    simulated = [bool(universe.state["is_simulated"]) for universe in universes]
    marks_simulated = not all(simulated)
    places = {universe.name: _place(universe, len(universes), marks_simulated) for universe in universes}
    blocks: list[Block] = [
        tiles(universes, books, changes),
        *notices,
        _book_table(books, places),
        _breach_table(books),
        _order_table(universes, books, places),
        _change_table(changes, places),
        *([_mover_table(books[0])] if len(books) == 1 and not (books[0].alerts or books[0].is_late) else []),
        _universe_table(universes, changes, marks_simulated),
    ]
    title = f"Close of {last_day:%A}, {last_day.day} {last_day:%B %Y}" if last_day else "No data yet"
    return Screen("today", title, blocks, is_simulated=all(simulated))


def _place(universe: UniverseFacts, n_universes: int, marks_simulated: bool) -> str:
    """What to say beside a figure of this universe, so that it is not taken for another's, or for tonight's."""
    return joined(
        universe.name if n_universes > 1 else None,
        "simulated" if marks_simulated and universe.state["is_simulated"] else None,
        f"at {universe.state['last_day']}" if data_state(universe.state).is_late else None,
        separator=" ",
    )


def _book_table(books: list[BookFacts], places: dict[str, str]) -> TableBlock:
    columns = [
        Column("portfolio", "Book", note=Column("remark", "Remark"), link="link", tone="tone"),
        Column("size", "Value", ",.0f", Column("currency", "Currency")),
        Column("total_return", "Day", "+.2%", Column("gain", "Day's gain", "+,.0f")),
        Column("benchmark_return", "Benchmark", "+.2%", Column("benchmark", "Benchmark's name")),
        Column("year", "This year", "+.1%", Column("year_from", "Year counted")),
        Column("volatility", "Volatility", ".1%"),
        Column("value_at_risk", "Value at risk", ".2%", Column("value_at_risk_amount", "Amount at risk", ",.0f")),
        Column("used", "Limit used", ".0%", Column("limit", "Limit"), tone="limit_tone"),
        Column("stress", "Worst scenario", "+.1%", Column("scenario", "Scenario")),
    ]
    rows = [_book_row(book, places[book.universe]) for book in books]
    more = [Column("universe", "Universe"), Column("last_day", "Date")]
    source = "book_returns, risk_forecasts"
    return TableBlock("Your books", source, rows, columns, n_shown=len(rows), anchor="books", only_saved=more)


def _book_row(book: BookFacts, place: str) -> Row:
    figures = book.figures
    year = next((period for period in book.periods if period["span"] == "year"), {})
    late_start = year["first_date"] if year and not year["is_complete"] else None
    checked = [limit for limit in book.limits if limit["state"] != "not checked"]
    limit, n_unchecked = next(iter(checked), {}), len(book.limits) - len(checked)
    account = book.account or {}
    scenario = next(iter(book.scenarios), {})
    remarks = {
        "not updated": book.error,
        "fails its checks": book.failed_checks and not book.error,
        "old positions": book.account and why_old(book.account),
        "of its gross value": figures["is_of_gross"],
        "no risk forecast": figures["volatility"] is None,
        f"risk leaves out {count(figures['n_uncovered'] or 0, 'position')}": figures["n_uncovered"],
        f"return leaves out {count(account.get('n_left_out') or 0, 'position')}": account.get("n_left_out"),
        f"{count(n_unchecked, 'limit')} not checked": n_unchecked,
    }
    return figures | {
        "link": book.anchor(),
        "currency": figures["currency"] if figures["size"] else None,
        "remark": joined(place, *(text for text, holds in remarks.items() if holds)) or None,
        "tone": "bad" if book.error or book.failed_checks else None,
        "year": year.get("total_return"),
        "year_from": late_start and f"from {late_start.day} {late_start:%b}",
        "limit": limit.get("name"),
        "used": limit.get("used"),
        "limit_tone": limit.get("tone"),
        "scenario": scenario.get("scenario"),
        "stress": scenario.get("total_return"),
    }


def _breach_table(books: list[BookFacts]) -> TableBlock:
    rows: list[Row] = [
        alert | {"link": book.anchor(), "where": None if book.label == book.name else alert["universe"]}
        for book in books
        for alert in book.alerts
    ]
    rows.sort(key=lambda row: -row["severity"])
    columns = [Column("description", "Breach", note=Column("where", "Universe"), link="link")]
    is_half = len(rows) > 2  # fewer would leave most of a card empty
    return TableBlock(
        "Breaches", "book_alerts", rows, columns, is_half=is_half, n_shown=_FEW, has_header=False, anchor="breaches"
    )


def _order_table(universes: list[UniverseFacts], books: list[BookFacts], places: dict[str, str]) -> TableBlock:
    rows: list[Row] = []
    for book in books:
        if summary := book.orders:
            size, problem = book.figures["size"], summary["problem"]
            remark = problem or (summary["left_alone"] and "some holdings are left alone")
            since = f"open since {summary['date']}" if summary["is_overdue"] else None
            what = joined(places[book.universe], f"book that follows {summary['strategy']}", since)
            rows.append(
                {
                    "name": book.name,
                    "what": f"{what}: {remark}" if remark else what,
                    "link": book.anchor("orders") if summary["n_orders"] else book.anchor(),
                    "tone": "bad" if problem else None,
                    "n_trades": summary["n_orders"],
                    "turnover": (summary["bought"] + summary["sold"]) / size
                    if summary["has_orders"] and size
                    else None,
                }
            )
    n_shown = max(_FEW, len(rows))
    for universe in universes:
        what = joined(places[universe.name], "backtest")
        rows += [
            due | {"name": due["strategy"], "what": what, "link": trades_anchor(universe.name, due["strategy"])}
            for due in universe.trades
        ]
    columns = [
        Column("name", "For", note=Column("what", "Kind"), link="link", tone="tone"),
        Column("n_trades", "Orders", ",.0f"),
        Column("turnover", "Turnover", ".0%"),
    ]
    source = "open_rebalances, order_summaries, portfolio_trades"
    return TableBlock("Orders due", source, rows, columns, is_half=True, n_shown=n_shown, anchor="orders")


def _change_table(changes: list[Row], places: dict[str, str]) -> TableBlock:
    notable, caption = [change for change in changes if change["is_beyond_noise"]], ""
    if not notable:
        notable = [change for change in changes if change["score"] is not None][: _FEW - 1]
        caption = "Nothing beyond noise. These came nearest."
    rows = [
        change | {"where": places[change["universe"]] or None, "size": change["score"] and abs(change["score"])}
        for change in notable
    ]
    columns = [Column("description", "Change", note=Column("where", "Universe")), Column("size", "Times usual", ".1f")]
    return TableBlock(
        "What changed", "daily_changes", rows, columns, caption, is_half=True, n_shown=_FEW, anchor="changes"
    )


def _mover_table(book: BookFacts) -> TableBlock:
    """There is room for it beside one book."""
    columns = [
        Column("symbol", "Symbol", note=Column("name", "Name")),
        Column("own_return", "Return", "+.1%"),
        Column("contribution", "Contribution", "+.2%", has_bar=True),
    ]
    rows = book.return_by_symbol[:_FEW]
    return TableBlock("What moved your book most", "attribution_by_symbol", rows, columns, is_half=True)


def _universe_table(universes: list[UniverseFacts], changes: list[Row], marks_simulated: bool) -> TableBlock:
    markets = {change["universe"]: change["change"] for change in changes if change["kind"] == "market"}
    rows = []
    for universe in universes:
        state = data_state(universe.state)
        today = next((basket for basket in universe.baskets if basket["basket"] == "all"), {})
        alerts = [describe_alert(alert) for alert in universe.alerts if alert["is_active"] and alert["basket"] == "all"]
        usual = None if today.get("percentile") is None else f"above {today['percentile']:.0%} of past days"
        rows.append(
            {
                "universe": universe.name,
                "simulated": "simulated" if marks_simulated and universe.state["is_simulated"] else None,
                "last_day": universe.state["last_day"],
                "verdict": state.verdict,
                "detail": state.detail,
                "tone": state.tone,
                "issues": anchor(universe.name, "data"),
                "market": markets.get(universe.name),
                "coherence": today.get("excess_coherence"),
                "remark": joined(*alerts, separator="; ") or usual,
                "alert_tone": "warning" if alerts else None,
                "structure": anchor(universe.name, "structure") if today else None,
            }
        )
    columns = [
        Column("universe", "Universe", note=Column("simulated", "Prices"), link="structure"),
        Column("verdict", "Data", note=Column("detail", "Detail"), link="issues", tone="tone"),
        Column("last_day", "Last close"),
        Column("market", "Average member", "+.2%"),
        Column("coherence", "Coherence", ".2f", tone="alert_tone"),
        Column("remark", "Remark"),
    ]
    return TableBlock("Universes", "freshness, coherence", rows, columns, n_shown=len(rows), anchor="universes")
