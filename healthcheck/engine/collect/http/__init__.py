"""HTTP for every collector, over connections that the dialer has opened."""

from healthcheck.engine.collect.http.browser import Browser
from healthcheck.engine.collect.http.client import Client
from healthcheck.engine.collect.http.response import Response

__all__ = ["Browser", "Client", "Response"]
