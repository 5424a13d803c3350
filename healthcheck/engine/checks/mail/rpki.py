from healthcheck.engine.checks.mail.section import mail_of
from healthcheck.engine.checks.registry import check, collected
from healthcheck.engine.checks.routes import route_tags, validities
from healthcheck.engine.checks.tags import Observations
from healthcheck.model.cause import Party
from healthcheck.model.result import Result

TAGS = route_tags("RPKI_MX_", Party.MAIL, "mail")


@check(
    "rpki-mail", TAGS, area="mail", version=1, needs=[collected], cites="RFC 6811", reproduce="dig {host} A"
)
def mail_server_routes(result: Result) -> Observations:
    """The routes to the MX hosts are valid by the prefixes in `rpki.file`."""
    return validities(mail_of(result).routes, TAGS)
