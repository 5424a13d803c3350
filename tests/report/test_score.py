import pytest
from msgspec.structs import replace

from healthcheck.config import Settings, override
from healthcheck.model.cause import Cause, Party
from healthcheck.model.finding import Level
from healthcheck.model.impact import Impact
from healthcheck.model.run import Run
from healthcheck.report.score import Scorer, Scores, grade
from healthcheck.services import runs
from tests.report.support import failed, finding, result

score = Scorer(Run(1, "zone", 0))
WORKING = Impact("working", "working", "working")
DNS, MAIL, WEB = range(3)


def cause(id, level, service=DNS, operator="host.test"):
    return Cause(id, Level(level), Party.ZONE, operator, [service])


def domain(*causes, impact=WORKING, **fields):
    one = [finding("EXTRA_NAME_PARENT")]
    return result("a.test", *one, mailcheck=one, webcheck=one, causes=list(causes), impact=impact, **fields)


def test_a_cause_costs_only_its_own_service():
    assert score(domain()) == (100, 100, 100, 100)
    found = domain(cause("a", "ERROR", WEB), cause("b", "WARNING"), cause("c", "NOTICE", MAIL))
    assert score(found) == (87, 90, 98, 70)


def test_a_fault_at_two_operators_counts_once():
    assert score(domain(cause("a", "ERROR"), cause("a", "WARNING", operator="other.test"))).dns == 70


def test_what_is_down_scores_below_all_that_works():
    worst = domain(*(cause(f"{n} {service}", "CRITICAL", service) for n in range(9) for service in range(3)))
    assert score(worst) == (20, 20, 20, 20)
    assert score(domain(impact=Impact("working", "working", "down"))) == (15, 100, 100, 0)
    assert score(domain(impact=Impact("down"))) == (0, 0, None, None)
    assert score(domain(impact=Impact("degraded", "none", "none"))) == (69, 69, None, None)


def test_what_was_not_measured_has_no_score():
    assert score(failed("a.test")) == Scores()
    assert score(domain(impact=Impact(None, "working"))) == (None, None, 100, None)
    assert score(domain(partial="out-of-time")).overall is None
    assert score(domain(cause("a", "ERROR"), unmeasured={"bug": ["tls", "dkim"]})) == (80, 70, 100, None)
    assert score(domain(cause("a", "ERROR", WEB), status="not-a-zone")) == (85, None, 100, 70)


def test_a_result_from_before_impact_was_stored():
    assert score(domain(cause("a", "WARNING"), impact=None)) == (90, 90, None, None)
    assert score(domain(impact=None, status="unserved")).overall == 0
    assert score(result("a.test", dns=None, dnscheck=None)) == Scores()


@pytest.mark.parametrize("pair", [(100, "A"), (90, "A"), (89.9, "B"), (40, "E"), (0, "F"), (None, None)])
def test_grades(pair):
    assert grade(pair[0]) == pair[1]


async def test_a_run_keeps_its_weights_in_its_rule_version(embedded):
    await embedded.sets.add("zone", {"a.test": {}})
    usual = await runs.create(embedded, Settings(), "zone")
    strict = await runs.create(embedded, override(Settings(), {"score.warning": 50}), "zone")
    assert usual.rule_version != strict.rule_version
    stored = await embedded.runs.get(strict.testrun)
    scored = [
        Scorer(run)(domain(cause("a", "WARNING"))).dns
        for run in (usual, stored, replace(stored, settings={}))
    ]
    assert scored == [90, 50, 90]
