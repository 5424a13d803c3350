"""DNS over UDP and TCP, and an iterative resolver."""
