-- The market's week and year as of each trading day, found from the trading days up to it.
create table trading_weeks (
    universe varchar,
    date date,
    weekdays varchar, -- Those that traded over a third as often as the busiest in the last 63 trading days, such as 'Mon Tue Wed Thu Sun'.
    days_per_year integer, -- What this day's figures are annualised by: the setting, or 252 for five weekdays, 365 for seven, and else, or with several markets, the trading days of the past year.
    primary key (universe, date)
);

-- The days of the market's week, in the year after the last trading day, on which all members' exchanges are closed.
-- No close is due on them. A universe whose exchange is not known has no rows.
create table upcoming_holidays (
    universe varchar,
    closed_on date, -- A day with no session, according to the library exchange_calendars.
    primary key (universe, closed_on)
);
