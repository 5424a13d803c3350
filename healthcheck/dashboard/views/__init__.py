from healthcheck.dashboard.views import (
    check,
    diff,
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

_MODULES = (
    sets,
    members,
    runs,
    fixes,
    diff,
    domains,
    search,
    export,
    status,
    optouts,
    check,
    metrics,
    followup,
)
ROUTES = [route for module in _MODULES for route in module.routes]
OPERATIONS = [operation for module in _MODULES for operation in module.routes.operations]
