-- Continues prune.sql for prices. Yahoo may never serve a bar again, so its last version stays though no run shows it.
and rowid not in (
    select arg_max(prices.rowid, prices.added_run)
    from history.prices
    semi join history.universes
        on universes.universe = prices.universe
        and universes.source = 'yahoo'
        and coalesce(prices.added_run < universes.retired_run, true)
        and coalesce(universes.added_run < prices.retired_run, true)
    group by universe, symbol, date
)
