"""How the run went, and how healthy its domains are."""

from healthcheck.model.finding import Level
from healthcheck.report import score
from healthcheck.report.coverage import INAPPLICABLE, UNMEASURED
from healthcheck.report.private import public_code
from healthcheck.report.questions import Answer, Choices, Domain, Questions, Tone, worst_of

QUESTIONS = Questions()
RUN, IMPACT, PROBLEMS = "The run", "Impact", "Problems"


@QUESTIONS.add(
    RUN,
    "Results",
    {
        "complete": ("Fully measured", "good"),
        "gaps": ("Something was not measured", "neutral"),
        "partial": ("Partial: a budget ran out", "warning"),
        "excluded": ("Excluded by an opt-out", "neutral"),
        "failed": ("Failed: could not be gathered", "error"),
    },
)
def outcome(domain: Domain) -> Answer:
    result = domain.result
    if result.failed is not None:
        return "failed"
    if result.excluded is not None:
        return "excluded"
    if result.partial is not None:
        return "partial"
    whole = domain.scope.excused.issuperset(domain.coverage.unmeasured) and not result.skipped
    return "complete" if whole else "gaps"


@QUESTIONS.add(RUN, "What was left out, and why", many=True)
def left_out(domain: Domain) -> Answer:
    """Only what keeps a result from being fully measured."""
    result, excused = domain.result, domain.scope.excused
    missed = [why for why, names in result.unmeasured.items() if not (names and excused.issuperset(names))]
    reasons = *missed, *result.skipped, result.failed, result.partial
    return {public_code(reason) for reason in reasons if reason}


_STATES: Choices = {
    "working": ("Works", "good"),
    "degraded": ("Degraded", "warning"),
    "down": ("Down", "critical"),
}


def _impact(domain: Domain, service: str) -> Answer:
    state: str | None = getattr(domain.result.impact, service, None)
    return INAPPLICABLE if state == "none" else state or UNMEASURED


@QUESTIONS.add(IMPACT, "DNS, as resolvers meet it", _STATES)
def impact_dns(domain: Domain) -> Answer:
    return _impact(domain, "dns")


@QUESTIONS.add(IMPACT, "Mail, as senders meet it", _STATES)
def impact_mail(domain: Domain) -> Answer:
    return _impact(domain, "mail")


@QUESTIONS.add(IMPACT, "The web site, as browsers meet it", _STATES)
def impact_web(domain: Domain) -> Answer:
    return _impact(domain, "web")


_GRADE_TONES: tuple[Tone, ...] = "good", "good", "notice", "warning", "error", "critical"


@QUESTIONS.add(
    IMPACT, "Grades", {name: (name, tone) for name, tone in zip(score.GRADES, _GRADE_TONES, strict=True)}
)
def grade(domain: Domain) -> Answer:
    return score.grade(domain.scores.overall) or UNMEASURED


@QUESTIONS.add(
    PROBLEMS,
    "Domains by worst level",
    {
        "CRITICAL": ("Critical", "critical"),
        "ERROR": ("Error", "error"),
        "WARNING": ("Warning", "warning"),
        "NOTICE": ("Notice", "notice"),
        "OK": ("No problem", "good"),
        "INCOMPLETE": ("No problem in the part that was measured", "neutral"),
    },
)
def worst_level(domain: Domain) -> Answer:
    if gap := domain.gap:
        return gap
    if domain.levels:
        return worst_of(domain.problems)
    return {"complete": "OK", "gaps": "INCOMPLETE"}.get(str(outcome(domain)), UNMEASURED)


_BANDS = ("0", "1", "2", "3-5", "3-5", "3-5", "6+")


def _bands(tone: Tone) -> Choices:
    return {band: (band, "good" if band == "0" else tone) for band in _BANDS}


def _band(domain: Domain, count: int) -> Answer:
    if not domain.levels and worst_level(domain) is UNMEASURED:
        return UNMEASURED
    return domain.gap or _BANDS[min(count, 6)]


@QUESTIONS.add(PROBLEMS, "Domains by number of errors", _bands("error"))
def errors(domain: Domain) -> Answer:
    return _band(domain, domain.levels.count(Level.ERROR) + domain.levels.count(Level.CRITICAL))


@QUESTIONS.add(PROBLEMS, "Domains by number of warnings", _bands("warning"))
def warnings(domain: Domain) -> Answer:
    return _band(domain, domain.levels.count(Level.WARNING))


@QUESTIONS.add(PROBLEMS, "Problems by cause, the most harmful first", many=True)
def causes(domain: Domain) -> Answer:
    return domain.gap or {cause.id for cause in domain.result.causes or ()}


@QUESTIONS.add(PROBLEMS, "Nonexistent domains that others depend on", many=True)
def unregistered(domain: Domain) -> Answer:
    return domain.gap or {name for cause in domain.result.causes or () for name in cause.unregistered}


@QUESTIONS.add(PROBLEMS, "The findings behind them, by tag", many=True)
def problems(domain: Domain) -> Answer:
    return domain.gap or {" ".join((f.level, f.testcase, f.tag)) for f in domain.problems}
