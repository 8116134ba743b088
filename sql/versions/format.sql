create table if not exists warehouse_format (version integer, declarations varchar);
comment on table warehouse_format is 'One row, which says how this file is laid out.';
comment on column warehouse_format.version is 'Format version. A run migrates an older one and refuses a newer one.';
comment on column warehouse_format.declarations is 'Digest of the statements that made the tables, views and comments.';
delete from warehouse_format;
insert into warehouse_format values ({version}, '{declarations}')
