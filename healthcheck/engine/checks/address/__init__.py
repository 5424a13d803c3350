"""Whether the addresses of the name servers are reachable, and have reverse names."""
