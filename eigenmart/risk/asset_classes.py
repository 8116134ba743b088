"""Tells bonds, commodities and cash from equities.

Returns alone cannot tell gold from a defensive stock, so a class needs a name: the symbol's label in the sectors file,
or the ticker of a widely held fund. A name is believed only if the returns agree with it. Without a name, returns show
only that a symbol is far too calm for a stock, or that it follows a symbol whose class is known.

The bounds were chosen on US funds and S&P 500 members, with all of their dates in view.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats

EQUITY, RATES, CREDIT, COMMODITIES, OTHER, CASH = CLASSES = "equity", "rates", "credit", "commodities", "other", "cash"
# A label such as "Fixed income" leaves the choice between rates and credit open.
_BONDS = "bonds"
# A label such as "Gold" can also be that of miners, which are far more volatile than the metal.
_METALS, _MOST_METAL_VOLATILITY = "metals", 0.25
_LABELS = {
    EQUITY: r"\b(equity|equities|stocks?|shares)\b",
    CASH: r"^cash\b|money market|\bbills?\b",
    CREDIT: r"^credit$|high.yield|investment.grade|corporate (bond|credit|debt)",
    RATES: r"^rates?$|\btreasur(y|ies)\b|\bgilts?\b|government bond|^(long|intermediate|short) government$",
    _BONDS: r"\bbonds?\b|fixed.(income|interest)",
    COMMODITIES: r"^commodity$|\bcommodities\b",
    _METALS: r"^(gold|precious metals?|bullion)$",
    OTHER: r"^(other assets?|currency|currencies|fx)$",
}
_FUNDS = {
    CASH: "BIL SGOV SHV TFLO USFR",
    RATES: "AGG BIV BND BNDX BSV EDV GOVT IEF IEI MBB MUB SCHO SCHP SCHR SCHZ SHY SPTL TIP TLH TLT VGIT VGLT VGSH VTIP",
    CREDIT: "BKLN EMB HYG IGIB IGSB JNK LQD SHYG SJNK USHY VCIT VCLT VCSH",
    COMMODITIES: "BNO DBA DBB DBC DJP GLD GLDM GSG IAU PDBC PPLT SGOL SLV UNG USO",
    OTHER: "FXB FXE FXF FXY UDN UUP",
}
_CLASS_OF_FUND = {ticker: name for name, tickers in _FUNDS.items() for ticker in tickers.split()}

# These are volatilities of a year. A calm symbol is under the first, and under that share of the market's.
_CALM, _CALM_SHARE_OF_MARKET, _CASH_LIKE = 0.10, 0.6, 0.01
# Utilities can be as calm as this, so it holds only where that share of the members are clearly no stocks.
_CALM_AMONG_FUNDS, _FUND_SHARE = 0.14, 0.1
_LEAST_EQUITY_VOLATILITY = 0.07
_MOST_VOLATILITY = {CASH: 0.03, RATES: 0.3, CREDIT: 0.3, _BONDS: 0.3}
# These are correlations with the equity market. A calm symbol above the last one is a balanced fund.
_CREDIT_LIKE, _SECTOR_LIKE, _EQUITY_LIKE = 0.5, 0.6, 0.85
# A symbol with this beta and a correlation of `_CREDIT_LIKE` moves as a stock does. High-yield funds reach 0.54.
_STOCK_BETA = 0.6
_FOLLOWS = 0.8
_MARKET_ROUNDS = 4


@dataclass(frozen=True)
class AssetClasses:
    names: list[str]
    evidence: list[str | None]  # 'label', 'ticker' or 'returns', and None where nothing says that it is no equity


@dataclass(frozen=True)
class _Behaviour:
    scores: Floats  # (n_days, n_symbols), whose products are correlations
    volatilities: Floats
    market_scores: Floats
    market_volatility: float
    market_size: float  # The number of symbols that may make the market, or infinity if a benchmark vouches for it.

    @property
    def with_market(self) -> Floats:
        return self.market_scores @ self.scores


def asset_classes(
    returns: Floats,
    symbols: Sequence[str],
    labels: Sequence[str | None],
    is_member: Bools,
    is_covered: Bools,
    days_per_year: float,
    is_benchmark: Bools | bool = False,
) -> AssetClasses:
    """Returns each symbol's class. `returns` (n_days, n_symbols) have NaN for a gap, and `labels` are the sectors."""
    by_label = np.array([_class_of_label(label or "") for label in labels], dtype=object)
    by_ticker = np.array([_CLASS_OF_FUND.get(symbol, "") for symbol in symbols], dtype=object)
    is_refined = (by_label == _BONDS) & np.isin(by_ticker, [CASH, RATES, CREDIT])
    is_by_label = (by_label != "") & ~is_refined
    names = np.where(is_by_label, by_label, by_ticker)

    may_be_equity = np.isin(names, ["", EQUITY]) & is_covered
    behaviour = _behaviour(returns, may_be_equity & is_member, may_be_equity & is_benchmark, days_per_year)
    is_metal = names == _METALS
    is_bullion = (behaviour.volatilities < _MOST_METAL_VOLATILITY) | (by_ticker == COMMODITIES)
    names[is_metal] = np.where(is_bullion[is_metal], COMMODITIES, "")
    names[~is_covered | _is_contradicted(names, is_by_label, behaviour)] = ""
    evidence = np.where(names == "", "returns", np.where(is_by_label, "label", "ticker"))
    names = _with_unnamed(names, is_member, is_covered, behaviour)
    is_bond = names == _BONDS
    names[is_bond] = np.where(behaviour.with_market[is_bond] >= _CREDIT_LIKE, CREDIT, RATES)
    return AssetClasses(
        [str(name or EQUITY) for name in names],
        [str(reason) if name else None for name, reason in zip(names, evidence, strict=True)],
    )


