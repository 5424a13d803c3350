from healthcheck.engine.checks.causes import mail as kinds
from healthcheck.engine.checks.mail.section import mail_of, measured
from healthcheck.engine.checks.registry import Inapplicable, check, collected
from healthcheck.engine.checks.tags import Observations, Tags, info, warning
from healthcheck.model.result import Result


class Caa(Tags, prefix="CAA_"):
    ABSENT = info("No CAA record limits who may issue certificates.")
    INVALID = warning(
        "The CAA records of {name} may stop certificates from being issued: {reason}.",
        cause=kinds.INVALID_CAA,
    )


@check("caa", Caa, area="mail", version=1, needs=[collected], cites="RFC 8659", reproduce="dig {domain} CAA")
def caa(result: Result) -> Observations:
    """The CAA records that govern the domain, if any do, are well formed."""
    found = mail_of(result).caa
    assert found is not None
    policy = measured(found)
    if policy.status == "absent":
        yield Caa.ABSENT()
        raise Inapplicable
    if policy.status == "invalid":
        yield Caa.INVALID(name=policy.inherited_from or result.domain, reason=policy.reason)
