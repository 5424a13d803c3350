"""Where we may send, and how fast."""
