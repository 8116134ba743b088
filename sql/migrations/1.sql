-- N.sql takes a warehouse from format N - 1 to N, and the largest N is the format that this code writes.
-- Format 0 is an empty file. New tables, and all views, macros and comments, come from the declarations afterwards,
-- so a migration only alters the tables that are already there.
create schema history
