"""The spelling of the domain's name, and of the host names in its NS, SOA and MX records."""

import re
from collections.abc import Callable
from functools import lru_cache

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
from healthcheck.model.catalogue import Party
from healthcheck.names import labels_of

HOST_RULES = "RFC 952, RFC 1123 §2.1, RFC 3696 §2"
OTHER_NAME = "Use a domain name of letters, digits and inner hyphens."
_has_odd_character = re.compile(r"[^a-z0-9.-]").search


def _reserved_labels(name: str) -> list[str]:
    """Two hyphens in the third and fourth place mark an encoding, and only that of xn-- is defined."""
    return [label for label in labels_of(name) if label[2:4] == "--" and not label.startswith("xn")]


class Characters(Tags, party=Party.PARENT, remedy=OTHER_NAME):
    ONLY_ALLOWED_CHARS = info("{domain} has only letters, digits and hyphens.")
    NON_ALLOWED_CHARS = error("{domain} has other characters than letters, digits and hyphens.")


@check("syntax01", Characters, needs=[apex], cites="RFC 1035 §2.3.1, RFC 1123 §2.1")
def allowed_characters(name: str) -> Observations:
    """The domain's name has only letters, digits and hyphens."""
    yield (Characters.NON_ALLOWED_CHARS if _has_odd_character(name) else Characters.ONLY_ALLOWED_CHARS)(
        domain=name
    )


class Hyphens(Tags, party=Party.PARENT, remedy=OTHER_NAME):
    NO_ENDING_HYPHENS = info("No label of {domain} starts or ends with a hyphen.")
    INITIAL_HYPHEN = error("The label {label} of {domain} starts with a hyphen.")
    TERMINAL_HYPHEN = error("The label {label} of {domain} ends with a hyphen.")


@check("syntax02", Hyphens, needs=[apex], cites="RFC 1035 §2.3.1, RFC 1123 §2.1")
def no_outer_hyphens(name: str) -> Observations:
    """No label of the domain's name starts or ends with a hyphen."""
    labels = labels_of(name)
    faults = [Hyphens.INITIAL_HYPHEN(label=label, domain=name) for label in labels if label[0] == "-"]
    faults += [Hyphens.TERMINAL_HYPHEN(label=label, domain=name) for label in labels if label[-1] == "-"]
    return faults or [Hyphens.NO_ENDING_HYPHENS(domain=name)]


class Dashes(Tags, party=Party.PARENT):
    NO_DOUBLE_DASH = info("No label of {domain} looks like an unknown encoding.")
    DISCOURAGED_DOUBLE_DASH = warning(
        "The label {label} of {domain} has hyphens in the third and fourth place, but is no xn-- label.",
        "Use a domain name without them: that form is reserved for encodings.",
    )


@check("syntax03", Dashes, needs=[apex], cites="RFC 3696 §5, RFC 5890 §2.3.1")
def no_double_dash(name: str) -> Observations:
    """Only an xn-- label of the domain's name has hyphens in the third and fourth place."""
    faults = [Dashes.DISCOURAGED_DOUBLE_DASH(label=label, domain=name) for label in _reserved_labels(name)]
    return faults or [Dashes.NO_DOUBLE_DASH(domain=name)]


def _host_tags(role: str, grave: Callable[[str, str], Tag] = warning) -> tuple[Tag, Tag, Tag, Tag]:
    remedy = "Use a host name of letters, digits and single hyphens, and never an address."
    return (
        info(f"{role} {{domain}} has a valid host name."),
        grave(f"{role} {{domain}} has a character other than letters, digits and hyphens.", remedy),
        grave(f"{role} {{domain}} ends in a number ({{tld}}), like an address.", remedy),
        warning(f"{role} {{domain}} has a label that looks like an unknown encoding ({{label}}).", remedy),
    )


@lru_cache(4096)
def _judge_host(tags: type[Tags], prefix: str, name: str) -> list[Observation]:
    faults = [("DISCOURAGED_DOUBLE_DASH", {"label": label}) for label in _reserved_labels(name)]
    if _has_odd_character(name):
        faults.append(("NON_ALLOWED_CHARS", {}))
    if (tld := name.rpartition(".")[2]).isdigit():
        faults.append(("NUMERIC_TLD", {"tld": tld}))
    return [getattr(tags, prefix + tag)(domain=name, **args) for tag, args in faults or [("SYNTAX_OK", {})]]


class Ns(Tags):
    (
        NAMESERVER_SYNTAX_OK,
        NAMESERVER_NON_ALLOWED_CHARS,
        NAMESERVER_NUMERIC_TLD,
        NAMESERVER_DISCOURAGED_DOUBLE_DASH,
    ) = _host_tags("The name server", grave=error)


@check(
    "syntax04",
    Ns,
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
        yield from _judge_host(Ns, "NAMESERVER_", name)


class Mname(OfSoa):
    MNAME_SYNTAX_OK, MNAME_NON_ALLOWED_CHARS, MNAME_NUMERIC_TLD, MNAME_DISCOURAGED_DOUBLE_DASH = _host_tags(
        "The primary server"
    )


@check("syntax07", Mname, needs=[soa_records], cites=HOST_RULES)
def mname(soas: Soas) -> Observations:
    """The primary server that the SOA names has a valid host name."""
    soa = yield from first_soa(Mname, soas)
    yield from _judge_host(Mname, "MNAME_", soa.mname)


class Mx(OfMx):
    MX_SYNTAX_OK, MX_NON_ALLOWED_CHARS, MX_NUMERIC_TLD, MX_DISCOURAGED_DOUBLE_DASH = _host_tags(
        "The mail host"
    )


@check("syntax08", Mx, needs=[apex, mx_replies], cites=f"{HOST_RULES}, RFC 5321 §2.3.5", reproduce=DIG_MX)
def mx_names(name: str, replies: Replies) -> Observations:
    """Every MX record gives a valid host name."""
    hosts = mail_hosts((yield from first_mx_reply(Mx, replies)), name)
    if not hosts:
        raise Inapplicable
    for host in hosts[:MOST_NAMES]:
        yield from _judge_host(Mx, "MX_", host)
