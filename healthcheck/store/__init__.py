"""The document stores, and a repository for each database."""
