"""The second look: which of two looks at a domain stands, collector by collector.

Theory of operation. A failure that may be passing, or ours, is noted as a doubt (`doubt.py`), and reaches
each collector whose outcome rests on it. Only those collectors run again, later, and their parts of the two
results are compared:

    the later look                                  what stands
    met no failure                                  the later look
    met some, and the other look has all the        the better measured look
      findings of the better measured one
    met some, and the looks disagree                nothing yet: there is another look
    the same, but it is the last (MOST_LOOKS)       what both saw; the rest is not measured

A fault that was seen and then gone is listed as intermittent. Impact and causes are decided anew each time.
"""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

from msgspec.structs import asdict, replace

from healthcheck.engine.checks.causes.attribution import causes_of
from healthcheck.engine.checks.impact import impact_of
from healthcheck.engine.checks.registry import all_cases
from healthcheck.model.finding import Finding, Level
from healthcheck.model.impact import Impact
from healthcheck.model.look import Look
from healthcheck.model.reason import ServerReason, args_of, code_of
from healthcheck.model.result import DNS, FINDINGS, SECTIONS, Result

MOST_LOOKS = 3


def merge(earlier: Look, later: Look) -> Look:
    """`later` has repeated the collectors that were in doubt, and holds the others as they were."""
    merged = replace(later, doubts={}, skipped={**earlier.skipped, **later.skipped})
    merged.result = replace(later.result, reason_args=earlier.result.reason_args | later.result.reason_args)
    for collector in earlier.doubts:
        best, other = later, earlier
        if collector in later.doubts and _gaps(earlier, collector) < _gaps(later, collector):
            best, other = earlier, later
            merged.result = _with_part(merged.result, collector, earlier.result)
            merged.skipped[collector] = earlier.skipped.get(collector, [])
        standing, dropped = _findings(best.result, collector), _findings(other.result, collector)
        once = [finding for key, finding in standing.items() if key not in dropped]
        if collector in later.doubts and (once or _states(best, collector) != _states(other, collector)):
            merged.doubts[collector] = best.doubts[collector]
        _note_intermittent(
            merged.result, [finding for key, finding in dropped.items() if key not in standing]
        )
        if collector in merged.doubts and later.number >= MOST_LOOKS:
            _withdraw(merged.result, collector, once, other.result)
    merged.result.skipped = sorted({reason for reasons in merged.skipped.values() for reason in reasons})
    merged.result.impact = impact_of(merged.result)
    if merged.doubts and later.number >= MOST_LOOKS:
        _withdraw_impact(merged.result, earlier.result, later.result)
        merged.doubts = {}
    if not merged.doubts:
        _keep_only_gone(merged.result)
    separate_reason_args(merged.result)
    merged.result.causes = causes_of(merged.result)
    return merged


def separate_reason_args(result: Result) -> None:
    """Leave bare codes in `unmeasured`, `skipped` and `partial`, and their arguments in `reason_args`."""
    reasons = [*result.unmeasured, *result.skipped, *filter(None, [result.partial])]
    if not (reasons or result.reason_args):
        return
    arguments: dict[str, list[dict[str, str]]] = {}
    for reason in sorted({each for one in reasons for each in result.reasons(one)}):
        if args := args_of(reason):
            arguments.setdefault(code_of(reason), []).append(args)
    unmeasured: dict[str, list[str]] = {}
    for reason, names in result.unmeasured.items():
        unmeasured.setdefault(code_of(reason), []).extend(names)
    result.unmeasured, result.reason_args = unmeasured, arguments
    result.skipped = sorted({code_of(reason) for reason in result.skipped})
    result.partial = result.partial and code_of(result.partial)


def without(result: Result, collectors: Collection[str]) -> Result:
    """A copy of the result, as if those collectors had not run."""
    for collector in collectors:
        result = _with_part(result, collector, Result(result.domain, result.testrun, 0, 0))
    return result


@cache
def _collectors() -> dict[str, str]:
    return {case.id: case.collector for case in all_cases()}


@cache
def _places() -> dict[str, tuple[int, int]]:
    order = list(SECTIONS)
    return {case.id: (order.index(case.collector), place) for place, case in enumerate(all_cases())}


def _collector_of(name: str) -> str:
    """The collector of a test case. A collector's name stands for itself."""
    return _collectors().get(name, name)


