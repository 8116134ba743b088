-- Breaches and rebalances have cards of their own. The universes take turns, so that one cannot crowd out the others.
select universe, kind, description, change, score, is_beyond_noise
from daily_changes
where kind not in ('breach', 'rebalance')
order by row_number() over (partition by universe order by rank), abs(score) desc nulls first, universe
