from healthcheck.config.section import Port, Section


class Web(Section):
    """The `web` collector."""

    http_port: Port = 80
    """The port of http:// URLs that name none. Only a lab has another."""
    https_port: Port = 443
    """Likewise for https://."""


class Tls(Section):
    """Certificates and handshakes, for web and mail."""

    ca_file: str | None = None
    """The trusted roots, in PEM. By default, Mozilla's."""


class Page(Section):
    """The `page` collector."""
