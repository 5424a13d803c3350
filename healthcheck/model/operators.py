"""Who runs a server, going by its name."""

import functools
import re

from publicsuffixlist import PublicSuffixList

# These spread one service over many domains, so that no single TLD can take it down.
_SPREAD_OUT = {
    re.compile(r"awsdns-\d+\.(com|net|org|co\.uk)"): "awsdns",
    re.compile(r"azure-dns\.(com|net|org|info)"): "azure-dns",
    re.compile(r"ultradns\.(com|net|org|biz|info|co\.uk)"): "ultradns",
    re.compile(r"ui-dns\.(com|de|org|biz)"): "ui-dns",
}


@functools.cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(only_icann=True)


@functools.lru_cache(maxsize=20_000)
def operator_of(host: str) -> str:
    """The registered domain that holds the host's name. An address stands for itself."""
    if ":" in host or host.rpartition(".")[2].isdecimal():
        return host
    domain: str = _suffixes().privatesuffix(host) or host
    return next((name for pattern, name in _SPREAD_OUT.items() if pattern.fullmatch(domain)), domain)
