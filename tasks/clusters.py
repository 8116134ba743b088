"""Hierarchical clusters of every study, with ids carried through time, and each symbol's neighbours."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import leaves_list

from eigenmart.arrays import Ints
from eigenmart.cluster_tracking import match_clusters, track_clusters
from eigenmart.clustering import Clustering, cluster_variables, nearest_neighbours
from eigenmart.spectrum import Retention
from eigenmart.windows import standardize
from tasks.frames import long_rows, with_keys
from tasks.panel import Window
from tasks.settings import ClusterSettings
from tasks.step import Analysis, Rows
from tasks.studies import RETURNS, Study, last_anchor, map_samples, studies_of

_N_NEIGHBOURS = 10


def compute_clusters(step: Analysis) -> None:
    studies = studies_of(step)
    earlier_ids = {study.name: _stored_ids(step, study) for study in studies}
    latest_days = step.market.calendar.days[-2:]

    def options(study: Study) -> tuple[ClusterSettings, Retention]:
        return study.cluster_method, study.cluster_components

    for batch, results in map_samples(step, studies, analyse_clusters, options):
        rows: Rows = defaultdict(list)
        for study, sample, clustering in results:
            if study.name == RETURNS:
                ids = track_clusters(clustering, earlier_ids[study.name], study.cluster_method.linkage)
            else:
                ids = match_clusters(clustering, earlier_ids[study.name])
            if sample.day in study.anchors:
                earlier_ids[study.name] = dict(zip(sample.symbols, ids.tolist(), strict=True))
            keys = {"study": study.name, "date": sample.day}
            rows["clusters"].append(with_keys(_member_rows(clustering, ids), **keys))
            rows["cluster_merges"].append(with_keys(_merge_rows(clustering), **keys))
            if study.name == RETURNS and sample.day in latest_days:
                rows["neighbours"].append(with_keys(_neighbour_rows(sample), date=sample.day))
            wanted = study.cluster_method.n_clusters or 0
            if sample.day == latest_days[-1] and wanted > len(ids):
                step.note(f"The study {study.name} has {len(ids)} clusters, not {wanted}: one for each variable.")
        step.write_batch(batch, rows, ("clusters", "cluster_merges", "neighbours"))


def analyse_clusters(sample: Window, method: ClusterSettings, n_components: Retention) -> Clustering:
    options: dict[str, Any] = method.model_dump(include=set(ClusterSettings.model_fields))
    return cluster_variables(sample.returns, variables=sample.symbols, n_components=n_components, **options)


def _stored_ids(step: Analysis, study: Study) -> dict[str, int]:
    day = last_anchor(step, study, step.read("factor_studies", ["date"], study=study.name)["date"])
    if day is None:
        return {}
    return dict(step.read("clusters", ["variable", "cluster_id"], since=day, until=day, study=study.name).iter_rows())


def _member_rows(clustering: Clustering, ids: Ints) -> pl.DataFrame:
    is_representative, distances = clustering.space.representatives(ids)
    return pl.DataFrame(
        {
            "variable": clustering.variables,
            "cluster_id": ids,
            "tree_cluster": clustering.labels,
            "is_representative": is_representative,
            "distance_to_representative": distances,
            "leaf_node": np.arange(len(ids)),
            "leaf_order": np.argsort(leaves_list(clustering.tree)) + 1,
        }
    )


def _merge_rows(clustering: Clustering) -> pl.DataFrame:
    merges = pl.DataFrame(clustering.tree, schema=["left_node", "right_node", "height", "size"], orient="row")
    steps = pl.int_range(pl.len()) + 1
    return merges.with_columns(step=steps, node=steps + pl.len())


def _neighbour_rows(sample: Window) -> pl.DataFrame:
    nearest, correlations = nearest_neighbours(standardize(sample.returns)[0], _N_NEIGHBOURS)
    rows = long_rows({"symbol": sample.symbols}, {"rank": np.arange(nearest.shape[1]) + 1}, correlation=correlations)
    return rows.with_columns(neighbour=pl.Series(sample.symbols).gather(nearest.ravel()))
