"""Causes in a domain's web servers, their certificates and the front page."""

from healthcheck.engine.checks.causes.kind import Kind
from healthcheck.model.cause import Party
from healthcheck.model.result import Result

S_CLIENT = "openssl s_client -host {address} -port 443 -servername {host}"
SHOW_HANDSHAKE = S_CLIENT + " -verify_hostname {host} -brief </dev/null"
SHOW_CERTIFICATE = S_CLIENT + " </dev/null 2>/dev/null | openssl x509 -noout"
CURL_URL = "curl -sSL -m 20 -o /dev/null -D - {url}"
CURL_ADDRESS = (
    "curl -sS -m 20 -o /dev/null -D - --resolve {host}:80:{address} --resolve {host}:443:{address} {url}"
)
BROWSERS_STOP = "Browsers stop visitors with a security warning instead of showing the site."

NO_SECURITY_TXT = Kind(
    "no-security-txt",
    Party.WEB,
    "No security.txt over HTTPS",
    "Whoever finds a vulnerability cannot be sure whom to tell.",
    "Publish /.well-known/security.txt over HTTPS as text, with a Contact and an Expires within a year.",
    advice=True,
)
INVALID_SECURITY_TXT = Kind(
    "invalid-security-txt",
    Party.WEB,
    "The security.txt is invalid or has expired",
    "Whoever finds a vulnerability cannot rely on its contact details.",
    NO_SECURITY_TXT.remedy,
)
NO_WEB_SERVER = Kind(
    "no-web-server",
    Party.WEB,
    "A name has an address, but no web server",
    "Visitors who type that name get a connection error.",
    "Start the web server, or have the address removed from DNS if the name is not in use.",
    stops="web",
)
NO_HTTPS = Kind(
    "no-https",
    Party.WEB,
    "The site does not answer over HTTPS",
    "Links to https:// fail, and what visitors read and send over HTTP can be seen and changed on the way.",
    "Get a certificate for the name, turn on HTTPS and open port 443.",
    explains=(NO_SECURITY_TXT,),
    stops="web",
)


def _redirects_need_only_https(result: Result) -> bool:
    """Whether every broken redirect ends at one of the site's own hosts, which answers only over HTTP."""
    if result.webinfo is None:
        return False
    closed = tuple(
        https.url for http, https in result.webinfo.pairs() if http.response_code and not https.response_code
    )
    broken = [visit for visit in result.webinfo.visits() if visit.response_code and visit.failure]
    return all(visit.final_url.startswith(closed) for visit in broken)


BROKEN_REDIRECT = Kind(
    "broken-redirect",
    Party.WEB,
    "A redirect leads to no page",
    "Visitors get an error instead of the site.",
    "Make the redirect's target answer, or redirect to an address that does.",
    command=CURL_URL,
    stops="web",
    unless=(_redirects_need_only_https, NO_HTTPS),
)
UNSAFE_REDIRECT = Kind(
    "unsafe-redirect",
    Party.WEB,
    "A redirect leads to a host that browsers refuse",
    BROWSERS_STOP,
    "Redirect to a host with a valid certificate, or get one for that host.",
    command=CURL_URL,
    stops="web",
)
WEB_SERVER_ERROR = Kind(
    "web-server-error",
    Party.WEB,
    "The front page gives a server error",
    "Visitors get an error page instead of the site.",
    "Look for the cause in the web server's log.",
    command=CURL_URL,
    stops="web",
)
NO_FRONT_PAGE = Kind(
    "no-front-page",
    Party.WEB,
    "The site has no front page",
    'Visitors who type the domain\'s name get an error page, such as "Not Found".',
    "Publish a front page, or redirect to one.",
    command=CURL_URL,
    stops="web",
)
VISITORS_ON_HTTP = Kind(
    "visitors-on-http",
    Party.WEB,
    "Visitors are left on plain HTTP, though the site has HTTPS",
    "What they read and send can be seen and changed on the way.",
    "Redirect every HTTP request to HTTPS with status 301, and never redirect to an http:// URL.",
    command=CURL_URL,
)
DEAD_WEB_ADDRESS = Kind(
    "dead-web-address",
    Party.WEB,
    "The site fails at one of its addresses",
    "Visitors who are sent to that address wait or get an error, while the site works for others.",
    "Serve the site at that address too, or have the address removed from DNS.",
    command=CURL_ADDRESS,
    stops="web",
)
WEB_ADDRESSES_DIFFER = Kind(
    "web-addresses-differ",
    Party.WEB,
    "The site is not the same at all its addresses",
    "Visitors who are sent to that address get another site, such as an old one or a default page.",
    "Serve the same site at that address, or have the address removed from DNS.",
    command=CURL_ADDRESS,
    stops="web",
)
NO_WEB_IPV6 = Kind(
    "no-web-ipv6",
    Party.WEB,
    "The web site has no IPv6 address",
    "Visitors who have only IPv6 depend on their provider's translation to reach it.",
    "Serve the site over IPv6, and publish an AAAA record.",
    command="dig {host} AAAA",
    advice=True,
)
NO_HSTS = Kind(
    "no-hsts",
    Party.WEB,
    "No lasting HSTS policy",
    "Browsers are not told to insist on HTTPS, so an attacker on the way can keep visitors on plain HTTP.",
    "Send `Strict-Transport-Security: max-age=31536000`.",
    advice=True,
)
INVALID_HSTS = Kind(
    "invalid-hsts", Party.WEB, "The HSTS header is malformed", NO_HSTS.consequence, NO_HSTS.remedy
)
NO_SECURITY_HEADERS = Kind(
    "no-security-headers",
    Party.WEB,
    "The front page lacks security headers",
    "Browsers do less than they could against injected scripts and against other sites that frame the page.",
    "Add the missing headers in the web server's configuration.",
    advice=True,
)

