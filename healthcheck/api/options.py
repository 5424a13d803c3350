"""The settings of one call, from its arguments, the environment and a file, in that order of rank."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

from healthcheck.config import Settings
from healthcheck.services.settings import SHORT_NAMES, as_settings, load_settings


class Options(TypedDict, total=False):
    """The keyword arguments that every function takes. All but `settings` are the commands' options."""

    config: str | os.PathLike[str] | None
    store: str | os.PathLike[str] | None
    redis: str | None
    hints: str | os.PathLike[str] | None
    collect: Sequence[str] | None
    timeout: float | None
    rate: float | None
    allow: Sequence[str] | None
    settings: Mapping[str, object] | None  # any other, such as {"dns.tries": 2}


def given_in(options: Options) -> dict[str, object]:
    """The settings that the arguments give, by their full names."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected argument {min(unknown)!r}; give other settings in settings={{...}}")
    values = {
        **(options.get("settings") or {}),
        **as_settings({key: options.get(key) for key in SHORT_NAMES}),
    }
    for name in "crawl.collect", "net.allow":
        if isinstance(text := values.get(name), str):
            values[name] = text.replace(",", " ").split()
    return {name: os.fspath(one) if isinstance(one, os.PathLike) else one for name, one in values.items()}


def settings_of(options: Options) -> Settings:
    file = options.get("config") or os.environ.get("HEALTHCHECK_CONFIG")
    return load_settings(os.fspath(file) if file else None, given_in(options))


def as_list(values: str | Iterable[str]) -> list[str]:
    """A lone string is one value, and not its letters."""
    return [values] if isinstance(values, str) else list(values)
