-- Retired days count, so that a universe that was removed still has one.
select max(date) as date from history.trading_days where universe = $universe and date <= $until
