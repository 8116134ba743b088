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
    is_one = len(universes) == 1
    simulated = [bool(universe.state["is_simulated"]) for universe in universes]
    blocks: list[Block] = [
        *notices,
        tiles(universes, books, changes),
        _book_table(books, {universe.name: universe.state for universe in universes}),
        _breach_table(books, is_one),
        _order_table(universes, books, is_one),
        _change_table(changes, is_one),
        _universe_table(universes, changes, marks_simulated=not all(simulated)),
    ]
    title = f"Close of {last_day:%A}, {last_day.day} {last_day:%B %Y}" if last_day else "No data yet"
    return Screen("today", title, blocks, is_simulated=all(simulated))


def _book_table(books: list[BookFacts], states: dict[str, Row]) -> TableBlock:
    last_day = max((book.figures["last_day"] for book in books), default=None)
    rows = []
    for book in books:
        figures, state = book.figures, states[book.figures["universe"]]
        periods = {period["span"]: period["total_return"] for period in book.periods}
        limit, scenario = next(iter(book.limits), {}), next(iter(book.scenarios), {})
        is_late = figures["last_day"] < last_day or data_state(state).is_late
        remarks = {
            figures["universe"]: len(states) > 1,
            "not updated": book.error,
            f"at {figures['last_day']}": is_late,
            "old positions": book.account and why_old(book.account),
            "of its gross value": figures["is_of_gross"],
            f"risk leaves out {count(figures['n_uncovered'] or 0, 'position')}": figures["n_uncovered"],
        }
        rows.append(
            figures
            | {
                "link": book.anchor(),
                "remark": joined(*(text for text, holds in remarks.items() if holds)) or None,
                "tone": "bad" if book.error else None,
                "year": periods.get("year"),
                "limit": limit.get("name") if limit.get("used") is not None else None,
                "used": limit.get("used"),
                "limit_tone": limit.get("tone") if limit.get("used") is not None else None,
                "scenario": scenario.get("scenario"),
                "stress": scenario.get("total_return"),
            }
        )
    columns = [
        Column("portfolio", "Book", note=Column("remark", "Remark"), link="link", tone="tone"),
        Column("size", "Value", ",.0f", Column("currency", "Currency")),
        Column("total_return", "Day", "+.2%", Column("gain", "Day's gain", "+,.0f")),
        Column("benchmark_return", "Benchmark", "+.2%", Column("benchmark", "Benchmark's name")),
        Column("year", "This year", "+.1%"),
        Column("volatility", "Volatility", ".1%"),
        Column("value_at_risk", "Value at risk", ".2%", Column("value_at_risk_amount", "Amount at risk", ",.0f")),
        Column("used", "Limit used", ".0%", Column("limit", "Limit"), tone="limit_tone"),
        Column("stress", "Worst scenario", "+.1%", Column("scenario", "Scenario")),
    ]
    return TableBlock("Your books", "book_returns, risk_forecasts", rows, columns, n_shown=len(rows), anchor="books")


def _breach_table(books: list[BookFacts], is_one: bool) -> TableBlock:
    rows = [
        alert | {"link": book.anchor(), "where": None if is_one else alert["universe"]}
        for book in books
        for alert in book.alerts
    ]
    rows.sort(key=lambda row: (row["kind"] == "loss", -row["severity"]))
    columns = [Column("description", "Breach", note=Column("where", "Universe"), link="link")]
    return TableBlock("Breaches", "book_alerts", rows, columns, "", True, _FEW, has_header=False, anchor="breaches")


def _order_table(universes: list[UniverseFacts], books: list[BookFacts], is_one: bool) -> TableBlock:
    rows: list[Row] = []
    for book in books:
        if summary := book.orders:
            size, where = book.figures["size"], "" if is_one else f" in {summary['universe']}"
            traded = None if summary["problem"] or not size else (summary["bought"] + summary["sold"]) / size
            outcome = summary["problem"] or (summary["left_alone"] and "some holdings are left alone")
            rows.append(
                {
                    "name": book.name,
                    "what": joined(f"book{where}, to {summary['strategy']}", outcome, separator=": "),
                    "link": book.anchor("orders") if summary["n_orders"] else book.anchor(),
                    "tone": "bad" if summary["problem"] else None,
                    "n_trades": summary["n_orders"],
                    "turnover": traded,
                }
            )
    for universe in universes:
        what = "backtest" if is_one else f"backtest in {universe.name}"
        rows += [
            due | {"name": due["strategy"], "what": what, "link": trades_anchor(universe.name, due["strategy"])}
            for due in universe.trades
        ]
    columns = [
        Column("name", "For", note=Column("what", "Kind"), link="link", tone="tone"),
        Column("n_trades", "Orders", ",d"),
        Column("turnover", "Of the account", ".0%"),
    ]
    source, n_shown = "order_summaries, portfolio_trades", max(_FEW, sum(bool(book.orders) for book in books))
    return TableBlock("Orders due", source, rows, columns, "", True, n_shown, anchor="orders")


def _change_table(changes: list[Row], is_one: bool) -> TableBlock:
    rows = [
        change | {"where": None if is_one else change["universe"], "size": change["score"] and abs(change["score"])}
        for change in changes
        if change["is_beyond_noise"]
    ]
    columns = [
        Column("description", "Change", note=Column("where", "Universe")),
        Column("size", "Times usual", ".1f"),
    ]
    return TableBlock("What changed", "daily_changes", rows, columns, "", True, _FEW, anchor="changes")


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
                "remark": joined(*alerts, separator="\n") or usual,
                "alert_tone": "warning" if alerts else None,
                "structure": anchor(universe.name, "structure") if today else None,
            }
        )
    columns = [
        Column("universe", "Universe", note=Column("simulated", "Prices"), link="structure"),
        Column("verdict", "Data", note=Column("detail", "Detail"), link="issues", tone="tone"),
        Column("last_day", "Last close"),
        Column("market", "Average member", "+.2%"),
        Column("coherence", "Coherence", ".2f", Column("remark", "Remark"), tone="alert_tone"),
    ]
    return TableBlock("Universes", "freshness, coherence", rows, columns, n_shown=len(rows), anchor="universes")
