"""How the risk model's forecasts have fared."""

from eigenmart.report.blocks import Column, Row, TableBlock


def report_card(cards: list[Row]) -> TableBlock:
    columns = [
        Column("portfolio", "Portfolio"),
        Column("n_days", "Days graded", ",.0f"),
        Column("n_breaches", "Breaches", ",.0f"),
        Column("expected_breaches", "Expected", ",.1f"),
        Column("bias", "Bias", ".2f"),
        Column("active_bias", "Active bias", ".2f"),
        Column("qlike", "QLIKE", ".3f"),
        Column("verdict", "Verdict"),
    ]
    caption = (
        "Bias is the standard deviation of return over forecast, and should be 1. "
        "Active bias is the same for the return less the benchmark's, over the forecast tracking error. "
        "A breach is a day that lost more than the value at risk. "
        "QLIKE scores the forecast variance: lower is better, but it does not compare one portfolio with another."
    )
    rows = [card | {"verdict": _verdict(card)} for card in cards]
    return TableBlock("The risk model's report card", "risk_report_card", rows, columns, caption)


def _verdict(card: Row) -> str:
    if card["bias"] is None:
        return "too few days to tell"
    error = _error(card["bias"], card["n_days"])
    findings = [f"{error} the risk" if error else "about right"]
    if active_error := _error(card["active_bias"], card["n_active_days"]):
        findings.append(f"{active_error} the tracking error")
    if card["breach_verdict"] not in (None, "as expected"):
        findings.append(f"breaches are {card['breach_verdict']}")
    return "; ".join(findings)


def _error(bias: float | None, n_days: int) -> str | None:
    """Returns what the forecast does to the risk, or None if its bias is unknown or within chance of 1."""
    # Two standard errors for normal returns, and no less than a tenth, since real ones have fat tails.
    if bias is None or abs(bias - 1) <= max(0.1, (2 / n_days) ** 0.5):
        return None
    return "understates" if bias > 1 else "overstates"
