-- With the database in memory gone, nothing can be written, and a cursor also starts in the warehouse.
attach {file} as warehouse (type duckdb, read_only);
use warehouse;
detach memory
