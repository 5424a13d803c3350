"""The records at the apex: SOA, MX and SPF."""
