"""A result's impact. It rests on the sections' facts, so that no setting of levels or test cases bends it."""

from healthcheck.engine.checks.impact.dns import dns_impact
from healthcheck.engine.checks.impact.mail import mail_impact
from healthcheck.engine.checks.impact.web import web_impact
from healthcheck.model.impact import Impact
from healthcheck.model.result import Result


def impact_of(result: Result) -> Impact:
    return Impact(dns_impact(result), mail_impact(result), web_impact(result))
