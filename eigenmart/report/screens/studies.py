"""The factors and clusters of the members' returns, and of each set of indicators."""

from eigenmart.report.blocks import Block, Column, Heading, Row, TableBlock
from eigenmart.report.figures import cluster_colour
from eigenmart.report.queries import ReportQueries
from eigenmart.report.screens.clusters import cluster_blocks
from eigenmart.report.screens.factors import adequacy, factor_blocks
from eigenmart.words import count


def study_blocks(queries: ReportQueries, study: Row) -> list[Block]:
    queries = queries.given(study=study["study"], day=study["date"])
    leaves, factors, loadings = queries.frame("leaves"), queries.frame("factors"), queries.frame("loadings")
    on_factors = factor_blocks(study, queries.frame("eigenvalues"), factors, loadings, leaves["variable"].to_list())
    on_clusters = cluster_blocks(queries, study, leaves, loadings)

    is_returns = study["study"] == "returns"
    sample = count(study["n_variables"], "symbol" if is_returns else "indicator")
    sample += f" over the {count(study['n_observations'], 'day')} to {study['date']}"
    explain = f"{count(len(factors), 'factor')} {'explains' if len(factors) == 1 else 'explain'}"
    lede = f"{explain} {factors['variance_share'].sum():.0%} of the variance of {sample}. " if len(factors) else ""
    lede += adequacy(study)
    if not is_returns:
        return [Heading("Which indicators say the same", lede), _to_keep(queries), *on_factors, *on_clusters]
    found = f"Which symbols are really the same thing: {count(leaves['cluster_id'].n_unique(), 'cluster')} in {sample}."
    return [
        *([Heading("Factors", lede), *on_factors] if on_factors else []),
        *([Heading("Clusters", found), *on_clusters] if on_clusters else []),
    ]


def _to_keep(queries: ReportQueries) -> TableBlock:
    rows = [row | {"colour": cluster_colour(row["cluster_id"])} for row in queries.rows("indicators_to_keep")]
    columns = [
        Column("indicator", "Keep", swatch="colour"),
        Column("duplicates", "Stands in for"),
        Column("min_correlation", "Weakest correlation", ".3f"),
    ]
    caption = "Those that stand in for most come first. Correlations are without their sign."
    return TableBlock("Indicators to keep", "indicators_to_keep", rows, columns, caption)
