"""A collector for each section of a result. Each gathers typed data, and fails alone."""
