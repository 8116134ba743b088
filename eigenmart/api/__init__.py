"""The warehouse from Python, as `eigenmart.open()` gives it."""
