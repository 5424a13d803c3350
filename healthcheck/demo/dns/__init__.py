"""A small authoritative DNS tree on loopback, for the demo and the tests."""

from healthcheck.demo.dns.server import AuthoritativeServer, Behaviour, Query
from healthcheck.demo.dns.signing import Key, Signer
from healthcheck.demo.dns.tree import Tree
from healthcheck.demo.dns.zone import Zone

__all__ = ["AuthoritativeServer", "Behaviour", "Key", "Query", "Signer", "Tree", "Zone"]
