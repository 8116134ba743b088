import pytest

from eigenmart.cli.init import to_columns, write_settings
from eigenmart.errors import UserError
from eigenmart.settings.loading import load_settings


def test_columns_given_to_init_are_tried_and_written(home):
    home.write("quotes.csv", 'who,when,"Mid ""px"""\nA,2024-01-15,1.5\n')
    columns = to_columns(['close=Mid "px"', "symbol=1", "factor="])
    lines = write_settings(home.path, str(home.path / "quotes.csv"), columns=columns)
    assert '  Columns: who as symbol, when as date, Mid "px" as close.' in lines
    assert load_settings(home.path).universes["main"].columns == {"close": 'Mid "px"', "symbol": 1, "factor": ""}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["Mid"], "as in close=Mid"),
        (["clos=Mid"], "clos is not among symbol, date"),
        (["close=0"], "a position from 1"),
        (["open=Mid", "close=Mid"], "Mid is given twice"),
    ],
)
def test_slips_in_columns(options, message):
    with pytest.raises(UserError, match=message):
        to_columns(options)
