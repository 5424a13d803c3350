from healthcheck.engine.checks.causes.delegation import BROKEN_PARENT, NO_DELEGATION
from healthcheck.engine.checks.registry import check
from healthcheck.engine.checks.tags import Observations, Tags, debug, error, info, notice, warning
from healthcheck.engine.dns.facts.parent import Parent, ReplyKind, parent
from healthcheck.engine.dns.facts.servers import apex
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.records import DNAME
from healthcheck.names import ROOT, parent_of


class B01(Tags, prefix="B01_", cause=BROKEN_PARENT):
    CHILD_FOUND = info("{domain} is a zone.")
    CHILD_IS_ALIAS = notice(
        "{domain_child} is no zone but an alias of {domain_target}, according to {ns_list}.",
        "Check the domain that it is an alias of.",
        title="The domain is an alias (DNAME), not a zone",
        cause=NO_DELEGATION,
    )
    INCONSISTENT_ALIAS = error(
        "The parent's servers disagree on what {domain} is an alias of.",
        title="The parent's servers disagree on the domain's alias",
    )
    INCONSISTENT_DELEGATION = error(
        "Some servers of {domain_parent} do not know {domain_child} as a zone: {ns_list}.",
        title="Some of the parent's servers lack the delegation",
    )
    NO_CHILD = error(
        "{domain_child} is not delegated, and so is no zone; the name above it is {domain_super}.",
        title="The domain is not delegated",
        cause=NO_DELEGATION,
    )
    PARENT_DENIES_EMPTY_NAME = warning(
        "{ns_list} delegate {domain} but deny a name above it, at which some resolvers give up.",
        "Ask the parent's operator to answer NOERROR for a name that has only names below it.",
        title="The parent denies a name above the domain",
    )
    PARENT_DISREGARDED = info("The test is undelegated, so the parent is not asked.")
    PARENT_FOUND = info("The parent zone is {domain}, according to {ns_list}.")
    PARENT_NOT_FOUND = warning("No server of a parent zone could be found.", title="No parent zone was found")
    PARENT_UNDETERMINED = warning(
        "These servers disagree on which zone is the parent: {ns_list}.",
        title="Servers disagree on which zone is the parent",
    )
    ROOT_HAS_NO_PARENT = info("The root has no parent.")
    SERVER_ZONE_ERROR = debug("{ns} gave no usable reply to {rrtype} for {query_name}.")


async def undelegated_test(zone: Zone) -> bool:
    return bool(zone.proposal.hosts)


@check(
    "basic01",
    B01,
    area="basic",
    version=1,
    needs=[apex, undelegated_test, parent],
    cites="RFC 1034 §4.2",
    reproduce="dig +trace {domain} SOA",
)
def parent_and_child(name: str, undelegated: bool, found: Parent) -> Observations:
    """The parent zone can be found, and its servers agree that the domain is a zone."""
    if name == ROOT or undelegated:
        yield B01.CHILD_FOUND(domain=name)
        yield B01.ROOT_HAS_NO_PARENT() if name == ROOT else B01.PARENT_DISREGARDED()
        return
    for failure in found.unusable:
        yield B01.SERVER_ZONE_ERROR.at(failure.server, query_name=failure.name, rrtype=failure.rtype)
    if not found.replies_above:
        yield B01.PARENT_NOT_FOUND()
    several_parents = len({parent_reply.zone for parent_reply in found.replies_above}) > 1
    targets = set()
    for seen, zone, servers, reply in found.replies_above:
        yield B01.PARENT_FOUND.among(servers, domain=zone)
        if several_parents:
            yield B01.PARENT_UNDETERMINED.among(servers)
        if found.servers and seen not in (ReplyKind.REFERRAL, ReplyKind.ZONE):
            yield B01.INCONSISTENT_DELEGATION.among(servers, domain_child=name, domain_parent=zone)
        if seen is ReplyKind.ALIAS:
            targets.add(target := reply.answer.of(DNAME, name)[0].target)
            yield B01.CHILD_IS_ALIAS.among(servers, domain_child=name, domain_target=target)
    for denial in found.denials:
        if delegating := set(denial.servers).intersection(found.servers):
            yield B01.PARENT_DENIES_EMPTY_NAME.among(delegating, domain=name)
    if len(targets) > 1:
        yield B01.INCONSISTENT_ALIAS(domain=name)
    if found.servers:
        yield B01.CHILD_FOUND(domain=name)
    else:
        yield B01.NO_CHILD(domain_child=name, domain_super=parent_of(name))
