"""How many of each day's members have prices. No count depends on a later day."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from eigenmart.prices.bars import Days
from eigenmart.prices.trading_days import Spell

# Good records still lack a few names, such as second share classes. Chosen on the S&P 500 and the CSI 300.
MIN_COVERAGE = 0.98
# A member may join while it is suspended. Prices that ended longer ago are those of the ticker's last owner.
_LONGEST_SUSPENSION = np.timedelta64(365, "D")


def daily_coverage(trading_days: Days, members: Iterable[tuple[Days, Sequence[Spell]]]) -> pl.DataFrame:
    """`date`, `n_members`, `n_priced` and `is_incomplete`, given the days of each member's closes, and its spells.

    A member has prices from its first close to the end of its spell: no day can tell a suspension from an end.
    """
    n_members, n_priced = np.zeros((2, len(trading_days)), dtype=np.int32)
    for quoted_days, spells in members:
        for start, end in spells:
            first = np.searchsorted(trading_days, np.datetime64(start))
            stop = np.searchsorted(trading_days, np.datetime64(end)) if end else len(trading_days)
            n_members[first:stop] += 1
            closes = quoted_days[quoted_days >= np.datetime64(start) - _LONGEST_SUSPENSION]
            if len(closes):
                n_priced[max(first, np.searchsorted(trading_days, closes[0])) : stop] += 1
    counts = pl.DataFrame({"date": trading_days, "n_members": n_members, "n_priced": n_priced})
    return counts.with_columns(is_incomplete=pl.col("n_priced") < MIN_COVERAGE * pl.col("n_members"))
