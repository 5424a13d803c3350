"""The `tls` collector: the web server's certificates, versions and ciphers."""

from healthcheck.engine.collect.tls.collector import TlsCollector

COLLECTOR = TlsCollector
