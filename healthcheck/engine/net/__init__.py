"""Where the crawler may send, and how fast. Everything that leaves passes through here."""
