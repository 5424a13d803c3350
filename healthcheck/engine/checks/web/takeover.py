from healthcheck.engine.checks.causes.takeover import TAKEOVER
from healthcheck.engine.checks.registry import check, collected
from healthcheck.engine.checks.tags import Observations, Tags, error
from healthcheck.engine.checks.takeover import UNREGISTERED, risks
from healthcheck.model.result import Result


class Site(Tags, cause=TAKEOVER):
    WWW_UNREGISTERED = error(
        f"The alias {UNREGISTERED} Whoever gets it can serve the web site, with a valid certificate.",
        title="The web site is left to a nonexistent domain",
    )


@check(
    "takeover-web",
    Site,
    area="web",
    version=1,
    needs=[collected],
    cites="RFC 1034 §3.6.2",
    reproduce="dig www.{domain} A",
)
def registered_site(result: Result) -> Observations:
    """`www.` is no alias of a name under a domain that does not exist in DNS."""
    return risks(result.webinfo.takeover if result.webinfo else None, {"www": Site.WWW_UNREGISTERED})
