from healthcheck.dashboard.views import domains, export, fixes, members, optouts, runs, search, sets, status

ROUTES = [
    route
    for module in (sets, members, runs, fixes, domains, search, export, status, optouts)
    for route in module.routes
]
