"""How the name server software behaves."""
