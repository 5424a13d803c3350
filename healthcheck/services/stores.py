"""Opening the store that the settings name."""

from healthcheck.store import open_store

__all__ = ["open_store"]
