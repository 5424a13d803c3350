"""Causes in DNSSEC: keys, signatures, proofs of denial and the DS at the parent."""

from healthcheck.engine.checks.causes.kind import Kind
from healthcheck.engine.checks.causes.mail import FOLLOW_FROM_BOGUS_ZONE, FOLLOW_FROM_UNSIGNED_ZONE
from healthcheck.model.cause import Party

DS_AND_KEYS = "dig {domain} DS +cd +short; dig @{address} {domain} DNSKEY +norecurse +dnssec +multiline"

UNSIGNED = Kind(
    "unsigned",
    Party.ZONE,
    "Not signed with DNSSEC",
    "Resolvers cannot tell the domain's true answers from forged ones.",
    "Sign the zone, and have the registrar publish its DS record.",
    explains=FOLLOW_FROM_UNSIGNED_ZONE,
    advice=True,
)
NO_DS = Kind(
    "no-ds",
    Party.PARENT,
    "The zone is signed, but the parent has no DS",
    "Resolvers treat the domain as unsigned, so its signatures protect nobody.",
    "Publish a DS record for the zone's key-signing key, through the registrar.",
    command="dig {domain} DS",
    explains=FOLLOW_FROM_UNSIGNED_ZONE,
)
WEAK_DS = Kind(
    "weak-ds",
    Party.PARENT,
    "A DS has an obsolete or unknown digest type or algorithm",
    "Resolvers may ignore that DS, and treat the domain as unsigned if it has no other.",
    "Replace the DS with one of digest type 2 (SHA-256) for the same key, through the registrar.",
    command="dig {domain} DS +cd +short",
)
SPARE_DS = Kind(
    "spare-ds",
    Party.PARENT,
    "A DS points to a key that the zone does not publish",
    "It does no harm while another DS matches, but whoever holds the old key could sign for the domain.",
    "Remove that DS through the registrar, unless a key rollover is under way.",
    command=DS_AND_KEYS,
)
IDLE_KEY = Kind(
    "idle-key",
    Party.ZONE,
    "A DS points to a key that does not sign the zone's keys",
    "It does no harm while the key of another DS signs them.",
    "Sign the DNSKEY records with that key, or remove its DS, unless a key rollover is under way.",
    command=DS_AND_KEYS,
)
WEAK_KEYS = Kind(
    "weak-keys",
    Party.ZONE,
    "A DNSSEC key has a weak or unusual algorithm, size or flag",
    "Resolvers may treat the domain as unsigned or refuse the key, and a weak key can be broken.",
    "Roll the zone over to keys of algorithm 13 (ECDSA P-256), and update the DS through the registrar.",
)
BREAKABLE_KEY = Kind(
    "breakable-key",
    Party.ZONE,
    "A DNSSEC key's private half is known or can be worked out",
    "Anyone can sign forged answers for the domain, and validating resolvers will accept them.",
    "Make new keys with up-to-date software, roll the zone over to them at once, and update the DS.",
    explains=(WEAK_KEYS,),
)
UNVERIFIED_ALGORITHM = Kind(
    "unverified-algorithm",
    Party.ZONE,
    "The zone is signed with an algorithm that we cannot verify",
    "Many resolvers cannot either, and they treat the domain as unsigned.",
    "Check the signatures with another tool, or sign with algorithm 13, which all resolvers know.",
)
UNUSED_ALGORITHM = Kind(
    "unused-algorithm",
    Party.ZONE,
    "Not every algorithm among the keys signs the zone",
    "Resolvers that know only that algorithm, or insist on all, call the answers bogus.",
    "Sign with every algorithm that has a key, or remove its keys.",
)
SPARE_SIGNATURES = Kind(
    "spare-signatures",
    Party.ZONE,
    "Useless signatures stand beside valid ones",
    "Answers still validate, but they are larger and cost resolvers more work.",
    "Remove those signatures, unless a key rollover is under way.",
)
LONG_SIGNATURES = Kind(
    "long-signatures",
    Party.ZONE,
    "Signatures are valid for too long",
    "Old records can be replayed for months after they were changed, and still validate.",
    "Make signatures that last a few weeks, and renew them automatically.",
)
EXPIRING_SIGNATURES = Kind(
    "expiring-signatures",
    Party.ZONE,
    "Signatures are about to expire",
    "Unless they are renewed in time, validating resolvers will call the domain bogus and fail to reach it.",
    "Sign the zone again now, and renew signatures days before they expire.",
)
NSEC3_PARAMETERS = Kind(
    "nsec3-parameters",
    Party.ZONE,
    "NSEC3 has costly or unusual parameters",
    "They add no safety, and resolvers may treat the zone's denials as unsigned or fail with SERVFAIL.",
    "Sign with the NSEC3 parameters `1 0 0 -` (no extra iterations, no salt), or with NSEC.",
)
ONLINE_SIGNER = Kind(
    "online-signer",
    Party.SERVER,
    "A name server answers the NSEC query in a way of its own",
    "Some servers that sign on the fly do so. Lookups are not affected.",
    "Nothing needs to be done: resolvers do not ask for NSEC records.",
    advice=True,
)
FALSE_DENIAL = Kind(
    "false-denial",
    Party.ZONE,
    "The NSEC or NSEC3 records deny what exists",
    "Resolvers that answer from cached denials (RFC 8198) say now and then that real records are absent.",
    "Upgrade the signer or the load balancer that signs, and rebuild the zone's NSEC or NSEC3 chain.",
)
BROKEN_DENIAL = Kind(
    "broken-denial",
    Party.ZONE,
    "The NSEC or NSEC3 records do not prove what is absent",
    'Validating resolvers may call "no such record" answers bogus, which can hold up mail and certificates.',
    "Rebuild the zone's NSEC or NSEC3 chain, with one of the two only, and sign it again.",
    explains=(FALSE_DENIAL,),
    stops="dns",
)
UNAUTHENTICATED_CDS = Kind(
    "unauthenticated-cds",
    Party.ZONE,
    "The zone's request for a first DS is not authenticated",
    "A parent that acts on CDS records must wait for days before it publishes the DS, or will not at all.",
    "Have the DNS operator publish signed bootstrapping signals (RFC 9615), or give the registrar the DS.",
    advice=True,
)
BROKEN_SIGNAL = Kind(
    "broken-bootstrap-signal",
    Party.ZONE,
    "The signals that ask for a first DS are faulty",
    "The parent will not publish the DS, so the domain stays unprotected. Lookups are not affected.",
    "Publish the zone's CDS and CDNSKEY records, signed, at the _dsboot name under every name server.",
)
UNTRUSTED_CDS = Kind(
    "untrusted-cds",
    Party.ZONE,
    "The CDS or CDNSKEY records are not validly signed",
    "The parent will ignore them, so an automatic key rollover stalls. Lookups are not affected.",
    "Sign the CDS and CDNSKEY records again, with a key that the parent's DS points to.",
)
LONE_CDS = Kind(
    "lone-cds",
    Party.ZONE,
    "Only one of CDS and CDNSKEY is published",
    "A parent that reads only the other type will not update the DS.",
    "Publish both CDS and CDNSKEY, for the same keys.",
)
WRONG_CDS = Kind(
    "wrong-cds",
    Party.ZONE,
    "The CDS or CDNSKEY records do not match the keys in use",
    "A parent that follows them could publish a wrong DS, which would make the domain bogus.",
    "Publish CDS and CDNSKEY only for key-signing keys that are in use, or remove them.",
    explains=(LONE_CDS,),
)
BOGUS = Kind(
    "bogus",
    Party.ZONE,
    "DNSSEC validation fails",
    "Validating resolvers find no valid signature that the DS leads to, call the answers bogus and give "
    "SERVFAIL.",
    "Sign the zone with the key that the DS points to, or replace the DS through the registrar.",
    command=DS_AND_KEYS,
    explains=(IDLE_KEY, UNTRUSTED_CDS, *FOLLOW_FROM_BOGUS_ZONE),
    stops="dns",
)
FALSE_SIGNATURES = Kind(
    "false-signatures",
    Party.ZONE,
    "Signatures do not validate (bogus)",
    "Validating resolvers give SERVFAIL for every answer that needs those records (unless there is no DS).",
    "Sign the zone again with the published keys, and let nothing change its records after signing.",
    explains=(BOGUS,),
    stops="dns",
)
MISSING_SIGNATURES = Kind(
    "no-signatures",
    Party.ZONE,
    "Signatures are missing",
    "Validating resolvers call the unsigned records bogus and give SERVFAIL (unless there is no DS).",
    "Sign the whole zone again, and serve it with its RRSIG records.",
    explains=(BOGUS, UNSIGNED, UNUSED_ALGORITHM),
    stops="dns",
)
EXPIRED_SIGNATURES = Kind(
    "expired-signatures",
    Party.ZONE,
    "DNSSEC signatures have expired",
    "Validating resolvers call those records bogus and give SERVFAIL (unless there is no DS).",
    "Sign the zone again now, and fix whatever stopped it from being signed on schedule.",
    explains=(BOGUS, EXPIRING_SIGNATURES),
    stops="dns",
)
EARLY_SIGNATURES = Kind(
    "early-signatures",
    Party.ZONE,
    "DNSSEC signatures are not yet valid",
    "Until they start, validating resolvers call them bogus and give SERVFAIL (unless there is no DS).",
    "Set the signer's clock right, and sign the zone again.",
    explains=(BOGUS,),
    stops="dns",
)
UNSIGNED_SERVER = Kind(
    "unsigned-server",
    Party.SERVER,
    "A name server serves the signed zone without its signatures",
    "Validating resolvers call its answers bogus and must try another server, so lookups are slow or fail.",
    "Switch DNSSEC on at that server and load the signed zone, or take it out of the NS records and "
    "delegation.",
    command="dig @{address} {domain} DNSKEY +norecurse +dnssec +multiline",
    explains=(MISSING_SIGNATURES, BROKEN_DENIAL),
    stops="dns",
)
WRONG_DS = Kind(
    "wrong-ds",
    Party.PARENT,
    "A DS at the parent matches no key of the zone",
    "Unless another DS matches, validating resolvers call the whole domain bogus and give SERVFAIL.",
    "Replace the DS with one for the zone's present key-signing key, through the registrar.",
    command="dig {domain} DS +cd +short; dig @{address} {domain} DNSKEY | dnssec-dsfromkey -f - {domain}",
    explains=(BOGUS, SPARE_DS),
    stops="dns",
)
DS_WITHOUT_KEYS = Kind(
    "ds-without-keys",
    Party.PARENT,
    "The parent has a DS, but the zone is not signed",
    "Validating resolvers expect signatures, call the whole domain bogus and give SERVFAIL.",
    "Remove the DS through the registrar, or sign the zone with the key that it points to.",
    command=DS_AND_KEYS,
    explains=(WRONG_DS, MISSING_SIGNATURES),
    stops="dns",
)
BOGUS_PARENT = Kind(
    "bogus-parent",
    Party.PARENT,
    "DNSSEC is broken in a zone above the domain",
    "Validating resolvers cannot trust the delegation, and may call the domain bogus. Its own zone is not "
    "at fault.",
    "The operator of the parent zone, usually the registry, must sign that zone again.",
    explains=(BOGUS, NO_DS),
    stops="dns",
)
BOGUS_TARGET = Kind(
    "bogus-target",
    Party.ZONE,
    "A name is an alias into a zone whose DNSSEC is broken",
    "Validating resolvers call the answer bogus and give SERVFAIL for that name.",
    "Have the other zone's operator fix its signatures, or point the alias elsewhere.",
    command="delv +cd {query_name} {rrtype}",
    stops="dns",
)
