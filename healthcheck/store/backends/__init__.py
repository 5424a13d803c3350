"""The document stores, SQLite and CouchDB, behind the one protocol of `documents`."""
