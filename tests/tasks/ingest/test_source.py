"""Prices that are read while Prefect starts serve one ingest, and only with the settings that they were read by."""

import pytest
from homes import random_walks

from eigenmart.errors import UserError
from eigenmart.settings.loading import load_settings
from eigenmart.tasks.ingest.source import first_source_read_early, read_source


def universes(home, more=""):
    (home / "eigenmart.toml").write_text(f'[universes.u]\nprices = "p.csv"\n{more}')
    return load_settings(home).universes


def test_what_was_read_early_is_used_once(tmp_path):
    random_walks(["A"], 9).write_csv(tmp_path / "p.csv")
    with first_source_read_early(tmp_path, found := universes(tmp_path)):
        random_walks(["B"], 9).write_csv(tmp_path / "p.csv")
        edited = universes(tmp_path, 'decimal = "."')
        read = [read_source(tmp_path, "u", own["u"]) for own in (edited, found, found)]
    assert [list(source.bars) for source in read] == [["B"], ["A"], ["B"]]


def test_an_error_waits_for_ingest(tmp_path):
    (tmp_path / "p.csv").write_text("symbol,date,close\nA,2020-01-02,1\nA,2020-01-03,x1\n")
    with first_source_read_early(tmp_path, found := universes(tmp_path)), pytest.raises(UserError, match="line 3"):
        read_source(tmp_path, "u", found["u"])
