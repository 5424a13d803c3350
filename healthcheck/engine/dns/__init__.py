"""DNS: packets in wire/, getting replies in resolve/, and what they say of one domain in facts/."""
