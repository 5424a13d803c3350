"""Each use case once, for the Python API, the commands and the dashboard."""
