"""The sections on each study: factors and clusters for the returns, and one section for each set of indicators."""

from collections.abc import Iterator

from eigenmart.report.blocks import Section, Stat, TableBlock
from eigenmart.report.clusters import cluster_blocks
from eigenmart.report.factors import adequacy, factor_blocks
from eigenmart.report.figures import cluster_colour
from eigenmart.report.formatting import numbers
from eigenmart.report.queries import ReportQueries
from eigenmart.words import count


def study_sections(universe_reader: ReportQueries) -> Iterator[Section]:
    for study in universe_reader.rows("studies"):
        queries = universe_reader.given(study=study["study"], day=study["date"])
        leaves, factors, loadings = queries.frame("leaves"), queries.frame("factors"), queries.frame("loadings")
        on_factors = factor_blocks(study, queries.frame("eigenvalues"), factors, loadings, leaves["variable"].to_list())
        on_clusters = cluster_blocks(queries, study, leaves, loadings)

        is_returns, n_clusters = study["study"] == "returns", leaves["cluster_id"].n_unique()
        sample = f"{count(study['n_variables'], 'symbol' if is_returns else 'indicator')}"
        sample += f" over the {count(study['n_observations'], 'day')} to {study['date']}"
        explained = f"{factors['variance_share'].sum():.0%} of the variance"
        verb = "explains" if len(factors) == 1 else "explain"
        lede = f"{count(len(factors), 'factor')} {verb} {explained} of {sample}. " if len(factors) else ""
        lede += adequacy(study)
        if is_returns:
            headlines = [Stat("Factors", str(len(factors)), f"{verb} {explained}")] if len(factors) else []
            yield Section("Factors", on_factors, lede, headlines)
            headline = Stat("Clusters", str(n_clusters), f"in {count(len(leaves), 'symbol')}")
            lede = f"Which symbols are really the same thing: {count(n_clusters, 'cluster')} in {sample}."
            yield Section("Clusters", on_clusters, lede, [headline])
        else:
            name = " indicators: ".join(study["study"].rsplit(":", 1))
            yield Section(name, [_to_keep(queries), *on_factors, *on_clusters], lede)


def _to_keep(queries: ReportQueries) -> TableBlock:
    kept = queries.frame("indicators_to_keep")
    columns = {
        "Keep": kept["indicator"].to_list(),
        "Stands in for": kept["duplicates"].fill_null("only itself").to_list(),
    }
    caption = "Those that stand in for most come first."
    if "min_correlation" in kept.columns and kept["min_correlation"].is_not_null().any():
        columns["Correlation"] = numbers(kept["min_correlation"], ".3f")
        caption += " The correlation is the weakest between the kept indicator and those, without its sign."
    swatches = [cluster_colour(cluster) for cluster in kept["cluster_id"]]
    return TableBlock("Indicators to keep", "indicators_to_keep", columns, ("Correlation",), caption, swatches=swatches)
