-- On a first build, the alerts of all history are no news: only those that are still on.
select basket, kind, direction, started_on, peak_score, is_active
from coherence_alerts
where universe = $universe and coalesce(started_on > $day::date, is_active)
order by basket <> 'all', basket, started_on, kind
