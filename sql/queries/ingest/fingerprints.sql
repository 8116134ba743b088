select symbol, fingerprint from cache.fingerprints where universe = $universe
