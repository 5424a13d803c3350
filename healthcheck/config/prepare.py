from healthcheck.config.section import Section


class Input(Section):
    """Limits on the files that are read."""


class Zone(Section):
    """`healthcheck zone fetch`."""
