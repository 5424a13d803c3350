"""A small made-up internet on loopback."""
