"""A made-up market whose structure is known, for the demo, the tests and the benchmarks."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats

SECTORS = {
    "ENE": "Energy",
    "FIN": "Financials",
    "HEA": "Health Care",
    "IND": "Industrials",
    "TEC": "Technology",
    "UTI": "Utilities",
    "CON": "Consumer",
    "MAT": "Materials",
    "COM": "Communication",
    "REA": "Real Estate",
    "STA": "Staples",
}
BENCHMARK = "INDEX"
_CRISIS_DAYS = 40
_SKILL = 0.3
_DAYS_BETWEEN_DIVIDENDS = 63


@dataclass(frozen=True)
class SimulatedMarket:
    bars: pl.DataFrame  # prices as traded, with dividend and split columns, and the benchmark
    total_returns: pl.DataFrame  # the truth behind them: symbol, date, total_return
    sectors: pl.DataFrame  # symbol, name, sector
    members: pl.DataFrame  # symbol, start, end
    crisis: tuple[date, date]  # first and last day


def simulate_market(
    n_sectors: int = 6, per_sector: int = 8, n_days: int = 1040, start: date = date(2021, 1, 4), seed: int = 7
) -> SimulatedMarket:
    """Weekday bars driven by a market factor, a factor for each sector, and fat-tailed noise.

    Two thirds of the way in, a crisis quadruples the market's volatility. Every other stock pays quarterly
    dividends and every seventh splits. The second lists a quarter of the way in; the last is delisted at 80%.
    """
    random = np.random.default_rng(seed)
    days = np.busday_offset(np.datetime64(start), np.arange(n_days), roll="forward")
    codes = list(SECTORS)[:n_sectors]
    symbols = [f"{code}{i + 1:0{len(str(per_sector))}}" for code in codes for i in range(per_sector)]
    crisis = slice(2 * n_days // 3, 2 * n_days // 3 + _CRISIS_DAYS)
    returns = _returns(random, n_days, n_sectors, per_sector, crisis)

    rows, columns = np.arange(n_days)[:, None], np.arange(len(symbols))
    is_listed = np.ones(returns.shape, dtype=bool)
    is_listed[: n_days // 4, 1] = is_listed[4 * n_days // 5 :, -1] = False
    pays = (columns % 2 == 0) & ((rows + 3 * columns) % _DAYS_BETWEEN_DIVIDENDS == 0) & (rows > 0)
    splits = (columns % 7 == 3) & (rows == random.integers(n_days // 5, n_days, len(symbols))) & ~pays
    stocks = _bars(random, returns, np.where(pays, 0.005, 0), np.where(splits, 2 + columns % 3, 1))
    index_returns = np.mean(returns, axis=1, where=is_listed, keepdims=True)
    index = _bars(random, index_returns, np.zeros((n_days, 1)), np.ones((n_days, 1)))

    everything = pl.concat(
        [_long_form(stocks, symbols, days).filter(is_listed.T.ravel()), _long_form(index, [BENCHMARK], days)]
    )
    spells = everything.filter(pl.col("symbol") != BENCHMARK).group_by("symbol", maintain_order=True)
    return SimulatedMarket(
        everything.drop("total_return"),
        everything.select("symbol", "date", "total_return"),
        pl.DataFrame(
            [(s, f"Simulated {SECTORS[s[:3]]} {s[3:]}", SECTORS[s[:3]]) for s in symbols],
            schema=["symbol", "name", "sector"],
            orient="row",
        ),
        spells.agg(start=pl.col("date").min(), end=pl.col("date").max() + pl.duration(days=1)).with_columns(
            end=pl.when(pl.col("end") <= days[-1].item()).then("end")
        ),
        (days[crisis][0].item(), days[crisis][-1].item()),
    )


def simulate_attributes(market: SimulatedMarket, seed: int = 7) -> pl.DataFrame:
    """Monthly rows of symbol, known, market_cap, and an analyst_score with a planted skill for the month ahead."""
    random, growth = np.random.default_rng(seed), pl.col("total_return").log1p()
    stocks = market.total_returns.filter(pl.col("symbol") != BENCHMARK).with_columns(
        level=growth.cum_sum().over("symbol").exp()
    )
    months = stocks.group_by("symbol", pl.col("date").dt.truncate("1mo").alias("month"), maintain_order=True).agg(
        pl.first("level"), known=pl.first("date"), ahead=growth.slice(2).sum()
    )
    sizes = {symbol: random.lognormal(23, 1) for symbol in market.sectors["symbol"]}
    return months.select(
        "symbol",
        "known",
        market_cap=(pl.col("symbol").replace_strict(sizes) * pl.col("level")).round(),
        analyst_score=(_SKILL * pl.col("ahead") / pl.col("ahead").std() + random.normal(size=len(months))).round(2),
    )


def _returns(random: np.random.Generator, n_days: int, n_sectors: int, per_sector: int, crisis: slice) -> Floats:
    n_symbols = n_sectors * per_sector
    market = random.normal(0.0006, 0.007, (n_days, 1))
    market[crisis] = 4 * (market[crisis] - market[crisis].mean()) - 0.006
    sectors = np.repeat(random.normal(0, 0.008, (n_days, n_sectors)), per_sector, axis=1)
    noise = 0.007 * random.standard_t(6, (n_days, n_symbols))
    betas, riskiness = random.uniform(0.8, 1.2, n_symbols), random.uniform(0.8, 1.4, n_symbols)
    return np.clip(riskiness * (betas * market + sectors + noise), -0.25, 0.25)


def _bars(random: np.random.Generator, returns: Floats, yields: Floats, splits: Floats) -> dict[str, Floats]:
    """Prices such that (close + dividend) x split / previous close is 1 + the return."""
    close = random.uniform(40, 200, returns.shape[1]) * np.cumprod((1 + returns) / (1 + yields) / splits, axis=0)
    opening = close / (1 + returns * random.uniform(0.3, 1, returns.shape))
    return {
        "open": opening,
        "high": np.maximum(opening, close) * (1 + random.exponential(0.004, returns.shape)),
        "low": np.minimum(opening, close) / (1 + random.exponential(0.004, returns.shape)),
        "close": close,
        "volume": np.round(random.lognormal(13, 0.4, returns.shape)),
        "dividend": close * yields,
        "split": np.where(splits == 1, 0.0, splits),
        "total_return": returns,
    }


def _long_form(fields: dict[str, Floats], symbols: list[str], days: np.ndarray) -> pl.DataFrame:
    keys = pl.DataFrame({"symbol": symbols}).join(
        pl.DataFrame({"date": days}), how="cross", maintain_order="left_right"
    )
    return keys.hstack([pl.Series(name, values.T.ravel()) for name, values in fields.items()])
