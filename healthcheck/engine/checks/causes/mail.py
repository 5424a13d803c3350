"""Causes in a domain's mail policies and mail servers. Those that DNS checks see too are in `records`."""

from dataclasses import replace

from healthcheck.engine.checks.causes.kind import Kind
from healthcheck.model.cause import Party
from healthcheck.model.result import Result
from healthcheck.names import is_within

STARTTLS = "openssl s_client -starttls smtp -host {address} -port 25 -servername {host}"
SHOW_HANDSHAKE = STARTTLS + " -verify_hostname {host} -brief </dev/null"
SHOW_KEY_DIGEST = (
    " </dev/null 2>/dev/null | openssl x509 -noout -pubkey | openssl pkey -pubin -outform DER | sha256sum"
)
DIG_HOST = "dig {host} A {host} AAAA +noall +comments +answer"


def _tlsa_faults_are_in_own_zone(result: Result) -> bool:
    faulty = [server for server in result.mailservers or () if server.tlsa in ("bogus", "insecure")]
    return all(is_within(server.name, result.domain) for server in faulty)


MX_WITHOUT_ADDRESS = Kind(
    "mx-without-address",
    Party.ZONE,
    "A mail server's name has no address",
    "Senders cannot find that mail server. If the domain has no other, its mail bounces.",
    "Correct the MX record, or give the host an A or AAAA record.",
    command=DIG_HOST,
    stops="mail",
)
UNRESOLVABLE_MX = Kind(
    "unresolvable-mx",
    Party.ZONE,
    "A mail server's name cannot be looked up",
    "Senders get a DNS error for that mail server. If the domain has no other, its mail bounces.",
    "Correct the MX record if it is out of date, or else have the mail provider fix the DNS of that name.",
    command="delv {host} A",
    stops="mail",
)
PRIVATE_MX = Kind(
    "private-mx",
    Party.ZONE,
    "A mail server has an address that is not public",
    "Senders on the Internet cannot reach that address. If the domain has no other, it gets no mail.",
    "Give the mail server a public address, or publish `MX 0 .` if the domain takes no mail.",
    command=DIG_HOST,
    stops="mail",
)
NO_SMTP = Kind(
    "no-smtp",
    Party.MAIL,
    "A mail server takes no connections",
    "Senders try the domain's other mail servers. If none works, mail waits for days and then bounces.",
    "Start the mail server and open port 25, or have it removed from the MX records.",
    command="curl -sS -m 20 -X NOOP --resolve {host}:25:{address} smtp://{host}",
    stops="mail",
)

