-- Each variable's cluster, on the same dates as factor_studies.
create table clusters (
    universe varchar,
    study varchar,
    date date,
    variable varchar,
    cluster_id integer, -- The cluster as tracked through time. Use this one to compare dates.
    tree_cluster integer, -- The cluster in a fresh cut of this date's tree; 1 is the largest.
    is_representative boolean, -- Whether it stands for its cluster_id: the most central symbol, or the indicator to keep.
    distance_to_representative double, -- In the study's distance; 0 is a duplicate.
    leaf_node integer, -- Its node in cluster_merges, from 0.
    leaf_order integer, -- Its place along the dendrogram, from 1.
    primary key (universe, study, date, variable)
);

-- The whole tree, one merge a row. Ordered by step, left_node to size are scipy's linkage matrix.
create table cluster_merges (
    universe varchar,
    study varchar,
    date date,
    step integer, -- 1 for the first merge.
    left_node integer, -- A leaf_node of clusters, or the node of an earlier merge.
    right_node integer, -- The other side of the merge.
    height double, -- Distance between the two, under the study's linkage.
    size integer, -- Variables in the merged cluster.
    node integer, -- The node that this merge makes.
    primary key (universe, study, date, step)
);

-- Each indicator that need not be kept, and the kept one that stands for it.
create table indicator_duplicates (
    universe varchar,
    study varchar,
    date date,
    indicator varchar, -- The one to drop.
    kept_indicator varchar, -- The one that stands for it.
    correlation double, -- Pearson correlation of the two.
    primary key (universe, study, date, indicator)
);

-- Each member's ten most correlated members, on the latest two days.
create table neighbours (
    universe varchar,
    date date,
    symbol varchar,
    rank integer, -- 1 for the most correlated.
    neighbour varchar, -- The other symbol.
    correlation double, -- Pearson correlation of their returns over the factor window.
    primary key (universe, date, symbol, rank)
);
