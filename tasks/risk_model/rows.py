"""One month's risk models and themes, as rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.long_form import long_rows, with_keys
from eigenmart.prices.panel import Panel, Sample
from eigenmart.risk.model import DailyModels, RiskModel
from eigenmart.structure.factor_labels import Classification, factor_labels, told_apart
from eigenmart.words import some

# A member with no close for this many days is suspended or gone, and could not be bought.
_SUSPENDED_AFTER_DAYS = 3
_SYMBOLS_IN_NAME = 4


@dataclass(frozen=True)
class Month:
    models: DailyModels  # from the day of `sample` on
    panel: Panel
    sample: Sample
    is_sampled: Bools
    classification: Classification
    days_per_year: dict[date, int]

    @property
    def is_fitted(self) -> Bools:
        """The members in the fit, without their funds. Those outside the main zone count, though they are regressed."""
        return self.is_sampled & ~self.models.ties.is_replicated

    def on(self, days: list[date]) -> tuple[Ints, Ints]:
        """Those days' places among the models, and the length of their years as a column."""
        places = np.array([self.panel.row(day) for day in days]) - self.panel.row(self.sample.day)
        return places, np.array([[self.days_per_year[day]] for day in days])


def daily_rows(month: Month, days: list[date]) -> dict[str, pl.DataFrame]:
    (places, years), dates = month.on(days), {"date": days}
    models = month.models[places]
    shrinkages = pl.DataFrame(dates | {"beta_shrinkage": month.models.shrinkages[places]})
    by_symbol = long_rows(
        dates, {"symbol": month.panel.symbols}, specific_variance=models.all_specific_variances * years
    )
    variances = models.shared_variances * years
    return {
        "risk_daily_models": with_keys(shrinkages, fitted_on=month.sample.day),
        "risk_daily_factors": long_rows(dates, {"factor_id": np.arange(variances.shape[1]) + 1}, variance=variances),
        "risk_daily_symbols": by_symbol.filter(models.is_covered.ravel()),
    }


def full_rows(month: Month, days: list[date]) -> dict[str, pl.DataFrame]:
    (places, years), dates, symbols = month.on(days), pl.Series("date", days), pl.Series(month.panel.symbols)
    models, factors, n_common = month.models[places], _factors(month), month.models.exposures.shape[1]
    day_numbers, columns = cells = np.nonzero(models.is_covered)
    keys = {"date": dates[day_numbers], "symbol": symbols[columns]}
    facts = {
        "fitted_on": month.sample.day,
        "window_days": len(month.sample.returns),
        "n_symbols": int(month.is_fitted.sum()),
        "n_factors": len(factors["name"]),
    }
    panel_rows = places + month.panel.row(month.sample.day)
    figures = {
        "is_fitted": month.is_fitted[columns],
        "specific_variance": (models.all_specific_variances * years)[cells],
        "volatility": np.sqrt((models.variances * years)[cells]),
        "min_variance_weight": _min_variance_weights(models, month.panel, panel_rows, month.is_sampled)[cells],
    }
    common = long_rows(keys, {"factor_id": np.arange(n_common) + 1}, exposure=models.exposures[cells])
    links, held = models.ties.all_links.tocoo(), models.ties.replicas.tocoo()
    linked = pl.DataFrame({"symbol": symbols[links.row], "factor_id": links.col + n_common + 1, "exposure": links.data})
    replicas = pl.DataFrame({"symbol": symbols[held.row], "member": symbols[held.col], "weight": held.data})
    return {
        "risk_models": with_keys(dates.to_frame(), **facts),
        "risk_factors": long_rows({"date": dates}, factors, variance=models.shared_variances * years),
        "risk_exposures": pl.concat([common, dates.to_frame().join(linked, how="cross")], how="vertical_relaxed"),
        "risk_replicas": dates.to_frame().join(replicas, how="cross"),
        "risk_symbols": pl.DataFrame(keys | figures),
    }


def _factors(month: Month) -> dict[str, Sequence[object]]:
    """Their ids, kinds and names, which hold for the month."""
    models, model = month.models, month.models[0]
    components = model.exposures[month.is_fitted, 1 : -1 - len(models.style_names)]
    loadings = components / np.sqrt(model.variances[month.is_fitted])[:, None]
    fitted = [month.panel.symbols[column] for column in np.flatnonzero(month.is_fitted)]
    sharers = models.ties.links.T.tolil().rows
    by_kind = {
        "market": ["market"],
        "component": factor_labels(loadings, fitted, month.classification),
        "style": [f"style: {name}" for name in models.style_names],
        "low beta": ["low beta"],
        "link": [f"shared by {some([month.panel.symbols[i] for i in own], _SYMBOLS_IN_NAME)}" for own in sharers],
    }
    kinds, names = zip(*((kind, name) for kind, own in by_kind.items() for name in own), strict=True)
    return {"factor_id": range(1, len(names) + 1), "name": told_apart(list(names)), "kind": kinds}


def _min_variance_weights(models: RiskModel, panel: Panel, rows: Ints, is_sampled: Bools) -> Floats:
    """A row for each day, with NaN for the symbols that may not enter."""
    is_trading = panel.is_observed[rows[:, None] - np.arange(_SUSPENDED_AFTER_DAYS)].any(axis=1)
    is_allowed = is_sampled & panel.is_member[rows] & (is_trading | panel.is_on_holiday[rows]) & ~panel.is_gone[rows]
    is_open = is_allowed.any(axis=1)
    weights = np.zeros(is_allowed.shape)
    weights[is_open] = models[np.flatnonzero(is_open)].min_variance_weights(is_allowed[is_open])
    return np.where(is_allowed, weights, np.nan)
