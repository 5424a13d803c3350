from healthcheck.report.figures import dns, mail, overview, servers, web

QUESTIONS = [question for area in (overview, dns, mail, web, servers) for question in area.QUESTIONS.values()]
