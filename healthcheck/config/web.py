from healthcheck.config.section import Count, Port, Seconds, Section


class Web(Section, frozen=True):
    """The `web` collector, and the connections of every collector."""

    http_port: Port = 80
    """The port of http:// URLs that name none. Only a lab has another."""
    https_port: Port = 443
    """Likewise for https://."""
    timeout: Seconds = 10
    """The longest wait for each of a connection, a handshake, a response's headers and its body."""
    seconds: Seconds = 60
    """No request begins later than this into the visit to a domain."""
    redirects: Count = 10
    """How many redirects are followed from one URL."""
    body_bytes: Count = 524_288
    """How much of a front page is read, before and after decompression."""
    connections_per_address: Count = 8
    """Connections that one process keeps open to one web or mail server address."""


class Tls(Section, frozen=True):
    """Certificates and handshakes, for web and mail."""

    ca_file: str | None = None
    """The trusted roots, in PEM. By default, Mozilla's."""


class Page(Section, frozen=True):
    """The `page` collector."""

    resources: Count = 100
    """How many of a front page's resources are fetched."""
    resource_bytes: Count = 2_097_152
    """How much of each is read, before and after decompression."""
    total_bytes: Count = 20_971_520
    """No more resources are fetched once this much has been read, after decompression."""
    seconds: Seconds = 60
    """Or once this much time has passed."""
