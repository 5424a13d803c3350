"""Judges the `dkim` section: a domain's mail policy in DNS."""
