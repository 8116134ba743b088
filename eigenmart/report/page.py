"""Puts the sections in order and fills in the template."""

from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from eigenmart.report.blocks import Row, Section
from eigenmart.report.coherence import coherence_section
from eigenmart.report.issues import issue_section
from eigenmart.report.overview import overview_section
from eigenmart.report.portfolios import portfolio_section
from eigenmart.report.queries import ReportQueries
from eigenmart.report.risk import risk_section
from eigenmart.report.studies import study_sections


@dataclass(frozen=True)
class UniversePage:
    name: str
    is_simulated: bool
    sections: list[Section]
    directory: dict[str, list[object]]  # columns of facts about each symbol, for the search box


def render_page(queries: ReportQueries, run_id: int, is_latest: bool) -> str:
    [run] = queries.rows("run", run=run_id)
    universes = [_universe(queries, row, is_latest) for row in queries.rows("universes")]
    environment = Environment(
        loader=PackageLoader("eigenmart.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["zip"] = zip
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return environment.get_template("page.html").render(
        run=run, is_latest=is_latest, universes=universes, plotly=plotly
    )


def _universe(queries: ReportQueries, universe: Row, is_latest: bool) -> UniversePage:
    queries = queries.given(
        universe=universe["universe"], day=universe["last_day"], days_per_year=universe["days_per_year"]
    )
    sections = [
        coherence_section(queries),
        *study_sections(queries),
        portfolio_section(queries, universe),
        risk_section(queries, universe),
        issue_section(queries),
    ]
    headlines = [stat for section in sections for stat in section.headlines]
    overview = overview_section(queries, universe, headlines, is_latest)
    return UniversePage(
        universe["universe"],
        bool(universe["is_simulated"]),
        [section for section in [overview, *sections] if section.blocks],
        queries.frame("directory").to_dict(as_series=False),
    )
