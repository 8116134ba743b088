"""Exchange rates as central banks export them and as dealers quote them. The layouts are real, the numbers invented."""

import re
import tomllib
from itertools import permutations

import polars as pl
import pytest

from eigenmart.errors import UserError
from eigenmart.prices.currencies import rates_into
from eigenmart.readers import read_rates
from eigenmart.readers.rate_directions import direction, direction_by_size
from eigenmart.readers.rate_sizes import misfits

BANKS = {
    "FRED": "observation_date,DEXUSEU,DEXJPUS,DFF\n2024-01-12,.,.,5.33\n2024-01-15,1.25,128,5.33\n",
    "H.10": '"Series Description","Euro-Area Euro","Japanese Yen"\n"Multiplier:","1","1"\n"Currency:","EUR","JPY"\n'
    '"Unique Identifier: ","H10/H10/RXI$US_N.B.EU","H10/H10/RXI_N.B.JA"\n"Time Period","RXI$US_N.B.EU","RXI_N.B.JA"\n'
    "2024-01-12,ND,ND\n2024-01-15,1.25,128\n",
    "England": "DATE,XUDLUSS,XUDLERS,XUDLJYS,XUDLBK67\n15 Jan 2024,1.5,1.2,192,80.1\n",
    "England, with titles": '"Date","Spot exchange rate, Euro into US $      [a] [a]      XUDLERD",'
    '"Spot exchange rate, Japanese Yen into US $      [a]      XUDLJYD"\n"15 Jan 24","0.8","128"\n',
    "England, long": "DATE,SERIES,VALUE\n15 Jan 2024,XUDLERD,0.8\n15 Jan 2024,XUDLJYD,128\n",
    "Canada": '"TERMS AND CONDITIONS"\n"https://example.com/terms/"\n\n"SERIES"\n"id","label","description"\n'
    '"FXUSDCAD","USD/CAD","US dollar to Canadian dollar"\n\n"OBSERVATIONS"\n"date","FXEURCAD","FXJPYCAD","FXUSDCAD"\n'
    '"2024-01-15","1.6","0.01","1.28"\n',
    "Bundesbank": '\ufeff"",BBEX3.D.USD.EUR.BB.AC.000,BBEX3.D.USD.EUR.BB.AC.000_FLAGS,BBEX3.D.JPY.EUR.BB.AC.000\n'
    '"",Reference rate / EUR 1 = USD ... / United States,,Japan\nDecimals,4,,2\nlast update,2024-01-15 15:58:27,,\n'
    "2024-01-14,.,No value available,.\n2024-01-15,1.25,,160\n",
    "Bundesbank, in German": '"";BBEX3.D.USD.EUR.BB.AC.000;BBEX3.D.JPY.EUR.BB.AC.000\nDezimalstellen;4;2\n'
    "Einheit;USD;JPY\nStand vom;15.01.2024;15.01.2024\n2024-01-15;1,2500;160,00\n",
    "ECB portal": '"DATE","TIME PERIOD","US dollar/Euro (EXR.D.USD.EUR.SP00.A)",'
    '"Japanese yen/Euro (EXR.D.JPY.EUR.SP00.A)"\n"2024-01-15","15 Jan 2024","1.25","160"\n',
    "Australia": "F11.1  EXCHANGE RATES\nTitle,A$1=USD,Trade-weighted Index May 1970 = 100,A$1=JPY,A$1=EUR\n"
    "Units,USD,Index,JPY,EUR\n\nPublication date,16-Jan-2024,16-Jan-2024,16-Jan-2024,16-Jan-2024\n"
    "Series ID,FXRUSD,FXRTWI,FXRJY,FXREUR\n15-Jan-2024,0.75,61.40,96,0.6\n",
    "Norway": "FREQ;BASE_CUR;Base Currency;QUOTE_CUR;Quote Currency;UNIT_MULT;TIME_PERIOD;OBS_VALUE\n"
    "B;USD;US dollar;NOK;Norwegian krone;0;2024-01-15;10.24\nB;EUR;Euro;NOK;Norwegian krone;0;2024-01-15;12.8\n"
    "B;JPY;Japanese yen;NOK;Norwegian krone;2;2024-01-15;8\n",
    "Czechia": "Date|1 EUR|100 JPY|1 USD\n15.01.2024|32.0|20.0|25.6\n",
    "Poland": "data;1USD;1EUR;100JPY;nr tabeli;\n;dolar;euro;jen;\n20240115;3,8400;4,8000;3,0000;10;\n\n"
    "kod ISO;USD;EUR;JPY;\nliczba jednostek;1;1;100;\n",
    "Polygon": "ticker,close,window_start\nC:EUR-USD,1.25,1705276800000000000\nC:USD-JPY,128,1705276800000000000\n",
}


def in_dollars(path, *currencies, **options):
    quotes = read_rates(path, "USD", **options)
    rates = [rates_into("USD", currency, quotes) for currency in currencies]
    assert all(len(own.date) == 1 for own in rates)
    return [own.rate[0] for own in rates]


