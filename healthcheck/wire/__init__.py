"""DNS packets and DNSSEC arithmetic. No I/O."""
