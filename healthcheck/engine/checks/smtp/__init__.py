"""Judges the `mailservers` section."""
