"""The settings of policies."""

from healthcheck.config.section import Section


class Policies(Section, frozen=True):
    """What `check --policy` and the API reject a domain for. `check --verbose` shows each cause's id."""

    predelegation: tuple[str, ...] = (
        *"no-delegation no-working-server lame-server server-without-address local-address".split(),
        *"too-few-servers same-address server-alias no-tcp failed-queries".split(),
        *"serials-differ zones-differ delegation-differs glue-differs".split(),
        *"wrong-ds ds-without-keys bogus unsigned-server broken-denial".split(),
        *"no-signatures false-signatures expired-signatures early-signatures".split(),
    )
    """Two working, authoritative and consistent servers, right glue, and any DS leading to valid data."""
    custom: dict[str, tuple[str, ...]] = {}
    """Your own, by name, such as {signed: [unsigned, no-ds, wrong-ds, bogus]}."""
