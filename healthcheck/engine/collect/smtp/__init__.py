"""The `smtp` collector: how each of a domain's mail servers greets and encrypts."""

from healthcheck.engine.collect.smtp.collector import SmtpCollector

COLLECTOR = SmtpCollector
