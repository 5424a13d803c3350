from healthcheck.dashboard.views import (
    check,
    domains,
    export,
    fixes,
    followup,
    members,
    metrics,
    optouts,
    runs,
    search,
    sets,
    status,
)

_MODULES = sets, members, runs, fixes, domains, search, export, status, optouts, followup, check, metrics
ROUTES = [route for module in _MODULES for route in module.routes]
OPERATIONS = [operation for module in _MODULES for operation in module.routes.operations]
