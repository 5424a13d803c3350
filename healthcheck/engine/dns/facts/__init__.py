"""One domain's facts: its parent, delegation, servers and their replies. Facts ask; checks judge."""
