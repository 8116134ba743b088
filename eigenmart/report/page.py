"""Puts the screens in order and fills in the template."""

from collections.abc import Iterator
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from eigenmart.report.blocks import Notice, Row, Screen
from eigenmart.report.queries import ReportQueries
from eigenmart.report.screens.book import book_screen
from eigenmart.report.screens.book_facts import BookFacts, read_books
from eigenmart.report.screens.data_state import data_state
from eigenmart.report.screens.today import today_screen
from eigenmart.report.screens.universe import UniverseFacts, read_universes, universe_screens
from eigenmart.report.tables import lay_out
from eigenmart.warehouse.journal import Entry


def render_page(queries: ReportQueries, run: Row, is_latest: bool, later_failure: Entry | None) -> str:
    universes = read_universes(queries, has_failed_since=later_failure is not None)
    states = {universe.name: universe.state for universe in universes}
    books = read_books(queries, {name for name, state in states.items() if data_state(state).is_late})
    notices = list(_run_notices(run, is_latest, later_failure))
    # A replay, or the page of an earlier run, does not claim to be current.
    live = [state for state in states.values() if is_latest and not run["as_of"] and state["is_expected_to_move"]]
    template = _environment().get_template("page.html")
    return template.render(
        run=run,
        is_latest=is_latest,
        today=today_screen(universes, books, queries.rows("changes"), notices),
        groups=list(_groups(universes, books, queries.rows("report_card"))),
        directory=[_directory(universe, books) for universe in universes],
        next_closes=[[state["universe"], str(state["next_close"])] for state in live],
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
    )


def _run_notices(run: Row, is_latest: bool, failure: Entry | None) -> Iterator[Notice]:
    run_id = run["run_id"]
    if not is_latest:
        yield Notice(f"This page shows the warehouse as run {run_id} left it. There are later runs.")
    if failure:
        text = f"Run {failure.run_id}, started {failure.started_at[:16]} UTC, failed."
        yield Notice(f"{text} This page is still that of run {run_id}.", "bad", (failure.error or "").splitlines())
    if run["status"] == "partial":
        yield Notice(f"Run {run_id} was partial.", "bad", (run["error"] or "").splitlines())


def _groups(
    universes: list[UniverseFacts], books: list[BookFacts], cards: list[Row]
) -> Iterator[tuple[str, list[Screen]]]:
    """The contents, after the first screen."""

    def cards_of(universe: str, book: str | None) -> list[Row]:
        return [card for card in cards if (card["universe"], card["book"]) == (universe, book)]

    states = {universe.name: universe.state for universe in universes}
    if books:
        yield "Books", [book_screen(book, states[book.universe], cards_of(book.universe, book.name)) for book in books]
    for universe in universes:
        yield universe.name, universe_screens(universe, cards_of(universe.name, None))


def _directory(universe: UniverseFacts, books: list[BookFacts]) -> Row:
    """What the search box knows."""
    return {
        "universe": universe.name,
        "symbols": universe.queries.frame("directory").to_dict(as_series=False),
        "books": [
            {
                "name": book.label,
                "link": book.anchor(),
                "is_of_gross": book.figures["is_of_gross"],
                "positions": book.queries.frame("held").rows(),
            }
            for book in books
            if book.universe == universe.name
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
