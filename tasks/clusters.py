"""Clusters of every study, with ids carried through time, each symbol's neighbours and each indicator's duplicates."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import leaves_list

from eigenmart.numerics.arrays import Ints
from eigenmart.numerics.long_form import long_rows, with_keys
from eigenmart.numerics.windows import standardize
from eigenmart.prices.panel import Sample
from eigenmart.settings.universe import ClusterSettings
from eigenmart.structure.cluster_tracking import match_clusters, track_clusters
from eigenmart.structure.clustering import Clustering, cluster_variables, cut, nearest_neighbours
from eigenmart.tasks.context import AnalysisContext, RowsByTable
from eigenmart.tasks.step import Step
from eigenmart.tasks.studies import (
    RETURNS,
    STUDY_READS,
    STUDY_SETTINGS,
    Options,
    Study,
    last_anchor,
    map_samples,
    studies_of,
)

_N_NEIGHBOURS = 10
_INDICATOR_COMPONENTS = 10
_INDICATOR_SETTINGS = (*ClusterSettings.model_fields, "max_correlation")


def compute_clusters(step: AnalysisContext) -> None:
    studies = studies_of(step)
    earlier_ids = {study.name: _stored_ids(step, study) for study in studies}
    latest_days = step.calendar.days[-2:]

    def options(study: Study) -> Options:
        if study.name == RETURNS:
            return dict(step.settings.clusters) | {"n_components": step.settings.factors.n_factors}
        own = {name: getattr(step.settings.indicators, name) for name in _INDICATOR_SETTINGS}
        return own | {"n_components": _INDICATOR_COMPONENTS}

    for batch, results in map_samples(step, studies, cluster_sample, options):
        rows: RowsByTable = defaultdict(list)
        for study, sample, clustering in results:
            keys = {"study": study.name, "date": sample.day}
            if study.name == RETURNS:
                ids = track_clusters(clustering, earlier_ids[study.name], options(study)["linkage"])
                representatives = clustering.space.central_members(ids)
            else:
                ids = match_clusters(clustering, earlier_ids[study.name])
                representatives = clustering.representative_rows
                rows["indicator_duplicates"].append(with_keys(_duplicate_rows(sample, representatives), **keys))
            if sample.day in study.anchors:
                earlier_ids[study.name] = dict(zip(sample.symbols, ids.tolist(), strict=True))
            rows["clusters"].append(with_keys(_member_rows(clustering, ids, representatives), **keys))
            rows["cluster_merges"].append(with_keys(_merge_rows(clustering), **keys))
            if study.name == RETURNS and sample.day in latest_days:
                rows["neighbours"].append(with_keys(_neighbour_rows(sample), date=sample.day))
            wanted = options(study)["n_clusters"] or 0
            if sample.day == latest_days[-1] and wanted > len(ids):
                step.note(f"The study {study.name} has {len(ids)} clusters, not {wanted}: one for each variable.")
        step.write_batch(batch, rows, CLUSTERS.writes)


def cluster_sample(sample: Sample, **options: Any) -> Clustering:
    return cluster_variables(sample.returns, variables=sample.symbols, span=sample.span, **options)


def _stored_ids(step: AnalysisContext, study: Study) -> dict[str, int]:
    day = last_anchor(step, study, step.read("clusters", ["date"], study=study.name, leaf_node=0)["date"])
    if day is None:
        return {}
    return dict(step.read("clusters", ["variable", "cluster_id"], since=day, until=day, study=study.name).iter_rows())


def _member_rows(clustering: Clustering, ids: Ints, representatives: Ints) -> pl.DataFrame:
    rows = np.arange(len(ids))
    return pl.DataFrame(
        {
            "variable": clustering.variables,
            "cluster_id": ids,
            "tree_cluster": cut(clustering.tree, int(clustering.labels.max()), clustering.space),
            "is_representative": representatives == rows,
            "distance_to_representative": clustering.space.distances_to(representatives),
            "leaf_node": rows,
            "leaf_order": np.argsort(leaves_list(clustering.tree)) + 1,
        }
    )


def _duplicate_rows(sample: Sample, representatives: Ints) -> pl.DataFrame:
    z, names = standardize(sample.returns)[0], pl.Series(sample.symbols)
    correlations = (z * z[:, representatives]).sum(axis=0)
    rows = pl.DataFrame({"indicator": names, "kept_indicator": names[representatives], "correlation": correlations})
    return rows.filter(pl.col("indicator") != pl.col("kept_indicator"))


def _merge_rows(clustering: Clustering) -> pl.DataFrame:
    merges = pl.DataFrame(clustering.tree, schema=["left_node", "right_node", "height", "size"], orient="row")
    steps = pl.int_range(pl.len()) + 1
    return merges.with_columns(step=steps, node=steps + pl.len())


def _neighbour_rows(sample: Sample) -> pl.DataFrame:
    nearest, correlations = nearest_neighbours(standardize(sample.returns, span=sample.span)[0], _N_NEIGHBOURS)
    rows = long_rows({"symbol": sample.symbols}, {"rank": np.arange(nearest.shape[1]) + 1}, correlation=correlations)
    return rows.with_columns(neighbour=pl.Series(sample.symbols).gather(nearest.ravel()))


CLUSTERS = Step(
    name="clusters",
    work=compute_clusters,
    settings=(
        *STUDY_SETTINGS,
        "clusters",
        "factors.n_factors",
        *(f"indicators.{name}" for name in _INDICATOR_SETTINGS),
    ),
    reads=STUDY_READS,
    writes=("clusters", "cluster_merges", "indicator_duplicates", "neighbours"),
    lookback=lambda settings: settings.factors.window,
)
