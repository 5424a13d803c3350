"""Kinds of cause, which tags name, and the attribution of a result's findings to them."""
