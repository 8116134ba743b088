"""Whether the signals predict returns, which of them to keep, and the most stretched residuals."""

from eigenmart.report.blocks import Block, Column, Notice, Row, TableBlock
from eigenmart.report.queries import ReportQueries
from eigenmart.report.signals import TOO_GOOD, TOO_GOOD_IC
from eigenmart.words import count

_MOST_STRETCHED = 12
_FOUND = ("positive", "negative")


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
        row
        | {"origin": "built in" if row["is_built_in"] else None, "tone": "good" if row["verdict"] in _FOUND else None}
        for row in sorted(verdicts, key=lambda row: row["verdict"] not in _FOUND)
    ]
    columns = [
        Column("signal", "Signal", note=Column("origin", "Origin")),
        Column("verdict", "Verdict", tone="tone"),
        Column("horizon_days", "Days held", ".0f"),
        Column("mean_ic", "Mean IC", "+.3f"),
        Column("t_statistic", "t-statistic", "+.1f", has_bar=True),
        Column("net_spread", "Spread after costs", "+.1%"),
    ]
    n_found = sum(row["verdict"] in _FOUND for row in rows)
    caption = (
        f"Beyond noise: {n_found} of {len(rows)}, allowing for {count(verdicts[0]['n_tests'], 'test')}. "
        "Each is shown at its strongest horizon. The IC is its rank correlation with later returns. The spread is a "
        "year's, between its highest and lowest quantiles, traded in the direction of the IC."
    )
    return TableBlock("Verdicts", "signal_summary", rows, columns, caption, n_shown=15)


def _to_keep(rows: list[Row]) -> TableBlock:
    columns = [Column("signal", "Keep"), Column("verdict", "Verdict"), Column("duplicates", "Stands in for")]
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
