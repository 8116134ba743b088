"""The sections on each study: factors and clusters for the returns, and one section for each set of indicators."""

from collections.abc import Iterator

from tasks.report.blocks import Section, Stat, Table
from tasks.report.clusters import cluster_blocks
from tasks.report.factors import adequacy, factor_blocks
from tasks.report.figures import cluster_colour
from tasks.report.reader import Reader
from tasks.report.words import numbers
from tasks.words import count


def study_sections(universe_reader: Reader) -> Iterator[Section]:
    for study in universe_reader.rows("studies"):
        reader = universe_reader.given(study=study["study"], day=study["date"])
        leaves, factors, loadings = reader.frame("leaves"), reader.frame("factors"), reader.frame("loadings")
        on_factors = factor_blocks(study, reader.frame("eigenvalues"), factors, loadings, leaves["variable"].to_list())
        on_clusters = cluster_blocks(reader, study, leaves, loadings)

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
            yield Section(name, [_to_keep(reader), *on_factors, *on_clusters], lede)


def _to_keep(reader: Reader) -> Table:
    kept = reader.frame("indicators_to_keep")
    return Table(
        "Indicators to keep",
        "indicators_to_keep",
        {
            "Keep": kept["indicator"].to_list(),
            "Stands in for": kept["duplicates"].fill_null("only itself").to_list(),
            "Furthest": numbers(kept["max_distance"], ".3f"),
        },
        numeric=("Furthest",),
        caption="The most central indicator of each cluster. A distance of 0 is an exact duplicate.",
        swatches=[cluster_colour(cluster) for cluster in kept["cluster_id"]],
    )
