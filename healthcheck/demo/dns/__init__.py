"""A small authoritative DNS tree on loopback, for the demo and the tests."""

from healthcheck.demo.dns.server import Behaviour, Query, Server
from healthcheck.demo.dns.signing import Key, Signer
from healthcheck.demo.dns.tree import Tree
from healthcheck.demo.dns.zone import Zone

__all__ = ["Behaviour", "Key", "Query", "Server", "Signer", "Tree", "Zone"]
