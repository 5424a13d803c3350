"""What the test cases of routes have in common."""

from healthcheck.engine.checks.causes.routes import invalid_route, unprotected_route
from healthcheck.engine.checks.registry import Inapplicable
from healthcheck.engine.checks.tags import Observations, Tag, Tags, error, info, notice
from healthcheck.errors import NotMeasured
from healthcheck.model.cause import Party
from healthcheck.model.routes import Routes

ROUTE = "The route to {host} at {ip}, {prefix} from AS{asn},"


def route_tags(prefix: str, party: Party, server: str) -> type[Tags]:
    class RouteTags(Tags, prefix=prefix):
        VALID = info(f"{ROUTE} matches a ROA.")
        UNKNOWN = notice(f"{ROUTE} is covered by no ROA.", cause=unprotected_route(party, server))
        INVALID = error(
            f"{ROUTE} matches none of the ROAs that cover it.", cause=invalid_route(party, server)
        )

    return RouteTags


def validities(routes: Routes | None, tags: type[Tags]) -> Observations:
    if routes is None or not (routes.announced or routes.unmeasured):
        raise Inapplicable
    for route in routes.announced:
        tag: Tag = getattr(tags, route.validity.upper())
        yield tag(host=route.host, ip=route.ip, prefix=route.prefix, asn=route.asn)
    if routes.unmeasured:
        raise NotMeasured(routes.unmeasured)
