"""The reasons in the web, TLS and page sections, and in their findings."""

from healthcheck.model.reason import Reason


class HttpFailure(Reason):
    """How a web server fails a browser too."""

    NO_ADDRESS = "http-no-address", "the host has no address"
    HUNG_UP = "http-hung-up", "the server hangs up without a response"
    NOT_HTTP = "http-not-spoken", "the server does not speak HTTP"
    NUL_IN_HEADERS = "http-nul-in-headers", "the server sends a NUL in its headers, which browsers refuse"
    HEADERS_DIFFER = (
        "http-headers-differ",
        "the server sends {header} headers that differ, which browsers refuse",
    )
    BAD_REDIRECT = "http-bad-redirect", "the server redirects to something that is no web address"
    REDIRECT_LOOP = "http-redirect-loop", "the server redirects in a loop"
    STATUS = "http-status", "the server answers with status {status}", "the server answers with an error"


class HttpReason(Reason):
    """Why we could not find out what a browser would get."""

    TURNED_AWAY = "http-turned-away", "the server turns our crawler away"
    LOOKUP_FAILED = "address-lookup-failed", "the lookup of the host's address failed"
    OUT_OF_TIME = "http-out-of-time", "the time for the visit ran out"
    TOO_SLOW = "http-too-slow", "the server did not respond within our time limit"
    HEADERS_TOO_LONG = "http-headers-too-long", "the response's headers are longer than we read"
    NEEDS_COOKIES = "http-needs-cookies", "the redirects need cookies, and we keep none"
    TOO_MANY_REDIRECTS = "http-too-many-redirects", "there are more redirects than we follow"
    ODD_HOST = "http-odd-host", "the URL names its host in a form that we do not follow"
    ODD_PORT = "http-odd-port", "the URL names a port that we do not visit"


class TlsReason(Reason):
    """Why a handshake fails, or tells us too little."""

    FAILED = "tls-failed", "the TLS handshake fails ({error})", "the TLS handshake fails"
    HUNG_UP = "tls-hung-up", "the server hangs up in the TLS handshake"
    TOO_SLOW = "tls-too-slow", "the TLS handshake did not end within our time limit"
    TOO_LONG = "tls-too-long", "the TLS handshake is longer than we read"
    EMPTY_RECORDS = "tls-empty-records", "the server sends TLS records without data"
    CLIENT_CERTIFICATE = "tls-client-certificate", "the server demands a client certificate"
    OFFER_UNANSWERED = "tls-offer-unanswered", "the server neither accepted nor refused our offer"


class CertificateReason(Reason):
    """Why a certificate is not valid, or could not be judged."""

    SELF_SIGNED = "certificate-self-signed", "it is self-signed"
    UNKNOWN_ISSUER = "certificate-unknown-issuer", "its issuer is unknown, or missing from the chain"
    INVALID_CHAIN = "certificate-invalid-chain", "its chain of issuers is invalid"
    OTHER_NAME = "certificate-other-name", "it is for another name"
    EXPIRED = "certificate-expired", "it has expired"
    NOT_YET_VALID = "certificate-not-yet-valid", "it is not yet valid"
    UNREADABLE = "certificate-unreadable", "the certificate is in a form that we cannot read"
    UNKNOWN_KEY = "certificate-unknown-key", "the certificate's key is of a kind that we cannot judge"
    ISSUER_NOT_FETCHED = "issuer-not-fetched", "the chain lacks an issuer that we could not fetch"


class AddressDifference(Reason):
    """How a site at one of its addresses differs from that at the `usual` one."""

    UNSAFE = "address-unsafe", "the server has a certificate or TLS version that browsers refuse"
    SAFE = "address-safe", "the server has a valid certificate, unlike {usual}"
    NO_ERROR = "address-no-error", "the server answers without an error, unlike {usual}"
    REDIRECT = "address-redirects", "the server redirects to {target}, unlike {usual}"
    NO_REDIRECT = "address-no-redirect", "the server does not redirect, unlike {usual}"
    TITLE = "address-title", 'the page is titled "{title}", unlike that at {usual}'
    NO_TITLE = "address-no-title", "the page has no title, unlike that at {usual}"


class SecurityTxtReason(Reason):
    """Why a security.txt is invalid or unknown."""

    NO_CONTACT = "security-txt-no-contact", "it has no Contact that is a URI"
    NOT_ONE_EXPIRES = "security-txt-not-one-expires", "it must have one Expires field"
    BAD_EXPIRES = "security-txt-bad-expires", "its Expires is not a date, time and zone as in RFC 3339"
    EXPIRED = "security-txt-expired", "it has expired"
    NOT_PLAIN_TEXT = "security-txt-not-plain-text", "it is not served as text/plain"
    WITHOUT_HTTPS = "security-txt-without-https", "it is not served over HTTPS"
    INCOMPLETE = "security-txt-incomplete", "security.txt could not be read to its end"


class PageReason(Reason):
    """Why a page's totals are lower bounds."""

    TOO_MANY_RESOURCES = "page-too-many-resources", "the page has more resources than `page.resources`"
    TOO_MANY_BYTES = "page-too-many-bytes", "the page has more bytes than `page.total_bytes`"
    TOO_MANY_ELEMENTS = "page-too-many-elements", "the page has more elements than we read"
    RESOURCES_DENIED = "page-resources-denied", "some resources were denied to us"
    RESOURCES_CUT = "page-resources-cut", "some resources were not read to their end"