# What a visitor meets because a browser refuses a handshake.
_REFUSED = UNSAFE_REDIRECT, DEAD_WEB_ADDRESS

EXPIRING_CERTIFICATE = Kind(
    "expiring-certificate",
    Party.WEB,
    "The web certificate expires soon",
    "Its renewal is overdue. Once it has expired, browsers stop visitors with a security warning.",
    "Renew the certificate, and have that done automatically.",
)
EXPIRED_CERTIFICATE = Kind(
    "expired-certificate",
    Party.WEB,
    "The web certificate has expired",
    BROWSERS_STOP,
    EXPIRING_CERTIFICATE.remedy,
    explains=_REFUSED,
    stops="web",
)
EARLY_CERTIFICATE = Kind(
    "early-certificate",
    Party.WEB,
    "The web certificate is not yet valid",
    BROWSERS_STOP,
    "Install a certificate that is valid now.",
    explains=_REFUSED,
    stops="web",
)
WRONG_NAME_CERTIFICATE = Kind(
    "wrong-name-certificate",
    Party.WEB,
    "The web certificate is for another name",
    BROWSERS_STOP,
    "Install a certificate that lists this name.",
    explains=(*_REFUSED, EXPIRING_CERTIFICATE),
    stops="web",
)
WEAK_CERTIFICATE = Kind(
    "weak-certificate",
    Party.WEB,
    "The web certificate has a weak key or signature",
    "It could be forged, and many browsers and other clients refuse it.",
    "Get a certificate with a P-256 or RSA 2048 key, signed with SHA-256.",
)
UNTRUSTED_CERTIFICATE = Kind(
    "untrusted-certificate",
    Party.WEB,
    "The web certificate is not trusted",
    BROWSERS_STOP,
    "Install a current certificate for this name from a public authority, with its full chain.",
    explains=(WRONG_NAME_CERTIFICATE, EXPIRED_CERTIFICATE, EARLY_CERTIFICATE, WEAK_CERTIFICATE),
    stops="web",
)
INCOMPLETE_CHAIN = Kind(
    "incomplete-chain",
    Party.WEB,
    "The web server does not send its certificate's full chain",
    "Browsers cope, but most other clients, such as apps and scripts, refuse the site.",
    "Configure the full chain of issuers, not the certificate alone.",
)
WEAK_CIPHERS = Kind(
    "weak-ciphers",
    Party.WEB,
    "The web server accepts weak ciphers",
    "The traffic of old clients that choose them could be decrypted.",
    "Allow only ECDHE with AES-GCM or ChaCha20-Poly1305.",
)
OBSOLETE_TLS = Kind(
    "obsolete-tls",
    Party.WEB,
    "The web server still accepts obsolete versions of TLS",
    "Old clients get encryption with known weaknesses, and the site fails security audits.",
    "Allow TLS 1.2 and 1.3, and nothing older.",
    command="for v in tls1 tls1_1; do " + S_CLIENT + " -$v -cipher ALL:@SECLEVEL=0 -brief </dev/null; done",
)
ONLY_OBSOLETE_TLS = Kind(
    "only-obsolete-tls",
    Party.WEB,
    "The web server speaks only obsolete versions of TLS",
    "Browsers refuse to connect over HTTPS.",
    OBSOLETE_TLS.remedy,
    command=SHOW_HANDSHAKE,
    explains=_REFUSED,
    stops="web",
)

_EACH_URL = "echo {url_list} | tr -d '\\n' | tr ';' '\\0' | xargs -0 -n1 curl -gsSL --compressed -o /dev/null"

MIXED_CONTENT = Kind(
    "mixed-content",
    Party.WEB,
    "The front page loads resources over plain HTTP",
    "Browsers block such scripts and styles on an HTTPS page, so parts of it may be missing.",
    "Link to the resources with https://.",
    command="curl -sSL --compressed {url} | grep -i 'http://'",
)
BROKEN_RESOURCES = Kind(
    "broken-resources",
    Party.WEB,
    "The front page links to resources that cannot be loaded",
    "Images, styles or scripts are missing from the page.",
    "Fix or remove the links.",
    command=_EACH_URL + " -w '%{http_code} %{url}\\n'",
)
UNCOMPRESSED_TEXT = Kind(
    "uncompressed-text",
    Party.WEB,
    "The front page loads text that is not compressed",
    "The page loads more slowly than it could.",
    "Turn on gzip or Brotli for text.",
    command=_EACH_URL + " -w '%{size_download} bytes %{url}\\n'",
    advice=True,
)
