create schema if not exists warehouse.{schema};
create table warehouse.{table} as from altered.{table}
