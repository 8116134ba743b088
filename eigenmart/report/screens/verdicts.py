"""Whether the signals predict returns, which of them to keep, and the most stretched residuals."""

from eigenmart.report.blocks import Block, Column, Notice, Row, TableBlock, Tone
from eigenmart.report.queries import ReportQueries
from eigenmart.report.signals import TOO_GOOD, TOO_GOOD_IC
from eigenmart.words import count

_MOST_STRETCHED = 12
_FOUND = ("positive", "negative")
_CAVEAT = Column("caveat", "Caveat")


def signal_blocks(queries: ReportQueries) -> list[Block]:
    verdicts = queries.of("summary").rows("signals")
    errors = [row["error"] for row in queries.rows("signal_errors")]
    suspects = [row["signal"] for row in verdicts if row["verdict"] in _FOUND and abs(row["mean_ic"]) > TOO_GOOD_IC]
    return [
        *([Notice("Some signals are left out.", "bad", errors)] if errors else []),
        *(Notice(f"The record of {signal} is {TOO_GOOD}.", "warning") for signal in suspects),
        *([_verdicts(verdicts)] if verdicts else []),
        _to_keep(queries.rows("signals_to_keep")),
        _stretched(queries.rows("stretched", most=_MOST_STRETCHED)),
    ]


def _verdicts(verdicts: list[Row]) -> TableBlock:
    rows = [
        row | {"origin": "built in" if row["is_built_in"] else None, "tone": _tone(row)}
        for row in sorted(verdicts, key=lambda row: row["verdict"] not in _FOUND)
    ]
    columns = [
        Column("signal", "Signal", note=Column("origin", "Origin")),
        Column("verdict", "Verdict", tone="tone", note=_CAVEAT),
        Column("horizon_days", "Days held", ".0f"),
        Column("mean_ic", "Mean IC", "+.3f"),
        Column("t_statistic", "t-statistic", "+.1f", has_bar=True),
        Column("net_spread", "Spread after costs", "+.1%"),
        Column("alpha", "Alpha before costs", "+.1%"),
        Column("beta", "Beta", "+.2f"),
    ]
    n_found = sum(row["verdict"] in _FOUND for row in rows)
    caption = (
        f"Beyond noise: {n_found} of {len(rows)}, allowing for {count(verdicts[0]['n_tests'], 'test')}. "
        "Each is shown at its strongest horizon. The IC is its rank correlation with later returns. The spread is a "
        "year's, from trading the signal as written: buying its highest quantile and selling its lowest. Alpha is "
        "what is left of the spread after hedging its beta to the members' mean return."
    )
    return TableBlock("Verdicts", "signal_summary", rows, columns, caption, n_shown=15)


def _tone(row: Row) -> Tone | None:
    if row["verdict"] not in _FOUND:
        return None
    return "warning" if row["caveat"] else "good"


def _to_keep(rows: list[Row]) -> TableBlock:
    verdict = Column("verdict", "Verdict", note=_CAVEAT)
    columns = [Column("signal", "Keep"), verdict, Column("duplicates", "Stands in for")]
    caption = "Those that no stronger signal duplicates, strongest first."
    return TableBlock("Signals to keep", "signals_to_keep", rows, columns, caption, is_half=True)


def _stretched(scores: list[Row]) -> TableBlock:
    rows = [row | {"side": "rich" if row["s_score"] > 0 else "cheap"} for row in scores]
    columns = [
        Column("symbol", "Symbol", note=Column("name", "Name")),
        Column("side", "Looks"),
        Column("s_score", "s-score", "+.2f"),
        Column("reversion_days", "Days to revert", ".0f"),
    ]
    caption = "Standard deviations from the usual level against the eigenportfolios. A screen, with no claim of profit."
    return TableBlock("Most stretched residuals", "s_scores", rows, columns, caption, is_half=True)
