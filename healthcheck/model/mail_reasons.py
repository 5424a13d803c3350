"""The reasons in the `dkim` and `mailservers` sections, and in their findings."""

from healthcheck.model.reason import Reason


class LookupReason(Reason):
    """Why a lookup of a mail host or a policy gave nothing."""

    FAILED = "record-lookup-failed", "a lookup of {type} records failed", "a lookup of mail records failed"
    REFUSED = "name-servers-refuse", "all its name servers refuse to answer"
    ALIAS_LOOP = "aliases-loop", "its aliases form a loop"
    BOGUS = "records-bogus", "its records fail DNSSEC validation"
    TOO_MANY_HOSTS = "too-many-mx-hosts", "there are more MX hosts than we look up"
    TOO_MANY_ADDRESSES = "too-many-mx-addresses", "an MX host has more addresses than we keep"


class RecordReason(Reason):
    """Why a DKIM, DMARC, MTA-STS, TLS-RPT or CAA record is invalid or unknown."""

    SEVERAL = "several-records", "there are {count} records"
    NOT_A_TAG = "record-not-a-tag", "`{text}` is not a tag"
    DKIM_MALFORMED = "dkim-malformed", "the record is not a list of distinct tags with a p="
    DKIM_BAD_KEY = "dkim-bad-key", "p= is not an RSA or Ed25519 key, as k= has it"
    DKIM_NOT_FOUND = (
        "dkim-not-found",
        "no DKIM key is at the configured selectors, and others cannot be guessed",
    )
    DMARC_REPEATED = "dmarc-repeated-policy", "it has more than one {tag}="
    DMARC_BAD_POLICY = "dmarc-bad-policy", "{tag}={value} is not none, quarantine or reject"
    STS_BAD_ID = "sts-bad-id", "the record has no id= of 1 to 32 letters and digits"
    TLS_RPT_BAD_RUA = "tls-rpt-bad-rua", "rua= is not a list of mailto: and https: addresses"
    CAA_NO_TAG = "caa-no-tag", "a record has no valid tag"
    CAA_CRITICAL = (
        "caa-unknown-critical",
        "the unknown tag {tag} is marked critical, which forbids all certificates",
    )
    CAA_MALFORMED = "caa-malformed", "`{tag} {value}` is malformed, and so allows no issuer"


class SpfReason(Reason):
    """Why receivers give up on an SPF policy."""

    NOT_ASCII = "spf-not-ascii", "it has characters that are not ASCII"
    REPEATED = "spf-repeated-modifier", "it has more than one {modifier}="
    BAD_TERM = "spf-bad-term", "`{term}` is not a valid term"
    SYNTAX = "spf-syntax", "the record of {name} is malformed, as {reason}"
    NO_RECORD = "spf-no-record", "{name} has no SPF record"
    SEVERAL = "spf-several-records", "{name} has {count} SPF records"
    UNRESOLVABLE = "spf-unresolvable", "{name} cannot be looked up, since {reason}"
    LOOP = "spf-loop", "its records form a loop: {names}"
    TOO_MANY_LOOKUPS = "spf-too-many-lookups", "it needs more than {limit} DNS lookups"
    VOID_LOOKUPS = "spf-void-lookups", "more than {limit} of its lookups find nothing, such as {name}"
    TOO_MANY_MX = "spf-too-many-mx", "mx:{name} stands for more than {limit} MX records"


class StsReason(Reason):
    """Why an MTA-STS policy file is invalid or unknown."""

    NOT_SERVED = "sts-not-served", "it cannot be fetched, as {reason}"
    BAD_CERTIFICATE = "sts-bad-certificate", "its web server has no valid certificate"
    BAD_STATUS = "sts-bad-status", "its web server answers with status {status}, not 200"
    NOT_PLAIN_TEXT = "sts-not-plain-text", "it is not served as text/plain"
    NO_VERSION = "sts-no-version", "it has no line `version: STSv1`"
    BAD_MODE = "sts-bad-mode", "its mode is not enforce, testing or none"
    BAD_MAX_AGE = "sts-bad-max-age", "its max_age is not a number up to {limit}"
    NO_MX = "sts-no-mx", "it has no mx line"
    BAD_MX = "sts-bad-mx", "`{pattern}` is not a host name, with or without a leading `*.`"
    TURNED_AWAY = "sts-turned-away", "the MTA-STS web server turned us away"
    TOO_LONG = "sts-too-long", "the MTA-STS policy did not end within our limits"


class SmtpReason(Reason):
    """Why a visit to a mail server ended early, or its TLS fails."""

    TURNED_AWAY = (
        "smtp-turned-away",
        "the mail server turned us away with {code}",
        "the mail server turned us away",
    )
    UNREADABLE = "smtp-unreadable", "the mail server's reply is in a form that we cannot read"
    TOO_LONG = "smtp-reply-too-long", "the mail server's reply did not end within our limits"
    TOO_SLOW = "smtp-too-slow", "the mail server did not reply within our time limit"
    HUNG_UP = "smtp-hung-up", "the mail server hung up on us"
    INCONSISTENT = "smtp-inconsistent", "the mail server treated our later visit differently"
    TOO_MANY_SERVERS = "smtp-too-many-servers", "the domain has more mail server addresses than we visit"
    VISITS_SPENT = (
        "smtp-visits-spent",
        "the mail server may have a certificate for this name, but has had all its visits",
    )
    NONE_REACHABLE = "smtp-none-reachable", "no mail server takes connections"
    TLSA_UNKNOWN = "tlsa-unknown", "the TLSA records could not be looked up, validated or compared"
    STARTTLS_UNKNOWN = "starttls-unknown-command", "the server answers the command with {code}"
