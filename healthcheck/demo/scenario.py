"""The demo's operators and domains, their faults, and what changes from one run to the next."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

from healthcheck.demo.dns import Key, Signer, behaviours
from healthcheck.demo.dns.signing import DAY
from healthcheck.demo.internet import ED25519, DemoInternet, Operator
from healthcheck.demo.pki import self_signed
from healthcheck.demo.web import healthy_pages, reply

TLD = "example"
NORTHHOST = Operator(f"northhost.{TLD}", (64496, 64497), "nginx", dane=True)
QUICKDNS = Operator(f"quickdns.{TLD}", (64498, 64499), "Caddy")
OLDIRON = Operator(f"oldiron.{TLD}", (64500, 64500), "Apache/2.2.15", starttls=False)

THEATRE = "xn--thtre-4qa2c"  # théâtre
CUSTOMERS = {
    NORTHHOST: "bakery bank clinic library museum university airline brewery cinema dairy florist garage",
    QUICKDNS: f"ferry hotel newspaper pharmacy {THEATRE} zoo",
    OLDIRON: "foundry harbour quarry sawmill",
}
UNSIGNED = ("cinema", "garage", "zoo", "harbour", "quarry", "sawmill")
PUBLIC_SECTOR = ("clinic", "library", "museum", "university", "ferry", THEATRE, "harbour")
REGISTRARS = ("Alder Names", "Birch Domains", "Cedar Registrar")
REGISTRY = f"Example Registry <quality@nic.{TLD}>"
WEEKS = 4
# Made in the second week: the domain, its cause, for how many weeks, and why.
WAIVERS = (
    (f"brewery.{TLD}", "invalid-spf", 0.7, "They change mail provider this week"),
    (f"garage.{TLD}", "visitors-on-http", 15, "The workshop's old terminals speak no HTTPS"),
)
LAPSED = f"lapsed.{TLD}"
UNREGISTERED = f"gone-dns.{TLD}"  # a former provider, which some domains still list as a name server
HEALTHY = [f"{label}.{TLD}" for label in ("bakery", "bank", "clinic", "library", "museum", "university")]


def system_names() -> dict[int, str]:
    return {
        system: operator.domain.partition(".")[0].upper()
        for operator in CUSTOMERS
        for system in operator.systems
    }


def populate(internet: DemoInternet) -> dict[str, dict[str, str]]:
    """Add the operators and their domains, and give each domain's labels."""
    labels, registrars = {}, cycle(REGISTRARS)
    for operator, customers in CUSTOMERS.items():
        internet.add_operator(operator)
        signer = Signer([Key(ED25519)], nsec3=True) if operator is QUICKDNS else Signer()
        for customer in customers.split():
            name = f"{customer}.{TLD}"
            internet.add_domain(name, operator, None if customer in UNSIGNED else signer)
            sector = "public" if customer in PUBLIC_SECTOR else "private"
            labels[name] = _labels(next(registrars), sector)
    for name in HEALTHY[:3]:
        internet.add_mta_sts(name, NORTHHOST)
    internet.tree.zones[TLD].add("".join(f"{LAPSED}. NS {host}.\n" for host in OLDIRON.nameservers))
    return labels | {LAPSED: _labels(REGISTRARS[0], "private")}


def _labels(registrar: str, sector: str) -> dict[str, str]:
    return {
        "registrar": registrar,
        "sector": sector,
        "contact": f"support@{registrar.split()[0].lower()}.{TLD}",
    }


def stages(internet: DemoInternet) -> Iterator[str]:
    """Brings the internet into the state for each week in turn, and says what has happened."""
    tree, authority = internet.tree, internet.authority
    zones = {name.partition(".")[0]: zone for name, zone in tree.zones.items()}
    sites = {host.split(".")[1]: site for host, site in internet.web.sites.items() if host.startswith("www.")}
    old_servers = [tree.server(host) for host in OLDIRON.nameservers]
    version = behaviours.reveals_version(b"9.4.2")

    for customer in "foundry", "harbour", "quarry":
        for zone in zones[customer], zones[TLD]:
            zone.add(f"{customer}.{TLD}. NS ns.{UNREGISTERED}.")
    old_servers[0].behave(version, behaviours.open_recursion)
    old_servers[1].behave(version, behaviours.open_axfr)
    airline_signer = zones["airline"].signer
    assert airline_signer
    zones["airline"].sign(replace(airline_signer, inception=-30 * DAY, expiration=-2 * DAY))
    zones["brewery"].add('@ TXT "v=spf1 a ~all"')
    for customer in "cinema", "foundry", "quarry", "sawmill":
        zones[customer].remove("_dmarc")
    zones["hotel"].replace('_dmarc TXT "v=DMARC1; p=none"')
    tree.fork(f"dairy.{TLD}", NORTHHOST.nameservers[1]).replace(
        f"@ SOA {NORTHHOST.nameservers[0]}. hostmaster.{NORTHHOST.domain}. 0 14400 3600 1209600 3600"
    )
    sites["quarry"].tls = self_signed(f"www.quarry.{TLD}", f"quarry.{TLD}").context()
    sites["garage"].http = healthy_pages(f"www.garage.{TLD}")
    sites["sawmill"].https = {"/": reply("<title>Sawmill</title>", headers={"Server": OLDIRON.web_software})}
    yield "Some domains are healthy, and others broken in ordinary ways."

    zones["airline"].sign(airline_signer)
    zones["cinema"].add('_dmarc TXT "v=DMARC1; p=quarantine"')
    zones["foundry"].add('_dmarc TXT "v=DMARC1; p=reject"')
    zones["pharmacy"].replace(f"@ MX 10 mx.{QUICKDNS.domain}.")
    yield "Expired signatures are renewed, two domains adopt DMARC, and one mistypes its mail host."

    old_servers[0].behave(version)
    tree.server(QUICKDNS.nameservers[1]).behave(behaviours.lame)
    sites["florist"].tls = authority.issue(f"www.florist.{TLD}", f"florist.{TLD}", days=(-91, -1)).context()
    yield f"An open resolver is closed, a certificate expires, and {QUICKDNS.nameservers[1]} goes lame."

    old_servers[0].behave(version, behaviours.open_recursion)
    tree.server(QUICKDNS.nameservers[1]).behave()
    zones["pharmacy"].replace(f"@ MX 10 {QUICKDNS.mail_host}.")
    sites["quarry"].tls = authority.issue(f"www.quarry.{TLD}", f"quarry.{TLD}").context()
    yield "The lame server is back, two faults are fixed, and the open resolver has returned."
