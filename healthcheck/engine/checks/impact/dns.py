"""What a validating resolver meets."""

from healthcheck.model.dns import Topic
from healthcheck.model.impact import State
from healthcheck.model.result import Result

VITAL: tuple[Topic, ...] = "A", "MX", "www"


def dns_impact(result: Result) -> State | None:
    dns = result.dns
    if dns is None:
        return None
    if any(map(dns.fails, VITAL)):
        return "down"
    if not dns.answers or any(dns.answers[topic] is None for topic in VITAL if topic in dns.answers):
        return None
    if (
        {"degraded", "down"} & set(dns.answers.values())
        or any(server.silent or server.lame or not server.address for server in dns.nameservers)
        or (dns.dnssec and dns.dnssec.status == "broken")
    ):
        return "degraded"
    return None if None in dns.answers.values() else "working"
