"""An asynchronous, distributed DNS health-check crawler.

`healthcheck.check("example.se")` examines a domain. The API stands in `healthcheck.api`, which
is imported on first use so that commands start fast.
"""

TYPE_CHECKING = False  # importing `typing` for this would take longer than all the rest
if TYPE_CHECKING:
    from healthcheck.api import (
        BadInput,
        Catalogue,
        Cause,
        Finding,
        HealthcheckError,
        Level,
        Options,
        Result,
        Run,
        Unavailable,
        catalogue,
        check,
        check_async,
        results,
        results_async,
        resume,
        resume_async,
        runs,
        runs_async,
        scan,
        scan_async,
        tables,
        tables_async,
    )

__all__ = [
    "BadInput",
    "Catalogue",
    "Cause",
    "Finding",
    "HealthcheckError",
    "Level",
    "Options",
    "Result",
    "Run",
    "Unavailable",
    "catalogue",
    "check",
    "check_async",
    "results",
    "results_async",
    "resume",
    "resume_async",
    "runs",
    "runs_async",
    "scan",
    "scan_async",
    "tables",
    "tables_async",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import healthcheck.api

        return getattr(healthcheck.api, name)

    def __dir__() -> list[str]:
        return __all__
