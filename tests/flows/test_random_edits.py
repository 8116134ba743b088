"""The replay rule under edits: after a seeded random edit of any input, every table equals that of a fresh build."""

import os
import shutil

import numpy as np
import one_market
import pytest
import world
from homes import Home, assert_same_tables, built_once, copy_of
from random_edits import EDITS, edit_at_random

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("EIGENMART_SEED", "27"))
MARKETS = {"one market": one_market.prepare, "three markets": world.prepare_eventful}
# The count of trials is a record of the edits themselves, which a fresh build cannot know.
TRIAL_TABLES = ("signal_trials", "signal_fingerprints")
TRIAL_COLUMNS = {
    "signal_definitions": ["trial"],
    "signal_summary": ["n_tests", "adjusted_p_value", "verdict", "caveat"],
}


def without_trials(tables):
    return {name: rows.drop(TRIAL_COLUMNS.get(name, [])) for name, rows in tables.items() if name not in TRIAL_TABLES}


def built(market):
    return built_once(market, lambda home: MARKETS[market](home.path).run())


@pytest.mark.parametrize(("number", "name"), list(enumerate(EDITS)), ids=list(EDITS))
def test_a_random_edit_ends_with_the_tables_of_a_fresh_build(tmp_path, number, name):
    random = np.random.default_rng([SEED, number])
    homes = [home for home in map(built, MARKETS) if (home.path / EDITS[name][0]).exists()]
    edited, fresh = copy_of(homes[random.integers(len(homes))], tmp_path / "edited"), Home(tmp_path / "fresh")
    print(edit_at_random(edited, name, random))
    for file in edited.path.iterdir():
        if file.suffix in (".csv", ".parquet", ".py", ".toml"):
            shutil.copy(file, fresh.path)
    edited.run(accept_losses=True)
    fresh.run()
    compared = without_trials if name in ("a signal", "an attribute") else dict
    assert_same_tables(compared(edited.tables()), compared(fresh.tables()))
