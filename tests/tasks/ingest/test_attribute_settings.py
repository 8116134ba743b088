"""The forms that `attributes` takes, in the settings file and as a run has stored it."""

import json

import pytest

from eigenmart.cli.orders import _stored_settings
from eigenmart.errors import UserError
from eigenmart.settings.loading import load_settings
from eigenmart.settings.universe import UniverseSettings


def load(home, value):
    (home / "eigenmart.toml").write_text(f'[universes.u]\nprices = "p.csv"\nattributes = {value}')
    return load_settings(home).universes["u"]


def test_orders_read_the_setting_as_this_version_and_as_0_2_0_stored_it(tmp_path):
    settings = load(tmp_path, '["a.csv", { file = "b.csv", max_age = "never", columns = { symbol = 1 } }]')
    assert _stored_settings(settings.model_dump_json()).attributes == settings.attributes
    for stored, files in ((None, []), ("a.csv", ["a.csv"])):
        text = json.dumps(UniverseSettings(prices="p.csv").model_dump(mode="json") | {"attributes": stored})
        assert [entry.file for entry in _stored_settings(text).attributes] == files


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ('[{ file = "a.csv", maxage = 5 }]', r"Did you mean max_age\?"),
        ('{ file = "a.csv", max_age = "5d" }', 'whole number of trading days, such as 5, or "never"'),
        ('{ file = "a.csv", max_age = true }', "whole number"),
        ('{ file = "a.csv", columns = { ticker = "A" } }', "ticker is not among symbol, known"),
        ("[5]", "should be a file, or a list"),
    ],
)
def test_a_mistake_gets_one_message(tmp_path, value, message):
    with pytest.raises(UserError, match=message) as refusal:
        load(tmp_path, value)
    assert "\n" not in str(refusal.value)