@pytest.mark.parametrize("bank", BANKS)
def test_a_banks_export_needs_no_setting(save, bank):
    assert in_dollars(save(BANKS[bank]), "EUR", "JPY") == pytest.approx([1.25, 1 / 128])


def test_the_feds_ch_is_china(save):
    path = save("DATE,DEXCHUS,DEXSZUS\n2024-01-15,8,0.8\n")
    assert in_dollars(path, "CNY", "CHF") == pytest.approx([0.125, 1.25])


@pytest.mark.parametrize(
    ("header", "cells", "dollars"),
    [
        ("EUR,JPY", "1.25,128", [1.25, 1 / 128]),
        ("EUR,JPY", "0.8,128", [1.25, 1 / 128]),
        ("EUR,JPY", "1.025,128", [1.025, 1 / 128]),
        ("EUR,GBP,CHF,CAD", "1.25,1.5,0.8,1.25", [1.25, 1.5, 1.25, 0.8]),
        ("GBP,CHF", "1.5,1.25", [1.5, 1.25]),
        ("GBP,CHF", "1.5,0.8", [1.5, 1.25]),
        ("AUD,NZD,JPY", "0.8,0.625,128", [0.8, 0.625, 1 / 128]),
        ("AUD,JPY", "1.25,128", [0.8, 1 / 128]),
    ],
)
def test_the_size_of_each_rate_shows_the_convention(save, header, cells, dollars):
    codes = header.split(",")
    assert in_dollars(save(f"Date,{header}\n2024-01-15,{cells}\n"), *codes) == pytest.approx(dollars)
    rows = "".join(f"2024-01-15,{code},{cell}\n" for code, cell in zip(codes, cells.split(","), strict=True))
    assert in_dollars(save(f"date,currency,rate\n{rows}"), *codes) == pytest.approx(dollars)


def test_a_euro_below_parity_is_read_like_its_other_days(save):
    quotes = read_rates(save("Date,EUR,JPY\n2022-06-01,1.07,130\n2022-09-28,0.96,144\n"), "USD")
    assert rates_into("USD", "EUR", quotes).rate == pytest.approx([1.07, 0.96])


@pytest.mark.parametrize(
    ("text", "currency", "answers"),
    [
        ("Date,EUR,JPY\n2022-09-28,0.96,144\n", "EUR", [1 / 0.96, 0.96]),
        ("Date,EUR,JPY\n2002-07-01,0.99,120\n", "EUR", [1 / 0.99, 0.99]),
        ("Date,JPY/USD\n2024-01-15,128\n", "JPY", [1 / 128]),
        ("Date,USD/EUR\n2024-01-15,1.25\n", "EUR", [1.25]),
    ],
)
def test_where_the_file_cannot_decide_each_offered_line_reads_it(save, text, currency, answers):
    with pytest.raises(UserError) as refusal:
        read_rates(save(text), "USD")
    lines = [tomllib.loads(line)["fx_columns"] for line in re.findall(r"fx_columns = \{.*?\}", str(refusal.value))]
    assert [in_dollars(save(text), currency, columns=line)[0] for line in lines] == pytest.approx(answers)


def test_a_lone_dollar_is_offered_only_the_pairs_that_its_size_fits(save):
    with pytest.raises(UserError) as refusal:
        read_rates(save("Date,USD\n2024-01-15,0.8\n"), "USD")
    assert re.findall(r"fx_columns = \{ (\w+)", str(refusal.value)) == ["USDEUR", "USDGBP", "USDCHF"]


def test_a_second_header_with_other_currencies_is_refused(save):
    text = "Date|1 EUR|1 RUB|1 USD\n15.01.2024|25.1|0.3|22.5\nDate|1 EUR|1 USD\n16.01.2024|25.2|22.6\n"
    with pytest.raises(UserError, match="line 3 is a second header"):
        read_rates(save(text), "CZK")


@pytest.mark.parametrize("header", ["CHFSGD", "CHF/SGD"])
def test_a_franc_below_a_singapore_dollar_is_not_reversed(save, header):
    quotes = read_rates(save(f"Date,{header}\n2000-10-26,0.95\n"), "SGD")
    assert rates_into("SGD", "CHF", quotes).rate == pytest.approx([0.95])


@pytest.mark.parametrize(("day", "dollars"), [("1999-03-01", 1.1), ("2001-06-01", 0.85), ("2002-12-30", 1.04)])
def test_the_euros_first_years_are_read_in_both_conventions(save, day, dollars):
    for rate in (dollars, 1 / dollars):
        assert in_dollars(save(f"Date,EUR,JPY\n{day},{rate},120\n"), "EUR") == pytest.approx([dollars])


@pytest.mark.slow
def test_no_year_of_the_ecbs_rates_is_taken_for_its_inverse(real_data):
    rates = pl.read_parquet(real_data / "world/fx_ecb.parquet").pivot("currency", index="date", values="per_eur")
    for year, own in rates.with_columns(EUR=1.0).group_by(pl.col("date").dt.year()):
        for base, quote in permutations(own.columns[1:], 2):
            rows = own.select("date", rate=pl.col(quote) / pl.col(base)).drop_nulls()
            assert direction_by_size(base, quote, rows["rate"]) is not False, (base, quote, year)
            assert direction(base, quote, rows) is not False, (base, quote, year)


