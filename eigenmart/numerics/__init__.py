"""Array tools that every subject uses."""
