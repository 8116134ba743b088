"""Exchange rates, renames, final returns and dated sectors, as people have them."""

from datetime import date

import numpy as np
import pytest

from eigenmart.errors import UserError
from eigenmart.prices.currencies import rates_into
from eigenmart.prices.exchanges import Listing
from eigenmart.readers import read_overrides, read_prices, read_rates, read_renames, read_sectors

JAN = date(2024, 1, 15)


@pytest.mark.parametrize(
    "text",
    [
        "Date,USD,JPY,CYP,\n2024-01-16,1.3,150,N/A,\n2024-01-15,1.25,160,N/A,\n",
        "Date, USD, JPY, \n15 January 2024, 1.25, 160, \n",
        "Datum;USD;JPY\n15.01.2024;1,25;160,00\n",
        "date,currency,per_eur\n2024-01-15,USD,1.25\n2024-01-15,jpy,160\n",
        "date,currency,units per USD\n2024-01-15,JPY,128\n",
        "date,currency,rate_to_usd\n2024-01-15,JPY,0.0078125\n",
        "date,currency,USD per unit\n2024-01-15,JPY,0.0078125\n",
        "date,currency,rate\n2024-01-15,JPY,128\n2024-01-15,EUR,0.8\n",
        "date,currency,rate\n2024-01-15,JPY,0.0078125\n2024-01-15,USD,1\n",
        "date,base,quote,rate\n2024-01-15,GBP,JPY,192\n2024-01-15,GBP,USD,1.5\n",
        "KEY,FREQ,CURRENCY,CURRENCY_DENOM,TIME_PERIOD,OBS_VALUE\nx,D,USD,EUR,2024-01-15,1.25\ny,D,JPY,EUR,2024-01-15,160\n",
        "date,symbol,open,close\n2024-01-15,JPY=X,1,128\n",
        "date,pair,close\n2024-01-15,EUR/USD,1.25\n2024-01-15,EUR/JPY,160\n",
        "date,USDJPY Curncy\n2024-01-15,128\n",
        "date,JPYUSD=X\n2024-01-15,0.0078125\n",
        "date,JPY,EUR\n2024-01-15,0.0078125,1.25\n",
        "date,USD,JPY\nUnit:,US dollar,Yen\n,per euro,per euro\n2024-01-15,1.25,160\n",
        "date,currency,per_usd\n2024-01-15,\u200bJPY\xa0,128\n",
    ],
)
def test_a_yen_costs_the_same_in_every_layout(save, text):
    rates = rates_into("USD", "JPY", read_rates(save(text), "USD"))
    assert rates.on(np.array([JAN], dtype="datetime64[D]")) == pytest.approx([1 / 128])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,currency,rate\n2024-01-15,EUR,1.1\n", "against what its rates are quoted, or which way"),
        ("date,EUR,CHF\n2024-01-15,1.1,1.2\n", "which way"),
        ("date,EUR,GBP,JPY\n2024-01-15,0.9,1.3,150\n", "which way"),
        ("date,USD\n2024-01-15,1.1\n2024-01-15,1.2\n", "disagree on the rate of EURUSD on 2024-01-15"),
        ("date,USD\n2024-01-15,-1.1\n", "line 2, column USD: this is no exchange rate"),
        ("date,currency,per_eur\n2024-01-15,Yen!,160\n", "line 2, column currency: this is no currency"),
        ("date,USD\n" + "".join(f"2024-0{n}-15,1.1\n" for n in range(1, 7)), "weekly or monthly"),
        ("date,USD\n", "has no exchange rate"),
        ("date,per_eur\n2024-01-15,160\n", "no header of exchange rates"),
        ("when,what\n", "no header of exchange rates"),
    ],
)
def test_rates_that_are_in_doubt_are_refused(save, text, cause):
    with pytest.raises(UserError, match=cause):
        read_rates(save(text), "USD")


