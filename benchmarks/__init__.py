"""Timings of the product as users run it. Each is run with `python -m benchmarks.NAME`."""
