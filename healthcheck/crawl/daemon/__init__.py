"""A daemon: a supervisor, and the worker processes that it keeps running."""
