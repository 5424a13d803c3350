"""Getting replies: UDP and TCP, telling a server's silence from our own, and the iterative resolver."""
