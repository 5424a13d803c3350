import string

import pytest

from healthcheck.config import Settings, override
from healthcheck.engine.checks import registry
from healthcheck.engine.checks.registry import DNS_AREAS, all_cases, cases_in
from healthcheck.engine.gather import case_versions
from healthcheck.errors import BadInput
from healthcheck.model.finding import Level
from tests.support.gathering import examine, tags


def test_there_are_all_of_zonemasters_cases():
    numbered = {case.id for area in DNS_AREAS for case in cases_in(area) if case.id[-2:] <= "18"}
    gonemasters = "connectivity05 nameserver16 nameserver17 nameserver18 zone12 zone14 zone15".split()
    assert len(numbered.difference(gonemasters)) == 73


def test_every_case_and_tag_explains_itself():
    for case in all_cases():
        assert case.summary.endswith("."), case.id
        assert case.cites, case.id
        fields = {field for _, field, _, _ in string.Formatter().parse(case.reproduce) if field}
        assert fields <= {"domain", "address", "host"}, case.id
        for tag in case.tags.all():
            assert tag.sentence, tag.name
            assert tag.remedy or tag.level.rank < Level.NOTICE.rank, tag.name


async def test_settings_change_levels_and_switch_cases_off(tree):
    tree.zone("a.test", ns=["ns1.a.test"])
    levels = {
        "NOT_ENOUGH_NS_DEL": "INFO",
        "delegation01.ENOUGH_IPV6_NS_DEL": "ERROR",
        "NAMES_MATCH": "WARNING",
    }
    result = await examine(
        tree, "a.test", settings={"checks.levels": levels, "checks.disabled": ["connectivity"]}
    )
    assert "NOT_ENOUGH_NS_DEL" not in tags(result)
    assert [finding.level for finding in result.dnscheck if finding.tag == "NAMES_MATCH"] == ["WARNING"]
    assert not tags(result, "connectivity")
    assert "connectivity03" in result.unmeasured["switched-off"]


@pytest.mark.parametrize(
    "settings", [{"checks.levels": {"NO_SUCH": "INFO"}}, {"checks.disabled": ["NO_SUCH"]}]
)
async def test_an_unknown_tag_or_case_is_named(tree, settings):
    with pytest.raises(BadInput, match="NO_SUCH"):
        await examine(tree, "a.test", settings=settings)


def test_only_the_case_whose_rules_changed_gets_a_new_version():
    before = case_versions(Settings())
    after = case_versions(override(Settings(), {"checks.levels": {"NS_IS_CNAME": "NOTICE"}}))
    assert [case for case in before if before[case] != after[case]] == ["delegation05"]


def test_a_raised_version_changes_the_rules_of_that_case_alone(monkeypatch):
    before = case_versions(Settings())
    cases = [case._replace(version=case.version + (case.id == "zone02")) for case in all_cases()]
    monkeypatch.setattr(registry, "cases_in", lambda area: [case for case in cases if case.area == area])
    after = case_versions(Settings())
    assert [case for case in before if before[case] != after[case]] == ["zone02"]


async def test_a_check_that_raises_fails_alone_and_visibly(tree, monkeypatch, caplog):
    tree.zone("a.test")
    cases = [
        case._replace(judge=lambda *_: 1 / 0) if case.id == "delegation03" else case for case in all_cases()
    ]
    monkeypatch.setattr(registry, "cases_in", lambda area: [case for case in cases if case.area == area])
    result = await examine(tree, "a.test")
    assert result.unmeasured == {"internal-error": ["delegation03"]}
    assert result.in_words("internal-error") == "internal error: ZeroDivisionError"
    assert "NO_IPV6_NS_DEL" in tags(result)
    assert "delegation03 failed on a.test" in caplog.text


async def test_a_case_alone_sends_only_its_own_queries(tree):
    tree.zone("a.test")
    await examine(tree, "a.test", "basic02")
    assert {query.type for query in tree.server("ns1.a.test").queries} == {"SOA", "NS"}
