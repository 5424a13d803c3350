"""The spelling of the domain's name, and of the host names in its NS, SOA and MX records."""

import re
from functools import lru_cache

from healthcheck.engine.checks.causes.delegation import ODD_SERVER_NAME
from healthcheck.engine.checks.causes.records import INVALID_MX
from healthcheck.engine.checks.causes.zone import ODD_NAME, SOA_PRIMARY
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observation, Observations, Tag, Tags, error, info, warning
from healthcheck.engine.checks.zone.apex import (
    DIG_MX,
    OfMx,
    OfSoa,
    Soas,
    first_mx_reply,
    first_soa,
    mail_hosts,
    mx_replies,
)
from healthcheck.engine.dns.facts.hosts import MOST_NAMES, NsSet
from healthcheck.engine.dns.facts.servers import all_servers, apex, soa_records
from healthcheck.engine.dns.facts.zone import Replies
from healthcheck.names import labels_of

HOST_RULES = "RFC 952, RFC 1123 §2.1, RFC 3696 §2"
_has_odd_character = re.compile(r"[^a-z0-9.-]").search


def _reserved_labels(name: str) -> list[str]:
    """Two hyphens in the third and fourth place mark an encoding, and only that of xn-- is defined."""
    return [label for label in labels_of(name) if label[2:4] == "--" and not label.startswith("xn")]


class Characters(Tags):
    ONLY_ALLOWED_CHARS = info("{domain} has only letters, digits and hyphens.")
    NON_ALLOWED_CHARS = error(
        "{domain} has other characters than letters, digits and hyphens.",
        title="The domain's name has characters that are not allowed",
        cause=ODD_NAME,
    )


@check("syntax01", Characters, area="syntax", version=1, needs=[apex], cites="RFC 1035 §2.3.1, RFC 1123 §2.1")
def allowed_characters(name: str) -> Observations:
    """The domain's name has only letters, digits and hyphens."""
    yield (Characters.NON_ALLOWED_CHARS if _has_odd_character(name) else Characters.ONLY_ALLOWED_CHARS)(
        domain=name
    )


class Hyphens(Tags, cause=ODD_NAME):
    NO_ENDING_HYPHENS = info("No label of {domain} starts or ends with a hyphen.")
    INITIAL_HYPHEN = error(
        "The label {label} of {domain} starts with a hyphen.",
        title="A label of the domain starts with a hyphen",
    )
    TERMINAL_HYPHEN = error(
        "The label {label} of {domain} ends with a hyphen.", title="A label of the domain ends with a hyphen"
    )


@check("syntax02", Hyphens, area="syntax", version=1, needs=[apex], cites="RFC 1035 §2.3.1, RFC 1123 §2.1")
def no_outer_hyphens(name: str) -> Observations:
    """No label of the domain's name starts or ends with a hyphen."""
    labels = labels_of(name)
    faults = [Hyphens.INITIAL_HYPHEN(label=label, domain=name) for label in labels if label[0] == "-"]
    faults += [Hyphens.TERMINAL_HYPHEN(label=label, domain=name) for label in labels if label[-1] == "-"]
    return faults or [Hyphens.NO_ENDING_HYPHENS(domain=name)]


class Dashes(Tags):
    NO_DOUBLE_DASH = info("No label of {domain} looks like an unknown encoding.")
    DISCOURAGED_DOUBLE_DASH = warning(
        "The label {label} of {domain} has hyphens in the third and fourth place, but is no xn-- label.",
        title="A label of the domain looks like an unknown encoding",
        cause=ODD_NAME,
    )


@check("syntax03", Dashes, area="syntax", version=1, needs=[apex], cites="RFC 3696 §5, RFC 5890 §2.3.1")
def no_double_dash(name: str) -> Observations:
    """Only an xn-- label of the domain's name has hyphens in the third and fourth place."""
    faults = [Dashes.DISCOURAGED_DOUBLE_DASH(label=label, domain=name) for label in _reserved_labels(name)]
    return faults or [Dashes.NO_DOUBLE_DASH(domain=name)]


