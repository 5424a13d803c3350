from healthcheck.engine.checks.registry import check
from healthcheck.engine.checks.routes import route_tags, validities
from healthcheck.engine.checks.tags import Observations
from healthcheck.engine.dns.facts.routes import has_rpki, server_routes
from healthcheck.model.cause import Party
from healthcheck.model.routes import Routes

TAGS = route_tags("RPKI_NS_", Party.SERVER, "name")


@check(
    "rpki-ns",
    TAGS,
    area="connectivity",
    version=1,
    needs=[server_routes],
    when=has_rpki,
    hosting=True,
    cites="RFC 6811",
)
def name_server_routes(routes: Routes | None) -> Observations:
    """The routes to the name servers are valid by the prefixes in `rpki.file`."""
    return validities(routes, TAGS)
