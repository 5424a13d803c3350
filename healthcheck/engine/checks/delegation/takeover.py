from healthcheck.engine.checks.causes.takeover import TAKEOVER
from healthcheck.engine.checks.registry import check
from healthcheck.engine.checks.tags import Observations, Tags, critical
from healthcheck.engine.checks.takeover import UNREGISTERED, risks
from healthcheck.engine.dns.facts.registration import server_takeover
from healthcheck.model.takeover import Takeover


class Servers(Tags, cause=TAKEOVER):
    NS_UNREGISTERED = critical(
        f"The name server {UNREGISTERED} Whoever gets it can answer for the whole domain.",
        title="A name server is under a nonexistent domain",
    )


@check(
    "takeover-ns",
    Servers,
    area="delegation",
    version=1,
    needs=[server_takeover],
    hosting=True,
    cites="RFC 1034 §4.2.2",
    reproduce="dig +trace +nodnssec {domain} NS",
)
def registered_servers(takeover: Takeover | None) -> Observations:
    """No name server, at the parent or in the zone, is under a domain that does not exist in DNS."""
    return risks(takeover, {"ns": Servers.NS_UNREGISTERED})
