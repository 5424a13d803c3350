"""Whether the web site answers, and what it declares."""
