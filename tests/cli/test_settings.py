import pytest
from homes import random_walks

from eigenmart.cli.init import write_settings
from eigenmart.errors import UserError
from eigenmart.settings.loading import load_settings

UNIVERSE = '[universes.us]\nprices = "p.csv"\n'
MINE = UNIVERSE + '[portfolios.custom.mine]\nobjective = "min_variance"\n'


def test_a_universe_overrides_single_keys_of_a_shared_section(home):
    home.settings(f"""{UNIVERSE}
        [universes.other]
        prices = "q.csv"
        factors.window = 100
        [factors]
        window = 200
        rotation = "varimax"
    """)
    found = [(u.factors.window, u.factors.rotation) for u in load_settings(home.path).universes.values()]
    assert found == [(200, "varimax"), (100, "varimax")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "each universe needs a section"),
        ('[universes]\nprices = "p.csv"', "each universe needs a section"),
        ('mirror = "postgresql://me:secret@host"\n' + UNIVERSE, r": mirror should be a section, \[mirror\], not a v"),
        ("[universes.us]", "universes.us.prices is required"),
        ("[universes.us]\nprices = p.csv", "not valid TOML.*line 2"),
        (UNIVERSE + "[factor]", r"unknown setting factor\. Did you mean factors\?"),
        (UNIVERSE + "[factors]\nwindwo = 5", r"unknown setting factors\.windwo\. Did you mean window\?"),
        (UNIVERSE + "factors.windwo = 5", r"unknown setting universes\.us\.factors\.windwo"),
        (UNIVERSE + "[factors]\nrotation = 'promx'", "factors.rotation = 'promx': should be 'varimax'"),
        (UNIVERSE + "[factors]\nn_factors = 1.5", "a share such as 0.7, or a count"),
        (UNIVERSE + "[features]\nwindows = [1]", "features.windows = 1: should be greater than or equal to 2"),
        (UNIVERSE + "[indicators]\nend = 2020-01-01", "needs both start and end"),
        (UNIVERSE + "symbols = [600519]", "symbols = 600519: should be a valid string"),
        (MINE + "max_position = 3", "max_position = 3: should be a fraction of the account up to 1"),
        (
            MINE + "max_postion = 0.03",
            r"unknown setting portfolios\.custom\.mine\.max_postion\. Did you mean max_position",
        ),
        (MINE + "beta = [1, 0.5]", "should be a range from low to high"),
        (MINE + "net = 0", "must sell short, so give it a max_gross"),
        (MINE + "max_sector = 0.2", "the strategy mine needs the universe's `sectors`"),
        (MINE + "max_volume_share = 0.1", "as portfolios.account_value"),
        (MINE.replace("min_variance", "track"), "needs a target"),
        (MINE.replace("mine", "equal"), "needs a name that no built-in one has"),
        (UNIVERSE + "[portfolios]\ncash_rate = 4", "such as 0.04 for 4%"),
        (UNIVERSE + '[portfolios]\ncash_rate = "4%"', "with no quotes"),
        (
            UNIVERSE + '[portfolios]\ncash_rate = "^IRX"',
            'is a yield, and a symbol here must have a price. Set cash_rate = "BIL"',
        ),
        (UNIVERSE + "holdings = {file = 'a', follows = 'mine'}", "follows mine, which is not among eigen"),
        ('[universes.us]\nprices = "yahoo"', "needs symbols or members"),
    ],
)
def test_a_mistake_gives_one_line_with_the_setting_and_the_cure(home, text, message):
    with pytest.raises(UserError, match=f"eigenmart.toml.*{message}") as raised:
        load_settings(home.settings(text).path)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("name", ["what?", "my%20markets"])
def test_a_home_whose_path_reads_as_a_url_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="Rename or move"):
        write_settings(tmp_path / name, None)
    assert not (tmp_path / name).exists()


def test_settings_saved_by_notepad(home):
    (home.path / "eigenmart.toml").write_bytes(UNIVERSE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_settings(home.path).universes["us"].prices == ["p.csv"]


def test_init_writes_the_yahoo_universes_with_true_defaults(home):
    write_settings(home.path, None)
    us, crypto = load_settings(home.path).universes.values()
    assert (len(us.symbols), us.benchmark, crypto.indicator_studies) == (100, "SPY", ["BTC-USD"])
    assert (home.path / us.sectors).is_file()
    assert set(us.model_dump(exclude_defaults=True)) == {"prices", "symbols", "sectors", "benchmark", "portfolios"}
    assert us.portfolios.model_dump(exclude_defaults=True) == {
        "cash_rate": "BIL",
        "custom": {"defensive": {"objective": "min_variance", "long_only": True, "max_position": 0.05}},
    }
    with pytest.raises(UserError, match="exists already"):
        write_settings(home.path, None)


def test_init_finds_prices_from_where_the_user_stands(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random_walks(["A", "B", "C"], 5).write_csv('my "prices".csv')
    lines = write_settings(home.path, 'my "prices".csv')
    assert "3 symbols" in "\n".join(lines)
    assert load_settings(home.path).universes["main"].prices == [str(tmp_path / 'my "prices".csv')]
