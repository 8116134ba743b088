"""Puts the screens in order and fills in the template."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from eigenmart.report.blocks import Notice, Row
from eigenmart.report.queries import ReportQueries
from eigenmart.report.screens.book import book_screen
from eigenmart.report.screens.book_facts import BookFacts, read_books
from eigenmart.report.screens.today import today_screen
from eigenmart.report.screens.universe import UniverseFacts, read_universes, universe_screens
from eigenmart.report.tables import lay_out


def render_page(queries: ReportQueries, run: Row, notices: list[Notice], is_latest: bool) -> str:
    universes, books, cards = read_universes(queries), read_books(queries), queries.rows("report_card")
    states = {universe.name: universe.state for universe in universes}
    card_of = {(card["universe"], card["portfolio"]): [card] for card in cards}
    book_screens = []
    for book in books:
        where = book.figures["universe"]
        book_screens.append(book_screen(book, states[where], card_of.pop((where, book.name), [])))
    groups = [("Books", book_screens)] if books else []
    for universe in universes:
        of_strategies = [card for (where, _), [card] in card_of.items() if where == universe.name]
        groups.append((universe.name, universe_screens(universe, of_strategies)))
    # A replay, or the page of an earlier run, does not claim to be current.
    is_live = is_latest and not run["as_of"]
    return (
        _environment()
        .get_template("page.html")
        .render(
            run=run,
            is_latest=is_latest,
            today=today_screen(universes, books, queries.rows("changes"), notices),
            groups=groups,
            directory=[_directory(universe, books) for universe in universes],
            next_closes=[
                [name, str(state["next_close"])]
                for name, state in states.items()
                if is_live and state["is_expected_to_move"] and state["next_close"]
            ],
            plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
        )
    )


def _directory(universe: UniverseFacts, books: list[BookFacts]) -> Row:
    """What the search box knows."""
    return {
        "universe": universe.name,
        "symbols": universe.queries.frame("directory").to_dict(as_series=False),
        "books": [
            {
                "name": book.name,
                "link": book.anchor(),
                "is_of_gross": book.figures["is_of_gross"],
                "positions": book.queries.frame("held").rows(),
            }
            for book in books
            if book.figures["universe"] == universe.name
        ],
    }


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("eigenmart.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"zip": zip, "lay_out": lay_out}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
