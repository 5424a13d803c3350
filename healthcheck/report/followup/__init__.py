"""From a finding to a fix: the ledger of each domain and cause, and letters to those who can act."""
