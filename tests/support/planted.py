"""Tables of returns with a known structure."""

import numpy as np


def planted_groups(n_groups=4, per_group=6, n_days=400, *, seed=0, market=0.5, own=0.7):
    """Returns (n_days, n_groups * per_group), the group of each column, and the groups' factors."""
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), per_group)
    factors = random.normal(size=(n_days, n_groups))
    noise = random.normal(size=(n_days, len(groups))) * random.uniform(0.4, 0.7, len(groups))
    return 0.01 * (market * random.normal(size=(n_days, 1)) + own * factors[:, groups] + noise), groups, factors
