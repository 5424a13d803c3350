"""A collector for each section of a result."""
