-- How tightly each basket moves together, on every trading day. Chart excess_coherence.
create table coherence (
    universe varchar,
    basket varchar,
    window_days integer, -- Length of the window, in trading days.
    date date,
    n_symbols integer, -- Symbols that entered; at least 3.
    coherence double, -- Unevenness of the Spearman matrix's eigenvalues, 0 to 1. It grows with n_symbols.
    noise_floor double, -- What that many independent series would read over that many days.
    excess_coherence double, -- (coherence - noise_floor) / (1 - noise_floor): 0 if independent, 1 if identical.
    largest_share double, -- The largest eigenvalue's share of the trace.
    absorption_ratio double, -- The share of the largest fifth of the non-zero eigenvalues.
    return_days integer, -- Days in the overlapping returns that were ranked: 5 if the symbols close at different hours, else 1.
    primary key (universe, basket, window_days, date)
);

-- The daily scores behind the alerts, from excess coherence at the shortest window.
create table coherence_signals (
    universe varchar,
    basket varchar,
    kind varchar, -- 'jump' (a sharp five-day rise) or 'shift' (three weeks far from the year's mean).
    date date,
    score double, -- In standard deviations. A jump starts above 2.5, a shift beyond 2 either way; both end inside 1.
    is_on boolean, -- Whether the alert is on.
    primary key (universe, basket, kind, date)
);
