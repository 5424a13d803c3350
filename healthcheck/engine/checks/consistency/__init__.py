"""Whether the servers agree with each other and with the parent."""
