"""Whether the domain exists, and has a server that works."""