INVALID_MAIL_CERTIFICATE = Kind(
    "invalid-mail-certificate",
    Party.MAIL,
    "A mail server's certificate is not valid",
    "Most senders deliver anyway, but cannot tell the server from an impostor.",
    "Install a current certificate for the MX host's name from a public authority, with its chain.",
)
REFUSED_MAIL_CERTIFICATE = Kind(
    "refused-mail-certificate",
    Party.MAIL,
    "A mail server lacks the valid certificate that MTA-STS demands",
    "Senders that obey the MTA-STS policy, such as Gmail and Outlook, deliver nothing to that server.",
    INVALID_MAIL_CERTIFICATE.remedy,
    stops="mail",
)
DANE_MISMATCH = Kind(
    "dane-mismatch",
    Party.MAIL,
    "A mail server's certificate does not match its TLSA records (DANE)",
    "The TLSA records in DNS name another key, so senders that check them deliver nothing to that server.",
    "Publish a `3 1 1` TLSA record for the key in use, and for each new key before it is installed.",
    command="dig +short _25._tcp.{host} TLSA; " + STARTTLS + SHOW_KEY_DIGEST,
    explains=(INVALID_MAIL_CERTIFICATE,),
    stops="mail",
)
BOGUS_OWN_TLSA = Kind(
    "bogus-tlsa",
    Party.ZONE,
    "The lookup of a mail server's TLSA records fails or is bogus (DANE)",
    "Senders that use DANE cannot trust the DNS answer about that server's key, and deliver nothing to it.",
    "Fix the zone's DNSSEC so that the mail server's _25._tcp name gets a validly signed answer or denial.",
    command="delv _25._tcp.{host} TLSA",
    explains=(INVALID_MAIL_CERTIFICATE,),
    stops="mail",
)
UNSIGNED_OWN_TLSA = Kind(
    "unsigned-tlsa",
    Party.ZONE,
    "A mail server's TLSA records are not signed (DANE)",
    "Senders ignore the records, so mail arrives without the protection that they were meant to give.",
    "Sign the zone that holds the TLSA records with DNSSEC, and publish its DS at the parent.",
    command="delv _25._tcp.{host} TLSA",
    explains=(INVALID_MAIL_CERTIFICATE,),
)
# TLSA records outside the domain are in the mail provider's zone.
BOGUS_TLSA, UNSIGNED_TLSA = (
    replace(own, party=Party.MAIL, unless=(_tlsa_faults_are_in_own_zone, own))
    for own in (BOGUS_OWN_TLSA, UNSIGNED_OWN_TLSA)
)
UNUSABLE_TLSA = Kind(
    "unusable-tlsa",
    Party.MAIL,
    "A mail server's TLSA records are of no use for mail (DANE)",
    "Senders insist on encryption, but cannot tell the server from an impostor.",
    "Publish a `3 1 1` TLSA record with the SHA-256 digest of the server's key.",
    explains=(INVALID_MAIL_CERTIFICATE,),
)
DANE_BEHIND_UNSIGNED_MX = Kind(
    "dane-behind-unsigned-mx",
    Party.ZONE,
    "DANE does not protect the domain, as its MX records are not validly signed",
    "Whoever can forge the MX records leads senders past the mail server's TLSA records.",
    "Sign the domain with DNSSEC, and publish its DS at the parent.",
    command="delv {domain} MX",
    explains=(INVALID_MAIL_CERTIFICATE,),
    advice=True,
)
NO_STARTTLS = Kind(
    "no-starttls",
    Party.MAIL,
    "A mail server does not offer encryption (STARTTLS)",
    "Mail to it can be read on the way. Where DANE or MTA-STS demands encryption, mail is held back.",
    "Turn on STARTTLS, with TLS 1.2 and 1.3.",
    explains=(DANE_MISMATCH,),
    stops="mail",
)
BROKEN_STARTTLS = Kind(
    "broken-starttls",
    Party.MAIL,
    "A mail server offers encryption (STARTTLS) that does not work",
    "Some senders try again unencrypted. Others, and all that DANE or MTA-STS binds, deliver nothing to it.",
    "Check that the server can read its certificate and key, and that it allows TLS 1.2 and 1.3.",
    explains=(DANE_MISMATCH,),
    stops="mail",
)
OBSOLETE_MAIL_TLS = Kind(
    "obsolete-mail-tls",
    Party.MAIL,
    "A mail server speaks only obsolete versions of TLS",
    "Many senders refuse those versions, and send the mail unencrypted or not at all.",
    "Allow TLS 1.2 and 1.3.",
    stops="mail",
)

INVALID_MTA_STS = Kind(
    "invalid-mta-sts",
    Party.ZONE,
    "The MTA-STS policy is invalid",
    "Senders ignore the policy, so nothing makes them encrypt the domain's mail.",
    "Publish one `v=STSv1; id=...` record at _mta-sts, and serve /.well-known/mta-sts.txt "
    "from the host mta-sts as text/plain, with a valid certificate.",
)
MX_NOT_IN_MTA_STS = Kind(
    "mx-not-in-mta-sts",
    Party.ZONE,
    "The MTA-STS policy leaves out a mail server",
    "While it is enforced, senders that obey it, such as Gmail and Outlook, deliver nothing to that server.",
    "List every MX host in the policy file, and then change the id in the _mta-sts record.",
    command="dig +short {domain} MX; curl -sS https://mta-sts.{domain}/.well-known/mta-sts.txt",
    stops="mail",
)
WEAK_MTA_STS = Kind(
    "weak-mta-sts",
    Party.ZONE,
    "The MTA-STS policy gives little or no protection",
    "An attacker on the way can still make senders deliver the domain's mail unencrypted.",
    "Set the mode to enforce, and max_age to a week or more.",
    advice=True,
)
NO_TLS_RPT = Kind(
    "no-tls-rpt",
    Party.ZONE,
    "No TLS-RPT record beside the MTA-STS policy",
    "Nobody is told when the policy stops mail.",
    "Publish one `v=TLSRPTv1; rua=mailto:...` record at _smtp._tls.",
    advice=True,
)
INVALID_TLS_RPT = Kind(
    "invalid-tls-rpt",
    Party.ZONE,
    "The TLS-RPT record is invalid",
    "Senders do not report their failures to encrypt the domain's mail.",
    NO_TLS_RPT.remedy,
)

