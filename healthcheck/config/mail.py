from healthcheck.config.section import Port, Section


class Mail(Section):
    """The `mail` collector."""


class Smtp(Section):
    """The `smtp` collector."""

    port: Port = 25
    """The port of every mail server. Only a lab has another."""


class Geoip(Section):
    """The `geoip` collector."""

    file: str | None = None
    """A city or country database (.mmdb) from MaxMind or DB-IP. Without it, places are absent."""
