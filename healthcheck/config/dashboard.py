from healthcheck.config.section import Port, Section


class Dashboard(Section, frozen=True):
    """`healthcheck serve`."""

    port: Port = 8053
    """The port to listen on (--port)."""
