"""What counts as a trade, on planted rows."""

import pytest
from planted_rows import TODAY, connection_fixture, planted_fixture  # noqa: F401


def test_a_difference_of_rounding_is_no_trade(planted):
    keys = {"strategy": "s", "date": TODAY, "symbol": ["A", "B", "C"]}
    planted.add("portfolio_positions", weight=[0.3, 0.3, 0.4], **keys)
    planted.add("portfolio_weights", weight=[0.1 + 0.2, 0.3 + 1e-6, 0.4 - 1e-6], is_rebalance=True, **keys)
    trades = dict(planted.sql("select symbol, trade_weight from portfolio_trades").rows())
    assert trades == pytest.approx({"B": 1e-6, "C": -1e-6})
