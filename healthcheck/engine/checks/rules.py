"""The registry as the settings bend it: each tag's level, and which findings are kept."""

from collections import Counter
from collections.abc import Collection, Iterable
from hashlib import sha256
from typing import Any

from healthcheck.config.dns import Checks
from healthcheck.engine.checks.registry import Case, all_cases, select
from healthcheck.engine.checks.tags import Observation, Tag
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.errors import BadInput
from healthcheck.model.catalogue import CaseInfo, Catalogue
from healthcheck.model.finding import Finding, Level

LONGEST_ARGUMENT = 4000  # characters; the root's 26 addresses take a quarter of it
MOST_TEXT_A_TAG, FINDING_OVERHEAD = 12000, 80


def level_of(case: Case, tag: Tag, settings: Checks) -> Level:
    levels = settings.levels
    return Level(levels.get(f"{case.id}.{tag.name}") or levels.get(tag.name) or tag.level)


def kept_levels(case: Case, settings: Checks) -> dict[Tag, Level]:
    levels = {tag: level_of(case, tag, settings) for tag in case.tags.all()}
    return {tag: level for tag, level in levels.items() if level.rank >= Level(settings.keep).rank}


def refuse_unknown_tags(settings: Checks) -> None:
    for name in settings.levels:
        if not any(name in (t.name, f"{case.id}.{t.name}") for case in all_cases() for t in case.tags.all()):
            raise BadInput(f"setting checks.levels: no tag is called {name}; see `healthcheck check --list`")


def catalogue(settings: Checks) -> Catalogue:
    def describe(case: Case) -> CaseInfo:
        tags = {tag.name: tag.describe(level_of(case, tag, settings)) for tag in case.tags.all()}
        return CaseInfo(case.area, case.summary, case.cites, case.reproduce, tags)

    return Catalogue({case.id: describe(case) for case in all_cases()})


def case_versions(settings: Checks) -> dict[str, str]:
    """For each case that is switched on, a digest of its version and of its kept tags with their levels."""
    disabled = select(settings.disabled, "setting checks.disabled")
    return {case.id: _digest(_rules_of(case, settings)) for case in all_cases() if case not in disabled}


def _rules_of(case: Case, settings: Checks) -> list[str]:
    """A first version is left out, so that runs from before cases had versions compare with later ones."""
    levels = [f"{tag.name} {level}" for tag, level in kept_levels(case, settings).items()]
    return levels if case.version == 1 else [*levels, f"version {case.version}"]


def rule_version() -> str:
    return _digest(map(" ".join, case_versions(Checks(keep="DEBUG")).items()))


def _digest(rules: Iterable[str]) -> str:
    return sha256("\n".join(sorted(rules)).encode()).hexdigest()[:8]


def findings_of(case_id: str, observations: list[Observation], levels: dict[Tag, Level]) -> list[Finding]:
    """Observations that say the same become one finding, with all their servers.

    Where a list or a tag's findings are cut short, the argument `omitted` counts what is left out.
    """
    findings: list[Finding] = []
    latest: dict[str, Finding] = {}
    sizes: Counter[str] = Counter()
    for finding in _merged(case_id, observations, levels):
        if sizes[finding.tag] > MOST_TEXT_A_TAG:
            _omit(latest[finding.tag], 1)
            continue
        for name, value in list(finding.args.items()):
            if isinstance(value, str) and len(value) > LONGEST_ARGUMENT:
                kept = value[:LONGEST_ARGUMENT]
                kept = finding.args[name] = kept.rpartition(";")[0] or kept
                _omit(finding, max(1, value.count(";") - kept.count(";")))
        sizes[finding.tag] += FINDING_OVERHEAD + len(str(finding.args))
        latest[finding.tag] = finding
        findings.append(finding)
    return findings


def _omit(finding: Finding, count: int) -> None:
    finding.args["omitted"] = finding.args.get("omitted", 0) + count


def _merged(case_id: str, observations: list[Observation], levels: dict[Tag, Level]) -> list[Finding]:
    groups: dict[tuple[Any, ...], set[Server]] = {}
    for tag, servers, args in observations:
        key = (tag, *[(name, _plain(value)) for name, value in args.items()])
        groups.setdefault(key, set()).update(servers)
    findings = []
    for (tag, *pairs), named in groups.items():
        field, level = tag.server_field, levels[tag]
        if not named:
            findings.append(Finding(level, case_id, tag.name, dict(pairs)))
            continue
        texts = sorted({s.address if field in ("ns_ip", "ns_ip_list") else f"{s[0]}/{s[1]}" for s in named})
        for text in texts if field in ("ns", "ns_ip") else [";".join(texts)]:
            findings.append(Finding(level, case_id, tag.name, {field or "ns_list": text, **dict(pairs)}))
    return findings


def _plain(value: Any) -> Any:
    if isinstance(value, Server):
        return str(value)
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return value if type(value) is bool else int(value)
    if isinstance(value, Collection):
        return ";".join(map(str, sorted(set(value))))
    return value
