"""DNS packets and DNSSEC arithmetic. Nothing here does I/O."""
