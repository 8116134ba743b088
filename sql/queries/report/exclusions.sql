select study, variable, reason
from study_exclusions
where universe = $universe and date = $day
order by study <> 'returns', study, variable
