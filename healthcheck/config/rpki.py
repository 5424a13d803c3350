from healthcheck.config.section import Seconds, Section


class Rpki(Section, frozen=True):
    """The validation of routes to name, mail and web servers."""

    file: str | None = None
    """Validated prefixes, as the JSON of rpki-client or Routinator. Without it, routes are not judged."""
    max_age: Seconds = 172_800
    """With an older file, routes are not measured. A file is read again when it changes."""
