-- A study's eigenvalues sum to its number of variables.
select universe, study, date, n_variables, sum(eigenvalue) as total
from factor_studies
left join eigenvalues using (universe, study, date)
where universe = $universe and date >= $since
group by universe, study, date, n_variables
having coalesce(abs(total / n_variables - 1), 1) > 1e-6 or count(eigenvalue) < count(*)
