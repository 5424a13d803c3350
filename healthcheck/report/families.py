"""Tags that tell of one fault. Any other tag is a cause of its own."""

from typing import NamedTuple

from healthcheck.model.catalogue import Party


class Family(NamedTuple):
    title: str
    party: Party
    tags: str  # a regular expression


FAMILIES = {
    "no-delegation": Family(
        "No working delegation", Party.PARENT, "B01_NO_CHILD|B02_NO_(DELEGATION|WORKING_NS)|CANNOT_CONTINUE"
    ),
    "local-address": Family(
        "Name server addresses that the Internet cannot reach",
        Party.SERVER,
        "A01_(LOCAL_USE_ADDR|DOCUMENTATION_ADDR|ADDR_NOT_GLOBALLY_REACHABLE|NO_GLOBALLY_REACHABLE_ADDR)",
    ),
    "too-few-servers": Family("Too few name servers", Party.ZONE, "NOT_ENOUGH_(IPV._)?NS_(CHILD|DEL)"),
    "no-ipv6": Family("No name server has IPv6", Party.SERVER, "NO_IPV6_NS_(CHILD|DEL)"),
    "no-ipv4": Family("No name server has IPv4", Party.SERVER, "NO_IPV4_NS_(CHILD|DEL)"),
    "one-network": Family(
        "The name servers share one network",
        Party.SERVER,
        "IPV._(ONE|SAME)_ASN|CN04_IPV._(SINGLE|SAME)_PREFIX",
    ),
    "same-address": Family(
        "Name servers share an address", Party.ZONE, "(CHILD|DEL)_NS_SAME_IP|SAME_IP_ADDRESS"
    ),
    "delegation-differs": Family(
        "The parent and the zone list different name servers",
        Party.PARENT,
        "EXTRA_NAME_(CHILD|PARENT)|TOTAL_NAME_MISMATCH",
    ),
    "no-tcp": Family("No answer over TCP", Party.SERVER, "CN02_NO_RESPONSE_.*"),
    "no-edns": Family(
        "EDNS does not work",
        Party.SERVER,
        "NO_EDNS_SUPPORT|BREAKS_ON_EDNS|DS07_(NO|NON_AUTH)_RESPONSE_DNSKEY",
    ),
    "wrong-edns": Family("Wrong replies to queries with EDNS", Party.SERVER, "NS_ERROR"),
    "no-reverse": Family(
        "A name server's address has no reverse name",
        Party.SERVER,
        "NAMESERVER_IP_WITHOUT_REVERSE|NO_RESPONSE_PTR_QUERY",
    ),
    "unsigned": Family("Not signed with DNSSEC", Party.ZONE, "DS07_NOT_SIGNED(_ON_SERVER)?"),
    "no-ds": Family(
        "Signed, but the parent has no DS",
        Party.PARENT,
        "DS07_NO_DS_(FOR_SIGNED_ZONE|ON_PARENT_SERVER)|DS01_PARENT_ZONE_NO_DS",
    ),
    "wrong-ds": Family(
        "A DS matches no key of the zone",
        Party.PARENT,
        "DS02_NO_(DNSKEY_FOR_DS|MATCH_DS_DNSKEY|VALID_DNSKEY_FOR_ANY_DS)",
    ),
    # The signatures that DS21 judges are the parent's, and so no part of these.
    "expired-signatures": Family("Signatures have expired", Party.ZONE, "(?!DS21_).*RRSIG_EXPIRED"),
    "early-signatures": Family("Signatures are not yet valid", Party.ZONE, "(?!DS21_).*RRSIG_NOT_YET_VALID"),
    "no-signatures": Family(
        "Signatures are missing",
        Party.SERVER,
        "DS.*_MISSING_(RRSIG_IN_RESPONSE|SIGNATURE)|DS50_RRSIG_MISSING",
    ),
    "false-signatures": Family(
        "Signatures do not validate",
        Party.ZONE,
        "(?!DS21_)DS.*_(RRSIG_NOT_VALID(_BY_DNSKEY)?|RRSIG_VERIFY_ERROR)",
    ),
    "glue-differs": Family(
        "The glue differs from the name servers' addresses",
        Party.PARENT,
        ".*_BAILIWICK_ADDR_MISMATCH|EXTRA_ADDRESS_CHILD",
    ),
    "serials-differ": Family(
        "The name servers have different versions of the zone",
        Party.ZONE,
        "MULTIPLE_SOA_SERIALS|SOA_SERIAL_VARIATION",
    ),
    "soa-timers": Family(
        "SOA timers outside the advised range",
        Party.ZONE,
        ".*_M..IMUM_VALUE_(LOWER|HIGHER)|EXPIRE_LOWER_THAN_REFRESH",
    ),
    "no-mx": Family("No MX record", Party.ZONE, "Z09_MISSING_MAIL_TARGET|MX_NONE"),
    "null-mx-among-others": Family(
        "A null MX beside other MX records", Party.ZONE, "Z09_NULL_MX_WITH_OTHER_MX|MX_NULL_WITH_OTHERS"
    ),
    "no-spf": Family("No SPF policy", Party.ZONE, "Z11_NO_SPF_FOUND|SPF_ABSENT(_NO_MAIL)?"),
    "invalid-spf": Family(
        "The SPF policy is invalid", Party.ZONE, "Z11_SPF_(MULTIPLE_RECORDS|SYNTAX_ERROR)|SPF_INVALID"
    ),
    "no-smtp": Family("Mail servers take no connections", Party.MAIL, "SMTP_(UN|NONE_)REACHABLE"),
}
