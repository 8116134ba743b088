-- DuckDB looks for a macro's tables and macros in the current database, even if the macro belongs to an attached one.
-- So each macro passes the id of its own release to this one, which fails if the current database is another release.
create or replace macro require_release(release_id) as
case
    when release_id = '{release_id}' then true
    else error(concat(
        'This macro belongs to another database than the current one, and would read the wrong rows. ',
        'Run USE with the name of its database first.'
    ))
end