def _with_part(result: Result, collector: str, source: Result) -> Result:
    """A copy of the result, with all that one collector and its test cases gave taken from `source`."""

    def mixed(ours: list[str], theirs: list[str]) -> list[str]:
        kept = [name for name in ours if _collector_of(name) != collector]
        return kept + [name for name in theirs if _collector_of(name) == collector]

    fields: dict[str, Any] = {section: getattr(source, section) for section in SECTIONS[collector]}
    for field in FINDINGS:
        ours, theirs = getattr(result, field), getattr(source, field)
        findings = [one for one in ours or () if _collector_of(one.testcase) != collector]
        findings += [one for one in theirs or () if _collector_of(one.testcase) == collector]
        fields[field] = None if ours is None and not findings else findings
    if collector == DNS:
        fields |= {"dnscheck": source.dnscheck and list(source.dnscheck), "partial": source.partial}
    unmeasured = {
        reason: names
        for reason in result.unmeasured | source.unmeasured
        if (names := mixed(result.unmeasured.get(reason, []), source.unmeasured.get(reason, [])))
    }
    inapplicable = mixed(result.inapplicable, source.inapplicable)
    return replace(result, unmeasured=unmeasured, inapplicable=inapplicable, **fields)


def _gaps(look: Look, collector: str) -> tuple[int, int]:
    unmeasured = [_collector_of(name) for names in look.result.unmeasured.values() for name in names]
    return unmeasured.count(collector), look.doubts[collector]


def _key(finding: Finding) -> tuple[object, ...]:
    """Numbers, such as a serial or the days left, move on between looks."""
    texts = [(name, value) for name, value in finding.args.items() if isinstance(value, str)]
    return finding.testcase, finding.tag, *sorted(texts)


def _findings(result: Result, collector: str) -> dict[tuple[object, ...], Finding]:
    return {
        _key(finding): finding
        for finding in result.findings()
        if _collector_of(finding.testcase) == collector and finding.level.rank >= Level.NOTICE.rank
    }


def _states(look: Look, collector: str) -> object:
    """The verdicts that stand even where the settings keep no finding of them."""
    dns, impact = look.result.dns, look.result.impact or Impact()
    if collector == DNS:
        return dns and (dns.status, dns.dnssec, impact.dns)
    return {"mail": impact.mail, "smtp": impact.mail, "web": impact.web, "tls": impact.web}.get(collector)


def _note_intermittent(result: Result, findings: list[Finding]) -> None:
    noted = dict(result.intermittent)
    for finding in findings:
        noted[finding.testcase] = sorted({*noted.get(finding.testcase, ()), finding.tag})
    result.intermittent = noted


def _keep_only_gone(result: Result) -> None:
    """A fault that stands, or whose test case was not measured in the end, is not known to have gone."""
    standing = {(finding.testcase, finding.tag) for finding in result.findings()}
    unknown = {
        name for why, names in result.unmeasured.items() if why != ServerReason.UNSTEADY for name in names
    }
    result.intermittent = {
        case: gone
        for case, tags in result.intermittent.items()
        if case not in unknown and (gone := [tag for tag in tags if (case, tag) not in standing])
    }
    for findings in _lists(result):
        findings.sort(key=lambda finding: _places()[finding.testcase])


def _lists(result: Result) -> Iterator[list[Finding]]:
    return filter(None, (getattr(result, field) for field in FINDINGS))


def _withdraw(result: Result, collector: str, once: list[Finding], other: Result) -> None:
    _note_intermittent(result, once)
    keys = set(map(_key, once))
    for findings in _lists(result):
        findings[:] = [finding for finding in findings if _key(finding) not in keys]
    hidden = {case for case in result.inapplicable if _collector_of(case) == collector}
    hidden.difference_update(other.inapplicable)  # by a failure that only one look met
    result.inapplicable = [case for case in result.inapplicable if case not in hidden]
    if cases := sorted(hidden.union(finding.testcase for finding in once)):
        result.unmeasured = {
            **result.unmeasured,
            ServerReason.UNSTEADY: result.unmeasured.get(ServerReason.UNSTEADY, []) + cases,
        }
    if collector == DNS and result.dns and other.dns:
        dns = result.dns = replace(result.dns)
        if dns.status not in ("served", other.dns.status):
            dns.status = None
        if dns.dnssec != other.dns.dnssec:
            dns.dnssec = None
    site = result.webinfo if collector == "web" else None
    if site and site.https_works is False and not (other.webinfo and other.webinfo.https_works is False):
        result.webinfo = replace(site, https_works=None)


def _withdraw_impact(result: Result, *looks: Result) -> None:
    seen = [asdict(impact_of(look)) for look in looks]
    agreed = {
        service: state
        for service, state in asdict(impact_of(result)).items()
        if all(impact[service] == state for impact in seen)
    }
    result.impact = Impact(**agreed)
