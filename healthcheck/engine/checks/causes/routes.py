"""Causes in the routes to name, mail and web servers."""

from healthcheck.engine.checks.causes.kind import Kind
from healthcheck.model.cause import Party

SHOW_ROUTE = (
    "curl -sS 'https://stat.ripe.net/data/rpki-validation/data.json?resource='{asn}'&prefix='{prefix}"
)


def invalid_route(party: Party, server: str) -> Kind:
    return Kind(
        f"invalid-{server}-server-route",
        party,
        f"The route to a {server} server is RPKI-invalid",
        "The many networks that validate routes drop it, so their users may not reach that server.",
        "Have the holder of the addresses publish a ROA for the AS and prefix length that are announced.",
        command=SHOW_ROUTE,
    )


def unprotected_route(party: Party, server: str) -> Kind:
    return Kind(
        f"no-{server}-server-roa",
        party,
        f"No ROA protects the route to a {server} server (RPKI)",
        "Networks cannot tell that route from a hijacker's.",
        "Have the holder of the addresses publish a ROA at their regional Internet registry.",
        command=SHOW_ROUTE,
        advice=True,
    )
