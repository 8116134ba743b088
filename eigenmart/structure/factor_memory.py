"""Remembers every factor that a study has had, so that one which blurs for a while is known when it comes back."""

from dataclasses import dataclass

import numpy as np

from eigenmart.numerics.arrays import Floats

NEW_WEIGHT = 0.2  # of the latest loadings in the running average
_SHARED = 0.5  # of each factor's squared loadings must lie on the variables that both have


@dataclass(frozen=True)
class FactorMemory:
    """A running average of each factor's loadings, over the variables of the latest study that had the factor."""

    variables: list[str]
    ids: list[int]
    averages: Floats  # (n_variables, n_ids); NaN for a variable that was not in that study

    @classmethod
    def empty(cls) -> "FactorMemory":
        return cls([], [], np.empty((0, 0)))

    def select(self, variables: list[str], ids: list[int]) -> Floats:
        """(len(variables), len(ids)), with NaN for what is not remembered."""
        padded = np.pad(self.averages, (0, 1), constant_values=np.nan)
        row_of = {variable: row for row, variable in enumerate(self.variables)}
        column_of = {factor: column for column, factor in enumerate(self.ids)}
        rows, columns = [row_of.get(name, -1) for name in variables], [column_of.get(factor, -1) for factor in ids]
        return padded[np.ix_(rows, columns)]

    def after(self, variables: list[str], ids: list[int], pattern: Floats) -> "FactorMemory":
        """The memory once these factors have been seen. Those of the others stay as they were."""
        earlier = self.select(variables, ids)
        seen = np.where(np.isnan(earlier), pattern, (1 - NEW_WEIGHT) * earlier + NEW_WEIGHT * pattern)
        all_variables, all_ids = sorted({*self.variables, *variables}), sorted({*self.ids, *ids})
        averages = self.select(all_variables, all_ids)
        averages[:, np.searchsorted(all_ids, ids)] = FactorMemory(variables, ids, seen).select(all_variables, ids)
        return FactorMemory(all_variables, all_ids, averages)

    def congruence(self, variables: list[str], pattern: Floats) -> Floats:
        """Tucker's coefficient of each factor with each remembered one, over the variables in both.

        It is 0 where members have turned over so far that those are a minor part of either: a few agree by chance.
        """
        remembered = self.select(variables, self.ids)
        is_known, averages = np.isfinite(remembered), np.nan_to_num(remembered)
        shared_now, shared_then = (pattern**2).T @ is_known, (averages**2).sum(axis=0)
        is_comparable = (shared_now > _SHARED * (pattern**2).sum(axis=0)[:, None]) & (
            shared_then > _SHARED * np.nansum(self.averages**2, axis=0)
        )
        lengths = np.sqrt(shared_now * shared_then)
        return np.asarray(np.divide(pattern.T @ averages, lengths, out=np.zeros_like(lengths), where=is_comparable))
