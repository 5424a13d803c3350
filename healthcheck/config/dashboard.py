from healthcheck.config.section import Port, Section


class Dashboard(Section):
    """`healthcheck serve`."""

    port: Port = 8053
    """The port to listen on (--port)."""
