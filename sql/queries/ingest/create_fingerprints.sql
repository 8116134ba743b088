-- A cache, not a result, so it has no versions. Without it, ingest only takes longer.
create schema if not exists cache;
create table if not exists cache.fingerprints (universe varchar, symbol varchar, fingerprint bigint);
comment on table cache.fingerprints is 'Lets ingest skip the symbols whose past the source has not changed.';
comment on column cache.fingerprints.universe is 'Name of the universe in eigenmart.toml.';
comment on column cache.fingerprints.symbol is 'Ticker, as the price source spells it.';
comment on column cache.fingerprints.fingerprint is 'Checksum of the bars received, up to the last trading day.';
