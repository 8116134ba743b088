"""How the risk model's forecasts have fared."""

from eigenmart.report.blocks import Column, Row, TableBlock


def report_card(cards: list[Row]) -> TableBlock:
    columns = [
        Column("portfolio", "Portfolio"),
        Column("n_days", "Days graded", ",.0f"),
        Column("n_breaches", "Breaches", ",.0f"),
        Column("expected_breaches", "Expected", ",.1f"),
        Column("bias", "Bias", ".2f"),
        Column("verdict", "Verdict"),
    ]
    caption = (
        "Bias is the standard deviation of return over forecast, and should be 1. "
        "A breach is a day that lost more than the value at risk."
    )
    rows = [card | {"verdict": _verdict(card)} for card in cards]
    return TableBlock("The risk model's report card", "risk_report_card", rows, columns, caption)


def _verdict(card: Row) -> str:
    if (bias := card["bias"]) is None:
        return "too few days to tell"
    breaches = "" if card["breach_verdict"] in (None, "as expected") else f"; breaches are {card['breach_verdict']}"
    # Two standard errors for normal returns, and no less than a tenth, since real ones have fat tails.
    if abs(bias - 1) <= max(0.1, (2 / card["n_days"]) ** 0.5):
        return f"about right{breaches}"
    return f"{'understates' if bias > 1 else 'overstates'} the risk{breaches}"
