from healthcheck.engine.checks.registry import check, collected
from healthcheck.engine.checks.routes import route_tags, validities
from healthcheck.engine.checks.tags import Observations
from healthcheck.model.cause import Party
from healthcheck.model.result import Result

TAGS = route_tags("RPKI_WEB_", Party.WEB, "web")


@check("rpki-web", TAGS, area="web", version=1, needs=[collected], cites="RFC 6811", reproduce="dig {host} A")
def web_server_routes(result: Result) -> Observations:
    """The routes to the web servers are valid by the prefixes in `rpki.file`."""
    return validities(result.webinfo.routes if result.webinfo else None, TAGS)
