"""Delivery and heartbeats for a process that works without Redis."""