OPEN_SPF = Kind(
    "open-spf",
    Party.ZONE,
    "The SPF policy does not disown other senders",
    "Receivers get no help from it against mail that is forged in the domain's name.",
    "List the domain's senders in the SPF record, and end it in ~all or -all.",
)
NO_DMARC = Kind(
    "no-dmarc",
    Party.ZONE,
    "No DMARC policy that stops forgeries",
    "Mail that forges the domain's From address gets through.",
    "Publish a DMARC record at _dmarc, and tighten its p= to quarantine or reject as the reports allow.",
    advice=True,
)
INVALID_DMARC = Kind(
    "invalid-dmarc",
    Party.ZONE,
    "The DMARC record is invalid, in whole or in part",
    "Receivers ignore what they cannot read, so forged mail may get through and reports may not come.",
    "Publish one record at _dmarc that starts with `v=DMARC1;`, with p= set to none, quarantine or reject.",
    explains=(NO_DMARC,),
)
OBSOLETE_DMARC_TAGS = Kind(
    "obsolete-dmarc-tags",
    Party.ZONE,
    "The DMARC record has obsolete tags",
    "Newer receivers ignore them, so a policy that pct= limits applies there to all mail.",
    "Remove pct=, rf= and ri=. To try out a policy, use t=y.",
    advice=True,
)
UNAUTHORISED_DMARC_REPORTS = Kind(
    "unauthorised-dmarc-reports",
    Party.ZONE,
    "DMARC reports go to a domain that has not agreed to take them",
    "Receivers send no reports to that address.",
    "Have that domain publish `v=DMARC1;` at <your domain>._report._dmarc, or use another address.",
    command="dig {domain}._report._dmarc.{destination} TXT",
)
INVALID_DKIM_KEY = Kind(
    "invalid-dkim-key",
    Party.ZONE,
    "Receivers cannot use a DKIM key",
    "Mail that is signed with the key counts as unsigned, and may be taken for spam or refused.",
    "Publish the record exactly as the signing software gives it, or remove it.",
    command="dig {selector}._domainkey.{domain} TXT",
)
SHORT_DKIM_KEY = Kind(
    "short-dkim-key",
    Party.ZONE,
    "A DKIM key is shorter than advised",
    "Receivers accept it, but whoever breaks it can sign mail in the domain's name.",
    "Publish and sign with an RSA key of 2048 bits.",
    command=INVALID_DKIM_KEY.command,
    advice=True,
)
OBSOLETE_MAIL_RECORDS = Kind(
    "obsolete-mail-records",
    Party.ZONE,
    "Obsolete ADSP or SPF-type records",
    "Receivers no longer read them, so they protect nothing.",
    "Remove them, and keep the policies in DMARC and in an SPF TXT record.",
    advice=True,
)
INVALID_CAA = Kind(
    "invalid-caa",
    Party.ZONE,
    "A CAA record is invalid",
    "Certificate authorities may refuse to issue or renew the domain's certificates.",
    'Write each record as `CAA 0 issue "ca.example"`, with the name that the authority gives.',
    command="dig {name} CAA",
)

# What the mail checks find when the domain's own zone fails validation, or is not signed.
FOLLOW_FROM_BOGUS_ZONE = UNRESOLVABLE_MX, BOGUS_OWN_TLSA, DANE_BEHIND_UNSIGNED_MX
FOLLOW_FROM_UNSIGNED_ZONE = UNSIGNED_OWN_TLSA, DANE_BEHIND_UNSIGNED_MX
