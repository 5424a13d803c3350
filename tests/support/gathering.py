"""Examining domains of the test tree in the test's own process."""

from healthcheck.engine.gather import open_gatherer

SPINE = ("basic", "connectivity", "consistency", "delegation")


async def examine(tree, domain, *tests, settings=None, proposal=None):
    async with open_gatherer(tree.settings(settings), tests=tests) as gatherer:
        return await gatherer.gather(domain, 1, ["dnscheck"], proposal)


def tags(result, *cases):
    """Of all test cases, or of those whose ids start so."""
    return {finding.tag for finding in result.findings() if not cases or finding.testcase.startswith(cases)}


def args_of(result, tag):
    return [finding.args for finding in result.findings() if finding.tag == tag]


def verdict(result):
    return result.dnscheck, result.inapplicable, result.unmeasured, result.skipped, result.partial
