"""A true account is accepted in any layout, and no damaged export of it is ever accepted as another account."""

import os

import polars as pl
import pytest
import random_exports

pytestmark = pytest.mark.slow

BARS, RATES = random_exports.market()
TODAY = BARS["date"].max()


def test_no_wrong_book_is_accepted_and_no_sound_one_refused(desk):
    cases = list(random_exports.cases(int(os.environ.get("EIGENMART_SEED", 26)), 150, TODAY))
    for number, (_, _, text) in enumerate(cases):
        desk.write(f"{number}.csv", text)
    books = {str(number): f"{number}.csv" for number in range(len(cases))}
    desk.prices(BARS).write("rates.csv", RATES).configure(holdings=books, currency="USD", fx="rates.csv").night()

    errors = dict(desk.read("books", "portfolio", "error").iter_rows())
    snapshots, positions = (
        desk.read("book_snapshots"),
        desk.read("book_positions").filter(~pl.col("kind").is_in(["cash", "currency"])),
    )
    for number, (account, damage, text) in enumerate(cases):
        if error := errors[str(number)]:
            assert damage, f"{error}\n{text}"
            assert "is not understood" not in error, f"{error}\n{text}"
        else:
            weights = dict(positions.filter(portfolio=str(number)).select("symbol", "weight").iter_rows())
            assert weights == pytest.approx(account.weights, abs=2e-4), f"{damage}\n{text}"
            net_values = snapshots.filter(portfolio=str(number))["account_value"].to_list()
            assert net_values == pytest.approx([account.net_value], rel=1e-3), f"{damage}\n{text}"
    assert len({damage for number, (_, damage, _) in enumerate(cases) if errors[str(number)]}) >= 9