def test_only_changes_of_ticker_are_renamings(save):
    text = (
        "event_date,event_type,old_symbol,new_symbol\n2024-01-15,ticker_change,FB,META\n2001-02-27,delisting,FSR,USB\n"
    )
    notes = []
    assert read_renames(save(text + "2020-01-02,name_change,HON,\n"), note=notes.append).rows() == [(JAN, "FB", "META")]
    assert "2 rows" in notes[0]
    with pytest.raises(UserError, match="disagree on the new ticker of FB"):
        read_renames(save(text + "2024-01-15,,FB,MVRS\n"))


@pytest.mark.parametrize(("header", "cell"), [("final_return", "-0.3"), ("DLRET", "-30%"), ("Final return (%)", "-30")])
def test_a_final_return(save, header, cell):
    rows = read_overrides(save(f"symbol,date,split,{header}\nA,2024-01-15,,{cell}\nB,2024-01-15,2,\n"))
    assert rows["final_return"].to_list() == [pytest.approx(-0.3), None]


@pytest.mark.parametrize(
    ("cells", "cause"), [(",-30", "no final return"), ("5,-1", "a row of its own"), (",n/a", "no final")]
)
def test_a_final_return_that_cannot_be_right_is_refused(save, cells, cause):
    with pytest.raises(UserError, match=cause):
        read_overrides(save(f"symbol,date,close,final_return\nA,2024-01-15,{cells}\n"))


@pytest.mark.parametrize(
    ("header", "second", "n_dated"),
    [("as of", "2024-02-15,B,Oil", 2), ("date", "2024-01-15,B,Oil", 0), ("start", "2024-02-15,B,Oil", 0),
     ("start", "2024-02-15,A,Oil", 2), ("Date added", "2024-02-15,B,Oil", 0)],
)  # fmt: skip
def test_which_dates_are_those_of_the_sectors(save, header, second, n_dated):
    assert read_sectors(save(f"{header},symbol,sector\n2024-01-15,A,Banks\n{second}\n"))["date"].count() == n_dated


@pytest.mark.parametrize(
    ("header", "cells", "listing"),
    [
        ("Close,Currency,Exchange", "5,GBX,LSE", Listing("GBp", "Europe/London")),
        ("Close,Ccy,Exchange", "5,gbp,Nowhere", Listing("GBP", None)),
        ("Close (JPY),Volume", "5,1", Listing("JPY", None)),
        ("Close,Currency", "5,\u200bEUR.", Listing("EUR", None)),
        ("Close,Currency", "5,BTC", Listing(None, None)),
    ],
)
def test_what_a_price_file_says_of_a_listing(save, tmp_path, header, cells, listing):
    save(f"Symbol,Date,{header}\nBTC,2024-01-15,{cells}\n")
    assert read_prices(["."], tmp_path).listings == {"BTC": [listing]}


def test_what_cannot_be_seen_makes_no_other_sector(save):
    sectors = read_sectors(save("symbol,sector\nA,Real\xa0Estate\u200b\nB,Real Estate\n"))["sector"]
    assert sectors.to_list() == ["Real Estate"] * 2


def test_an_accent_that_is_stored_apart_from_its_letter_makes_no_other_sector_or_company(save):
    rows = read_sectors(save("symbol,sector,company\nA,Sante\u0301,Nestle\u0301\nB,Santé,Nestlé\n"))
    assert rows.select("sector", "company").rows() == [("Santé", "Nestlé")] * 2


@pytest.mark.parametrize(("name", "header"), [("rates.csv", "GBPUSD=X"), ("GBPUSD=X.csv", "GBPUSD")])
def test_rates_saved_from_yahoo_are_a_day_late(save, name, header):
    path = save(f"Date,{header}\n2022-09-22,1.1256\n2022-09-23,1.1264\n2022-09-26,1.0797\n", name)
    assert read_rates(path, "USD")["GBP", "USD"].rate.tolist() == [1.1264, 1.0797, 1.0797]
