"""Settings. A flag beats the environment, which beats the YAML file."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, fields

from healthcheck.config.crawl import COLLECTORS, Crawl, Daemon, Redis
from healthcheck.config.dashboard import Dashboard
from healthcheck.config.dns import Asn, Budget, Checks, Dns, Net
from healthcheck.config.importers import Input, Zone
from healthcheck.config.mail import Geoip, Mail, Smtp
from healthcheck.config.operators import Operators
from healthcheck.config.policies import Policies
from healthcheck.config.rpki import Rpki
from healthcheck.config.score import Score
from healthcheck.config.section import Section
from healthcheck.config.store import Store
from healthcheck.config.web import Page, Tls, Web
from healthcheck.config.webhook import Webhook
from healthcheck.errors import BadInput

ENV_PREFIX = "HEALTHCHECK_"


class Settings(Section, frozen=True):
    store: Store = Store()
    redis: Redis = Redis()
    crawl: Crawl = Crawl()
    daemon: Daemon = Daemon()
    net: Net = Net()
    dns: Dns = Dns()
    budget: Budget = Budget()
    checks: Checks = Checks()
    asn: Asn = Asn()
    mail: Mail = Mail()
    smtp: Smtp = Smtp()
    web: Web = Web()
    tls: Tls = Tls()
    page: Page = Page()
    geoip: Geoip = Geoip()
    input: Input = Input()
    zone: Zone = Zone()
    dashboard: Dashboard = Dashboard()
    operators: Operators = Operators()
    rpki: Rpki = Rpki()
    webhook: Webhook = Webhook()
    policies: Policies = Policies()
    score: Score = Score()


def load(file: str | None = None, flags: Mapping[str, object] = {}) -> Settings:
    """`flags` maps names such as "net.rate" to values."""
    values = {**dict(_from_file(file)), **dict(_from_environment()), **flags}
    return override(Settings(), values)


def override(settings: Settings, values: Mapping[str, object]) -> Settings:
    """A copy with other values for the settings named "section.key"."""
    sections: dict[str, Any] = asdict(settings)
    for name, value in values.items():
        section, _, key = name.partition(".")
        types = {field.name: field.type for field in fields(sections[section])} if section in sections else {}
        if key not in types:
            raise _unknown(name, msgspec.to_builtins(settings))
        old = sections[section]
        sections[section] = type(old)(**asdict(old) | {key: _converted(name, value, types[key])})
    return Settings(**sections)


def _converted(name: str, value: object, kind: type) -> object:
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise BadInput(f"setting {name}: it is not UTF-8 text")
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        choices = f"; the collectors are {', '.join(COLLECTORS)}" if name == "crawl.collect" else ""
        raise BadInput(f"setting {name}: {error}{choices}") from None


def _unknown(name: str, tree: dict[str, dict[str, object]]) -> BadInput:
    from difflib import get_close_matches

    close = get_close_matches(name, [f"{section}.{key}" for section in tree for key in tree[section]], n=1)
    return BadInput(f"unknown setting {name}" + "".join(f"; did you mean {other}?" for other in close))


def _from_file(file: str | None) -> Iterator[tuple[str, object]]:
    if file is None:
        return
    try:
        tree = _yaml(Path(file).read_bytes(), file) or {}
    except OSError as error:
        raise BadInput(f"cannot read the settings in {file}: {error.strerror}") from None
    if not isinstance(tree, dict):
        raise BadInput(f"{file} must hold sections of settings, such as `net:`")
    for section, keys in tree.items():
        if section not in Settings.__struct_fields__:
            raise BadInput(f"unknown setting {section} in {file}")
        if not isinstance(keys, dict | None):
            raise BadInput(f"setting {section} in {file} is a section, and takes `key: value` lines")
        for key, value in (keys or {}).items():
            yield f"{section}.{key}", value


def _from_environment() -> Iterator[tuple[str, object]]:
    """Lists are written with commas, and mappings as in YAML."""
    defaults = Settings()
    for variable, text in os.environ.items():
        if variable.startswith(ENV_PREFIX) and "__" in variable:
            section, _, key = variable.removeprefix(ENV_PREFIX).lower().partition("__")
            default = getattr(getattr(defaults, section, None), key, None)
            value: object = text
            if isinstance(default, tuple | list):
                value = re.findall(r"""[^\s,\[\]"']+""", text)
            elif isinstance(default, dict):
                value = _yaml(text.encode(), variable)
            yield f"{section}.{key}", value


def _yaml(text: bytes, source: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a password.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadInput(f"{source}{line} is not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise BadInput(f"{source} is not a text file") from None
