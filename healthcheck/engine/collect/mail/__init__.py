"""The `mail` collector: what a domain's DNS says about its mail."""

from healthcheck.engine.collect.mail.collector import MailCollector

COLLECTOR = MailCollector
