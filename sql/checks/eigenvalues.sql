-- A study's eigenvalues sum to the number of variables that shaped its factors.
select universe, study, date, n_variables, n_regressed, sum(eigenvalue) as total
from factor_studies
left join eigenvalues using (universe, study, date)
where universe = $universe and date >= $since
group by universe, study, date, n_variables, n_regressed
having coalesce(abs(total / (n_variables - coalesce(n_regressed, 0)) - 1), 1) > 1e-6 or count(eigenvalue) < count(*)
