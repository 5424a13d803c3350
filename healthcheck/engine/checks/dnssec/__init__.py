"""Keys, signatures, denial of existence, and the chain of trust from the parent."""
