-- How stretched each member is against the eigenportfolios: on the latest two days, or on all with stat_arb on.
create table s_scores (
    universe varchar,
    symbol varchar,
    date date,
    s_score double, -- Standard deviations above its usual level against its hedge; negative is cheap. Null if note says why.
    kappa double, -- Speed of reversion, a year. Days in a year over kappa is the time that it takes.
    position integer, -- What stat_arb wants: 1 long, -1 short, 0 flat. Null while the strategy is off.
    hedged_weight double, -- Its weight in stat_arb's target: its position plus its part in all hedges.
    note varchar, -- Why there is no s_score.
    primary key (universe, symbol, date)
);
