from healthcheck.config.section import Section


class Operators(Section, frozen=True):
    """Who runs a server."""

    file: str | None = None
    """A TOML file that joins an operator's domains and networks under one name. See docs/causes.md."""
