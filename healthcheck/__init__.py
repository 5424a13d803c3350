"""An asynchronous, distributed DNS health-check crawler."""
