"""From the queue to stored results: dispatcher, brokers, workers and the daemon."""
