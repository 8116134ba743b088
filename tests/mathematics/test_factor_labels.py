import numpy as np
import pytest

from eigenmart.structure.factor_labels import Classification, factor_labels, told_apart

INDUSTRIES = {
    "OIL": ("Energy", "Drilling"),
    "GAS": ("Energy", "Pipelines"),
    "BNK": ("Financials", "Banks"),
    "INS": ("Financials", "Insurance"),
    "BRK": ("Financials", "Brokers"),
    "CHP": ("Technology", "Chips"),
    "APP": ("Technology", "Software"),
    "MED": ("Health Care", "Drugs"),
}
NAMES = [f"{code}{i}" for code in (*INDUSTRIES, "OLD") for i in range(1, 7)]  # the sectors file lacks OLD
SECTORS, BY_INDUSTRY = (
    {name: INDUSTRIES[name[:3]][level] for name in NAMES if name[:3] in INDUSTRIES} for level in (0, 1)
)
BOTH, SECTORS_ONLY, NEITHER = Classification(SECTORS, BY_INDUSTRY), Classification(SECTORS, {}), Classification({}, {})


def labels(classification, *factors):
    """A factor gives loadings by symbol, or by the first three letters."""
    pattern = [[factor.get(name, factor.get(name[:3], 0.05)) for factor in factors] for name in NAMES]
    return factor_labels(np.array(pattern), NAMES, classification)


@pytest.mark.parametrize(
    ("factor", "expected"),
    [
        ({"OIL": 0.8, "GAS": 0.6}, "Energy"),
        ({"BNK": 0.8}, "Banks"),
        ({"BNK": 0.8, "MED": 0.7}, "Banks and Health Care"),
        ({"OIL": 0.8, "GAS": 0.6, "CHP": -0.7}, "Energy against Chips"),
        ({"INS": -0.8}, "Against Insurance"),
        ({"CHP": 0.6, "MED1": 0.7}, "Chips and MED1"),
        ({"CHP": 0.6, "MED1": -0.62}, "Chips against MED1"),
        ({"CHP": 0.5, "MED1": 0.7, "OIL1": 0.69}, "MED1, OIL1, CHP1"),
        ({"CHP1": 0.7, "CHP2": 0.6}, "CHP1, CHP2"),
        ({"OIL": 0.7, "GAS": 0.7, "OLD": 0.75}, "Energy"),
        ({"OLD1": 0.8, "OIL1": 0.7, "OIL2": 0.7, "OIL3": 0.7}, "OLD1, OIL1, OIL2"),
        ({"OLD": 0.8, "OIL1": 0.5, "OIL2": 0.5, "OIL3": 0.5}, "OLD1, OLD2, OLD3"),
        ({"BNK": 0.7} | dict.fromkeys(["BNK4", "BNK5", "BNK6"], -0.6), "BNK1, BNK2, BNK3 against BNK4, BNK5, BNK6"),
        (dict.fromkeys(NAMES, 0.6), "Broad market"),
    ],
)
def test_a_label_accounts_for_the_leading_names(factor, expected):
    assert labels(BOTH, factor) == [expected]


def test_without_industries_labels_name_sectors_and_without_those_the_symbols():
    factor = {"BNK": 0.8, "CHP": -0.7}
    assert labels(SECTORS_ONLY, factor) == ["Financials against Technology"]
    assert labels(NEITHER, factor) == ["BNK1, BNK2, BNK3 against CHP1, CHP2, CHP3"]


def test_labels_that_read_the_same_are_told_apart():
    factors = {"BNK": 0.8, "INS": 0.6, "BRK": 0.6}, {"BNK": 0.6, "INS": 0.8, "BRK": 0.6}
    assert labels(BOTH, *factors) == ["Financials (Banks)", "Financials (Insurance)"]
    assert labels(SECTORS_ONLY, *factors) == ["Financials (BNK1, BNK2, BNK3)", "Financials (INS1, INS2, INS3)"]
    assert labels(BOTH, {"BNK": 0.8}, {"BNK": 0.7}) == ["Banks (1)", "Banks (2)"]
    assert told_apart(["ma_2, ma_4", "atr_2", "ma_2, ma_4"]) == ["ma_2, ma_4 (1)", "atr_2", "ma_2, ma_4 (2)"]
