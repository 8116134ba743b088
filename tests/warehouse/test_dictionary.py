from pathlib import Path

from toy_warehouse import TABLES, toy_fixture  # noqa: F401

from eigenmart.warehouse.dictionary import data_dictionary


def test_the_page_in_docs_is_current():
    page = Path(__file__).parents[2] / "docs" / "tables.md"
    is_current = page.read_text(encoding="utf-8") == data_dictionary()
    assert is_current, "Run: python -m eigenmart.warehouse.dictionary > docs/tables.md"


def test_keys_types_and_comments_come_from_the_declarations(toy):
    toy.declare(tables=TABLES.replace("In words.", "One of a|b, or <name>."))
    lines = data_dictionary().splitlines()
    assert "| **date** | date | Trading day whose close the row describes. |" in lines
    assert "| scaled | double | Value times scale. |" in lines
    assert r"| name | varchar | One of a\|b, or \<name>. |" in lines
    assert "*View.* One row a day." in lines
