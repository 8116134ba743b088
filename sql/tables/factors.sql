-- One row for each factor analysis. Studies exist for month starts, rebalance days and the latest two days.
create table factor_studies (
    universe varchar,
    study varchar,
    date date,
    n_variables integer, -- Variables that entered.
    n_observations integer, -- Days in the window.
    n_factors integer, -- Factors kept.
    noise_edge double, -- Largest eigenvalue that noise would give, once the first component is set aside.
    extraction varchar, -- 'components' or 'principal-axes'.
    rotation varchar, -- The rotation that was asked for.
    kmo double, -- Kaiser-Meyer-Olkin adequacy, 0 to 1; under 0.6 is inadequate. Null for a singular matrix.
    bartlett_statistic double, -- Chi-squared of Bartlett's test of sphericity. Null for a singular matrix.
    bartlett_p_value double, -- Its p-value, for the hypothesis that nothing is correlated.
    note varchar, -- What could not be computed, why, and the variables at fault.
    return_days integer, -- Days in the overlapping returns that were correlated: 5 if the variables close at different hours, else 1.
    n_regressed integer, -- The few variables outside a main time zone, whose loadings are regressed on returns of return_days. If above 0, the factors, eigenvalues and tests are those of the other variables' daily returns.
    primary key (universe, study, date)
);

-- The variables that entered each study.
create table study_variables (
    universe varchar,
    study varchar,
    date date,
    variable varchar,
    mean double, -- Mean over the window's observed days.
    standard_deviation double, -- Sample standard deviation over those days.
    kmo double, -- The variable's own Kaiser-Meyer-Olkin adequacy. Null for a singular matrix, and for a variable whose loadings are regressed.
    communality double, -- Share of its variance that the kept factors explain.
    primary key (universe, study, date, variable)
);

-- Members, or indicators, that were left out of a study and of its clusters.
create table study_exclusions (
    universe varchar,
    study varchar,
    date date,
    variable varchar,
    reason varchar, -- Too few observed days, or no variation.
    primary key (universe, study, date, variable)
);

-- The correlation matrix of each study with at most 64 variables.
create table correlations (
    universe varchar,
    study varchar,
    date date,
    variable varchar,
    other_variable varchar, -- The second variable of the pair.
    correlation double, -- Pearson correlation.
    primary key (universe, study, date, variable, other_variable)
);

-- The non-zero eigenvalues of each study's correlation matrix. They sum to n_variables less n_regressed.
create table eigenvalues (
    universe varchar,
    study varchar,
    date date,
    component integer, -- 1 for the largest.
    eigenvalue double, -- Variance of the component, where each variable has 1.
    variance_share double, -- Eigenvalue over the number of variables.
    cumulative_share double, -- Share of this component and the larger ones.
    primary key (universe, study, date, component)
);

-- Unrotated loadings of the kept components. Signs agree with the latest month start before.
create table component_loadings (
    universe varchar,
    study varchar,
    date date,
    variable varchar,
    component integer, -- 1 for the largest.
    loading double, -- Correlation of the variable with the component; beyond 0.4 either way is significant.
    primary key (universe, study, date, variable, component)
);

-- The rotated factors. One that persists, or comes back, keeps its id and its sign.
create table factors (
    universe varchar,
    study varchar,
    date date,
    factor_id integer, -- Identity of the factor through time.
    label varchar, -- The factor in words, from its loadings, sectors and industries. No two of one study and date read alike.
    leading_variables varchar, -- The three variables with the largest loadings.
    variance_share double, -- Share of the total variance that it explains.
    congruence double, -- Tucker congruence with itself at the month start before if 0.80 or more, else with factor_memory. Null if new.
    is_new boolean, -- Whether no factor of any earlier month start matched it.
    is_provisional boolean, -- Whether it is new between month starts. Another factor may yet take this id.
    primary key (universe, study, date, factor_id)
);

-- Rotated loadings: the pattern matrix.
create table factor_loadings (
    universe varchar,
    study varchar,
    date date,
    variable varchar,
    factor_id integer, -- As in factors.
    loading double, -- Weight of the factor in the standardised variable; beyond 0.4 either way is significant.
    score_weight double, -- Weight of the standardised variable in the factor's regression score.
    primary key (universe, study, date, variable, factor_id)
);

-- What is remembered of each factor, written at every month start that has it. Its latest rows are matched against.
create table factor_memory (
    universe varchar,
    study varchar,
    date date,
    variable varchar,
    factor_id integer, -- As in factors.
    average_loading double, -- Running average of the loading: 0.8 of the one before, and 0.2 of this date's loading.
    primary key (universe, study, date, variable, factor_id)
);

-- Correlations between the rotated factors; zero off the diagonal after an orthogonal rotation.
create table factor_correlations (
    universe varchar,
    study varchar,
    date date,
    factor_id integer, -- As in factors.
    other_factor_id integer, -- The second factor of the pair.
    correlation double, -- Correlation of the two factors.
    primary key (universe, study, date, factor_id, other_factor_id)
);

-- The matrix that turns component_loadings into factor_loadings.
create table rotation_matrices (
    universe varchar,
    study varchar,
    date date,
    component integer, -- As in component_loadings.
    factor_id integer, -- As in factors.
    value double, -- Weight of the component's loadings in the factor's.
    primary key (universe, study, date, component, factor_id)
);

-- Each factor's value on every trading day, by the study of the latest month start on or before that day.
create table factor_scores (
    universe varchar,
    study varchar,
    date date,
    factor_id integer, -- As in factors.
    score double, -- Regression score, in standard deviations of that study's window.
    model_date date, -- Date of that study.
    primary key (universe, study, date, factor_id)
);