def _class_of_label(label: str) -> str:
    return next((name for name, pattern in _LABELS.items() if re.search(pattern, label, re.IGNORECASE)), "")


def _behaviour(returns: Floats, may_be_equity: Bools, is_benchmark: Bools, days_per_year: float) -> _Behaviour:
    """The equity market is the bloc of members that are as volatile as stocks and move with the benchmark.

    With no benchmark, it is the bloc with the most variance. There may be none.
    """
    filled = np.nan_to_num(returns)
    norms = np.linalg.norm(filled, axis=0)
    scores = filled / np.where(norms > 0, norms, 1)
    volatilities = norms * np.sqrt(days_per_year / np.isfinite(returns).sum(axis=0).clip(min=1))
    is_candidate = may_be_equity & (volatilities >= _LEAST_EQUITY_VOLATILITY)
    is_anchor = is_benchmark & (volatilities >= _LEAST_EQUITY_VOLATILITY)
    weights = (is_anchor if is_anchor.any() else is_candidate).astype(float)
    for _ in range(1 if is_anchor.any() else _MARKET_ROUNDS):
        weights = (is_candidate | is_anchor) * (_unit(filled @ weights) @ scores).clip(min=0) ** 4
    market = filled @ weights / (weights.sum() or 1)
    volatility = float(np.sqrt(days_per_year * np.mean(market**2)))
    return _Behaviour(
        scores, volatilities, _unit(market), volatility, np.inf if is_anchor.any() else is_candidate.sum()
    )


def _unit(series: Floats) -> Floats:
    unit: Floats = series / (np.linalg.norm(series) or 1)
    return unit


def _is_contradicted(names: np.ndarray, is_by_label: Bools, behaviour: _Behaviour) -> Bools:
    """A ticker can be a stock's on another exchange, and "Commodities" is also a sector of miners and steel makers."""
    is_contradicted: Bools = behaviour.volatilities > [_MOST_VOLATILITY.get(name, np.inf) for name in names]
    betas = behaviour.with_market * behaviour.volatilities / (behaviour.market_volatility or np.inf)
    is_like_stock = (behaviour.with_market >= _CREDIT_LIKE) & (betas >= _STOCK_BETA)
    # Among bond funds, the few that have no name would otherwise pass for the stock market and discredit the rest.
    is_like_stock &= behaviour.market_size > (is_like_stock & ~np.isin(names, ["", EQUITY])).sum()
    is_contradicted |= is_like_stock & ~np.isin(names, [EQUITY, COMMODITIES]) & ~(is_by_label & (names == OTHER))
    # Oil can move as a stock does for a year or two, so a commodity's ticker still counts beside other funds.
    has_funds = (~np.isin(names, ["", EQUITY]) & ~is_contradicted & ~is_like_stock).any()
    is_contradicted |= is_like_stock & (names == COMMODITIES) & ~is_by_label & ~has_funds
    has_bonds = (np.isin(names, list(_MOST_VOLATILITY)) & ~is_contradicted).any()
    is_sector = (names == COMMODITIES) & is_by_label
    if not has_bonds and _unit(behaviour.scores @ is_sector) @ behaviour.market_scores >= _SECTOR_LIKE:
        is_contradicted |= is_sector
    return is_contradicted


def _with_unnamed(names: np.ndarray, is_member: Bools, is_covered: Bools, behaviour: _Behaviour) -> np.ndarray:
    """Gives a class to the symbols that are too calm for stocks, and then to those that follow a symbol with one."""
    names, volatilities = names.copy(), behaviour.volatilities
    is_open = is_covered & (names == "") & (behaviour.with_market < _EQUITY_LIKE)
    is_calm = is_open & (volatilities < _CALM_SHARE_OF_MARKET * (behaviour.market_volatility or _CALM))
    is_no_stock = (is_calm & (volatilities < _CALM)) | ~np.isin(names, ["", EQUITY])
    is_calm &= volatilities < (_CALM_AMONG_FUNDS if is_no_stock[is_member].mean() >= _FUND_SHARE else _CALM)
    names[is_calm] = np.where(volatilities[is_calm] < _CASH_LIKE, CASH, OTHER)

    # The second round reaches a long bond through a medium one that follows a short one.
    for _ in range(2):
        names = _with_followers(names, is_open & (is_calm | (names == "")), is_calm, behaviour)
    return names


def _with_followers(names: np.ndarray, is_open: Bools, is_calm: Bools, behaviour: _Behaviour) -> np.ndarray:
    names = names.copy()
    leaders = np.flatnonzero(np.isin(names, [RATES, CREDIT, _BONDS, COMMODITIES]) | (is_calm & (names == OTHER)))
    if not len(leaders):
        return names
    correlations = behaviour.scores.T @ behaviour.scores[:, leaders]
    correlations[leaders, np.arange(len(leaders))] = -1
    nearest, closeness = leaders[correlations.argmax(axis=1)], correlations.max(axis=1)
    follows = is_open & (names != CASH) & (closeness >= np.maximum(_FOLLOWS, behaviour.with_market))
    # A lone calm symbol may be a currency or a stock that a bid has pinned. Two that move as one are bonds.
    names[follows] = np.where(names[nearest[follows]] == OTHER, _BONDS, names[nearest[follows]])
    led = nearest[follows]
    names[led[names[led] == OTHER]] = _BONDS
    if (is_bond := np.isin(names, [RATES, CREDIT, _BONDS])).any():
        with_bonds = (behaviour.scores.T @ behaviour.scores[:, is_bond]).max(axis=1)
        names[is_calm & (names == OTHER) & (np.maximum(with_bonds, behaviour.with_market) >= _CREDIT_LIKE)] = _BONDS
    return names