class Ns(Tags, prefix="NAMESERVER_", cause=ODD_SERVER_NAME):
    SYNTAX_OK = info("The name server {domain} has a valid host name.")
    NON_ALLOWED_CHARS = error(
        "The name server {domain} has a character other than letters, digits and hyphens.",
        title="A name server's name has characters that are not allowed",
    )
    NUMERIC_TLD = error(
        "The name server {domain} ends in a number ({tld}), like an address.",
        title="A name server's name looks like an IP address",
    )
    DISCOURAGED_DOUBLE_DASH = warning(
        "The name server {domain} has a label that looks like an unknown encoding ({label}).",
        title="A name server's name looks like an unknown encoding",
    )


class MnameSyntax(Tags, prefix="MNAME_", cause=SOA_PRIMARY):
    SYNTAX_OK = info("The primary server {domain} has a valid host name.")
    NON_ALLOWED_CHARS = warning(
        "The primary server {domain} has a character other than letters, digits and hyphens.",
        title="A primary server's name has characters that are not allowed",
    )
    NUMERIC_TLD = warning(
        "The primary server {domain} ends in a number ({tld}), like an address.",
        title="A primary server's name looks like an IP address",
    )
    DISCOURAGED_DOUBLE_DASH = warning(
        "The primary server {domain} has a label that looks like an unknown encoding ({label}).",
        title="A primary server's name looks like an unknown encoding",
    )


class MxSyntax(Tags, prefix="MX_", cause=INVALID_MX):
    SYNTAX_OK = info("The mail host {domain} has a valid host name.")
    NON_ALLOWED_CHARS = warning(
        "The mail host {domain} has a character other than letters, digits and hyphens.",
        title="A mail host's name has characters that are not allowed",
    )
    NUMERIC_TLD = warning(
        "The mail host {domain} ends in a number ({tld}), like an address.",
        title="A mail host's name looks like an IP address",
    )
    DISCOURAGED_DOUBLE_DASH = warning(
        "The mail host {domain} has a label that looks like an unknown encoding ({label}).",
        title="A mail host's name looks like an unknown encoding",
    )


@lru_cache(4096)
def _judge_host(tags: type[Ns | MnameSyntax | MxSyntax], name: str) -> list[Observation]:
    faults = [tags.DISCOURAGED_DOUBLE_DASH(domain=name, label=label) for label in _reserved_labels(name)]
    if _has_odd_character(name):
        faults.append(tags.NON_ALLOWED_CHARS(domain=name))
    if (tld := name.rpartition(".")[2]).isdigit():
        faults.append(tags.NUMERIC_TLD(domain=name, tld=tld))
    return faults or [tags.SYNTAX_OK(domain=name)]


@check(
    "syntax04",
    Ns,
    area="syntax",
    version=1,
    needs=[all_servers],
    hosting=True,
    cites=HOST_RULES,
    reproduce="dig @{address} {domain} NS +norecurse",
)
def ns_names(known: NsSet) -> Observations:
    """The name of every name server is a valid host name."""
    if not known.hosts:
        raise Inapplicable
    for name in known.hosts:
        yield from _judge_host(Ns, name)


class Mname(OfSoa):
    @classmethod
    def all(cls) -> list[Tag]:
        return super().all() + MnameSyntax.all()


@check("syntax07", Mname, area="syntax", version=1, needs=[soa_records], cites=HOST_RULES)
def mname(soas: Soas) -> Observations:
    """The primary server that the SOA names has a valid host name."""
    soa = yield from first_soa(Mname, soas)
    yield from _judge_host(MnameSyntax, soa.mname)


class Mx(OfMx):
    @classmethod
    def all(cls) -> list[Tag]:
        return super().all() + MxSyntax.all()


@check(
    "syntax08",
    Mx,
    area="syntax",
    version=1,
    needs=[apex, mx_replies],
    cites=f"{HOST_RULES}, RFC 5321 §2.3.5",
    reproduce=DIG_MX,
)
def mx_names(name: str, replies: Replies) -> Observations:
    """Every MX record gives a valid host name."""
    hosts = mail_hosts((yield from first_mx_reply(Mx, replies)), name)
    if not hosts:
        raise Inapplicable
    for host in hosts[:MOST_NAMES]:
        yield from _judge_host(MxSyntax, host)
