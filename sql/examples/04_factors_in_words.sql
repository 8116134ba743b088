/* What moves the market today? */
select universe, rank, description
from factors_today
where study = 'returns'
order by universe, rank;
