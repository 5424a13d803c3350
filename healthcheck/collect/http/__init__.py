"""HTTP for every collector, over connections that the dialer has opened."""

from healthcheck.collect.http.browser import Browser
from healthcheck.collect.http.client import Client
from healthcheck.collect.http.response import Response

__all__ = ["Browser", "Client", "Response"]
