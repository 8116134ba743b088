-- BI drivers still bundle DuckDB 1.x, which cannot open the default format of 2.0.
-- A draft that crashes is thrown away, so a write-ahead log would only cost time.
attach {file} as {name} (storage_version 'v1.0.0', recovery_mode 'no_wal_writes')
