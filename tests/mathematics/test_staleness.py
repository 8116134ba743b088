"""A close is stale after five days on which its market was open."""

import numpy as np
import pytest

from eigenmart.prices.staleness import has_stale_close


@pytest.mark.parametrize(
    ("days", "stale_days"),
    [("c----c----", []), ("c------c-", [5, 6]), ("c-hhhh---", []), ("c-hhhh----h", [9, 10])],
)
def test_five_missing_closes_are_stale_and_holidays_do_not_count(days, stale_days):
    """Each letter is a day with a close, a holiday, or a dash for a missing close."""
    letters = np.array(list(days))[:, None]
    assert np.flatnonzero(has_stale_close(letters == "c", letters != "h")).tolist() == stale_days
