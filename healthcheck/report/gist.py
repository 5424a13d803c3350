"""A tag's sentence without the particulars of any one domain, to stand for all that have it."""

import functools
import re
from collections import defaultdict

from healthcheck.model.catalogue import Catalogue

_NOUNS = "server|host|contact|question|algorithm|type|bit"
_EDITS = (
    (r"\.$", ""),
    (r" \([^()]*\{[^()]*\)", ""),
    (r"(:|,|,? according to) \{\w+\}$", ""),
    (r", \{\w+\}( seconds)?,", ""),
    (r"^At \{\w+\}, |,? (at|on) \{(ip|ns_list|ns_ip_list)\}", ""),
    (r"\b(RSA )?[Kk]ey \{keytag\}", "a key"),
    (r"^(CDS|CDNSKEY) \{keytag\}", r"a \1"),
    (rf"\b([Tt]he (?:\w+ ){{0,2}}(?:{_NOUNS})|^The address|^The label) \{{\w+\}}", r"\1"),
    (r"\ban \{algorithm\} key", "a key"),
    (r"(?<=share the address) \{\w+\}$", ""),
    (r"\bof \{domain_found\} for \{\w+\}", "of another zone"),
    (r"\bthe (IPv.) prefix \{\w+\}$", r"an \1 prefix"),
    (r"^These\b", "Some"),
    (r"\bis below \{\w+\}$", "is too low"),
    (r"\bis above \{\w+\}$", "is too high"),
    (r"\bexpires on \{\w+\}$", "expires soon"),
    (r"\bis not valid until \{\w+\}$", "is not valid yet"),
    (r"(?<=expired) (on|at) \{\w+\}$| over \{proto\}$| on \{types\}| at (DKIM )?selector \{\w+\}", ""),
    (r"\bonly \{\w+\} (seconds|bits)", r"too few \1"),
    (r"\bstatus (?=\{status\})| of \{\w+\} bytes| \{int\}|; the name above it is .*", ""),
    (r"\balgorithm \{\w+\}, which\b", "an algorithm that"),
    (r"\bdigest type \{\w+\}, which\b", "a digest type that"),
    (r"\balgorithm \{algo_num\}, used\b", "the algorithm used"),
    (r"^Algorithm \{algo_num\}", "One of the algorithms"),
    (r"\bhas \{keylength\} bits, (too \w+) for .*", r"has \1 bits for its algorithm"),
    (r"\{keylength\} bits; (\d+) are advised", r"fewer than the \1 bits that are advised"),
    (r"\{duration\} seconds( left)?, (over .*)", r"\2\1"),
    (r"\{size\} bytes, more than the (\d+)", r"more than the \1 bytes"),
    (r"\ban exponent of \{bits\} bits", "a large exponent"),
    (r"\bthe \{bits\}-bit", "a short"),
    (r"\bCDNSKEY \{keytag\}", "a CDNSKEY"),
    (r"\bthe tag \{keytag\}", "a tag"),
    (r"\bthe address \{ip\}, which\b", "an address that"),
    (r"\bsends \{keys\} keys with \{sigs\} signatures, and .*", "does not send both keys and signatures"),
    (r"\brun from \{serial_min\} to \{serial_max\}", "differ"),
    (r"\bFewer than \{minimum\}", "Too few"),
    (r"\bin mode \{mode\}", "not enforced"),
    (r"\bpreference \{preference\}", "a preference other than 0"),
    (r"`\{text\}`", "some of the text"),
    (r"\{rrtype\} for \{query_name\}", "a lookup"),
    (r"(depends on) \{target\} in the zone \{zone\}", r"\1 a name in another zone"),
    (r"(an alias of) \{target\}", r"\1 another name"),
    (r", issued by \{issuer\},", ""),
)
_IN_GENERAL = {
    **dict.fromkeys(("ns", "nsname"), "a name server"),
    **dict.fromkeys(("ns_list", "ns_ip_list", "nsname_list"), "some name servers"),
    **dict.fromkeys(("domain", "domain_child"), "the domain"),
    **dict.fromkeys(("reason", "failure"), "fails"),
    "ns_ip": "a name server's address",
    "host": "a server",
    "zone": "a zone above",
    "query_name": "a name in the zone",
    "destination": "another domain",
    "url": "the front page",
    "count": "several",
    "fault": "is not valid",
    "status": "an error",
    "version": "an obsolete version",
    "version_list": "obsolete versions",
    "header_list": "security headers",
    "algorithm": "a weak algorithm",
    "target": "another address",
    "domain_target": "another name",
    "mailtarget": "a host",
    "name": "the domain",
    "rcode": "an unexpected code",
    "parent_addresses": "one set of addresses",
    "zone_addresses": "another",
    "domain_parent": "the parent",
    "glue": "some name servers",
    **dict.fromkeys(("child", "ns_list_nsec3"), "others"),
    "ns_list_nsec": "some name servers",
}


def gist(catalogue: Catalogue, testcase: str, tag: str) -> str:
    """Empty for a tag that today's rules do not know."""
    info = catalogue.tag(testcase, tag)
    return _generalise(info.sentence) if info else ""


@functools.cache
def _generalise(sentence: str) -> str:
    for pattern, replacement in _EDITS:
        sentence = re.sub(pattern, replacement, sentence)
    text = sentence.format_map(defaultdict(lambda: "…", _IN_GENERAL))
    return text[:1].upper() + text[1:]
