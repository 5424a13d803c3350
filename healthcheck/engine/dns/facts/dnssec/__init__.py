"""The facts about a domain's keys, signatures and chain of trust."""
