"""The steps of a night. Each reads the warehouse, calls the mathematics and writes rows."""