@pytest.mark.slow
def test_every_cross_of_the_ecbs_rates_fits_the_known_sizes(real_data):
    path = real_data / "world/fx_ecb.parquet"
    assert ("EUR", "JPY") in read_rates(path, "USD")
    rates = pl.read_parquet(path).pivot("currency", index="date", values="per_eur").with_columns(EUR=1.0)
    for base in rates.columns[1:]:
        crosses = rates.select("date", pl.exclude("date") / pl.col(base))
        rows = crosses.unpivot(index="date", variable_name="quote", value_name="rate").drop_nulls()
        assert misfits(rows.with_columns(base=pl.lit(base))).is_empty(), base


def long_file(header, *rows):
    return f"date,currency,{header}\n" + "".join(f"2026-09-25,{row}\n" for row in rows)


@pytest.mark.parametrize(
    ("text", "n_lines"),
    [
        ("Date,USD,EUR,GBP,JPY\n2026-09-25,0.875,0.98,1.12,0.00590625\n", 1),  # in francs
        ("Date,USD,JPY,EUR,GBP\n2026-09-25,10,0.0675,11.2,12.8\n", 1),  # in kronor
        ("Date,USD,JPY,EUR\n2026-09-25,1.28,189.62963,1.142857\n", 2),  # for one pound, or else for one franc
        ("Date,USDEUR,USDJPY,USDGBP\n2026-09-25,1.12,148.14815,1.28\n", 1),
        (long_file("per_usd", "EUR,1.12", "JPY,148.14815", "GBP,1.28"), 1),
        ("Date,EUR,JPY,GBP\n2026-09-25,1.12,0.675,1.28\n", 0),
        ("Date,EURUSD,JPYUSD,GBPUSD\n2026-09-25,1.12,0.675,1.28\n", 0),
        (long_file("in_usd", "EUR,1.12", "JPY,0.675"), 0),
    ],
)
def test_a_misreading_is_refused_and_every_offered_line_gives_the_true_rates(save, text, n_lines):
    with pytest.raises(UserError) as refusal:
        read_rates(save(text), "USD")
    lines = [tomllib.loads(line)["fx_columns"] for line in re.findall(r"fx_columns = \{.*?\}", str(refusal.value))]
    assert len(lines) == n_lines
    for line in lines:
        assert in_dollars(save(text), "EUR", "JPY", columns=line) == pytest.approx([1.12, 0.00675])


def test_a_rate_beyond_its_known_size_is_read_if_it_is_alone_or_if_the_setting_names_its_pair(save):
    days = [f"2024-01-{day}" for day in range(10, 20)]
    one_odd = "".join(f"{day},{0.917 if day == days[5] else 1.09}\n" for day in days)
    assert len(read_rates(save(f"Date,EURUSD\n{one_odd}"), "USD")["EUR", "USD"].rate) == 10
    path = save("Date,EURUSD\n" + "".join(f"{day},0.9\n" for day in days))
    with pytest.raises(UserError, match="A pair that fx_columns names is believed"):
        read_rates(path, "USD")
    assert set(read_rates(path, "USD", columns={"EURUSD": "EURUSD"})["EUR", "USD"].rate) == {0.9}


def test_a_pair_that_turns_over_midway_is_refused(save):
    with pytest.raises(UserError, match=r"line 3 is read as 0\.91 USD for one EUR"):
        read_rates(save("Date,EURUSD\n2024-01-15,1.1\n2024-01-16,0.91\n"), "USD")


def test_the_known_sizes_leave_room_for_later_years(save):
    assert in_dollars(save("Date,EURUSD,USDTRY\n2031-01-15,0.8,200\n"), "EUR", "TRY") == pytest.approx([0.8, 0.005])


@pytest.mark.parametrize(
    "text",
    [
        long_file("units,in_usd", "EUR,1,1.12", "JPY,100,0.675"),
        "Date,EURUSD,100 JPYUSD\n2026-09-25,1.12,0.675\n",
        long_file("in_usd", "EUR,1.12", "100 JPYUSD,0.675"),
    ],
)
def test_a_price_of_100_yen_is_read_where_the_file_says_so(save, text):
    assert in_dollars(save(text), "EUR", "JPY") == pytest.approx([1.12, 0.00675])


@pytest.mark.parametrize("order", [1, -1])
def test_a_saved_yfinance_download_gives_the_next_days_closes(save, order):
    header = ["Price,Open,Open,Close,Close\n", "Ticker,EURUSD=X,JPY=X,EURUSD=X,JPY=X\n"][::order]
    rows = "Date,,,,\n2024-01-15,1.3,130,1.1,146\n2024-01-16,1.3,130,1.09,147\n"
    quotes = read_rates(save("".join(header) + rows), "USD")
    assert {pair: own.rate[0] for pair, own in quotes.items()} == {("EUR", "USD"): 1.09, ("USD", "JPY"): 147}
