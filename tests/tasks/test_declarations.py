"""What steps declare, and which edits of the code count as theirs."""

import shutil
from collections import Counter
from datetime import date

import pytest
import small

from eigenmart.flows import plan
from eigenmart.settings.section import SettingsSection
from eigenmart.settings.universe import WITHOUT_EFFECT_ON_RESULTS, UniverseSettings
from eigenmart.tasks import code_digest as digests
from eigenmart.tasks.backtests import STRATEGY_TABLES
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.ingest import INGEST
from eigenmart.version import PACKAGE_FOLDER
from eigenmart.warehouse import catalog

STEPS = [INGEST, *plan.ANALYSES]
SETTINGS = UniverseSettings(prices="prices.csv")


def test_every_table_has_one_writer_or_one_for_each_kind_of_strategy():
    expected = dict.fromkeys(catalog.tables(), 1) | dict.fromkeys(STRATEGY_TABLES, 2)
    assert Counter(table for step in STEPS for table in step.writes) == expected


def test_what_a_step_reads_exists():
    known = {f"{name}.{column.name}" for name, table in catalog.tables().items() for column in table.columns}
    assert {source for step in STEPS for source in step.reads} <= known | catalog.tables().keys()


def test_every_setting_belongs_to_a_step():
    declared = {*WITHOUT_EFFECT_ON_RESULTS, *(path for step in STEPS for path in step.settings)}
    for name, value in SETTINGS:
        paths = [f"{name}.{key}" for key, _ in value] if isinstance(value, SettingsSection) else [name]
        assert name in declared or declared.issuperset(paths), name


def test_the_order_comes_from_the_declarations(monkeypatch):
    monkeypatch.setattr(plan, "ANALYSES", plan.ANALYSES[::-1])
    order = [step.name for step in plan.ordered_analyses()]
    assert max(order.index("risk_model"), order.index("residuals")) < order.index("portfolios") < order.index("risk")


@pytest.mark.parametrize(
    "use",
    [
        lambda step: step.settings.coherence,
        lambda step: step.settings.risk.half_life,
        lambda step: step.read("holdings"),
        lambda step: step.read("universes"),
        lambda step: step.query("noise_floors"),
        lambda step: step.write("features", []),
        lambda step: step.groups_on(date.max, "sector"),
        lambda step: step.days_per_year,
        lambda step: step.panel(),
    ],
)
def test_a_step_cannot_use_what_it_does_not_declare(use):
    declaration = small.step(use, settings=("risk.window",), reads=("features", "universes.benchmark"))
    unused = dict.fromkeys(("home", "store", "own_causes", "changes", "show_progress", "market", "workers"))
    step = AnalysisContext(declaration=declaration, universe="u", settings=SETTINGS, since=date.min, **unused)
    assert step.settings.risk.window == 504
    with pytest.raises((AttributeError, LookupError), match=r"SimpleNamespace|does not declare"):
        use(step)


@pytest.mark.slow
def test_an_upgrade_changes_the_digests_of_the_steps_whose_code_it_changes(tmp_path):
    package = shutil.copytree(PACKAGE_FOLDER, tmp_path / "eigenmart", ignore=shutil.ignore_patterns("__pycache__"))

    def after(*edits):
        before = {step: digests.code_digest(step, package) for step in STEPS}
        for name, old, new in edits:
            text = (package / name).read_text()
            assert old in text
            (package / name).write_text(text.replace(old, new, 1))
        digests.code_digest.cache_clear()
        digests._read_module.cache_clear()
        return {step.name for step in STEPS if digests.code_digest(step, package) != before[step]}

    assert not after(
        ("cli/commands.py", "A read-only query.", "One query."),
        ("report/screens/today.py", "_FEW = 5", "_FEW = 6"),
        ("settings/operations.py", "4200", "4201"),
        ("prices/cleaning.py", '"""Decides', '# A comment.\n"""Settles'),
        ("risk/eigenfactors.py", "MAX_FACTORS = 30", "\n\nMAX_FACTORS = (30)  # at most"),
        ("sql/queries/panel.sql", "-- Bars on trading days", "-- Días\n\n-- Bars"),
    )
    assert after(
        ("risk/shrinkage.py", "HOLDOUT_DAYS = 63", "HOLDOUT_DAYS = 64"),
        ("signals/features.py", "level.shift(n) - 1", "level.shift(n + 1) - 1"),
        ("sql/queries/held_positions.sql", "= 1 as is_only", "= 2 as is_only"),
        ("prices/splicing.py", "_BARS_TO_COMPARE = 20", "_BARS_TO_COMPARE = 21"),
    ) == {"risk_model", "features", "books", "ingest", "positions"}
