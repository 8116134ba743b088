"""A URL is refused wherever a path is expected, and no message repeats it."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

import eigenmart
from eigenmart.cli.commands import app
from eigenmart.errors import UserError
from eigenmart.flows.nightly import nightly
from eigenmart.paths import is_url
from eigenmart.settings.loading import load_settings

URL = "s3://me:SECRET@fund/out.csv"
REQUIRED = {"sql": ["select 1"], "export": ["out"], "diff": ["1", "2"]}
COMMANDS = [command.callback.__name__ for command in app.registered_commands]


@pytest.fixture(autouse=True)
def _nothing_is_written(tmp_path, monkeypatch):
    (folder := tmp_path / "current").mkdir()
    monkeypatch.chdir(folder)
    yield
    assert not list(folder.iterdir())


def assert_refused(call, name):
    with pytest.raises(UserError, match=f"{name}.* takes no URL") as refusal:
        call()
    assert "SECRET" not in str(refusal.value)


def command(*arguments, **environment):
    return lambda: CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False)


@pytest.mark.parametrize("url", [URL, "s3://", "HTTPS://host/a", "file:///a", "jdbc:postgresql://host/a", " gs://a"])
def test_a_url_is_known_also_after_pathlib_has_had_it(url):
    assert (is_url(url), is_url(Path(url))) == (True, True)


@pytest.mark.parametrize("path", ["out", "a//b", "//host/share", "C:/prices", "at 21:00/a", "eod:us.csv", "/a/s3:/b"])
def test_an_odd_path_is_still_a_path(path):
    assert not is_url(path)


@pytest.mark.parametrize("name", COMMANDS)
def test_no_command_takes_a_url_for_its_home(name):
    assert_refused(command(name, *REQUIRED.get(name, []), "--home", URL), "--home")
    assert_refused(command(name, *REQUIRED.get(name, []), EIGENMART_HOME=URL), "EIGENMART_HOME")


def test_no_other_argument_takes_a_url():
    assert_refused(command("export", URL), "export")
    assert_refused(command("risk", "--covariance", URL), "--covariance")
    assert_refused(command("init", "--prices", URL), "--prices")


def test_no_function_takes_a_url(monkeypatch):
    assert_refused(lambda: eigenmart.open(URL), "home")
    assert_refused(lambda: eigenmart.open(Path(URL)), "home")
    assert_refused(lambda: nightly(URL), "home")
    monkeypatch.setenv("EIGENMART_HOME", URL)
    assert_refused(eigenmart.open, "EIGENMART_HOME")


@pytest.mark.parametrize("url", [URL, str(Path(URL))])
@pytest.mark.parametrize(
    "name",
    [
        *("prices", "prices.database", "members", "sectors", "signals", "overrides", "renames", "fx"),
        *("attributes", "attributes.file", "holdings", "holdings.fund.file", "portfolios.cash_rate"),
    ],
)
def test_no_setting_takes_a_url(home, name, url):
    more = {"prices": "", "prices.database": 'prices.table = "t"'}.get(name, 'prices = "prices.csv"')
    home.settings(f'[universes.u]\n{name} = "{url}"\n{more}')
    assert_refused(lambda: load_settings(home.path), name.split(".")[0])
