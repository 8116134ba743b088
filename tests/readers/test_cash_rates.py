"""Files of interest rates, in their publishers' layouts and with made-up values."""

from datetime import date

import pytest

from eigenmart.errors import UserError
from eigenmart.readers.cash_rates import read_cash_rates

ESTR = "Euro short-term rate - Volume-weighted trimmed mean rate (EST.B.EU000A2X2A25.WT)"
SDMX = "EST.B.EU000A2X2A25.WT,B,EU000A2X2A25,WT"
LAYOUTS = {
    "FRED": "DATE,DTB3\n2024-01-12,5.250\n2024-01-15,.\n2024-01-16,5.200\n",
    "FRED, newer": "observation_date,SOFR\n2024-01-12,5.25\n2024-01-15,\n2024-01-16,5.20\n",
    "ECB portal": f'"DATE","TIME PERIOD","{ESTR}"\n'
    '"2024-01-12","12 Jan 2024","5.25"\n"2024-01-16","16 Jan 2024","5.2"\n',
    "ECB API": "KEY,FREQ,BENCHMARK_ITEM,DATA_TYPE_EST,TIME_PERIOD,OBS_VALUE,OBS_STATUS,UNIT_MULT\n"
    f"{SDMX},2024-01-12,5.25,A,0\n{SDMX},2024-01-16,5.2,A,0\n",
    "New York Fed": "Effective Date,Rate Type,Rate (%),1st Percentile (%),Volume ($Billions)\n"
    "01/16/2024,SOFR,5.20,5.1,1700\n01/12/2024,SOFR,5.25,5.2,1650\n",
    "Bank of England": "SERIES,DESCRIPTION\nIUDSOIA,Daily Sterling overnight index average (SONIA) rate\n\n"
    "DATE,IUDSOIA\n12 Jan 2024,5.25\n16 Jan 2024,5.2\n",
    "typed": "Datum;Zins;Notiz\n12.01.2024;5,25 %;geprüft\n16.01.2024;5,2 %;\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_publishers_layouts_give_fractions_a_year(save, layout):
    rates = read_cash_rates(save(LAYOUTS[layout]))
    assert dict(rates.rows()) == pytest.approx({date(2024, 1, 12): 0.0525, date(2024, 1, 16): 0.052})


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("date;DTB3\n2020-01-01;1.330", {}, 0.0133),
        ("date,estr\n2020-01-01,-0.549", {}, -0.00549),
        ("date,Rate (%)\n2020-01-01,0.05", {}, 0.0005),
        ("date,rate\n2020-01-01,0.05%", {"unit": "fraction"}, 0.0005),
        ("date,DTB3\n2020-01-01,0.05", {"unit": "percent"}, 0.0005),
        ("date,DTB3\n2020-01-01,0.05", {"unit": "fraction"}, 0.05),
        ("TIME_PERIOD,OBS_VALUE\n2020-01,1.5", {}, 0.015),
        ("Date,1 Mo,3 Mo\n2020-01-01,1.4,1.5", {"columns": {"rate": "3 Mo"}}, 0.015),
        ("Dag,Ränta\n2020-01-01,1.5", {"columns": {"date": "Dag"}}, 0.015),
        ("2020-01-01,1.5\n", {"columns": {"date": 1, "rate": 2}}, 0.015),
    ],
)
def test_units_and_columns(save, text, options, expected):
    assert dict(read_cash_rates(save(text), **options).rows()) == pytest.approx({date(2020, 1, 1): expected})


INDEX = "date,SOFRINDEX\n" + "".join(f"{date.fromordinal(738000 + n)},{1.04 + n / 1e4}\n" for n in range(70))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("DATE,DTB3\n2021-01-04,0.09\n2021-01-05,0.05", {}, r'0\.09% or 9% a year.*cash_rate_unit = "percent"'),
        ("date,rate\n2024-01-02,5.25", {"unit": "fraction"}, 'line 2.*cash_rate_unit = "percent"'),
        ("date,close\n2024-01-02,91.4", {}, "If it is a price"),
        ("date,rate\n2024-01-02,5.25\n2024-01-03,0.0524", {}, "line 3.*mixes percent with fractions"),
        ("Date,1 Mo,3 Mo\n2020-01-02,1.4,1.5", {}, r'cash_rate_columns = \{ rate = "1 Mo" \}'),
        ("DATE,DTB3,SOFR\n2010-01-04,1.5,.", {}, "several columns of numbers: DTB3, SOFR"),
        ("2020-01-02,1.5\n", {}, r"cash_rate_columns = \{ date = 1, rate = 2 \}"),
        ("date,type,rate\n2024-01-02,SOFR,5.4\n2024-01-02,EFFR,5.33", {}, "line 2 and 3 give two rates"),
        ("date,rate\n,5.4", {}, "the date is missing"),
        ("DATE,DTB3\n2024-01-01,.", {}, "has no rate"),
        (",Mkt-RF,RF\n20240102,-0.7,0.02", {"columns": {"date": 1, "rate": "RF"}}, "return of a day or a month"),
        (INDEX, {}, "holds an index"),
    ],
)
def test_what_cannot_be_decided_or_is_no_rate_is_refused(save, text, options, message):
    with pytest.raises(UserError, match=message):
        read_cash_rates(save(text), **options)


def yahoo(close, adjusted, volume):
    bar = f"2024-01-02,{close},{close},{close},{close},{adjusted},{volume}"
    return f"Date,Open,High,Low,Close,Adj Close,Volume\n{bar}\n"


@pytest.mark.parametrize("unit", [None, "percent"])
@pytest.mark.parametrize("text", [yahoo(50.1, 49, 1000), yahoo(50.1, 50.1, 1000), yahoo(9.9, 9.5, 0)])
def test_a_funds_prices_are_refused_whatever_the_unit(save, text, unit):
    with pytest.raises(UserError, match=r"holds a fund's prices.*add the file to `prices` and give cash_rate the"):
        read_cash_rates(save(text), unit=unit)


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        (yahoo(5.2, 5.2, 0), 0.052),
        ("Date,Close\n2024-01-02,50.1", 0.501),
        ("Date,NAV\n2024-01-02,10.1", 0.101),
        ("Date,TLREF\n2024-01-02,50.1", 0.501),
    ],
)
def test_what_may_be_a_price_is_a_rate_only_with_a_unit(save, text, rate):
    with pytest.raises(UserError, match=r'If it is a price, add the file.*cash_rate_unit = "percent"'):
        read_cash_rates(save(text))
    assert read_cash_rates(save(text), unit="percent")["rate"].to_list() == pytest.approx([rate])


@pytest.mark.parametrize(("header", "cell"), [("policy_rate", "50"), ("TLREF (%)", "50"), ("Close", "50%")])
def test_a_high_rate_that_is_called_a_rate_needs_no_unit(save, header, cell):
    assert read_cash_rates(save(f"Date,{header}\n2024-04-02,{cell}"))["rate"].to_list() == [0.5]
