"""Older results may hold an opt-out's reason, which is for administrators alone."""

import functools
import re
from typing import Any

from msgspec import json

from healthcheck.model.reason import code_of

_REASON = re.compile(r"opted out: (?!(no-contact|dns-only)$).*")
_LEVELS = ("no-contact", "dns-only")


@functools.lru_cache(maxsize=1000)
def public_code(reason: str) -> str:
    """The reason's code, or an older result's words without an opt-out's reason."""
    return _REASON.sub("opted out", code_of(reason))


def without_optout_reasons(body: bytes) -> bytes:
    """Takes a stored result, and gives it with "opted out" wherever it had a reason."""
    if b"opted out: " not in body and b'"excluded"' not in body:
        return body
    result = _cut(json.decode(body))
    if result.get("excluded") not in (None, *_LEVELS):
        result["excluded"] = "opted out"
    return json.encode(result)


def _cut(value: Any) -> Any:
    if isinstance(value, str):
        return _REASON.sub("opted out", value)
    if isinstance(value, list):
        return [_cut(each) for each in value]
    if not isinstance(value, dict):
        return value
    cut: dict[str, Any] = {}
    for key, each in zip(map(_cut, value), map(_cut, value.values()), strict=True):
        cut[key] = cut[key] + each if key in cut else each  # two reasons of `unmeasured` become one
    return cut
