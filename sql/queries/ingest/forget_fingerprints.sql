delete from cache.fingerprints where universe = $universe
