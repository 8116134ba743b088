-- How many of each trading day's members have prices. The missing ones are mostly those that later failed or were bought.
create table coverage (
    universe varchar,
    date date,
    n_members integer, -- Members on this day, with or without prices; 0 before the membership file begins.
    n_priced integer, -- Those whose prices have begun by this day. A suspension, a holiday or a gap takes none away.
    is_incomplete boolean, -- Whether under 98% of them have prices, so that this day's results use survivors.
    primary key (universe, date)
);

-- Whether each universe knows its past members. Without them, coverage counts only today's.
create table membership_records (
    universe varchar,
    has_leavers boolean, -- False with no membership file, or with one in which no member has ever left.
    primary key (universe)
);
