"""The `web` collector: how a domain's web site answers, and what it declares."""

from healthcheck.engine.collect.web.collector import WebCollector

COLLECTOR = WebCollector
