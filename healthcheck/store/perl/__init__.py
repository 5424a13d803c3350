"""The layout of the Perl Healthcheck, whose CouchDB databases are taken over as they are."""
