"""Puts the sections in order and fills in the template."""

from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from tasks.report.blocks import Row, Section
from tasks.report.coherence import coherence_section
from tasks.report.issues import issue_section
from tasks.report.overview import overview_section
from tasks.report.portfolios import portfolio_section
from tasks.report.reader import Reader
from tasks.report.risk import risk_section
from tasks.report.studies import study_sections


@dataclass(frozen=True)
class Universe:
    name: str
    is_simulated: bool
    sections: list[Section]
    directory: dict[str, list[object]]  # columns of facts about each symbol, for the search box


def render_page(reader: Reader, run: Row) -> str:
    universes = [_universe(reader, row) for row in reader.rows("universes")]
    environment = Environment(
        loader=PackageLoader("tasks.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["zip"] = zip
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return environment.get_template("page.html").render(
        run=run, is_latest=reader.past_run is None, universes=universes, plotly=plotly
    )


def _universe(reader: Reader, universe: Row) -> Universe:
    reader = reader.given(
        universe=universe["universe"], day=universe["last_day"], days_per_year=universe["days_per_year"]
    )
    sections = [
        coherence_section(reader),
        *study_sections(reader),
        portfolio_section(reader, universe),
        risk_section(reader),
        issue_section(reader),
    ]
    overview = overview_section(reader, universe, [stat for section in sections for stat in section.headlines])
    return Universe(
        universe["universe"],
        bool(universe["is_simulated"]),
        [section for section in [overview, *sections] if section.blocks],
        reader.frame("directory").to_dict(as_series=False),
    )
