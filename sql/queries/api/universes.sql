select universe from universes order by universe
