"""What a fleet shares through Redis: deliveries, heartbeats, counters, quotas and visits."""
